"""Accuracy against spread: the frontier, the incumbent, the held-out points, and the region that is proved empty."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unwash.reports.plots.canvas import add_title, new_panels, plot
from unwash.reports.plots.legends import add_legend_beside
from unwash.reports.plots.panel import Panel
from unwash.reports.plots.scales import marker_of
from unwash.reports.wording.alternatives import spread_name, words_for
from unwash.reports.wording.sentences import noun

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult
    from unwash.results.alternatives import Performance

SKY = 200  # an accuracy, in percent, that is above the top of any axes
FAR_SHARE = 0.2  # of the height, for a ceiling that is far above every model


def frontier_figure(result: AlternativesResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    (panel,) = new_panels(figure, (7.8, 4.2))
    _draw(panel, result)
    add_legend_beside(figure)
    add_title(figure, "What a smaller gap costs in accuracy", is_synthetic=result.input.synthetic)
    return figure


def plot_frontier(result: AlternativesResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    return plot(result, ax, _draw, frontier_figure, legend=legend)


def _draw(panel: Panel, result: AlternativesResult) -> None:
    """Filled marks are on all of the table's rows, as the proofs are. Hollow ones are on the held-out rows."""
    ax = panel.ax
    words = words_for(result)
    _draw_models(panel, result)
    floor = 100 * (result.incumbent.accuracy - result.settings.tolerance)
    lowest = min(ax.dataLim.y0, floor)
    margin = max(0.12 * (ax.dataLim.y1 - lowest), 0.1)
    bottom = lowest - margin
    top = _scale_to_the_ceiling(panel, result, bottom, ax.dataLim.y1 + margin)
    widest = max(1.06 * ax.dataLim.x1, 0.01)

    ends = [0, result.incumbent.spread or 0]
    # The regions run past the top, which axes that share this scale may yet raise.
    ax.fill_between(ends, floor, SKY, **panel.area(panel.light), zorder=0, label="fairer, and within the tolerance")
    _draw_proofs(panel, result, floor)
    panel.show("y", bottom, top)
    panel.show("x", -0.02 * widest, widest)
    if words.is_ratio:
        ax.xaxis.set_major_formatter(_ratio_tick)
    panel.label("x", spread_name(words), "ratio" if words.is_ratio else "gap")


def _ratio_tick(spread: float, _position: float) -> str:
    return f"{1 - spread:.3g}"


def _draw_models(panel: Panel, result: AlternativesResult) -> None:
    ax = panel.ax
    for kind in dict.fromkeys(model.kind for model in result.frontier):
        models = [model for model in result.frontier if model.kind == kind]
        line = panel.line(panel.middle, 0.6, marker=marker_of(kind), size=0.75, edge=panel.ink)
        ax.plot(*_places(sorted(models, key=lambda model: model.spread or 0)), **line, zorder=3, label=f"{noun(kind)}s")
        if result.held_out:
            hollow = panel.marks(panel.ink, marker_of(kind), 0.75, fill=panel.paper)
            ax.plot(*_places(model.holdout for model in models), **hollow, label="the same, held out")
    marked: list[tuple[str, Any, str, float]] = [("incumbent", result.incumbent, "*", 2.3)]
    if result.best:
        name = "alternative" if result.finding == "found" else "best model"
        marked.append((name, result.best, marker_of(result.best.kind), 1.5))
    for name, rule, marker, size in marked:
        ax.plot(*_places([rule]), **panel.marks(panel.accent(), marker, size), zorder=4, label=name)
        if rule.holdout:
            hollow = panel.marks(panel.accent(), marker, size, fill="none")
            ax.plot(*_places([rule.holdout]), **hollow, zorder=4, label=f"{name}, held out")


def _places(rules: Iterable[Performance | None]) -> tuple[list[float], list[float]]:
    places = [(rule.spread, 100 * rule.accuracy) for rule in rules if rule and rule.spread is not None]
    return [spread for spread, _ in places], [accuracy for _, accuracy in places]


def _scale_to_the_ceiling(panel: Panel, result: AlternativesResult, bottom: float, top: float) -> float:
    """Make room above `top` for the proved ceiling, and return the new top.

    A ceiling far above is drawn squeezed, unless other axes share the scale.
    """
    panel.label("y", "accuracy (%)", "accuracy")
    ceilings = [100 * proved.accuracy for proved in result.proved if proved.accuracy is not None]
    if min(ceilings, default=100) >= 100:
        return top
    height = top - bottom
    if max(ceilings) <= top + height or panel.is_shared("y"):
        return max(top, min(max(ceilings) + 0.1 * height, 100))
    new_top = min(max(ceilings) + 0.25 * (max(ceilings) - top), 100)
    accuracies = [bottom - 100, top, new_top, new_top + 100]
    positions = [bottom - 100, top, top + FAR_SHARE * height, top + FAR_SHARE * height + 100]
    to_position = partial(np.interp, xp=accuracies, fp=positions)
    to_accuracy = partial(np.interp, xp=positions, fp=accuracies)
    panel.ax.set_yscale("function", functions=(to_position, to_accuracy))
    ticks = [tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(bottom, top) if bottom <= tick <= top]
    ticks.append(round(max(ceilings), 1))
    panel.ticks("y", ticks)
    panel.ax.axhline(top, **panel.line(panel.middle, 0.5, ":"))
    in_full = "accuracy (%), squeezed above the dots"
    panel.label("y", in_full, "accuracy (%),\nsqueezed at the top", "accuracy (%)", "accuracy")
    return new_top


def _draw_proofs(panel: Panel, result: AlternativesResult, floor: float) -> None:
    """What is proved at a cap holds at every lower spread, so the region is a staircase."""
    caps = [proved.max_spread for proved in result.proved]
    ceilings = [100 * (proved.accuracy or 0) for proved in result.proved]
    if min(ceilings, default=100) < 100:
        hatched = panel.hatched("////")
        panel.ax.fill_between(caps, ceilings, SKY, step="pre", **hatched, label="proved: no model is here")
    if result.proved_logistic_spread:
        ends = [0, min(result.proved_logistic_spread, 1)]
        panel.ax.fill_between(ends, floor, SKY, **panel.hatched("\\\\"), label="proved: no logistic model is here")
