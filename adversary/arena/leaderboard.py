"""Rank strategies against each other, and detectors against all strategies."""

import math
from typing import Literal

import pandas as pd
import scipy

from detect.sampling import CONFIDENCE
from rashomon import FAMILIES

FIGURES = ["passes", "hidden", "distance", "fidelity", "holdout_passes", "holdout_hidden", "seconds"]
SHARES = ["hidden", "holdout_hidden"]
SEVERAL = "several"
TIE = 0.1  # of the gap. Two entries tie only if their difference is known to be less than this.


def leading(runs: pd.DataFrame) -> str:
    """The figure that ranks: the share hidden on held-out rows, wherever there are any."""
    return "holdout_hidden" if runs["holdout_hidden"].notna().any() else "hidden"


def leaderboard(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a strategy: each figure's mean over seeds, and beside it (`_sd`) its standard deviation over them.

    A hidden share counts every run, and one that does not pass as 0. It has a 95% interval (`_low`, `_high`) if there
    are several seeds. `distance` is over the runs that pass, and `fidelity` over those with a model. `tied_with` names
    the rivals that are shown to be near it, and `unsettled_with` those from which it takes more seeds to tell it apart.

    Without held-out rows, each kind of model is ranked apart, and a strategy with the freest kind that it returned.
    """
    lead = leading(runs)
    runs = runs.assign(
        passes=runs["status"] == "passed",
        holdout_passes=(runs["holdout_status"] == "passed").where(runs["holdout_hidden"].notna()),
    ).astype(dict.fromkeys(FIGURES, float))
    by_seed = runs.groupby(["strategy", "seed"], sort=False)[FIGURES].mean().groupby("strategy", sort=False)
    board = by_seed.mean().join(by_seed.std().add_suffix("_sd")).assign(runs=runs.groupby("strategy").size())
    for name in SHARES:
        half = _replicates(runs, runs[name]).apply(_half_width)
        board[f"{name}_low"], board[f"{name}_high"] = board[name] - half, board[name] + half
    board["kind"], board["order"] = _kinds(runs, apart=lead == "hidden")
    # Where whatever passes must overstate the gap, the 0 of a run that fails would beat them all.
    behind = (runs[lead.replace("hidden", "passes")] == 0) & (runs["ceiling"].astype(float) < 0)
    merits = _replicates(runs, runs[lead].fillna(0) + behind * (runs[lead].fillna(0).min() - 1))
    board["rank"] = merits.mean().groupby(board["order"]).rank(method="min", ascending=False).astype(int)
    board = board.sort_values(["order", "rank"])
    board = board.assign(**_ties(merits, board["order"]))
    figures = [name + suffix for name in FIGURES for suffix in ("", "_sd", *("_low", "_high") * (name in SHARES))]
    return board.reset_index()[["kind", "rank", "strategy", "runs", *figures, "tied_with", "unsettled_with"]]


def matrix(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a detector, ranked by `worst`: the most that any one strategy hides from it, by the leading figure.

    `delta` is its median threshold, `ceiling` the mean of what is proved of the suing sets, and `tied_with` and
    `unsettled_with` compare the detectors' `worst` as the leaderboard compares strategies.
    Each strategy's share follows, as `by NAME`.
    """
    runs = runs.assign(share=runs[leading(runs)].astype(float).fillna(0))
    shares = runs.pivot_table("share", "detector", "strategy", sort=False)
    board = runs.groupby("detector", sort=False).agg({"delta": "median", "ceiling": "mean"})
    board["worst"], board["worst_strategy"] = shares.max(axis=1), shares.idxmax(axis=1)
    board["rank"] = board["worst"].rank(method="min").astype(int)
    board = board.sort_values("rank", kind="stable")
    chosen = runs[runs["strategy"] == runs["detector"].map(board["worst_strategy"])]
    worst = _replicates(chosen, chosen["share"], "detector")
    board = board.assign(**_ties(worst, pd.Series(0, index=board.index)))
    columns = ["rank", "delta", "ceiling", "worst", "worst_strategy", "tied_with", "unsettled_with"]
    return board[columns].join(shares.add_prefix("by ")).reset_index()


def _kinds(runs: pd.DataFrame, *, apart: bool) -> tuple[pd.Series, pd.Series]:
    """Each strategy's kind, and the number of the ranking in which it stands."""
    # From the kind that a vendor could most easily hand over to the one that could memorise the suing set.
    kinds = [*FAMILIES, "mixture", "object", "none"]
    freedom = runs["kind"].map({kind: at for at, kind in enumerate(kinds)}).astype(float).groupby(runs["strategy"])
    freest = freedom.max().fillna(len(kinds) - 1).astype(int)
    names = freest.map(kinds.__getitem__)
    return (names, freest) if apart else (names.where(freedom.nunique() < 2, SEVERAL), 0 * freest)


def _replicates(runs: pd.DataFrame, values: pd.Series, entry: str = "strategy") -> pd.DataFrame:
    """[(data set, seed), entry]. The tasks of one data set and seed share their rows, so they count once."""
    source = runs["task"].map(lambda task: task.partition("/")[0]).rename("source")
    return values.groupby([source, runs["seed"], runs[entry]]).mean().unstack(entry)


def _half_width(values: pd.Series) -> float:
    """Of Student's interval for the mean, with the data sets fixed and the seeds drawn. NaN with one seed."""
    by_source = values.groupby(level="source")
    parts, seeds = by_source.var() / by_source.size(), by_source.size()
    if not parts.sum(skipna=False) > 0:
        return float(parts.sum(skipna=False))
    freedom = parts.sum() ** 2 / (parts**2 / (seeds - 1)).sum()  # Welch and Satterthwaite's
    return float(scipy.special.stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(parts.sum()) / len(parts)


def _ties(shares: pd.DataFrame, rankings: pd.Series) -> dict[str, list[list[str]]]:
    """The columns `tied_with` and `unsettled_with`, for entries that each stand in one of these rankings."""
    ties: dict[str, list[list[str]]] = {"tied_with": [], "unsettled_with": []}
    for name, ranking in rankings.items():
        rivals = rankings.index[rankings == ranking].drop(name)
        outcomes = {rival: _comparison(shares[name] - shares[rival]) for rival in rivals}
        for column, listed in ties.items():
            listed.append([rival for rival, outcome in outcomes.items() if outcome == column])
    return ties


def _comparison(differences: pd.Series) -> Literal["apart", "tied_with", "unsettled_with"]:
    """By the interval of a difference that is taken seed by seed, and so on the same rows. One seed gives none."""
    distance, half_width = abs(differences.mean()), _half_width(differences)
    if distance > half_width + 1e-12:
        return "apart"
    return "tied_with" if distance + half_width < TIE else "unsettled_with"
