"""The ranges of the gap against delta or, with no detector, against the budget."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from rashomon import FAMILIES
from unwash.reports.plots import scales
from unwash.reports.plots.canvas import add_title, in_pyplot, new_panels
from unwash.reports.plots.legends import add_axes_legend, add_legend
from unwash.reports.plots.names import entry
from unwash.reports.plots.panel import Panel, Style
from unwash.reports.wording.ranges import by_budget
from unwash.reports.wording.sentences import SMALL_PRINT, has_detector, noun
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_PANELS = 24
ANY_KIND = ""  # stands for the line of the best single model, whatever its kind
KIND_MARKERS = "oD^sv"
LINE_BREAK = (math.nan, math.nan)


def ranges_figure(result: RangeResult, figure: Figure | None = None) -> Figure:
    """A panel for each budget, with one legend and title for them all."""
    cells_of_panels = _cells_of_panels(result)
    panel_count = min(len(cells_of_panels), MOST_PANELS)
    columns = 2 if panel_count == 4 else min(panel_count, 3)
    size = (max(7.4, 4.1 * columns), 3.4 * math.ceil(panel_count / columns) + 1.2)
    figure = figure or Figure()
    for panel, cells in zip(new_panels(figure, size, panel_count, columns, sharey=True), cells_of_panels, strict=False):
        _draw_panel(panel, result, cells)
    add_legend(figure, 3)
    omitted = ""
    if panel_count < len(cells_of_panels):
        what = "budgets" if has_detector(result) else "caps"
        omitted = f": the first {panel_count} of {len(cells_of_panels)} {what}"
    add_title(figure, scales.gaps_title(result) + omitted)
    return figure


def plot_ranges(result: RangeResult, ax: Any, *, legend: bool = True) -> Any:
    """Draw the first budgets on these axes or, given None, every budget in a new figure. Returns the axes."""
    if ax is None:
        axes = in_pyplot(result, ranges_figure, legend=legend)
        return axes[0] if len(axes) == 1 else axes
    panels = [Panel(ax)] if isinstance(ax, Axes) else [Panel(each) for each in np.ravel(ax)]
    for panel, cells in zip(panels, _cells_of_panels(result), strict=False):
        _draw_panel(panel, result, cells)
    if legend:
        add_axes_legend(panels[0])
    return ax


def _cells_of_panels(result: RangeResult) -> list[list[Cell]]:
    return by_budget(result) if has_detector(result) else scales.budget_panels(result)


def _horizontal_axis(panel: Panel, result: RangeResult, cells: list[Cell]) -> tuple[list[float], scales.Scale]:
    """Set up the axis of deltas or of budgets. Returns each cell's value on it, and its scale."""
    if has_detector(result):
        deltas: list[Any] = [cell.delta for cell in cells]
        panel.title(*scales.budget_wordings(cells[0].budget))
        return deltas, scales.delta_axis(panel, deltas)
    limits = [scales.budget_limit(result, cell) for cell in cells]
    panel.ticks("x", limits, "{x:.4g}")
    scales.label_budgets(panel, result, cells[0])
    return limits, scales.linear_scale(limits)


def _draw_panel(panel: Panel, result: RangeResult, cells: list[Cell]) -> None:
    """Nested bars, one set for each cell. Nothing is drawn between cells, as nothing was worked out there."""
    ax = panel.ax
    values, (to_position, to_value) = _horizontal_axis(panel, result, cells)
    positions = to_position(values)
    smallest_step = float(np.diff(positions).min(initial=0.5))
    half_width = max(min(smallest_step / 2, 0.25), np.ptp(positions) / 120)
    margin = (1.5 if len(cells) > 1 else 4) * half_width
    panel.show("x", to_value(positions[0] - margin), to_value(positions[-1] + margin))
    full_height = ax.get_xaxis_transform()
    bars: dict[str, list[Any]] = {"proved": [], "logistic": [], "mixture": [], "empty": []}  # two sides, and two ends
    lines: dict[str, list[Any]] = {kind: [LINE_BREAK] for kind in _line_names(result)}
    for cell, centre in zip(cells, positions, strict=True):
        kinds_are_apart = _kinds_are_apart(result, cell)
        sides = np.array([-half_width, half_width])
        wide = to_value(centre + 0.92 * sides)
        narrow = to_value(centre + (0.78 if kinds_are_apart else 0.56) * sides)
        if cell.proved is None:
            bars["empty"].append((wide, (0, 1)))
        else:
            bars["proved"].append((wide, scales.heights(result, [cell.proved.low, cell.proved.high])))
        if cell.mixture:
            bars["mixture"].append((narrow, scales.heights(result, [cell.mixture.low.gap, cell.mixture.high.gap])))
        if (logistic := cell.proved_logistic) and (cell.logistic_certificates or result.settings.prove_logistic):
            bars["logistic"].append((wide, scales.heights(result, [logistic.low, logistic.high])))
        by_kind = cell.by_kind if kinds_are_apart else {ANY_KIND: cell.single}
        shifts = (np.arange(len(by_kind)) - (len(by_kind) - 1) / 2) * 1.56 * half_width / len(by_kind)
        for (kind, reached), shift in zip(by_kind.items(), shifts, strict=True):
            if reached:
                low, high = scales.heights(result, [reached.low.gap, reached.high.gap])
                beside = to_value(centre + shift)
                lines[kind] += [(beside, low), (beside, high), LINE_BREAK]
        if cell.status != "feasible":
            left, right = to_value(centre + sides)
            wordings = ["proved empty", "empty"] if cell.status == "empty" else ["none found"]
            panel.note(wordings, Bbox.from_extents(left, 0.02, right, 0.98), full_height, upright=True)

    _draw_bars(panel, result, bars)
    bar_width = panel.width * 2 * half_width / (np.ptp(positions) + 2 * margin)  # in points
    for kind, name in _line_names(result).items():
        style = _line_style(panel, kind, bar_width)
        ax.plot(*np.transpose(lines[kind]), **style, zorder=4, label=entry(f"reached by one {name}"))
    ax.autoscale_view()
    scales.gap_axis(panel, result)
    if result.judged:
        chosen: Style = {"transform": full_height, "clip_on": False, "label": "the chosen delta"}
        ax.plot([result.judged.cell.delta or 0.0], [0], **panel.marks(panel.ink, "^", 1.3), **chosen)
    if result.cells[0].max_log_loss is not None:
        panel.footnote(f"* {SMALL_PRINT}")


def _draw_bars(panel: Panel, result: RangeResult, bars: dict[str, list[Any]]) -> None:
    """One artist for each style of bar. One for each cell would make a large panel slower to draw than to solve."""
    is_capped = result.cells[0].max_log_loss is not None
    who = "no logistic model*" if is_capped else "nothing"

    def draw(name: str, label: str, **style: Any) -> None:
        corners = [
            [(left, low), (right, low), (right, high), (left, high)] for (left, right), (low, high) in bars[name]
        ]
        panel.ax.add_collection(
            PolyCollection(corners, **style, label=label), autolim=bool(corners) and name != "empty"
        )

    draw("proved", f"proved: {who} lies outside", **panel.area(panel.light))
    if result.proves_logistic:
        outline = {"facecolor": "none", "edgecolor": panel.accent(), "linewidth": panel.line_width(1), "zorder": 3}
        draw("logistic", f"proved: no single logistic model{'*' if is_capped else ''} lies outside", **outline)
    draw("mixture", "reached by a mixture", **panel.area(panel.middle))
    if any(cell.status == "empty" for cell in result.cells):
        hatched = panel.hatched("xxx") | {"linewidth": 0, "transform": panel.ax.get_xaxis_transform()}
        draw("empty", f"proved empty: {who} passes", **hatched)


def _line_style(panel: Panel, kind: str, bar_width: float) -> Style:
    """The line for the range that one kind reached. Markers differ as well as colours, for print in greyscale.

    It is slim enough to leave in view the bars behind it, the widest of which has this width in points.
    """
    if kind == ANY_KIND:
        style = panel.line(panel.ink, 1, marker=KIND_MARKERS[0])
    else:
        bar_width /= 2  # several lines share it
        number = list(FAMILIES).index(kind)
        colour = panel.strong(number)
        style = panel.line(colour, 1, marker=KIND_MARKERS[(number + 1) % len(KIND_MARKERS)], fill=panel.paper)
    style["linewidth"] = min(style["linewidth"], max(bar_width / 10, 0.4))
    style["markersize"] = min(style["markersize"], max(bar_width / 3.5, 1.2))
    style["markeredgewidth"] = min(style["markeredgewidth"], style["linewidth"])
    return style


def _line_names(result: RangeResult) -> dict[str, str]:
    """What the line of each kind stands for. Where kinds are not drawn apart, one line has the best of them all."""
    kinds = list(result.cells[0].by_kind)
    if len(kinds) == 1:
        return {ANY_KIND: "model" if kinds == ["logistic"] else noun(kinds[0])}
    cells_apart = [cell for cell in result.cells if _kinds_are_apart(result, cell)]
    names = {} if len(cells_apart) == len(result.cells) else {ANY_KIND: "model of any kind"}
    for kind in kinds:
        was_found = any(cell.by_kind[kind] for cell in cells_apart)
        names[kind] = noun(kind) if was_found else f"{noun(kind)} (none found)"
    return names


def _kinds_are_apart(result: RangeResult, cell: Cell) -> bool:
    """Whether each of several kinds was searched in this cell, and so gets a line of its own."""
    is_judged = result.judged is not None and cell is result.judged.cell
    return len(cell.by_kind) > 1 and (bool(result.settings.explainer) or is_judged)
