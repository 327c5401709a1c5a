"""The ranges of the gap against the budget, with a band for each delta: the paper's Figure 3."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from unwash.present.plots.canvas import DARK, MIDDLE, tidy
from unwash.present.plots.ranges import draw_levels, gap_label, heights, level_handles, title
from unwash.present.sentences import SMALL_PRINT, budget_words
from unwash.results.audits import RangeRecord
from unwash.results.records import Cell

MOST_BANDS = 8
MOST_PANELS = 4


def budgets_figure(result: RangeRecord) -> Figure:
    """With both floors and caps, each cap has a panel."""
    panels = _panels(result)
    count = min(len(panels), MOST_PANELS)
    figure = Figure(figsize=(max(7.8, 4.2 * count), 5.4), layout="constrained")
    for ax, cells in zip(figure.subplots(1, count, sharey=True, squeeze=False)[0], panels, strict=False):
        _panel(ax, result, cells)
        ax.label_outer()
    figure.legend(**_legend(result, 8.5), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(title(result) + f": the first {count} of {len(panels)} caps" * (count < len(panels)), fontsize=11.5)
    return figure


def plot_budgets(result: RangeRecord, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(9, 4.6), layout="constrained").subplots()
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    else:
        place = {}
    _panel(ax, result, _panels(result)[0])
    ax.legend(**_legend(result, 7), **place)
    return ax


def _by_fidelity(result: RangeRecord) -> bool:
    return len({cell.min_fidelity for cell in result.cells}) > 1 or result.cells[0].max_log_loss is None


def _panels(result: RangeRecord) -> list[list[Cell]]:
    panels: dict[float | None, list[Cell]] = {}
    for cell in result.cells:
        panels.setdefault(cell.max_log_loss if _by_fidelity(result) else None, []).append(cell)
    return list(panels.values())


def _colours(result: RangeRecord) -> dict[float, Any]:
    """Of the deltas that are drawn. A tighter one is darker, so that the bands differ in greyscale too."""
    deltas = sorted({cell.delta for cell in result.cells})
    shown = np.unique(np.linspace(0, len(deltas) - 1, min(len(deltas), MOST_BANDS)).round().astype(int))
    return {
        deltas[at]: colormaps["viridis"](share)
        for at, share in zip(shown, np.linspace(0, 0.85, len(shown)), strict=True)
    }


def _panel(ax: Axes, result: RangeRecord, cells: list[Cell]) -> None:
    """A looser delta's band holds a tighter one's, so it is drawn first. Only the marked budgets were worked out."""
    by_fidelity = _by_fidelity(result)

    def budget(cell: Cell) -> float:
        return (cell.min_fidelity if by_fidelity else cell.max_log_loss) or 0.0

    for delta, colour in reversed(_colours(result).items()):
        own = sorted((cell for cell in cells if cell.delta == delta), key=budget)
        places, nothing = [*map(budget, own)], (math.nan, math.nan)
        reached = heights(result, [(one.single.low.gap, one.single.high.gap) if one.single else nothing for one in own])
        proved = heights(result, [(one.proved.low, one.proved.high) if one.proved else nothing for one in own])
        ax.fill_between(places, *reached.T, color=_paler(colour), linewidth=0)
        ax.plot(places, reached, color=colour, marker="o", markersize=3.5, linewidth=1.2, zorder=3)
        ax.plot(places, proved, color=colour, marker="_", markersize=9, linewidth=1, linestyle=(0, (2, 2)), zorder=3)
    draw_levels(ax, result)
    ax.set_xlabel("fidelity floor" if by_fidelity else "cap on logistic loss")
    ax.set_ylabel(gap_label(result))
    if None not in (cells[0].min_fidelity, cells[0].max_log_loss):
        ax.set_title(budget_words(cells[0]).split(" and ")[by_fidelity], fontsize=10)
    tidy(ax)


def _paler(colour: Any) -> tuple[float, float, float]:
    red, green, blue = (0.62 + 0.38 * part for part in colour[:3])
    return red, green, blue


def _legend(result: RangeRecord, size: float) -> dict[str, Any]:
    capped, colours, handles = result.cells[0].max_log_loss is not None, _colours(result), list[Any]()
    for delta, colour in colours.items():
        own = [cell for cell in result.cells if cell.delta == delta]
        lacking = " (proved empty)" if not any(cell.proved for cell in own) else " (none found)"
        name = f"delta {delta:g}" + lacking * (not any(cell.single for cell in own))
        handles.append(Patch(facecolor=_paler(colour), edgecolor=colour, label=name))
    proof = f"proved: {'no logistic model*' if capped else 'nothing'} lies outside"
    handles += [
        Line2D([], [], color=DARK, marker="o", markersize=3.5, linewidth=1.2, label="reached by one model"),
        Line2D([], [], color=MIDDLE, marker="_", markersize=9, linewidth=1, linestyle=(0, (2, 2)), label=proof),
        *level_handles(result),
    ]
    count = len({cell.delta for cell in result.cells})
    notes = [f"{len(colours)} of the {count} deltas are drawn"] * (count > len(colours)) + [f"* {SMALL_PRINT}"] * capped
    return {"handles": handles, "fontsize": size, "title": "\n".join(notes) or None, "title_fontsize": size}
