import numpy as np
import pytest
from data_files import trained, typed, written
from pydantic import ValidationError

from pocketron.golden.columns import Column
from pocketron.golden.data import (
    LineReader,
    describe_inputs,
    format_answers,
    load_rows,
    load_training,
    parse_row,
)
from pocketron.golden.errors import InputError
from pocketron.golden.inference import predict
from pocketron.golden.training import train

TRAINING = (
    "kind,count,real size,colour,on\nsmall,100,0.5,red,no\nbig,900,2.5,dark blue,yes\nsmall,200,1.5,red,no\n"
)
PORTS = [[900, 126, 1, 0, 1], [100, -126, 0, 1, -1]]
BIPOLAR = {"count": 2, "kind": "bipolar"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"), TRAINING, target="kind")


def answers(model, *lines):
    return format_answers(model, predict(model, LineReader(model).parse(lines).x))


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("big,900,2.5,dark blue,yes\nsmall,100,0.5,red,no\n", [[0], [1]]),
        ("900,2.5,dark blue,yes\n100,0.5,red,no\n", None),
        (",900,2.5,dark blue,yes\n,100,0.5,red,no\n", None),
        ("ON,extra,Real_Size,colour,count\n1,q,2.5,Dark Blue,900\n0,q,.5,red,100\n", None),
        ("on;real size;colour;count;kind\ny;2,5;dark blue;900;BIG\nn;0,5;red;100;?\n", [[0], [-1]]),
    ],
)
def test_columns_match_by_name_or_else_by_position(tmp_path, model, text, targets):
    rows = load_rows(model, written(tmp_path, text))
    assert rows.x.tolist() == PORTS
    assert (rows.targets if rows.targets is None else rows.targets.tolist()) == targets


def test_one_row_of_words_is_not_taken_for_a_header(tmp_path):
    model = trained(tmp_path, "red,big,a\nblue,big,b\nred,small,b\n")
    assert load_rows(model, written(tmp_path, "blue,small\n")).x.tolist() == [[1, 0, 0, 1]]
    assert load_rows(model, written(tmp_path, "colour,size\nblue,small\n")).x.tolist() == [[1, 0, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("count,size,colour,on\n1,2.5,red,no\n", "needs a column named 'real size'"),
        ("1,2.5,red\n", "3 values in a row, but the model takes 4, or 5 with the target"),
        ("1,2.5,red,no\n1,2.5,red,maybe\n", "line 2, column 4: 'maybe'"),
        ("1,2.5,red,2\n", "line 1, column 4: 2 is neither"),
    ],
)
def test_files_that_do_not_suit_the_model(tmp_path, model, text, message):
    with pytest.raises(InputError, match=message):
        load_rows(model, written(tmp_path, text))


def test_what_was_changed_is_reported(tmp_path, model):
    rows = load_rows(
        model, written(tmp_path, "huge,5000,-99,green,?\nbig,2.5,?,red,no\nbig,-1e30,1.5,red,no\n")
    )
    assert rows.x.tolist() == [[1023, -128, 0, 0, -1], [2, 0, 0, 1, -1], [0, 0, 0, 1, -1]]
    starts = [
        "Took 2 cells with no",
        "Clamped 3 cells",
        "Rounded 1 cell",
        "Took 1 cell with a category",
        "Ignored",
    ]
    assert all(note.startswith(start) for note, start in zip(rows.notes, starts, strict=True))


@pytest.mark.parametrize(
    "line",
    [
        '900 2.5 "dark blue" yes',
        " 900, 2.5, dark blue, y,\n",
        "900;2,5;dark blue;1",
        "big\t900\t2.5\tdark blue\ttrue",
    ],
)
def test_typed_rows(model, line):
    assert parse_row(model, line).x.tolist() == PORTS[:1]


@pytest.mark.parametrize(
    "text",
    [
        "ON,extra,Real_Size,colour,count\n1,q,2.5,Dark Blue,900\n,,,,\n0,q,.5,red,100,\n",
        'count,real size,colour,on,note\n900,2.5,dark blue,yes,"a;\tb"\n100,0.5,red,no,a;b',
        "```\n900;2,5;dark blue;1\r100;0,5;red;0\r\n```",
    ],
)
def test_piped_files_are_read_as_files_are_however_they_arrive(model, text):
    reader = LineReader(model)
    assert [row for line in text.split("\n") for row in reader.parse([line]).x.tolist()] == PORTS


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["count,real size,colour"], "line 1: the model needs a column named 'on'"),
        (["count,real size,colour,on", "900,2.5,dark blue"], "line 2: 3 values, but the header has 4"),
        (["1.900;2,5;red;no"], "line 1: '1.900' could be a decimal or thousands"),
    ],
)
def test_piped_rows_that_could_be_misread_are_refused(model, lines, message):
    with pytest.raises(InputError, match=message):
        LineReader(model).parse(lines)


def test_the_training_file_can_be_piped(model):
    assert answers(model, *TRAINING.splitlines(), "") == ["small", "big", "small"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 0", "u2: 0 is neither -1 nor 1"),
        ("1 ?", "no value"),
        ("1 1 1", "3 values"),
        ("1 one", "'one'"),
        ("1 .5", "0.5"),
    ],
)
def test_bad_bipolar_rows_are_refused(line, message):
    with pytest.raises(InputError, match=f"line 2.*{message}"):
        LineReader(train(load_training("or").train).model).parse(["1 1", line])


def test_typed_models_with_a_fraction_take_real_numbers():
    inputs = {"count": 2, "kind": "unsigned", "bits": 6, "fraction": 4}
    aircraft = typed(inputs, [[3, -2]], [16], "linear", fraction=1)
    assert LineReader(aircraft).parse(["0.4 0.5", "0.03125 0.09375", "9 -1"]).x.tolist() == [
        [6, 8],
        [0, 2],
        [63, 0],
    ]
    assert answers(aircraft, "0.4 0.5", "0 3") == ["0.5625", "-2.5"]
    assert describe_inputs(aircraft)[0] == "u1: round(value * 16), ties to even, within 0..63"


def test_a_named_column_is_the_port_value_even_with_a_fraction():
    model = typed({"count": 1, "kind": "signed", "bits": 62, "fraction": 4}, columns=[{"name": "a"}])
    assert LineReader(model).parse([str(2**53 + 1), str(-(2**62))]).x.tolist() == [[2**53 + 1], [-(2**61)]]
    assert parse_row(model, "1e300").x.tolist() == [[2**61 - 1]]
    with pytest.raises(InputError, match="not a whole number"):
        parse_row(model, "1.5")


@pytest.mark.parametrize(
    ("activation", "expected"),
    [("sign", "-1 0 1"), ("step", "0 1 1"), ("bipolar", "-1 1 1"), ("linear", "-2 0 2"), ("argmax", "0 0 0")],
)
def test_typed_models_print_the_activations_value(activation, expected):
    assert answers(typed(BIPOLAR, activation=activation), "-1 -1", "1,-1", "+1 1") == expected.split()


def test_lab_tables_with_step_print_0_and_1():
    assert answers(train(load_training("and").train, activation="step").model, "1 -1", "1 1") == ["0", "1"]


@pytest.mark.parametrize(
    ("labels", "expected"), [(["no", "two\nlines"], ["0", "two lines"]), (["0", "1"], ["undecided", "1"])]
)
def test_a_sum_of_zero_is_no_label_and_labels_stay_on_one_line(labels, expected):
    assert answers(typed(BIPOLAR, outputs=[{"name": "y", "labels": labels}]), "1 -1", "1 1") == expected


def test_tables_suit_bipolar_and_unsigned_models(tmp_path):
    rows = load_rows(typed({"count": 2, "kind": "unsigned", "bits": 1}), "xor")
    assert (rows.x.tolist(), rows.targets.T.tolist()) == ([[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 1, 1, 0]])
    model = train(load_training(expr="a & ~b", positive="0").train).model
    rows = load_rows(model, written(tmp_path, ".i 2\n.o 1\n.ilb b a\n01 1\n11 -\n", "t.pla"))
    assert (rows.x[1].tolist(), rows.targets.T.tolist()) == ([1, -1], [[1, 0, 1, -1]])
    assert format_answers(model, predict(model, rows.x)) == ["0", "1", "0", "0"]


def test_a_lab_table_with_the_other_label_positive_matches_itself():
    data = load_training("and", positive="-1").train
    assert data.targets.T.tolist() == [[1, 1, 1, 0]]
    assert np.array_equal(load_rows(data, "and").targets, data.targets)


def test_conversions_are_described(model):
    assert describe_inputs(model) == [
        "count: unchanged; missing is 400",
        "real size: round((value - 1.5) * 126), ties to even, within -128..127",
        "colour=dark blue: 1 for this value, else 0",
        "colour=red: 1 for this value, else 0",
        "on: yes is +1 (bit 1), no is -1 (bit 0)",
    ]


@pytest.mark.parametrize(
    "keys", [{"scale": 2}, {"kind": "category"}, {"values": ["a"]}, {"kind": "real", "scale": "nan"}]
)
def test_columns_that_make_no_sense(keys):
    with pytest.raises(ValidationError):
        Column(name="a", **keys)
