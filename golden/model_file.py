"""The model's saved form: JSON that people may also type."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pocketron.golden.errors import InputError
from pocketron.golden.files import write_text
from pocketron.golden.limits import MAX_MODEL_BYTES
from pocketron.golden.model import FORMAT, Model
from pocketron.golden.schema import first_fault


def load_model(path: Path | str) -> Model:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
        if len(content) > MAX_MODEL_BYTES:
            raise ValueError(f"larger than the limit of {MAX_MODEL_BYTES >> 20} MiB for a model file")
        return _validate(json.loads(content, object_pairs_hook=_keys_in_any_case))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}, {place}: not a JSON model file ({error.msg.lower()})") from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError(f"{path}: not a JSON model file") from None
    except ValidationError as error:
        raise InputError(f"{path}: {first_fault(error)}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def save_model(model: Model, path: Path | str) -> None:
    write_text(Path(path), model_text(model))


def model_text(model: Model) -> str:
    content: dict[str, Any] = {"format": FORMAT} | model.model_dump(mode="json", exclude_defaults=True)
    content["inputs"] = {"count": 0, "kind": "", "bits": model.inputs.bits} | content["inputs"]
    if model.training:  # spelt out, so that a later change of default cannot alter a saved run
        content["training"] = model.training.model_dump(mode="json", exclude_none=True)
    return _lay_out(content, "") + "\n"


def _keys_in_any_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key.lower() in content:
            raise ValueError(f"the key {key!r} is given twice")
        content[key.lower()] = value
    return content


def _validate(content: Any) -> Model:
    if not isinstance(content, dict):
        raise ValueError("a model file is a JSON object with the keys format, inputs and layers")
    if content.get("format", FORMAT) != FORMAT:
        raise ValueError(f"format {content['format']!r} is unknown; this release reads format {FORMAT}")
    return Model.model_validate(content)


def _lay_out(value: Any, indent: str) -> str:
    """JSON with a line for each row of weights and each column, where `json.dumps` gives one a number."""
    deeper = indent + "  "
    if isinstance(value, dict) and (not indent or "weights" in value):
        lines = [f"{deeper}{json.dumps(key)}: {_lay_out(item, deeper)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(deeper + _lay_out(item, deeper) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
