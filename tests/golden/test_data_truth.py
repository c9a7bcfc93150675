import itertools

import pytest
from data_files import loaded, written
from hypothesis import given
from hypothesis import strategies as st

from pocketron.golden.data import input_names, load_training
from pocketron.golden.errors import InputError

PLA = "\n# two outputs\n.i 3\n.o 2\n.ilb a b c\n.ob p q\n.p 3\n1-1 1~\n01- | -1\n000 01\n.e\n"
LOGISIM = "# Truth table\n\na B[1..0] | p q\n~~~~~~~~~~~~~~~\n0 00 | 0 1\n0 1 | 0 0\n0 1- | x 1\n"
LOGISIM += "1 x0 | 0 0\n1 -1 | 1 0\n"
DIGITAL = "a,b,c,,p,q\n0,0,0,,0,1\n0,0,1,,0,0\n0,1,0,,X,1\n0,1,1,,x,1\n"
DIGITAL += "1,0,0,,0,0\n1,0,1,,1,0\n1,1,0,,0,0\n1,1,1,,1,0\n"
DIGITAL_TERMS = "a,b,c,,p,q\n1,X,1,,1,0\n0,1,X,,X,1\n0,X,0,,0,1\n"


def outputs(data):
    return ["".join("01-"[value] for value in column) for column in data.train.targets.T]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.pla", PLA),
        ("t.txt", PLA),
        ("t.txt", LOGISIM),
        ("t.csv", DIGITAL),
        ("t.csv", DIGITAL_TERMS),
        ("t.TRUTH", "1010--00\r\n00001101"),
    ],
)
def test_every_format_gives_the_same_table(tmp_path, name, text):
    data = loaded(tmp_path, text, name)
    assert outputs(data) == ["00--0101", "10110000"]
    assert data.train.x[1].tolist() == ([1, -1, -1] if "TRUTH" in name else [-1, -1, 1])
    assert (data.train.activation, data.train.inputs.kind) == ("step", "bipolar")


def test_names_and_the_choice_of_an_output(tmp_path):
    assert input_names(loaded(tmp_path, LOGISIM).train) == ["a", "B[1]", "B[0]"]
    assert (
        outputs(loaded(tmp_path, PLA, target="2"))
        == outputs(loaded(tmp_path, PLA, target="q"))
        == ["10110000"]
    )
    assert outputs(loaded(tmp_path, PLA, target="p", positive="0")) == ["11--1010"]


@pytest.mark.parametrize(
    ("kind", "expected"), [("f", "0001"), ("fd", "0-01"), ("fr", "01"), ("fdr", "0-1"), ("r", "0111")]
)
def test_pla_types(tmp_path, kind, expected):
    assert outputs(loaded(tmp_path, f".i 2\n.o 1\n.type {kind}\n00 0\n01 -\n11\n1\n")) == [expected]


@given(st.lists(st.text("01-2", min_size=4, max_size=4), min_size=1, max_size=6))
def test_terms_cover_the_rows_that_they_match(tmp_path_factory, terms):
    data = loaded(tmp_path_factory.mktemp("pla"), ".i 4\n.o 1\n" + "".join(f"{term} 1\n" for term in terms))
    covered = [
        any(all(want in ("-", "2", bit) for want, bit in zip(term, row, strict=True)) for term in terms)
        for row in itertools.product("01", repeat=4)
    ]
    assert data.train.targets[:, 0].tolist() == covered


def test_twenty_inputs(tmp_path):
    data = loaded(tmp_path, f".i 20\n.o 1\n11{'-' * 18} 1\n").train
    assert (data.x.shape, data.x.itemsize, data.targets.sum()) == ((2**20, 20), 1, 2**18)


def test_a_table_as_test_rows(tmp_path):
    data = loaded(tmp_path, PLA, target="q", test=written(tmp_path, DIGITAL, "test.csv"))
    assert data.test.targets.tolist() == data.train.targets.tolist()
    assert load_training("parity-4", test_split=0.25).test.rows == 4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.pla", PLA.replace("000 01", "0z0 01"), "line 10: 'z'"),
        ("t.pla", PLA.replace("1-1 1~", "1- 1~"), "line 8: a term needs 3 input and 2 output"),
        ("t.pla", PLA.replace("000 01\n.e\n", ""), "ends after 2 of its 3 terms"),
        ("t.pla", PLA.replace("a b c", "a b"), ".ilb needs 3 names"),
        ("t.pla", PLA.replace("a b c", "a b a"), "'a' is used twice"),
        ("t.pla", ".i 64\n.o 1\n", "from 1 to 22 inputs"),
        ("t.pla", ".i two\n", "line 1: .i needs one whole number"),
        ("t.pla", ".mv 3 0 2 2 2\n", "'.mv' is not a keyword"),
        ("t.pla", ".i 2\n.o 1\n.type fr\n1- 1\n-1 0\n", "input 11, 'y0' is 0 on line 5 but 1 on line 4"),
        ("t.pla", ".i 2\n.o 1\n-- -\n", "no row of the table"),
        ("t.pla", ".i 22\n.o 1\n" + f"{'-' * 22} 1\n" * 600, "cover more than the limit"),
        ("t.truth", "011\n", "line 1: 3 characters, but it needs a power of two"),
        ("t.truth", "0110\n01\n", "line 2: 2 characters"),
        ("t.txt", LOGISIM.replace("0 1 |", "0 7 |"), "line 6: '7' is not 2 bits"),
        ("t.txt", LOGISIM.replace("| x 1", "| x"), "line 7: a row needs"),
        ("t.csv", DIGITAL.replace("1,0,1,", "1,O,1,"), r"line 7, column 2 \(b\): 'O'"),
        ("t.csv", DIGITAL + "1,1,1,,0,0\n", "0 on line 10 but 1 on line 9"),
    ],
    ids=lambda value: value[:30],
)
def test_faults(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        loaded(tmp_path, text, name)


@pytest.mark.parametrize(
    "formula", ["a & ~b | c", "c || !b && a", "a*b' + c", "q = NOT b and a or c", "(c) | ¬b ∧ ~~a ∧ 1"]
)
def test_spellings_of_a_formula(formula):
    assert outputs(load_training(expr=formula)) == ["01011101"]


def test_variables_sort_by_name_and_number():
    assert input_names(load_training(expr="x10 | x2 | B | a").train) == ["a", "B", "x2", "x10"]


FORMULAS = st.recursive(
    st.sampled_from("abc"),
    lambda part: (
        st.builds("~{}".format, part)
        | st.builds("({})".format, part)
        | st.builds("{} {} {}".format, part, st.sampled_from("&|^"), part)
    ),
)


@given(FORMULAS)
def test_precedence_is_that_of_python_and_verilog(formula):
    data = load_training(expr=formula).train
    rows = (dict(zip(input_names(data), (row > 0).astype(int).tolist(), strict=True)) for row in data.x)
    assert data.targets[:, 0].tolist() == [eval(formula, row) & 1 for row in rows]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a &", "character 4: expected a name.*the end"),
        ("a b", "character 3: expected an operator"),
        ("(a | b", "closing bracket"),
        ("__import__('os').getcwd()", "character 11"),
        ("1", "from 1 to 22 inputs"),
        ("|".join(f"v{index}" for index in range(23)), "not 23"),
        ("(" * 101 + "a" + ")" * 101, "limit of 100"),
        ("a|" * 10_000 + "a", "limit of 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_formulas(formula, message):
    with pytest.raises(InputError, match=f"--expr.*{message}"):
        load_training(expr=formula)


def test_formulas_at_the_limits():
    assert outputs(load_training(expr="(" * 100 + "~" * 5001 + "a" + ")" * 100)) == ["10"]
