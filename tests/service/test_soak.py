"""A short form of benchmarks/soak.py, which says what is checked."""

import runpy
from pathlib import Path


def test_disturbed_runs_of_two_sweeps_keep_their_budgets_and_equal_clean_ones(tmp_path):
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "soak.py"))
    happened = benchmark["soak"](1, tmp_path / "soak", benchmark["clean_metrics"](tmp_path / "clean"), disturbances=8)
    assert all(kind in happened for kind in ("kill", "hang-up", "suspension"))
