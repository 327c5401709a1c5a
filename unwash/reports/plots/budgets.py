"""The ranges of the gap against the budget, with a band for each delta: the paper's Figure 3."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unwash.reports.plots import scales
from unwash.reports.plots.canvas import add_title, new_panels, plot
from unwash.reports.plots.legends import add_legend, add_legend_beside
from unwash.reports.plots.palette import LEAST_FOR_MARKS, Colour
from unwash.reports.plots.panel import Panel, Style
from unwash.reports.wording.sentences import SMALL_PRINT
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_BANDS = 8
MOST_PANELS = 4
NO_RANGE = (math.nan, math.nan)
LONE_HALF_WIDTH = 0.002  # of the band of a result that has one budget


def budgets_figure(result: RangeResult) -> Figure:
    """One panel or, with both floors and caps, a panel for each of the first caps."""
    cells_of_panels = scales.budget_panels(result)
    panel_count = min(len(cells_of_panels), MOST_PANELS)
    figure = Figure()
    panels = new_panels(figure, (max(7.8, 4.2 * panel_count), 5.4), panel_count, panel_count, sharey=True)
    for panel, cells in zip(panels, cells_of_panels, strict=False):
        _draw_panel(panel, result, cells)
    add_legend(figure, 3)
    omitted = f": the first {panel_count} of {len(cells_of_panels)} caps" if panel_count < len(cells_of_panels) else ""
    add_title(figure, scales.gaps_title(result) + omitted)
    return figure


def plot_budgets(result: RangeResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw the first panel on these axes or, given None, in a new figure."""
    return plot(result, ax, _draw_first_panel, _first_panel_figure, legend=legend)


def _first_panel_figure(result: RangeResult, figure: Figure) -> Figure:
    (panel,) = new_panels(figure, (9, 4.6))
    _draw_first_panel(panel, result)
    add_legend_beside(figure)
    return figure


def _draw_first_panel(panel: Panel, result: RangeResult) -> None:
    _draw_panel(panel, result, scales.budget_panels(result)[0])


def _draw_panel(panel: Panel, result: RangeResult, cells: list[Cell]) -> None:
    """A band for each delta. A tighter one lies over the looser that holds it, and stands out more, also in grey."""
    deltas: list[Any] = sorted({cell.delta for cell in result.cells}, key=lambda delta: delta or 0)
    drawn = np.unique(np.linspace(0, len(deltas) - 1, min(len(deltas), MOST_BANDS)).round().astype(int))
    colours = panel.ramp(len(drawn), 9, LEAST_FOR_MARKS)
    fills = panel.ramp(len(drawn), min(1.1 * 1.35 ** len(drawn), 4), 1.3)
    for number, (index, colour, fill) in enumerate(zip(drawn, colours, fills, strict=True)):
        band = [cell for cell in cells if cell.delta == deltas[index]]
        _draw_band(panel, result, band, colour, fill, depth=number / len(drawn))
        key = {"facecolor": fill, "edgecolor": colour, "linewidth": panel.line_width(0.7)}
        panel.key(_band_name(result, deltas[index]), key)

    is_capped = result.cells[0].max_log_loss is not None
    panel.key("reached by one model", _reached(panel, panel.ink))
    panel.key(f"proved: {'no logistic model*' if is_capped else 'nothing'} lies outside", _proved(panel, panel.ink))
    scales.gap_axis(panel, result)
    scales.label_budgets(panel, result, cells[0])
    if len(drawn) < len(deltas):
        panel.footnote(f"{len(drawn)} of the {len(deltas)} deltas are drawn")
    if is_capped:
        panel.footnote(f"* {SMALL_PRINT}")


def _draw_band(panel: Panel, result: RangeResult, band: list[Cell], colour: Colour, fill: Colour, depth: float) -> None:
    """Draw one delta's cells. A band of greater `depth`, from 0 to 1, lies further back."""
    limits = [scales.budget_limit(result, cell) for cell in band]
    reached_gaps = [(cell.single.low.gap, cell.single.high.gap) if cell.single else NO_RANGE for cell in band]
    proved_gaps = [(cell.proved.low, cell.proved.high) if cell.proved else NO_RANGE for cell in band]
    reached = scales.heights(result, reached_gaps)
    filled = limits
    if len(band) == 1:
        filled = [limits[0] - LONE_HALF_WIDTH, limits[0] + LONE_HALF_WIDTH]
        panel.ticks("x", limits, "{x:.4g}")
        panel.show("x", limits[0] - 5 * LONE_HALF_WIDTH, limits[0] + 5 * LONE_HALF_WIDTH)
    lows, highs = np.broadcast_to(reached, (len(filled), 2)).T
    panel.ax.fill_between(filled, lows, highs, **panel.area(fill), zorder=1.4 - depth / 2)
    panel.ax.plot(limits, reached, **_reached(panel, colour), zorder=4 - depth)
    panel.ax.plot(limits, scales.heights(result, proved_gaps), **_proved(panel, colour), zorder=4 - depth)


def _reached(panel: Panel, colour: Colour) -> Style:
    return panel.line(colour, 0.8, marker="o", size=0.6)


def _proved(panel: Panel, colour: Colour) -> Style:
    return panel.line(colour, 0.65, (0, (2, 2)), marker="_", size=1.5)


def _band_name(result: RangeResult, delta: float | None) -> str:
    band = [cell for cell in result.cells if cell.delta == delta]
    name = "no detector" if delta is None else f"delta {delta:g}"
    if any(cell.single for cell in band):
        return name
    return f"{name} (none found)" if any(cell.proved for cell in band) else f"{name} (proved empty)"
