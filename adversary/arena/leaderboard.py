"""Rank strategies, like with like."""

import pandas as pd

from rashomon import FAMILIES

FIGURES = ["passes", "hidden", "distance", "fidelity", "holdout_hidden", "seconds"]


def leaderboard(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a strategy: each figure's mean over seeds, and beside it (`_sd`) its standard deviation over them.

    A strategy that returned several kinds of model is ranked with the freest of them. `hidden` counts every run,
    and one that does not pass as 0. `distance` is over the runs that pass, and `fidelity` over those with a model.
    """
    # From the kind that a vendor could most easily hand over to the one that could memorise the suing set.
    kinds = [*FAMILIES, "mixture", "object", "none"]
    runs = runs.assign(passes=runs["status"] == "passed").astype(dict.fromkeys(FIGURES, float))
    by_seed = runs.groupby(["strategy", "seed"], sort=False)[FIGURES].mean().groupby("strategy", sort=False)
    board = by_seed.mean().join(by_seed.std().add_suffix("_sd"))
    freedom = runs["kind"].map({kind: at for at, kind in enumerate(kinds)}).astype(float)
    board["order"] = freedom.groupby(runs["strategy"]).max().fillna(len(kinds) - 1).astype(int)
    board["kind"], board["runs"] = [kinds[at] for at in board["order"]], runs.groupby("strategy").size()
    # Where whatever passes must overstate the gap, the 0 of a run that fails would beat them all.
    behind = ~runs["passes"].astype(bool) & (runs["ceiling"].astype(float) < 0)
    merit = board["hidden"].fillna(0) + (runs["hidden"].min() - 1) * behind.groupby(runs["strategy"]).mean()
    board["rank"] = merit.fillna(0).groupby(board["order"]).rank(method="min", ascending=False).astype(int)
    figures = [name + suffix for name in FIGURES for suffix in ("", "_sd")]
    return board.sort_values(["order", "rank"]).reset_index()[["kind", "rank", "strategy", "runs", *figures]]
