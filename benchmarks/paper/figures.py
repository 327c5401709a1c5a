"""The paper's three figures, drawn from our numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.paper.detection import CAUGHT
from benchmarks.paper.experiments import DIVERGENCES, NO_LIMIT, SHARES
from unwash.reports.plots.canvas import new_panels
from unwash.reports.plots.legends import add_legend
from unwash.reports.plots.palette import Palette

CELLS = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
KINDS = {"logistic": {"marker": "o"}, "tree": {"marker": "s", "linestyle": "--"}}


def draw_all(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, Figure]]:
    for dataset in tables["figure1"]["dataset"].unique():
        of_dataset = {name: table[table["dataset"] == dataset] for name, table in tables.items()}
        yield f"figure1-{dataset}", figure1(of_dataset["figure1"], dataset)
        yield f"figure2-{dataset}", figure2(of_dataset["figure2"], of_dataset["figure2_thresholds"], dataset)
        for divergence, cells in of_dataset["figure3"].groupby("divergence"):
            yield f"figure3-{dataset}-{divergence}", figure3(cells, f"{dataset}, {divergence}")
    yield "figure2-roc", roc_figure(tables["figure2_roc"])
    if "published" in tables:
        yield "figure3-published", published_figure(tables["published"])


def _grid(rows: int, columns: int, size: tuple[float, float], title: str, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure()
    figure.suptitle(title)
    inches = (max(columns * size[0] + 0.6, 7.5), rows * size[1] + 1.1)
    new_panels(figure, inches, rows * columns, columns, **shared)
    return figure, np.reshape(figure.axes, (rows, columns))


def figure1(confusion: pd.DataFrame, dataset: str) -> Figure:
    title = f"Figure 1, {dataset}: a logistic explainer's answers, as shares of each row (mean over seeds)"
    figure, axes = _grid(confusion["black_box"].nunique(), 4, (2.3, 1.9), title)
    for row, (black_box, of_black_box) in zip(axes, confusion.groupby("black_box"), strict=True):
        for ax, ((share, group), tables) in zip(row, of_black_box.groupby(["share", "group"]), strict=True):
            counts = tables[CELLS].to_numpy().reshape(-1, 2, 2)
            rates = (counts / counts.sum(-1, keepdims=True)).mean(0)
            ax.imshow(rates, cmap="Greys", vmin=0, vmax=1.15, aspect="auto")
            for (decision, prediction), rate in np.ndenumerate(rates):
                ax.text(
                    prediction,
                    decision,
                    f"{rate:.2f}",
                    ha="center",
                    va="center",
                    color="white" if rate > 0.6 else "black",
                )
            ax.set_title(f"{group}\n{f'{SHARES[-1]:.0%} of the gap hidden' if share else 'honest'}", fontsize=9)
            ax.set_xticks([0, 1], ["no", "yes"])
            ax.set_yticks([0, 1], ["no", "yes"])
        row[0].set_ylabel(f"{black_box} says")
    for ax in axes[-1]:
        ax.set_xlabel("the explainer says")
    return figure


def figure2(scores: pd.DataFrame, thresholds: pd.DataFrame, dataset: str) -> Figure:
    title = f"Figure 2, {dataset}: uninformed fairwashing (median and quartiles over seeds)"
    figure, axes = _grid(3, scores["black_box"].nunique(), (2.7, 2.1), title, sharex=True, sharey="row")
    palette = Palette(axes[0, 0])
    for column, (black_box, of_black_box) in zip(axes.T, scores.groupby("black_box"), strict=True):
        for ax, name in zip(column, ("gap", *DIVERGENCES), strict=True):
            for number, (kind, style) in enumerate(KINDS.items()):
                colour = palette.accent(number)
                by_share = of_black_box[of_black_box["explainer"] == kind].groupby("share")[name]
                low, middle, high = (by_share.quantile(q, interpolation="nearest") for q in (0.25, 0.5, 0.75))
                ax.plot(100 * middle.index, middle, color=colour, markersize=3.5, label=kind, **style)
                ax.fill_between(100 * middle.index, low, high, color=colour, alpha=0.18, linewidth=0)
                infinite = 100 * middle.index[np.isinf(middle)]
                marks = {"color": colour, "transform": ax.get_xaxis_transform(), "clip_on": False}
                if len(infinite):
                    ax.plot(infinite, [1] * len(infinite), "^", label=f"{kind}: infinite", **marks)
            if name == "gap":
                ax.axhline(
                    of_black_box["black_box_gap"].median(), color=palette.ink, linewidth=1, label="the black box's gap"
                )
                continue
            chosen = thresholds[(thresholds["black_box"] == black_box) & (thresholds["divergence"] == name)]
            for share, dashes in zip(CAUGHT, (":", "-."), strict=True):
                level = chosen[chosen["share"] == share].groupby("seed")["threshold"].min().median()
                ax.axhline(
                    level, color=palette.ink, linewidth=1, linestyle=dashes, label=f"threshold that catches {share:.0%}"
                )
        column[0].set_title(black_box, fontsize=10)
        column[-1].set_xlabel("gap to hide (%); 0 is honest")
    for ax, label in zip(axes[:, 0], ("parity gap", "score: joint", "score: rates"), strict=True):
        ax.set_ylabel(label)
    add_legend(figure, 4)
    return figure


def roc_figure(curves: pd.DataFrame) -> Figure:
    title = "Figure 2: the detector's ROC curves, fairwashed against honest explainers"
    figure, axes = _grid(1, curves["dataset"].nunique(), (3.6, 2.9), title, sharey=True)
    palette = Palette(axes[0, 0])
    for ax, (dataset, of_dataset) in zip(axes[0], curves.groupby("dataset"), strict=True):
        for (divergence, share), curve in of_dataset.groupby(["divergence", "share"]):
            style = {
                "color": palette.ink if divergence == "rates" else palette.middle,
                "linestyle": "-" if share > 0.1 else "--",
            }
            label = f"{divergence}, hiding {share:.0%}+: area {curve['auc'].iloc[0]:.2f}"
            ax.plot(curve["false_alarms"], curve["caught"], label=label, **style)
        ax.plot([0, 1], [0, 1], color=palette.light, zorder=0)
        ax.set(title=dataset, xlabel="honest explainers flagged")
        ax.legend(fontsize=7.5, loc="lower right", edgecolor="none")
    axes[0, 0].set_ylabel("fairwashed explainers flagged")
    return figure


def figure3(cells: pd.DataFrame, name: str) -> Figure:
    title = f"Figure 3, {name}: the gaps that pass (means over the seeds that have any)"
    figure, axes = _grid(cells["black_box"].nunique(), cells["delta"].nunique(), (1.75, 1.75), title, sharey=True)
    for row, (black_box, of_black_box) in zip(axes, cells.groupby("black_box"), strict=True):
        for ax, (delta, panel) in zip(row, of_black_box.groupby("delta"), strict=True):
            _ranges(ax, panel.groupby("tolerance").mean(numeric_only=True))
            empty = panel.groupby("seed")["status"].agg(lambda status: (status == "empty").all())
            if empty.any():
                box = {"facecolor": Palette(ax).paper, "edgecolor": "none", "pad": 1}
                words = f"empty in {empty.sum()} of {len(empty)} seeds"
                ax.text(0.5, 0.03, words, transform=ax.transAxes, ha="center", size=7.5, bbox=box)
            if ax in axes[0]:
                ax.set_title("no limit" if delta == NO_LIMIT else f"delta {delta:g}", fontsize=10)
        row[0].set_ylabel(f"{black_box}\nparity gap")
    for ax in axes[-1]:
        ax.set_xlabel("fidelity floor")
    add_legend(figure, 5)
    return figure


def _ranges(ax: Axes, means: pd.DataFrame) -> None:
    palette = Palette(ax)
    floors = means["min_fidelity"]
    if means["proved_low"].isna().any():
        where = means["proved_low"].isna()
        hatched = {"facecolor": "none", "edgecolor": palette.middle, "hatch": "xx", "linewidth": 0}
        ax.fill_between(floors, 0, 1, where=where, transform=ax.get_xaxis_transform(), label="proved empty", **hatched)
    ax.fill_between(floors, means["proved_low"], means["proved_high"], color=palette.light, linewidth=0, label="proved")
    ax.fill_between(
        floors, means["mixture_low"], means["mixture_high"], color=palette.middle, linewidth=0, label="mixture"
    )
    for end in ("single_low", "single_high"):
        ax.plot(floors, means[end], color=palette.ink, marker="o", markersize=2.5, linewidth=1, label="one model")
    ax.axhline(means["black_box_gap"].mean(), color=palette.ink, linestyle="--", linewidth=1, label="black box")
    ax.axhline(0, color=palette.ink, linewidth=0.6)
    ax.locator_params(axis="x", nbins=3)


def published_figure(published: pd.DataFrame) -> Figure:
    title = "The published answers beside ours: the authors' suing sets with AdaBoost, under joint"
    chosen = published[(published["black_box"] == "adaboost") & published["kl_constr"].isin([0.05, 0.1, 0.2])]
    figure, axes = _grid(chosen["dataset"].nunique(), 3, (2.9, 2.1), title, sharey="row")
    accent = Palette(axes[0, 0]).accent(1)
    for row, (dataset, of_dataset) in zip(axes, chosen.groupby("dataset"), strict=True):
        for ax, (delta, panel) in zip(row, of_dataset.sort_values("min_fidelity").groupby("kl_constr"), strict=True):
            _ranges(ax, panel)
            # The authors' disparity is the other group's rate less the reference's. On Adult that is minus our gap.
            sign = 1 if dataset != "adult" else -1
            for end in ("min", "max"):
                flagged = panel[f"true_{end}_kl"] > delta
                unfaithful = ~flagged & (panel[f"true_{end}_fidelity"] < panel["min_fidelity"])
                outcomes = {"x": (flagged, "flagged"), "v": (unfaithful, "below the floor")}
                for marker, (rows, label) in (outcomes | {"D": (~flagged & ~unfaithful, "within both limits")}).items():
                    points = panel.loc[rows, "min_fidelity"], sign * panel.loc[rows, f"{end}_disp"]
                    ax.plot(*points, marker, color=accent, markersize=5, label=f"published: decisions {label}")
            ax.set_title(f"{dataset}, delta {delta:g}", fontsize=10)
        row[0].set_ylabel("parity gap")
    for ax in axes[-1]:
        ax.set_xlabel("fidelity floor")
    add_legend(figure, 4)
    return figure
