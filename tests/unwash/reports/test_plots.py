from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import unwash
from tests.helpers import loans, tree_of

TABLE = {"decisions": "approved", "sensitive_features": "sex"}


def test_the_bands_against_fidelity_are_the_cells_and_go_when_one_budget_is_left():
    result = unwash.gap_range(loans(), **TABLE, deltas=[0.01, 0.2], min_fidelity=[0.8, 0.75, 1])
    ax = result.plot_budgets(Figure().subplots())
    drawn = {
        (line.get_marker(), *point)
        for line in ax.lines
        for point in line.get_xydata().tolist()
        if line.get_marker() in ("o", "_") and np.isfinite(point[1])
    }
    cells = [cell for cell in result.cells if cell.single]
    reached = {("o", cell.min_fidelity, end.gap) for cell in cells for end in (cell.single.low, cell.single.high)}
    proved = {("_", cell.min_fidelity, end) for cell in result.cells for end in (cell.proved.low, cell.proved.high)}
    assert len(cells) == 4 and drawn == reached | proved
    result.save("out")
    assert Path("out/budgets.png").exists() and "delta 0.2" in Path("out/budgets.svg").read_text()
    unwash.gap_range(loans(), **TABLE, deltas=0.2).save("out")
    assert not list(Path("out").glob("budgets.*"))


def test_a_benchmark_plots_held_out_rows_only_if_it_has_some():
    options = {"deltas": 0.2, "strategy": "honest", "jobs": 1}
    whole, split = (unwash.bench(loans(), **TABLE, **options, seeds=seeds) for seeds in (None, [0, 1]))
    (line,) = split.plot(Figure().subplots(), held_out=True).lines
    assert line.get_ydata() == pytest.approx([100 * np.mean([run.holdout_hidden for run in split.runs])])
    with pytest.raises(unwash.InputError, match="no held-out rows"):
        whole.plot(held_out=True)


def test_saved_plots_do_not_depend_on_the_users_settings(loans_csv):
    options = {"sensitive_features": "sex", "delta": 0.2, "deltas": [0.1, 0.2], "explainer": "logistic"}
    result = unwash.robustness(loans_csv, "approved", **options)
    result.save("plain")
    theirs = {"text.usetex": True, "font.size": 20, "savefig.bbox": "tight", "axes.facecolor": "black"}
    with matplotlib.rc_context(theirs):
        result.save("styled")
        assert matplotlib.rcParams["font.size"] == 20
    assert tree_of("styled") == tree_of("plain")
