"""The ranges of the gap against the budget, with a band for each delta: the paper's Figure 3."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rashomon import Budget
from unwash.reports.plots.canvas import BESIDE_THE_AXES, DARK, MIDDLE, tidy
from unwash.reports.plots.ranges import draw_levels, gap_label, heights, level_handles, title
from unwash.reports.wording.sentences import SMALL_PRINT, budget_words
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_BANDS = 8
MOST_PANELS = 4
REACHED: dict[str, Any] = {"marker": "o", "markersize": 3.5, "linewidth": 1.2}
PROVED: dict[str, Any] = {"marker": "_", "markersize": 9, "linewidth": 1, "linestyle": (0, (2, 2))}


def budgets_figure(result: RangeResult) -> Figure:
    """One panel or, with both floors and caps, a panel for each of the first caps."""
    panels = _cells_of_each_panel(result)
    panel_count = min(len(panels), MOST_PANELS)
    figure = Figure(figsize=(max(7.8, 4.2 * panel_count), 5.4), layout="constrained")
    (axes,) = figure.subplots(1, panel_count, sharey=True, squeeze=False)
    for ax, cells in zip(axes, panels, strict=False):
        _draw_panel(ax, result, cells)
        ax.label_outer()
    figure.legend(**_legend(result, font_size=8.5), loc="outside lower center", ncols=4, frameon=False)
    omitted = f": the first {panel_count} of {len(panels)} caps" if panel_count < len(panels) else ""
    figure.suptitle(title(result) + omitted, fontsize=11.5)
    return figure


def plot_budgets(result: RangeResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw the first panel on these axes or, given None, in a new figure."""
    legend_place: dict[str, Any] = {}
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(9, 4.6), layout="constrained").subplots()
        legend_place = BESIDE_THE_AXES
    _draw_panel(ax, result, _cells_of_each_panel(result)[0])
    ax.legend(**_legend(result, font_size=7), **legend_place)
    return ax


def _is_by_fidelity(result: RangeResult) -> bool:
    """Whether the horizontal axis has the fidelity floors, and not the caps on logistic loss."""
    return len({cell.min_fidelity for cell in result.cells}) > 1 or result.cells[0].max_log_loss is None


def _cells_of_each_panel(result: RangeResult) -> list[list[Cell]]:
    if not _is_by_fidelity(result):
        return [result.cells]
    by_cap: dict[float | None, list[Cell]] = {}
    for cell in result.cells:
        by_cap.setdefault(cell.max_log_loss, []).append(cell)
    return list(by_cap.values())


def _colours(result: RangeResult) -> dict[float, Any]:
    """The colour of each delta that is drawn. A tighter one is darker, so that the bands differ in greyscale too."""
    deltas = sorted({cell.delta for cell in result.cells})
    drawn = np.unique(np.linspace(0, len(deltas) - 1, min(len(deltas), MOST_BANDS)).round().astype(int))
    shades = np.linspace(0, 0.85, len(drawn))
    return {deltas[index]: colormaps["viridis"](shade) for index, shade in zip(drawn, shades, strict=True)}


def _draw_panel(ax: Axes, result: RangeResult, cells: list[Cell]) -> None:
    """A band for each delta. A looser one holds a tighter one, so it is drawn first."""
    is_by_fidelity = _is_by_fidelity(result)
    no_range = (math.nan, math.nan)

    def limit(cell: Cell) -> float:
        return (cell.min_fidelity if is_by_fidelity else cell.max_log_loss) or 0.0

    for delta, colour in reversed(_colours(result).items()):
        band = sorted((cell for cell in cells if cell.delta == delta), key=limit)
        limits = [limit(cell) for cell in band]
        reached = heights(
            result, [(cell.single.low.gap, cell.single.high.gap) if cell.single else no_range for cell in band]
        )
        proved = heights(result, [(cell.proved.low, cell.proved.high) if cell.proved else no_range for cell in band])
        ax.fill_between(limits, *reached.T, color=_paler(colour), linewidth=0)
        ax.plot(limits, reached, color=colour, **REACHED, zorder=3)
        ax.plot(limits, proved, color=colour, **PROVED, zorder=3)
    draw_levels(ax, result)
    ax.set_xlabel("fidelity floor" if is_by_fidelity else "cap on logistic loss")
    ax.set_ylabel(gap_label(result))
    first = cells[0]
    if first.min_fidelity is not None and first.max_log_loss is not None:
        held_fixed = Budget(max_log_loss=first.max_log_loss) if is_by_fidelity else Budget(first.min_fidelity)
        ax.set_title(budget_words(held_fixed), fontsize=10)
    tidy(ax)


def _paler(colour: Any) -> tuple[float, float, float]:
    red, green, blue = (0.62 + 0.38 * part for part in colour[:3])
    return red, green, blue


def _legend(result: RangeResult, font_size: float) -> dict[str, Any]:
    is_capped = result.cells[0].max_log_loss is not None
    colours = _colours(result)
    handles: list[Any] = []
    for delta, colour in colours.items():
        band = [cell for cell in result.cells if cell.delta == delta]
        name = f"delta {delta:g}"
        if not any(cell.single for cell in band):
            name += " (none found)" if any(cell.proved for cell in band) else " (proved empty)"
        handles.append(Patch(facecolor=_paler(colour), edgecolor=colour, label=name))
    who = "no logistic model*" if is_capped else "nothing"
    handles += [
        Line2D([], [], color=DARK, **REACHED, label="reached by one model"),
        Line2D([], [], color=MIDDLE, **PROVED, label=f"proved: {who} lies outside"),
        *level_handles(result),
    ]
    notes = []
    delta_count = len({cell.delta for cell in result.cells})
    if delta_count > len(colours):
        notes.append(f"{len(colours)} of the {delta_count} deltas are drawn")
    if is_capped:
        notes.append(f"* {SMALL_PRINT}")
    return {"handles": handles, "fontsize": font_size, "title": "\n".join(notes) or None, "title_fontsize": font_size}
