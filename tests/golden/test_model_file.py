import json
from pathlib import Path

import pytest
from examples import random_dataset

from pocketron.golden.errors import InputError
from pocketron.golden.files import staged_folder
from pocketron.golden.model_file import load_model, model_text, save_model
from pocketron.golden.training import train

TYPED = """{"format": 1,
 "inputs": {"count": 2, "kind": "bipolar", "bits": 1},
 "layers": [{"weights": [[1, 1]], "bias": [-1], "activation": "sign"}]}"""


def test_a_trained_model_comes_back_whole(tmp_path):
    model = train(random_dataset(0, classes=3)).model
    save_model(model, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").model_dump() == model.model_dump()


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("format1").glob("*.json")), ids=lambda p: p.stem
)
def test_files_of_format_1_still_open_whole(path):
    def holds(kept, saved):
        if isinstance(saved, dict):
            return all(holds(kept.get(key), value) for key, value in saved.items())
        if isinstance(saved, list):
            return len(kept) == len(saved) and all(map(holds, kept, saved))
        return kept == saved

    assert holds(json.loads(model_text(load_model(path))), json.loads(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "content",
    [
        TYPED.encode("utf-8-sig"),
        TYPED.encode("utf-16"),
        TYPED.upper().encode(),
        TYPED.replace("\n", "\r\n").encode(),
    ],
)
def test_a_typed_model_may_be_saved_in_any_ordinary_way(tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    assert load_model(tmp_path / "m.json").layers[0].bias == (-1,)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[[1, 1]]", "[[1, 0.5]]", r"layers\[0\].weights\[0\]\[1\].*integer"),
        ("[[1, 1]]", "[[1]]", "1 weights for 2 inputs"),
        ("[[1, 1]]", "[1, 1]", r"weights\[0\].*list"),
        ("[-1]", "[]", "biases"),
        ('"sign"', '"sine"', "activation.*sine"),
        ('"bipolar"', '["bipolar", "float"]', "kind.*float"),
        ('"bits": 1', '"bits": 8', "bipolar input has 1 bit"),
        ('"bits": 1', '"bit": 1', "inputs.bit: no such key"),
        ('"bits": 1', '"bits": 1, "bits": 1', "twice"),
        ('"format": 1', '"format": 2', "format 2 is unknown"),
        ('"count": 2', '"count": 99999999999', "count"),
        ('"sign"}', '"sign",}', "line 3, column"),
        (TYPED, "[" * 100_000, "not a JSON model file"),
        (TYPED, "[]", "JSON object"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_place(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(TYPED.replace(old, new))
    with pytest.raises(InputError, match=rf"m\.json.*{message}"):
        load_model(tmp_path / "m.json")


def test_outputs_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as stage:
        (stage / "a").write_text("new")
        raise KeyboardInterrupt
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="is a folder"), staged_folder(tmp_path) as stage:
        (stage / "a").write_text("new")
        (stage / "b").write_text("new")
    assert (tmp_path / "a").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
