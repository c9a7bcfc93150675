import csv

import numpy as np
import pytest
from command_line import in_process
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from pocketron.hw import sweep as sweeping
from pocketron.hw.sweep import Point

GRID = "--rule ratchet,pocket --seed 1 --input-bits 3,6 --weight-bits 4,10 --steps 2000 --test-split 0.3"


@pytest.fixture
def sweep(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POCKETRON_CACHE", str(tmp_path / "cache"))
    np.savetxt("iris.csv", np.column_stack(load_iris(return_X_y=True)), "%g", ",")
    return lambda more: in_process(capsys, "sweep", "iris.csv", *GRID.split(), *more.split())


def test_an_interrupted_sweep_resumes_and_its_points_repeat(sweep, monkeypatch, capsys, tmp_path):
    tried, real = [], sweeping._tried

    def interrupted_once(trial, device):
        tried.append(trial)
        if len(tried) == 6:
            raise KeyboardInterrupt
        return real(trial, device)

    monkeypatch.setattr(sweeping, "_tried", interrupted_once)
    assert sweep("--jobs 1 --out out").status != 0 and not (tmp_path / "out").exists()
    facts = sweep("--jobs 1 --out out --json").json
    assert (len(facts["points"]), len(tried)) == (8, 6 + 4)
    with (tmp_path / "out/sweep.csv").open() as file:
        assert [int(row["cells"]) for row in csv.DictReader(file)] == [
            point["cells"] for point in facts["points"]
        ]
    best = facts["best"][-1]
    options = f"--rule {best['rule']} --input-bits {best['input_bits']} --weight-bits {best['weight_bits']}"
    again = in_process(capsys, "train", "iris.csv", *options.split(), *GRID.split()[-4:], "--json").json
    assert best["accuracy"] == again["test_correct"] / again["test_rows"] > 0.85


@pytest.mark.parametrize("backend", ["dask", pytest.param("processes", marks=pytest.mark.slow)])
def test_other_workers_give_the_same_points(sweep, backend, monkeypatch, tmp_path):
    alone = sweep("--jobs 1 --json").json
    monkeypatch.setenv("POCKETRON_CACHE", str(tmp_path / "another cache"))
    if backend == "processes":
        assert sweep("--jobs 2 --json").json == alone
        return
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert sweep(f"--scheduler {cluster.scheduler_address} --json").json == alone
        assert cluster.scheduler.n_tasks > 0


@given(
    st.lists(
        st.builds(Point, st.sampled_from([0.5, 0.7, 0.9]), st.integers(1, 5), st.just(False)), min_size=1
    )
)
def test_the_best_trade_offs_are_those_that_nothing_beats(points):
    def is_beaten(point):
        return any(
            other != point and other.cells <= point.cells and other.accuracy >= point.accuracy
            for other in points
        )

    best = [points[index] for index in sweeping.best_trade_offs(points)]
    assert best == sorted({point for point in points if not is_beaten(point)}, key=lambda point: point.cells)
