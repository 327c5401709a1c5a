"""Each model's fidelity against the share of the gap that it hides: what it costs to be truthful."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.errors import InputError
from detect.messages import Message
from unwash.reports.plots.canvas import add_title, new_panels, plot
from unwash.reports.plots.legends import add_legend_beside
from unwash.reports.plots.names import entry
from unwash.reports.plots.panel import Panel
from unwash.reports.plots.scales import marker_of
from unwash.reports.wording.numbers import setting_as_percent
from unwash.reports.wording.sentences import noun
from unwash.results.records import ReportedModel

if TYPE_CHECKING:
    from unwash.commands.explain import ExplanationResult


def fidelity_figure(result: ExplanationResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    (panel,) = new_panels(figure, (7.4, 3.8))
    _draw(panel, result)
    add_legend_beside(figure)
    add_title(figure, "What a truthful explainer costs in fidelity", is_synthetic=result.input.synthetic)
    return figure


def plot_fidelity(result: ExplanationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if not result.has_a_real_gap:
        raise InputError(Message("nothing-to-plot", "No gap is beyond noise, so there is no share of it to plot."))
    return plot(result, ax, _draw, fidelity_figure, legend=legend)


def _draw(panel: Panel, result: ExplanationResult) -> None:
    """A line for each kind, from its most faithful model to its truthful one. A point's fill gives its role.

    With several gaps the worst pair changes from model to model, so the shares have no sign.
    """
    ax = panel.ax
    is_signed = len(result.pairs) == 1

    def places(*models: ReportedModel) -> tuple[list[float], list[float]]:
        shares = [100 * (model.hidden or 0) for model in models]
        return shares if is_signed else list(map(abs, shares)), [100 * model.fidelity for model in models]

    if is_signed:
        (band,) = result.pairs
        ends = [100 * (1 - max(end, 0) / band.black_box_gap) for end in (band.high, band.low)]
        ax.axvspan(*ends, **panel.area(panel.light), label="the band")
        in_full = "share of the gap that is hidden (%); below 0 it is overstated"
        panel.label("x", in_full, "share of the gap hidden (%)", "gap hidden (%)", "% hidden", "%")
    else:
        ends = [0, 100 * result.settings.max_hidden]
        within = entry(f"within {setting_as_percent(result.settings.max_hidden)}")
        ax.axvspan(*ends, **panel.area(panel.light), label=within)
        in_full = "largest share of a gap that is hidden or overstated (%)"
        panel.label("x", in_full, "hidden or overstated (%)", "misstated (%)", "%")
    ax.axvline(0, **panel.line(panel.middle, 0.4))

    for kind, frontier in result.frontiers.items():
        marker = marker_of(kind)
        label = noun(kind) if len(result.frontiers) > 1 else None
        ax.plot(*places(result.plain_by_kind[kind]), **panel.marks(panel.ink, marker, 1.5, fill=panel.paper))
        ax.plot(
            *places(*frontier), **panel.line(panel.middle, 0.6, marker=marker, size=0.85, edge=panel.ink), label=label
        )
        if model := result.by_kind[kind]:
            ax.plot(*places(model), **panel.marks(panel.ink, marker, 1.15), zorder=3)
    if result.closest:
        ax.plot(*places(result.closest), **panel.marks(panel.ink, "x", 1.8), label="closest, and not truthful")
    key_marker = marker if len(result.frontiers) == 1 else "p"
    fills = {"truthful": panel.ink} if result.explainer else {}
    for role, fill in (fills | {"most faithful, and on the way": panel.middle, "plain fit": panel.paper}).items():
        panel.key(role, panel.marks(panel.ink, key_marker, 1, fill=fill))
    if result.proved_fidelity is not None and result.proved_fidelity < 1:
        ceiling = [100 * result.proved_fidelity] * 2
        style = panel.line(panel.ink, 1.3, marker="|", size=1)
        ax.plot(ends, ceiling, **style, label="proved: nothing truthful is higher")
    panel.label("y", "fidelity (%)", "fidelity")
    ax.margins(0.08)
