import re
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
from data_files import csv_text, loaded, same_rows, written
from hypothesis import given
from hypothesis import strategies as st

from pocketron.golden.data import input_names, load_training
from pocketron.golden.data.spelling import number
from pocketron.golden.errors import InputError

HEADER = "count,temp,member,region,outcome\n"
BODY = """\
1500,21.5,yes,north,good
2600,-3.25,no,south,bad
1750,8.5,yes,south,good
900,14.75,no,north,bad
2048,0.5,no,west,good
1999,30.25,yes,west,bad
"""
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_OTHERWISE = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": "Title\r\r" + CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "bom, no header": "\ufeff" + BODY,
    "no header": BODY,
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.split("\n", 1)[1],
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas in quotes": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "separator line": "sep=;\n" + GERMAN,
    "title": "Survey of 2024, second half\n\n" + CLEAN,
    "title, no header": "Survey\n" + BODY,
    "padded title": "Survey,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported,2024-03-01\nRows,6\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.replace("bad\n", "bad\n# so far, so good\n"),
    "empty rows": "\n\n" + CLEAN.replace("bad\n", "bad\n\n,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\u00a0,"),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "quotes after spaces": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "some trailing separators": CLEAN.replace("bad\n", "bad,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "letter case": CLEAN.replace("good", "Good", 1).replace("yes", "YES", 1).replace("west", "West", 1),
    "other words for yes": CLEAN.replace("yes", "TRUE").replace(",no,", ",False,"),
    "ones and zeros": CLEAN.replace("yes", "1").replace(",no,", ",0,"),
    "whole numbers with points": CLEAN.replace("00,", "00.0,"),
    "exponents and signs": CLEAN.replace("21.5", "+2.15E1").replace("-3", "\u22123"),
    "thousands": CLEAN.replace("1500", '"1,500"').replace("2600", "2 600"),
    "units row": HEADER + "lsb,°C,,,\n" + BODY,
    "group row": "sensor,,person,,result\n" + CLEAN,
    "totals": CLEAN + "Total,72.25,,,\n",
    "markdown fence": "```csv\n" + CLEAN + "```\n",
}


def test_each_kind_of_column(tmp_path):
    data = loaded(tmp_path, CLEAN).train
    assert [column.kind for column in data.columns] == ["integer", "real", "yes/no", "category"]
    assert input_names(data) == ["count", "temp", "member", "region=north", "region=south", "region=west"]
    assert data.x[:, 0].tolist() == [1500, 2600, 1750, 900, 2048, 1999]
    assert data.x[:, 1].argsort().tolist() == [1, 4, 2, 3, 0, 5]
    assert data.x[:2, 2:].tolist() == [[1, 1, 0, 0], [-1, 0, 1, 0]]
    assert data.x.dtype == np.int16
    assert data.outputs[0].labels == ("bad", "good")
    assert data.targets.T.tolist() == [[1, 0, 1, 0, 1, 0]]


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_other_ways_of_saving_give_the_same_rows(tmp_path, way):
    assert same_rows(loaded(tmp_path, SAVED_OTHERWISE[way]).train, loaded(tmp_path, CLEAN).train)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("x,y\n1.5,y\n2.5,n\n", 2),
        ("a,b,y\n0,0,0\n0,1,1\n", 2),
        ("a,b,y\ny,y,y\nn,y,n\n", 2),
        ("y,y,y\nn,y,n\ny,n,n\n", 3),
        ("red,big,a\nblue,big,b\nred,small,b\n", 3),
        ("colour,size,kind\nblue,big,b\nblue,small,a\nred,big,b\n", 3),
        ("1,red,big,a\n2,blue,small,b\n3,blue,small,b\n", 3),
        ("0,1,2\n1.5,2.5,0\n2.5,0.5,1\n3.5,0.25,1\n", 3),
        ("400,410,420,kind\n7,9,1,a\n3,2,8,b\n5,5,5,a\n", 3),
        ("1,2,3,a\n7,9,1,a\n3,2,8,b\n", 3),
        ("?,2,a\n7,9,a\n3,2,b\n", 3),
        ("#,size,kind\n1,9,a\n2,2,b\n", 2),
        ("#ff0000,1,a\n#00ff00,2,b\n#ff0000,3,b\n", 3),
    ],
)
def test_a_header_is_told_from_a_row(tmp_path, text, rows):
    assert loaded(tmp_path, text).train.rows == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n\n" + CLEAN.replace("\n900,14.75", "\n\n,,,,\n900,14.7S"),
            r"line 9, column 2 \(temp\): '14.7S'",
        ),
        (BODY.replace("1500", "15OO"), "line 1, column 1: '15OO'"),
        ("a,y\n1.5,p\nabc,q\n", r"line 3, column 1 \(a\): 'abc'"),
        ("a,y\n0,p\n1,q\nl,p\n0,q\n", "line 4, column 1.*'l'"),
        ("a,y\n0,p\n1,q\nyes,p\n2,q\n", "line 4, column 1.*'yes'"),
        ("a,y\n1,0\n2,1\n3,O\n4,1\n", "line 4, column 2.*'O'"),
        ('a,b,y\n1,"two\nlines",p\n2,z,q\n3x,z,q\n', "line 5, column 1"),
        ("a,y\n1.5 kg,p\n2.5 kg,q\n4 kg,p\n", "line 2, column 1.*'1.5 kg'"),
        (CLEAN.replace("8.5", "inf"), "line 4, column 2.*'inf'"),
        (CLEAN.replace("8.5", '"8,5"'), "line 4, column 2.*'8,5'"),
        (GERMAN.replace("1750", "1.750"), "line 4, column 1.*decimal or thousands"),
        ("a\ty\n1,234\tp\n999\tq\n", "line 2, column 1.*decimal or thousands"),
        (CLEAN.replace("8.5,", ""), "line 4: 4 cells, but the table has 5 columns"),
        (BODY.replace("21.5,", ""), "line 1: 4 cells"),
        (CLEAN.replace("8.5", "8,5"), "line 4: 6 cells"),
        (CLEAN.replace("west,good", 'west,"good'), "line 6"),
        ("a,y\n" + "1,p\n2,q\n" * 200 + '3,"p\n4,q\n', "line 402: a quotation mark is not closed"),
        (CLEAN.replace("west", "wést").encode("cp1252"), "line 6: not UTF-8"),
        (CLEAN.encode("utf-16-le"), "line 1: a NUL"),
        ("", "no rows"),
        (HEADER, "a header, but no rows"),
        ("1\n2\n3\n", "only one column"),
        (CLEAN.replace("bad", "good"), "only the label 'good'"),
        (csv_text([row, row / 7] for row in range(30)), "does not hold classes.*--target"),
        (csv_text([[1] * 16_400] * 2), "inputs, past the limit of 16,384"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_faults_are_named_with_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        loaded(tmp_path, text)


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(InputError, match=r"no such file.*digits"):
        load_training("nand")
    with pytest.raises(InputError, match="directory"):
        load_training(tmp_path)


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        load_training(path)


def test_a_typo_far_down_a_long_file(tmp_path):
    rows = [[row % 97, row % 89 / 4, "ab"[row % 2]] for row in range(400_000)]
    assert loaded(tmp_path, csv_text(rows)).train.x[:, 0].tolist() == [row[0] for row in rows]
    rows[200_000][0] = "1 000"
    assert loaded(tmp_path, csv_text(rows)).train.x[199_999:200_002, 0].tolist() == [82, 1000, 84]
    rows[399_990][1] = "1..5"
    with pytest.raises(InputError, match=r"line 399991, column 2: '1\.\.5'"):
        loaded(tmp_path, csv_text(rows))


def test_missing_cells_are_neutral_and_counted(tmp_path):
    data = loaded(tmp_path, CLEAN + ",?,,?,good\nNA,n/a,?,,bad\n")
    centre = data.train.inputs.centres[0]
    assert abs(centre - np.mean([1500, 2600, 1750, 900, 2048, 1999])) <= 0.5
    assert data.train.x[6:].tolist() == [[centre, 0, 0, 0, 0, 0]] * 2
    assert str(data.train.inputs.ports[2]) == "signed 2-bit"
    assert data.missing == 8
    assert any("8 cells" in note for note in data.notes)


def test_a_row_without_a_label_is_left_out_and_named(tmp_path):
    data = loaded(tmp_path, CLEAN + "1,2.5,yes,east,\n")
    assert same_rows(data.train, loaded(tmp_path, CLEAN).train)
    assert "1 row with no label" in data.notes[0] and "line 8" in data.notes[0]


@pytest.mark.parametrize("count", [30, 30_000])
def test_names_and_row_numbers_are_left_out(tmp_path, count):
    rows = [[row, f"name {row}", "", row * 7 % 11, "ab"[row > 14]] for row in range(count)]
    data = loaded(tmp_path, ",who,remark,size,kind\n" + csv_text(rows))
    assert input_names(data.train) == ["size"]
    assert len(data.notes) == 3


@pytest.mark.parametrize(
    "values",
    [
        ("f", "n"),
        ("1.3.2024", "2.3.2024", "3.3.2024"),
        ("0", "1", "2", "3+"),
        ("10-19", "20-29", "30-39"),
        ("1st", "2nd", "3rd"),
    ],
)
def test_codes_that_are_categories(tmp_path, values):
    data = loaded(tmp_path, "code,y\n" + csv_text([value, label] for value in values for label in "aabb"))
    assert data.train.columns[0].values == values


@pytest.mark.parametrize(
    ("cells", "options", "labels", "activation"),
    [
        ("10 9 2 9.0 9", {}, ("2", "9", "10"), "argmax"),
        ("+1 -1", {}, ("-1", "+1"), "sign"),
        ("1 0", {}, ("0", "1"), "step"),
        ("Spam ham spam spam", {}, ("ham", "spam"), "step"),
        ("spam ham", {"positive": "HAM"}, ("spam", "ham"), "step"),
        ("NA EU", {}, ("EU", "NA"), "step"),
    ],
)
def test_labels(tmp_path, cells, options, labels, activation):
    data = loaded(tmp_path, "x,y\n" + csv_text(enumerate(cells.split())), **options).train
    assert (data.outputs[0].labels, data.activation) == (labels, activation)
    assert labels[data.targets[1, 0]] == cells.split()[1]


@pytest.mark.parametrize("target", ["member", " Member", "3", 3])
def test_target_by_name_or_position(tmp_path, target):
    (output,) = loaded(tmp_path, CLEAN, target=target).train.outputs
    assert (output.name, output.labels, output.column) == ("member", ("no", "yes"), 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "6"}, "from 1 to 5 or one of 'count'"),
        ({"target": "0"}, "names no column"),
        ({"positive": "fine"}, "not one of the labels 'bad', 'good'"),
        ({"positive": "west", "target": "region"}, "there are 3"),
        ({"raw": True}, "line 2, column 2.*--raw"),
        ({"input_bits": 11}, "line 3, column 1.*need 12"),
        ({"input_bits": 40}, "from 2 to 24"),
        ({"input_bits": 0}, "from 1 to 63"),
        ({"test_split": 1.0}, "between 0 and 1"),
        ({"test_split": 0.5, "test": "other.csv"}, "not both"),
        ({"expr": "a"}, "either DATA"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, CLEAN, **options)


@given(
    st.lists(st.integers(-(2**62), 2**62 - 1), min_size=2, max_size=5),
    st.sampled_from(["{}", "{:+}", " {}.0"]),
)
def test_integers_are_exact_however_they_are_spelt(tmp_path_factory, values, form):
    text = "x,y\n" + csv_text([form.format(value), row % 2] for row, value in enumerate(values)) + "?,1\n"
    data = loaded(tmp_path_factory.mktemp("exact"), text, raw=True).train
    assert data.x[:, 0].tolist() == [*values, 0]


@given(st.decimals(-(10**9), 10**9, places=2))
def test_numbers_with_either_decimal_mark(value: Decimal):
    english = f"{value:,}"
    assert number(english, "point") == number(english.translate({44: ".", 46: ","}), "comma") == float(value)


@given(st.text(' ,;\t\n\r"#?.-01a', max_size=40), st.sampled_from(["csv", "pla", "truth"]))
def test_any_text_is_read_or_refused(tmp_path_factory, text, suffix):
    try:
        data = loaded(tmp_path_factory.mktemp("any"), text, f"data.{suffix}").train
    except InputError as error:
        assert f"data.{suffix}" in str(error)
    else:
        assert len(data.x) == len(data.targets) > 0


def test_heavy_libraries_load_only_when_needed(tmp_path):
    program = """
import sys
from pocketron.golden.data import load_training
load_training("and"), load_training(expr="a")
assert "pyarrow" not in sys.modules
load_training(sys.argv[1])
print(sorted({"pandas", "scipy", "sklearn", "numba"} & set(sys.modules)))
"""
    path = written(tmp_path, CLEAN + ",?,,?,good\n")
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "[]\n"
