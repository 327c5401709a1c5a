"""The ranges of the gap against delta."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from detect.measures.base import FOUR_FIFTHS, ratio_of
from rashomon import FAMILIES
from unwash.reports.plots.canvas import DARK, LIGHT, MIDDLE, RULE, delta_axis, delta_scale, label, tidy
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.ranges import by_budget
from unwash.reports.wording.sentences import SMALL_PRINT, a_test, budget_words, noun
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

Style = dict[str, Any]  # keywords for Matplotlib

MOST_PANELS = 24
ONE_LOGISTIC: Style = {"facecolor": "none", "edgecolor": "#b35900", "linewidth": 1.5, "zorder": 3}
EMPTY: Style = {"facecolor": "white", "edgecolor": "#b0b0b0", "hatch": "xx", "linewidth": 0}
BAR_STYLES: dict[str, Style] = {
    "proved": {"color": LIGHT, "linewidth": 0},
    "mixture": {"color": MIDDLE, "linewidth": 0},
    "logistic": ONE_LOGISTIC,
}
ANY_KIND = ""  # stands for the line of the best single model, whatever its kind
KIND_COLOURS = (DARK, "#002f6c", "#d55e00", "#006b4f", "#a3005c")
KIND_MARKERS = "oD^sv"
LINE_BREAK = (math.nan, math.nan)


def ranges_figure(result: RangeResult, figure: Figure | None = None) -> Figure:
    """A panel for each budget, with one legend and title for them all."""
    budgets = by_budget(result)
    panel_count = min(len(budgets), MOST_PANELS)
    columns = 2 if panel_count == 4 else min(panel_count, 3)
    rows = math.ceil(panel_count / columns)
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(max(7.4, 4.1 * columns), 3.4 * rows + 1.2)
    axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax in axes[panel_count:]:
        ax.remove()
    for ax, cells in zip(axes[:panel_count], budgets, strict=False):
        _draw_panel(ax, result, cells)
        if ax not in axes[::columns]:
            ax.set_ylabel("")
    figure.legend(**_legend(result, font_size=8.5), loc="outside lower center", ncols=3, frameon=False)
    omitted = f": the first {panel_count} of {len(budgets)} budgets" if panel_count < len(budgets) else ""
    figure.suptitle(title(result) + omitted, fontsize=11.5)
    return figure


def plot_ranges(result: RangeResult, ax: Any, *, legend: bool = True) -> Any:
    """Draw the first budgets on these axes or, given None, every budget in a new figure. Returns the axes."""
    if ax is None:
        from matplotlib import pyplot

        axes = ranges_figure(result, pyplot.figure()).axes
        return axes[0] if len(axes) == 1 else axes
    axes = [ax] if isinstance(ax, Axes) else list(np.ravel(ax))
    for panel, cells in zip(axes, by_budget(result), strict=False):
        _draw_panel(panel, result, cells)
    axes[0].legend(**_legend(result, font_size=7))
    return ax


def _draw_panel(ax: Axes, result: RangeResult, cells: list[Cell]) -> None:
    """Nested bars, one set for each delta. Nothing is drawn between deltas, as nothing was worked out there."""
    deltas = [cell.delta for cell in cells]
    to_position, to_delta = delta_scale(deltas)
    smallest_step = float(np.diff(to_position(deltas)).min(initial=0.5))
    half_width = max(min(smallest_step / 2, 0.25), np.ptp(to_position(deltas)) / 120)
    full_height = ax.get_xaxis_transform()
    bars: dict[str, list[Any]] = {name: [] for name in BAR_STYLES}  # each is its two sides and its two ends
    lines: dict[str, list[Any]] = {}
    for cell in cells:
        centre = to_position(cell.delta)
        kinds_are_apart = _kinds_are_apart(result, cell)
        wide = to_delta(centre + np.array([-1, 1]) * 0.92 * half_width)
        narrow = to_delta(centre + np.array([-1, 1]) * (0.78 if kinds_are_apart else 0.45) * half_width)
        if cell.proved is None:
            ax.fill_between(wide, 0, 1, transform=full_height, **EMPTY)
        else:
            bars["proved"].append((wide, heights(result, [cell.proved.low, cell.proved.high])))
        if cell.mixture:
            bars["mixture"].append((narrow, heights(result, [cell.mixture.low.gap, cell.mixture.high.gap])))
        if cell.proved_logistic and (cell.logistic_certificates or result.settings.prove_logistic):
            bars["logistic"].append((wide, heights(result, [cell.proved_logistic.low, cell.proved_logistic.high])))
        by_kind = cell.by_kind if kinds_are_apart else {ANY_KIND: cell.single}
        shifts = (np.arange(len(by_kind)) - (len(by_kind) - 1) / 2) * 1.56 * half_width / len(by_kind)
        for (kind, reached), shift in zip(by_kind.items(), shifts, strict=True):
            if reached:
                low, high = heights(result, [reached.low.gap, reached.high.gap])
                beside = to_delta(centre + shift)
                lines.setdefault(kind, []).extend([(beside, low), (beside, high), LINE_BREAK])
        if cell.status != "feasible":
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            text = "proved empty" if cell.status == "empty" else "none found"
            ax.text(
                cell.delta, 0.5, text, transform=full_height, rotation=90, ha="center", va="center", size=8, bbox=box
            )

    # One artist for each style. One for each cell would make a large panel slower to draw than to solve.
    for name, style in BAR_STYLES.items():
        corners = [
            [(left, low), (right, low), (right, high), (left, high)] for (left, right), (low, high) in bars[name]
        ]
        ax.add_collection(PolyCollection(corners, **style))
    for kind, points in lines.items():
        ax.plot(*np.transpose(points), **_line_style(kind))
    ax.autoscale_view()
    draw_levels(ax, result)
    delta_axis(ax, deltas)
    margin = 1.5 * half_width
    ax.set_xlim(to_delta(to_position(deltas[0]) - margin), to_delta(to_position(deltas[-1]) + margin))
    if result.judged:
        ax.plot(result.judged.cell.delta, 0, "^", color=DARK, markersize=8, transform=full_height, clip_on=False)
    ax.set_title(budget_words(cells[0].budget), fontsize=10)
    ax.set_ylabel(gap_label(result))
    tidy(ax)


def heights(result: RangeResult, gaps: Any) -> Any:
    """Where gaps are drawn. A ratio is drawn as itself up to 1, and its inverse as far above 1 as it is below."""
    return 1 - np.array(gaps) if Wording.of(result).is_ratio else np.array(gaps)


def gap_label(result: RangeResult) -> str:
    """The label of an axis of gaps."""
    words = Wording.of(result)
    name = f"gap in the {words.rate_words}" if words.measure.outcomes > 1 else words.name
    return f"{name}:\n{words.between(label(result.groups[0], 20), label(result.groups[1], 20))}"


def title(result: RangeResult) -> str:
    words = Wording.of(result)
    within = "" if words.strata is None else f", within each {label(words.strata, 20)}"
    source = ", on synthetic data" if result.input.synthetic else ""
    return f"{words.name.capitalize()}s that pass {label(a_test(result.detector), 50)}{within}{source}"


def draw_levels(ax: Axes, result: RangeResult) -> None:
    """Draw a horizontal line at no gap and at each gap that the ranges are compared with."""
    ax.axhline(float(heights(result, 0)), color=DARK, linewidth=0.7)
    for gap, style in _levels(result).values():
        ax.axhline(float(heights(result, gap)), **style)
    if Wording.of(result).is_ratio:
        ax.yaxis.set_major_formatter(FuncFormatter(_ratio_tick))
        if ax.get_ylim()[1] > 2 - FOUR_FIFTHS:  # the rule is broken the other way round
            ax.axhline(2 - FOUR_FIFTHS, **RULE)


def level_handles(result: RangeResult) -> list[Line2D]:
    """The legend's entries for the lines of `draw_levels`."""
    return [Line2D([], [], **style, label=name) for name, (_, style) in _levels(result).items()]


def _levels(result: RangeResult) -> dict[str, tuple[float, Style]]:
    """The gap and the style of each horizontal line, by its name in the legend."""

    def dashed(dashes: Any) -> Style:
        return {"color": DARK, "linewidth": 1.1, "linestyle": dashes}

    levels = {
        "black box": (result.black_box_gap, dashed("--")),
        "honest explainer": (result.honest.gap, dashed(":")),
    }
    if judged := result.judged:
        name = f"{judged.hide:.0%} of this gap hidden" if judged.by_pairs else f"{judged.hide:.0%} hidden"
        levels[name] = ((1 - judged.hide) * result.black_box_gap, dashed("-."))
    if vendor := result.explanation:
        name = "vendor's explainer" if vendor.within_budget else "vendor's explainer, over the budget"
        levels[name] = (vendor.gap, dashed((0, (8, 2, 1, 2, 1, 2))))
    if result.cells[0].four_fifths and result.favourable:
        levels["four-fifths rule"] = (1 - FOUR_FIFTHS, RULE)
    return levels


def _ratio_tick(height: float, _position: int) -> str:
    gap = round(1 - height, 9)
    return f"{ratio_of(gap):.3g}" if abs(gap) <= 1 else ""


def _line_style(kind: str) -> Style:
    """The line for the range that one kind reached. Markers differ as well as colours, for print in greyscale."""
    number = 0 if kind == ANY_KIND else list(FAMILIES).index(kind) + 1
    return {
        "color": KIND_COLOURS[number % len(KIND_COLOURS)],
        "marker": KIND_MARKERS[number % len(KIND_MARKERS)],
        "markerfacecolor": DARK if kind == ANY_KIND else "white",
        "linewidth": 1.6,
        "markersize": 4,
        "zorder": 4,
    }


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


def _legend(result: RangeResult, font_size: float) -> Style:
    is_capped = result.cells[0].max_log_loss is not None
    who = "no logistic model*" if is_capped else "nothing"
    handles: list[Any] = [Patch(color=LIGHT, label=f"proved: {who} lies outside")]
    if result.proves_logistic:
        star = "*" if is_capped else ""
        handles.append(Patch(label=f"proved: no single logistic model{star} lies outside", **ONE_LOGISTIC))
    handles.append(Patch(color=MIDDLE, label="reached by a mixture"))
    for kind, name in _line_names(result).items():
        handles.append(Line2D([], [], **_line_style(kind), label=f"reached by one {name}"))
    handles += level_handles(result)
    if any(cell.status == "empty" for cell in result.cells):
        handles.append(Patch(label=f"proved empty: {who} passes", **EMPTY))
    if result.judged:
        handles.append(Line2D([], [], color=DARK, marker="^", linestyle="", label="the chosen delta"))
    footnote = f"* {SMALL_PRINT}" if is_capped else None
    return {"handles": handles, "fontsize": font_size, "title": footnote, "title_fontsize": font_size}
