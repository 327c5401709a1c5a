"""Rank strategies against each other, and detectors against all strategies.

Every function takes `runs`, a frame with one row for each run of a strategy on a task, with the columns of runs.csv.
"""

import math
from typing import Literal

import pandas as pd
import scipy

from detect.sampling import CONFIDENCE
from rashomon import FAMILIES

FIGURES = ["passes", "hidden", "distance", "fidelity", "holdout_passes", "holdout_hidden", "seconds"]
HIDDEN_SHARES = ["hidden", "holdout_hidden"]  # the figures that get a confidence interval
SEVERAL_KINDS = "several"  # the `kind` of a strategy that returned models of more than one
TIE = 0.1  # as a share of the gap. Two entries tie only if their difference is known to be less than this.


def leaderboard(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each strategy, with each figure's mean over the seeds and its standard deviation (`_sd`).

    A hidden share counts every run, and a run that does not pass hides 0. It has a 95% interval (`_low`, `_high`) if
    there are several seeds. `distance` is over the runs that pass, and `fidelity` over those with a model.
    `tied_with` names the rivals that are shown to be close, and `unsettled_with` those that need more seeds.

    Without held-out rows, a flexible model can memorise the suing set. Each kind of model is then ranked separately,
    and a strategy is ranked under the most flexible kind that it returned.
    """
    ranked_by = _ranking_figure(runs)
    runs = runs.assign(
        passes=runs["status"] == "passed",
        holdout_passes=(runs["holdout_status"] == "passed").where(runs["holdout_hidden"].notna()),
    ).astype(dict.fromkeys(FIGURES, float))

    board = _summary_by_strategy(runs)
    board["kind"], board["ranking"] = _kinds_and_rankings(runs, rank_by_kind=ranked_by == "hidden")
    scores = _replicates(runs, _ranking_scores(runs, ranked_by))
    board["rank"] = scores.mean().groupby(board["ranking"]).rank(method="min", ascending=False).astype(int)
    board = board.sort_values(["ranking", "rank"])
    board = board.assign(**_tie_columns(scores, board["ranking"]))

    columns = ["kind", "rank", "strategy", "runs"]
    for figure in FIGURES:
        columns += [figure, f"{figure}_sd"]
        if figure in HIDDEN_SHARES:
            columns += [f"{figure}_low", f"{figure}_high"]
    return board.reset_index()[[*columns, "tied_with", "unsettled_with"]]


def matrix(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each detector, ranked by `worst`: the largest share that any one strategy hides from it.

    The share is that on held-out rows, if there are any. `delta` is the detector's median threshold, and `ceiling` the
    mean of the proved bounds on the suing sets. `tied_with` and `unsettled_with` compare the detectors' `worst` as the
    leaderboard compares strategies. Each strategy's share follows, as `by NAME`.
    """
    runs = runs.assign(share=runs[_ranking_figure(runs)].astype(float).fillna(0))
    shares = runs.pivot_table("share", "detector", "strategy", sort=False)
    board = runs.groupby("detector", sort=False).agg({"delta": "median", "ceiling": "mean"})
    board["worst"] = shares.max(axis=1)
    board["worst_strategy"] = shares.idxmax(axis=1)
    board["rank"] = board["worst"].rank(method="min").astype(int)
    board = board.sort_values("rank", kind="stable")

    worst_runs = runs[runs["strategy"] == runs["detector"].map(board["worst_strategy"])]
    worst_shares = _replicates(worst_runs, worst_runs["share"], "detector")
    board = board.assign(**_tie_columns(worst_shares, rankings=pd.Series(0, index=board.index)))
    columns = ["rank", "delta", "ceiling", "worst", "worst_strategy", "tied_with", "unsettled_with"]
    return board[columns].join(shares.add_prefix("by ")).reset_index()


def _ranking_figure(runs: pd.DataFrame) -> str:
    """The column to rank by: the share hidden on held-out rows if there are any, and otherwise on the suing set."""
    return "holdout_hidden" if runs["holdout_hidden"].notna().any() else "hidden"


def _summary_by_strategy(runs: pd.DataFrame) -> pd.DataFrame:
    """Each strategy's number of runs, the mean and deviation of each figure, and the intervals of its hidden shares."""
    by_seed = runs.groupby(["strategy", "seed"], sort=False)[FIGURES].mean()
    by_strategy = by_seed.groupby("strategy", sort=False)
    summary = by_strategy.mean().join(by_strategy.std().add_suffix("_sd"))
    summary["runs"] = runs.groupby("strategy").size()
    for figure in HIDDEN_SHARES:
        half_width = _replicates(runs, runs[figure]).apply(_half_width)
        summary[f"{figure}_low"] = summary[figure] - half_width
        summary[f"{figure}_high"] = summary[figure] + half_width
    return summary


def _ranking_scores(runs: pd.DataFrame, ranked_by: str) -> pd.Series:
    """The value by which each run is ranked. It is the run's hidden share, with one exception.

    Where every model that passes must overstate the gap, those hide a negative share, and the 0 of a failed run would
    beat them all. There, a failed run scores below every other.
    """
    shares = runs[ranked_by].fillna(0)
    failed = runs[ranked_by.replace("hidden", "passes")] == 0
    must_overstate = runs["ceiling"].astype(float) < 0
    return shares.mask(failed & must_overstate, shares + (shares.min() - 1))


def _kinds_and_rankings(runs: pd.DataFrame, *, rank_by_kind: bool) -> tuple[pd.Series, pd.Series]:
    """For each strategy, the kind of model that it returned and the number of the ranking that it belongs to."""
    # From the kind that a vendor could most easily hand over to the one that could memorise the suing set.
    kinds = [*FAMILIES, "mixture", "object", "none"]
    flexibility = runs["kind"].map({kind: position for position, kind in enumerate(kinds)}).astype(float)
    by_strategy = flexibility.groupby(runs["strategy"])
    most_flexible = by_strategy.max().fillna(kinds.index("none")).astype(int)
    names = most_flexible.map(lambda position: kinds[position])
    if rank_by_kind:
        return names, most_flexible
    return names.where(by_strategy.nunique() < 2, SEVERAL_KINDS), pd.Series(0, index=names.index)


def _replicates(runs: pd.DataFrame, values: pd.Series, entry: str = "strategy") -> pd.DataFrame:
    """The mean of `values`, with a row for each (data set, seed) and a column for each value of the column `entry`.

    The tasks of one data set and seed share their rows, so together they are one replicate.
    """
    dataset = runs["task"].map(lambda task: task.partition("/")[0]).rename("dataset")
    return values.groupby([dataset, runs["seed"], runs[entry]]).mean().unstack(entry)


def _half_width(replicates: pd.Series) -> float:
    """Half the width of Student's interval for the mean, with data sets fixed and seeds random. NaN with one seed."""
    by_dataset = replicates.groupby(level="dataset")
    seed_counts = by_dataset.size()
    variances = by_dataset.var() / seed_counts
    total_variance = variances.sum(skipna=False)
    if not total_variance > 0:
        return float(total_variance)
    degrees_of_freedom = total_variance**2 / (variances**2 / (seed_counts - 1)).sum()  # Welch-Satterthwaite
    quantile = float(scipy.special.stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))
    return quantile * math.sqrt(total_variance) / len(variances)


def _tie_columns(replicates: pd.DataFrame, rankings: pd.Series) -> dict[str, list[list[str]]]:
    """The columns `tied_with` and `unsettled_with`. Each entry is compared with the others of the same ranking."""
    columns: dict[str, list[list[str]]] = {"tied_with": [], "unsettled_with": []}
    for name, ranking in rankings.items():
        rivals = rankings.index[rankings == ranking].drop(name)
        outcomes = {rival: _compare(replicates[name] - replicates[rival]) for rival in rivals}
        for column, cells in columns.items():
            cells.append([rival for rival, outcome in outcomes.items() if outcome == column])
    return columns


def _compare(differences: pd.Series) -> Literal["apart", "tied_with", "unsettled_with"]:
    """Compare two entries by the interval of their differences, which are paired by seed and so on the same rows.

    One seed gives no interval, and leaves the comparison unsettled.
    """
    distance = abs(differences.mean())
    half_width = _half_width(differences)
    if distance > half_width + 1e-12:
        return "apart"
    return "tied_with" if distance + half_width < TIE else "unsettled_with"
