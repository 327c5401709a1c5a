"""Each model's fidelity against the share of the gap that it hides: what it costs to be truthful."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.errors import InputError
from detect.messages import Message
from unwash.reports.plots.canvas import BESIDE_THE_AXES, DARK, LIGHT, MIDDLE, marker_of, tidy
from unwash.reports.wording.numbers import setting_as_percent
from unwash.reports.wording.sentences import noun
from unwash.results.records import ReportedModel

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult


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


def plot_fidelity(result: ExplanationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if not result.has_a_real_gap:
        raise InputError(Message("nothing-to-plot", "No gap is beyond noise, so there is no share of it to plot."))
    if ax is None:
        from matplotlib import pyplot

        return fidelity_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7)
    return ax


def _draw(ax: Axes, result: ExplanationResult) -> None:
    """A line for each kind, from its most faithful model to its truthful one. A point's fill gives its role.

    With several gaps the worst pair changes from model to model, so the shares have no sign.
    """
    is_signed = len(result.pairs) == 1

    def places(*models: ReportedModel) -> tuple[list[float], list[float]]:
        shares = [100 * (model.hidden or 0) for model in models]
        return shares if is_signed else list(map(abs, shares)), [100 * model.fidelity for model in models]

    if is_signed:
        (band,) = result.pairs
        ends = [100 * (1 - max(end, 0) / band.black_box_gap) for end in (band.high, band.low)]
        ax.axvspan(*ends, color=LIGHT, linewidth=0, label="the band")
        ax.set_xlabel("share of the gap that is hidden (%); below 0 it is overstated")
    else:
        ends = [0, 100 * result.settings.max_hidden]
        ax.axvspan(*ends, color=LIGHT, linewidth=0, label=f"within {setting_as_percent(result.settings.max_hidden)}")
        ax.set_xlabel("largest share of a gap that is hidden or overstated (%)")
    ax.axvline(0, color=MIDDLE, linewidth=0.6)

    outline: dict[str, Any] = {"markeredgecolor": DARK, "markeredgewidth": 0.7, "color": MIDDLE}
    for kind, frontier in result.frontiers.items():
        marker = marker_of(kind)
        label = noun(kind) if len(result.frontiers) > 1 else None
        ax.plot(*places(result.plain_by_kind[kind]), marker, **outline, markersize=9, markerfacecolor="white")
        ax.plot(*places(*frontier), marker=marker, **outline, markersize=5, linewidth=0.9, label=label)
        if model := result.by_kind[kind]:
            ax.plot(*places(model), marker, **outline, markersize=7, markerfacecolor=DARK, zorder=3)
    if result.closest:
        ax.plot(*places(result.closest), "x", color=DARK, markersize=11, label="closest, and not truthful")
    key_marker = marker if len(result.frontiers) == 1 else "p"
    fills = {"truthful": DARK} if result.explainer else {}
    for role, fill in (fills | {"most faithful, and on the way": MIDDLE, "plain fit": "white"}).items():
        ax.plot([], [], key_marker, **outline, markerfacecolor=fill, label=role)
    if result.proved_fidelity is not None and result.proved_fidelity < 1:
        ceiling = [100 * result.proved_fidelity] * 2
        ax.plot(ends, ceiling, color=DARK, linewidth=2, marker="|", label="proved: nothing truthful is higher")
    ax.set_ylabel("fidelity (%)")
    ax.margins(0.08)
    tidy(ax)
