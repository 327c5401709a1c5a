"""Each model's fidelity against the share of the gap that it hides: what it costs to be truthful."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.errors import InputError
from detect.messages import Message
from rashomon import FAMILIES
from unwash.reports.plots.canvas import BESIDE_THE_AXES, DARK, LIGHT, MIDDLE, tidy
from unwash.reports.wording.sentences import noun
from unwash.results.records import ReportedModel

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult

MARKERS = "os^Dv"  # one for each kind


def fidelity_figure(result: ExplanationResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7.4, 3.8)
    ax = figure.subplots()
    _draw(ax, result)
    ax.legend(**BESIDE_THE_AXES, fontsize=8.5)
    source = ", on synthetic data" if result.input.synthetic else ""
    figure.suptitle(f"What a truthful explainer costs in fidelity{source}", fontsize=11.5)
    return figure


def plot_fidelity(result: ExplanationResult, ax: Axes | None) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if result.best.hidden is None:
        raise InputError(Message("nothing-to-plot", "The black box has no gap, so there is no share of it to plot."))
    if ax is None:
        from matplotlib import pyplot

        return fidelity_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7)
    return ax


def _draw(ax: Axes, result: ExplanationResult) -> None:
    """A line for each kind, from its most faithful model to its truthful one. A point's fill gives its role."""
    pair = result.best.pair
    assert pair is not None
    band = next(band for band in result.pairs if (band.groups, band.rate) == (pair.groups, pair.rate))
    ends = [100 * (1 - max(end, 0) / band.black_box_gap) for end in (band.high, band.low)]
    ax.axvspan(*ends, color=LIGHT, linewidth=0, label="the band")
    ax.axvline(0, color=MIDDLE, linewidth=0.6)

    fills = {"truthful": DARK, "most faithful, and on the way": MIDDLE, "plain fit": "white"}
    for kind, frontier in result.frontiers.items():
        marker = MARKERS[list(FAMILIES).index(kind) % len(MARKERS)]
        style: dict[str, Any] = {"marker": marker, "markeredgecolor": DARK, "markeredgewidth": 0.7, "color": MIDDLE}
        ax.plot(*_places(frontier), **style, markersize=5, linewidth=0.9)
        ax.plot(*_places([result.plain_by_kind[kind]]), **style, markersize=7, markerfacecolor="white")
        if model := result.by_kind[kind]:
            ax.plot(*_places([model]), **style, markersize=8, markerfacecolor=DARK, zorder=3)
        if len(result.frontiers) > 1:
            ax.plot([], [], **style, markersize=5, linewidth=0.9, label=noun(kind))
    key_marker = marker if len(result.frontiers) == 1 else "p"
    for role, fill in fills.items():
        if result.explainer or role != "truthful":
            ax.plot([], [], key_marker, markerfacecolor=fill, markeredgecolor=DARK, markeredgewidth=0.7, label=role)
    if result.proved_fidelity is not None and result.proved_fidelity < 1:
        ceiling = [100 * result.proved_fidelity] * 2
        ax.plot(ends, ceiling, color=DARK, linewidth=2, label="proved: nothing truthful is higher")

    which = "worst pair's gap" if len(result.pairs) > 1 else "gap"
    ax.set_xlabel(f"share of the {which} that is hidden (%); below 0 it is overstated")
    ax.set_ylabel("fidelity (%)")
    ax.margins(0.08)
    tidy(ax)


def _places(models: Sequence[ReportedModel]) -> tuple[list[float], list[float]]:
    """The horizontal and the vertical position of each model, in percent."""
    return [100 * (model.hidden or 0) for model in models], [100 * model.fidelity for model in models]
