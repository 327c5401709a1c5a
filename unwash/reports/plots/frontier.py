"""Accuracy against spread: the frontier, the incumbent, the held-out points, and the region that is proved empty."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unwash.reports.plots.canvas import BESIDE_THE_AXES, DARK, LIGHT, MIDDLE, RULE, marker_of, tidy
from unwash.reports.wording.alternatives import spread_name, words_for
from unwash.reports.wording.sentences import noun

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult
    from unwash.results.alternatives import Performance

FAR_SHARE = 0.2  # of the height, for a ceiling that is far above every model
PROVED: dict[str, Any] = {"facecolor": "none", "edgecolor": MIDDLE, "linewidth": 0.8}


def frontier_figure(result: AlternativesResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7.8, 4.2)
    ax = figure.subplots()
    _draw(ax, result)
    ax.legend(**BESIDE_THE_AXES, fontsize=8.5)
    source = ", on synthetic data" if result.input.synthetic else ""
    figure.suptitle(f"What a smaller gap costs in accuracy{source}", fontsize=11.5)
    return figure


def plot_frontier(result: AlternativesResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if ax is None:
        from matplotlib import pyplot

        return frontier_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7)
    return ax


def _draw(ax: Axes, result: AlternativesResult) -> None:
    """Filled marks are on all of the table's rows, as the proofs are. Hollow ones are on the held-out rows."""
    words = words_for(result)
    _draw_models(ax, result)
    floor = 100 * (result.incumbent.accuracy - result.settings.tolerance)
    lowest = min(ax.dataLim.y0, floor)
    margin = max(0.12 * (ax.dataLim.y1 - lowest), 0.1)
    bottom = lowest - margin
    top = _scale_to_the_ceiling(ax, result, bottom, ax.dataLim.y1 + margin)
    widest = max(1.06 * ax.dataLim.x1, 0.01)

    ends = [0, result.incumbent.spread or 0]
    ax.fill_between(ends, floor, top, color=LIGHT, linewidth=0, zorder=0, label="fairer, and within the tolerance")
    _draw_proofs(ax, result, floor, top)
    ax.set_ylim(bottom, top)
    ax.set_xlim(-0.02 * widest, widest)
    if words.is_ratio:
        ax.xaxis.set_major_formatter(lambda spread, _: f"{1 - spread:.3g}")
    ax.set_xlabel(spread_name(words))
    tidy(ax)


def _draw_models(ax: Axes, result: AlternativesResult) -> None:
    outline: dict[str, Any] = {"markeredgecolor": DARK, "markeredgewidth": 0.7, "color": MIDDLE}
    hollow: dict[str, Any] = {**outline, "markerfacecolor": "white", "linestyle": "none"}
    for kind in dict.fromkeys(model.kind for model in result.frontier):
        models = [model for model in result.frontier if model.kind == kind]
        mark: dict[str, Any] = {"marker": marker_of(kind), "markersize": 4.5}
        ax.plot(*_places(models), **mark, **outline, linewidth=0.9, zorder=3, label=f"{noun(kind)}s")
        if result.held_out:
            ax.plot(*_places(model.holdout for model in models), **mark, **hollow, label="the same, held out")
    marked: list[tuple[str, Any, str, float]] = [("incumbent", result.incumbent, "*", 14)]
    if result.best:
        name = "alternative" if result.finding == "found" else "best model"
        marked.append((name, result.best, marker_of(result.best.kind), 9))
    for name, rule, marker, size in marked:
        mark = {"marker": marker, "markersize": size, "linestyle": "none", "color": RULE["color"], "zorder": 4}
        ax.plot(*_places([rule]), **mark, label=name)
        if rule.holdout:
            ax.plot(*_places([rule.holdout]), **mark, markerfacecolor="none", label=f"{name}, held out")


def _places(rules: Iterable[Performance | None]) -> tuple[list[float], list[float]]:
    places = [(rule.spread, 100 * rule.accuracy) for rule in rules if rule and rule.spread is not None]
    return [spread for spread, _ in places], [accuracy for _, accuracy in places]


def _scale_to_the_ceiling(ax: Axes, result: AlternativesResult, bottom: float, top: float) -> float:
    """Make room above `top` for the proved ceiling, and return the new top. A ceiling far above is drawn squeezed."""
    ax.set_ylabel("accuracy (%)")
    ceilings = [100 * proved.accuracy for proved in result.proved if proved.accuracy is not None]
    if min(ceilings, default=100) >= 100:
        return top
    height = top - bottom
    if max(ceilings) <= top + height:
        return max(top, min(max(ceilings) + 0.1 * height, 100))
    new_top = min(max(ceilings) + 0.25 * (max(ceilings) - top), 100)
    accuracies = [bottom - 100, top, new_top, new_top + 100]
    positions = [bottom - 100, top, top + FAR_SHARE * height, top + FAR_SHARE * height + 100]
    to_position = partial(np.interp, xp=accuracies, fp=positions)
    to_accuracy = partial(np.interp, xp=positions, fp=accuracies)
    ax.set_yscale("function", functions=(to_position, to_accuracy))
    ticks = [tick for tick in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(bottom, top) if bottom <= tick <= top]
    ticks.append(round(max(ceilings), 1))
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.axhline(top, color=MIDDLE, linewidth=0.6, linestyle=":")
    ax.set_ylabel("accuracy (%), squeezed above the dots")
    return new_top


def _draw_proofs(ax: Axes, result: AlternativesResult, floor: float, top: float) -> None:
    """What is proved at a cap holds at every lower spread, so the region is a staircase."""
    caps = [proved.max_spread for proved in result.proved]
    ceilings = [100 * (proved.accuracy or 0) for proved in result.proved]
    if min(ceilings, default=100) < 100:
        ax.fill_between(caps, ceilings, top, step="pre", hatch="////", **PROVED, label="proved: no model is here")
    if result.proved_logistic_spread:
        ends = [0, min(result.proved_logistic_spread, 1)]
        ax.fill_between(ends, floor, top, hatch="\\\\", **PROVED, label="proved: no logistic model is here")
