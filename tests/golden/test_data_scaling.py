import numpy as np
import pytest
from data_files import csv_text, loaded, same_rows, written
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from pocketron.golden.data import encode_arrays, fit_arrays, fit_inputs, load_training
from pocketron.golden.errors import InputError
from pocketron.golden.inference import checked_rows, rows_right
from pocketron.golden.model_file import load_model, save_model
from pocketron.golden.training import train


def accuracy(x, y, **options):
    result = train(fit_arrays(x, y, **options))
    return result.correct / result.rows


@pytest.fixture
def random():
    return np.random.default_rng(5)


def test_sensor_counts_reach_the_ports_unchanged_and_learn_well(random):
    x = random.integers(1500, 2600, (2000, 3))
    y = x @ [1, -2, 1.5] > 1025
    data = fit_arrays(x, y)
    assert np.array_equal(data.x, x)
    assert {str(port) for port in data.inputs.ports} == {"unsigned 12-bit"}
    assert accuracy(x, y) >= 0.999 > accuracy(x, y, raw=True)


def test_columns_of_unlike_size(random):
    x = np.c_[random.integers(0, 2, 500), random.integers(0, 10**6, 500), random.normal(5, 1e-6, 500)]
    assert accuracy(x, (x - x.mean(axis=0)) / x.std(axis=0) @ [1, 1, -1] > 0.5) >= 0.995


@pytest.mark.parametrize(("whole", "glitch"), [(False, 9999), (False, -1e308), (True, 65535)])
def test_outliers_do_not_crush_a_column(random, whole, glitch):
    x = random.integers(1500, 2600, (500, 3)) / (1 if whole else 1000)
    y = x[:, 0] + x[:, 1] > 2 * x[:, 2]
    x[:3, 0] = glitch
    assert accuracy(x, y) >= 0.98


def test_a_rare_class_far_out_stays_apart(random):
    x = random.normal(size=(500, 1))
    x[:5] = 1000
    assert accuracy(x, x[:, 0] > 500) == 1


def test_constant_columns_get_no_weight(random):
    x = np.c_[random.normal(size=50), np.ones(50), np.full(50, 2.5), np.full(50, 4000)]
    result = train(fit_arrays(x, x[:, 0] > 0.3))
    assert result.correct == 50
    assert result.model.layers[0].weights[0][1:] == (0, 0, 0)


def test_raw_is_literal():
    data = fit_arrays([[0, -1, 300], [1, 1, 500]], [0, 1], raw=True)
    assert data.x.tolist() == [[0, -1, 300], [1, 1, 500]]
    assert (data.inputs.fraction, data.inputs.centre, data.inputs.shift) == (0, 0, 0)


def test_bits_alone_are_not_scaled():
    data = fit_arrays([[0, -1], [1, 1], [1, -1]], [0, 1, 1])
    assert data.x.tolist() == [[-1, -1], [1, 1], [1, -1]]
    assert (data.inputs.kind, data.inputs.fraction, data.inputs.shift) == ("bipolar", 0, 0)


def test_input_bits_widen_integer_and_real_ports():
    inputs, _ = fit_inputs([[3, 0.5, 0], [9, 1.5, 1]], input_bits=12)
    assert (inputs.kind, inputs.bits) == (("unsigned", "signed", "bipolar"), (12, 12, 1))


def test_integers_too_wide_for_exact_sums_are_scaled_with_a_note(tmp_path):
    data = loaded(tmp_path, csv_text([2**62 + 3 * row, row >= 11] for row in range(20)))
    assert "as real numbers" in data.notes[0]
    assert train(data.train).correct == 20


@given(st.lists(st.floats(-1e12, 1e12).map(lambda v: v + 0.5), min_size=2, max_size=30), st.integers(2, 24))
def test_a_real_conversion_keeps_order_and_fits_its_port(values, bits):
    x = np.array([*values, 0.25])[:, None]
    data = fit_arrays(x, np.arange(len(x)) % 2, input_bits=bits)
    ports = data.x[x[:, 0].argsort(), 0].astype(int)
    assert (np.diff(ports) >= 0).all()
    assert -(2 ** (bits - 1)) <= ports[0] <= ports[-1] < 2 ** (bits - 1)


def test_ordinary_real_columns_fill_their_ports_without_clamping(random):
    x = random.normal(size=(300, 40)) * 10.0 ** np.arange(-20, 20)
    data = fit_arrays(x, np.arange(300) % 2)
    assert encode_arrays(data, x).notes == ()
    assert np.abs(data.x).max(axis=0).min() >= 120


def test_a_saved_model_converts_rows_as_training_did(tmp_path, random):
    x = np.c_[random.normal(size=40), random.integers(0, 2, 40), random.integers(-9, 99, 40)]
    x[3] = np.nan
    data = fit_arrays(x, np.arange(40) % 3)
    save_model(train(data).model, tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert np.array_equal(encode_arrays(model, x).x, data.x)
    assert checked_rows(model, encode_arrays(model, [[1e308, 0.7, -1e308]]).x).tolist() == [[127, 1, -128]]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2], [0, 1], "shape"),
        ([[1], [2]], [0], "each of 2 rows"),
        ([[1], [2]], [0, 0], "one class"),
        ([[1], [np.inf]], [0, 1], "row 2, column 1"),
    ],
)
def test_bad_arrays(x, y, message):
    with pytest.raises(InputError, match=message):
        fit_arrays(x, y)


def test_a_split_is_seeded_and_keeps_each_class_in_proportion(tmp_path):
    text = csv_text([row, "rare" if row < 10 else "once" if row == 10 else "usual"] for row in range(101))
    first, again, other = (loaded(tmp_path, text, test_split=0.2, seed=seed) for seed in (1, 1, 2))
    assert np.bincount(first.test.targets[:, 0]).tolist() == [0, 2, 18]
    assert sorted([*first.train.x[:, 0], *first.test.x[:, 0]]) == list(range(101))
    assert same_rows(first.test, again.test) and not same_rows(first.test, other.test)
    assert first.train.inputs.centre == round(first.train.x.mean())


def test_test_rows_set_widths_and_categories_but_not_the_scaling(tmp_path):
    text = "n,r,c,b,y\n1,0.5,red,yes,a\n3,1.5,blue,no,b\n5,2.5,red,no,a\n"
    test = written(tmp_path, "Y;b;c;r;n\nc;?;green;100,5;1000\na;no;RED;1,5;3\n", "test.csv")
    alone, data = loaded(tmp_path, text).train, loaded(tmp_path, text, test=test)
    assert data.train.columns[:2] == alone.columns[:2]
    assert data.train.inputs.centres[0] == 3
    assert data.test.x.tolist() == [[1000, 127, 0, 1, 0, 0], [3, 0, 0, 0, 1, -1]]
    assert data.test.targets.tolist() == [[2], [0]]
    assert any("Clamped 1 cell" in note for note in data.notes)


@pytest.mark.parametrize(
    ("test", "message"), [("n\n1\n", "need the target column 'y'"), ("n,y\n1,a\n2x,b\n", "line 3, column 1")]
)
def test_a_bad_test_file(tmp_path, test, message):
    with pytest.raises(InputError, match=f"test.csv.*{message}"):
        loaded(tmp_path, "n,y\n1,a\n3,b\n", test=written(tmp_path, test, "test.csv"))


def test_digits_generalise():
    data = load_training("digits", test_split=0.2)
    assert (data.train.rows, data.test.rows, data.train.inputs.bits) == (1438, 359, 5)
    assert rows_right(train(data.train).model, data.test.x, data.test.targets).mean() > 0.94


def test_the_built_in_digits_are_those_of_scikit_learn():
    data, digits = load_training("digits").train, load_digits()
    assert np.array_equal(data.x, digits.data) and np.array_equal(data.targets[:, 0], digits.target)
    assert [column.name for column in data.columns] == digits.feature_names
