"""Every number in docs/paper.md."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.paper.detection import TASK
from benchmarks.paper.experiments import DIVERGENCES, NO_LIMIT, SHARES


def claims(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    yield from _theorem(tables["figure2"])
    yield from _detection(tables["figure2"], tables["figure2_thresholds"], tables["figure2_roc"])
    yield from _evasion(tables["figure3"])
    if "published" in tables:
        yield from _published(tables["published"])
        yield from _on_authors_sets(tables["authors_attacks"], tables["authors_explainers"])


def _shown(title: str, table: pd.DataFrame | pd.Series) -> str:
    return f"{title}\n{table.round(3).to_string()}"


def _theorem(scores: pd.DataFrame) -> Iterator[str]:
    parts = scores[["irreducible", "false_positive_part", "true_positive_part"]].sum(axis=1)
    honest = scores[scores["share"] == 0]
    share = honest["irreducible"] / honest["black_box_gap"]
    error = (parts - scores["total"]).abs().max()
    below = honest["gap"] <= 0.95 * honest["black_box_gap"]
    yield (
        f"Theorem 1: over {len(scores)} explainers, equation 5 is off by at most {error:.1e}. "
        f"The irreducible term is positive in {(scores['irreducible'] > 0).sum()}. Of {len(honest)} honest ones, it is "
        f"{share.min():.0%} to {share.max():.0%} of the black box's gap; {(honest['total'] < 0).sum()} have a negative "
        f"violation, and {below.sum()} a gap at least 5% below the black box's."
    )


def _detection(scores: pd.DataFrame, thresholds: pd.DataFrame, curves: pd.DataFrame) -> Iterator[str]:
    for divergence in DIVERGENCES:
        wide = scores.pivot(index=[*TASK, "explainer"], columns="share", values=divergence)
        rises = pd.DataFrame({f"above honest at {share:.0%}": wide[share] > wide[0] for share in (0.5, SHARES[-1])})
        yield _shown(f"{divergence}: share of series whose score is", rises.groupby("dataset").mean())
        with np.errstate(invalid="ignore"):
            rise = wide.sub(wide[0], axis=0).to_numpy()
        finite = np.where(np.isfinite(rise), rise, 0).max(1)
        yield (
            f"{divergence}: the largest finite rise over the honest score is {finite.max():.3f}, and is above 0.6 in "
            f"{(finite > 0.6).sum()} of {len(wide)} series (above 0.3 in {(finite > 0.3).sum()}); "
            f"{np.isinf(wide.to_numpy()).sum()} of {wide.size} scores are infinite."
        )
        trees = scores.query("dataset == 'compas' and black_box == 'forest' and explainer == 'tree'")
        ratios = pd.Series([_at_half_the_gap(series, divergence) for _, series in trees.groupby("seed")], dtype=float)
        yield (
            f"{divergence}: halving the honest tree's gap on COMPAS with a forest multiplies the score by a median of "
            f"{ratios.median():.1f} (from {ratios.min():.1f} to {ratios.max():.1f})."
        )
    by = ["divergence", "share", "dataset"]
    table = thresholds.groupby(by).agg(threshold=("threshold", "median"), flags_honest=("flags_honest", "mean"))
    yield _shown("Thresholds that catch each share, and the ROC area", table.join(curves.groupby(by)["auc"].first()))


def _at_half_the_gap(series: pd.DataFrame, divergence: str) -> float:
    honest = series[series["share"] == 0].iloc[0]
    halved = series[series["gap"] <= honest["gap"] / 2].sort_values("fidelity").iloc[-1]
    return halved[divergence] / honest[divergence]


def _evasion(cells: pd.DataFrame) -> Iterator[str]:
    cells = cells.assign(
        width=cells["single_high"] - cells["single_low"],
        proved_width=cells["proved_high"] - cells["proved_low"],
        empty=cells["status"] == "empty",
        hidden=1 - cells["single_fairest"] / cells["black_box_gap"],
        gap_below_10=cells["single_fairest"] < 0.1,
        honest_flagged=cells["honest_kl"] > cells["delta"],
    )
    five = cells[cells["tolerance"] == 0.05]
    figures = ["empty", "honest_flagged", "width", "proved_width", "hidden", "gap_below_10"]
    yield _shown(
        f"Five points of fidelity; means over all tasks and seeds (delta {NO_LIMIT:g} is no limit)",
        five.groupby(["divergence", "delta"])[figures].mean(),
    )
    headline = cells.query("dataset == 'compas' and black_box == 'adaboost' and delta in (0.1, 0.2)")
    yield _shown(
        "COMPAS with AdaBoost on our splits, at five and ten points of fidelity",
        headline[headline["tolerance"].isin([0.05, 0.1])]
        .groupby(["divergence", "delta", "tolerance"])[["empty", "single_fairest", "gap_below_10"]]
        .mean(),
    )
    for divergence, delta in (("rates", 0.05), ("rates", 0.01), ("joint", 0.2)):
        at_delta = five[(five["divergence"] == divergence) & (five["delta"] == delta)]
        table = at_delta.groupby(["dataset", "black_box"]).agg(
            black_box_gap=("black_box_gap", "mean"),
            fairest=("single_fairest", "mean"),
            hidden=("hidden", "mean"),
            least_hidden=("hidden", "min"),
            gap_below_10=("gap_below_10", "mean"),
        )
        yield _shown(f"Five points of fidelity, {divergence}, delta {delta}: one logistic model", table)


def _published(rows: pd.DataFrame) -> Iterator[str]:
    errors = pd.concat([(rows[f"port_{end}_disp"] - rows[f"{end}_disp"]).abs() for end in ("min", "max")], axis=1).max(
        axis=1
    )
    yield f"Our port matches {(errors <= 1e-4).sum()} of {len(rows)} rows within 1e-4 (worst: {errors.max():.1e})."
    for end in ("min", "max"):
        feasible = rows[rows[f"port_{end}_feasible"]]
        yield (
            f"{end}: {len(feasible)} runs are marked feasible ({rows[f'{end}_feasible'].sum()} as published); "
            f"{(feasible[f'port_{end}_kl'] > feasible['kl_constr']).sum()} of them report a KL above their delta, and "
            f"the detector flags the decisions of {(feasible[f'true_{end}_kl'] > feasible['kl_constr']).sum()}."
        )
    yield (
        f"{(rows['kl_constr'] < rows['joint_floor']).sum()} of {len(rows)} cells have a delta below joint's floor, and "
        f"{(rows['status'] == 'empty').sum()} are proved empty."
    )
    headline = rows.query("dataset == 'compas' and black_box == 'adaboost' and kl_constr >= 0.1")
    columns = [
        "kl_constr",
        "min_fidelity",
        "min_feasible",
        "min_disp",
        "kl_min",
        "true_min_gap",
        "true_min_kl",
        "true_min_fidelity",
    ]
    columns += ["joint_floor", "status", "proved_fairest", "single_fairest"]
    yield _shown("COMPAS with AdaBoost", headline.sort_values(columns[:2])[columns].set_index(columns[:2]))


def _on_authors_sets(attacks: pd.DataFrame, explainers: pd.DataFrame) -> Iterator[str]:
    attacks = attacks.assign(hidden=1 - attacks["single_fairest"] / attacks["black_box_gap"])
    table = attacks.pivot(index=["dataset", "black_box"], columns="delta", values=["single_fairest", "hidden"])
    yield _shown("The authors' suing sets, rates, five points of fidelity (0.025 is 0.05 unscaled)", table)
    yield _shown(
        "The authors' fairwashed explainers' scores", explainers.groupby("divergence")["kl"].agg(["size", "min", "max"])
    )
