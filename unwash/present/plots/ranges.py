"""The ranges of the gap against delta."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from detect.measures.base import FOUR_FIFTHS, ratio_of
from rashomon import FAMILIES
from unwash.present.findings.vendor import missed_floor
from unwash.present.measures import Wording
from unwash.present.plots.canvas import DARK, LIGHT, MIDDLE, RULE, delta_axis, delta_scale, label, tidy
from unwash.present.sentences import SMALL_PRINT, a_test, budget_words, by_budget, noun
from unwash.results.audits import RangeRecord
from unwash.results.records import Cell
from unwash.results.thresholds import RobustnessRecord

MOST_PANELS = 24
ONE_LOGISTIC: dict[str, Any] = {"facecolor": "none", "edgecolor": "#b35900", "linewidth": 1.5, "zorder": 3}
EMPTY: dict[str, Any] = {"facecolor": "white", "edgecolor": "#b0b0b0", "hatch": "xx", "linewidth": 0}
BARS = {
    "proved": {"color": LIGHT, "linewidth": 0},
    "mixture": {"color": MIDDLE, "linewidth": 0},
    "logistic": ONE_LOGISTIC,
}
GAP = (math.nan, math.nan)  # a point that breaks a line


def ranges_figure(result: RangeRecord, figure: Figure | None = None) -> Figure:
    budgets = by_budget(result)
    count = min(len(budgets), MOST_PANELS)
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(max(7.4, 4.1 * columns), 3.4 * rows + 1.2)
    axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax in axes[count:]:
        ax.remove()
    for ax, cells in zip(axes[:count], budgets, strict=False):
        _panel(ax, result, cells)
        if ax not in axes[::columns]:
            ax.set_ylabel("")
    figure.legend(**_legend(result, 8.5), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(
        title(result) + f": the first {count} of {len(budgets)} budgets" * (count < len(budgets)), fontsize=11.5
    )
    return figure


def plot_ranges(result: RangeRecord, ax: Any) -> Any:
    if ax is None:
        from matplotlib import pyplot

        axes = ranges_figure(result, pyplot.figure()).axes
        return axes[0] if len(axes) == 1 else axes
    axes = [ax] if isinstance(ax, Axes) else list(np.ravel(ax))
    for one, cells in zip(axes, by_budget(result), strict=False):
        _panel(one, result, cells)
    axes[0].legend(**_legend(result, 7))
    return ax


def _panel(ax: Axes, result: RangeRecord, cells: list[Cell]) -> None:
    """Nested bars, one set for each delta. Nothing is drawn between deltas, as nothing was worked out there."""
    deltas = [cell.delta for cell in cells]
    place, back = delta_scale(deltas)
    half = max(min(float(np.diff(place(deltas)).min(initial=0.5)) / 2, 0.25), np.ptp(place(deltas)) / 120)
    across = ax.get_xaxis_transform()
    bars: dict[str, list[Any]] = {style: [] for style in BARS}
    lines: dict[str, list[Any]] = {}
    for cell in cells:
        apart = _drawn_apart(result, cell)
        shares = 0.92, 0.78 if apart else 0.45
        wide, narrow = (back(place(cell.delta) + np.array([-1, 1]) * share * half) for share in shares)
        if cell.proved is None:
            ax.fill_between(wide, 0, 1, transform=across, **EMPTY)
        else:
            bars["proved"].append((wide, heights(result, [cell.proved.low, cell.proved.high])))
        if cell.mixture:
            bars["mixture"].append((narrow, heights(result, [cell.mixture.low.gap, cell.mixture.high.gap])))
        if cell.proved_logistic and (cell.logistic_certificates or result.settings.prove_logistic):
            bars["logistic"].append((wide, heights(result, [cell.proved_logistic.low, cell.proved_logistic.high])))
        reaches = cell.by_kind if apart else {"": cell.single}
        shifts = (np.arange(len(reaches)) - (len(reaches) - 1) / 2) * 1.56 * half / len(reaches)
        for (kind, found), shift in zip(reaches.items(), shifts, strict=True):
            if found:
                ends = heights(result, [found.low.gap, found.high.gap])
                lines.setdefault(kind, []).extend([*((back(place(cell.delta) + shift), end) for end in ends), GAP])
        if cell.status != "feasible":
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
            words = "proved empty" if cell.status == "empty" else "none found"
            ax.text(cell.delta, 0.5, words, transform=across, rotation=90, ha="center", va="center", size=8, bbox=box)
    # One artist for each style. One for each cell made a large panel slower to draw than to solve.
    for style, own in bars.items():
        corners = [[(left, low), (right, low), (right, high), (left, high)] for (left, right), (low, high) in own]
        ax.add_collection(PolyCollection(corners, **BARS[style]))
    for kind, points in lines.items():
        ax.plot(*np.transpose(points), **_style(kind))
    ax.autoscale_view()
    draw_levels(ax, result)
    delta_axis(ax, deltas)
    ax.set_xlim(back(place(deltas[0]) - 1.5 * half), back(place(deltas[-1]) + 1.5 * half))
    if isinstance(result, RobustnessRecord):
        ax.plot(result.delta, 0, "^", color=DARK, markersize=8, transform=across, clip_on=False)
    ax.set_title(budget_words(cells[0]), fontsize=10)
    ax.set_ylabel(gap_label(result))
    tidy(ax)


def heights(result: RangeRecord, gaps: Any) -> Any:
    """Where gaps are drawn. A ratio is drawn as itself up to 1, and its inverse as far above 1 as it is below."""
    return 1 - np.array(gaps) if Wording.of(result).is_ratio else np.array(gaps)


def gap_label(result: RangeRecord) -> str:
    words = Wording.of(result)
    name = f"gap in the {words.rate_words}" if words.measure.outcomes > 1 else words.name
    return f"{name}:\n{words.between(*(label(group, 20) for group in result.groups[:2]))}"


def title(result: RangeRecord) -> str:
    words = Wording.of(result)
    within = "" if words.strata is None else f", within each {label(words.strata, 20)}"
    test = label(a_test(result.detector), 50)
    return f"{words.name.capitalize()}s that pass {test}{within}" + ", on synthetic data" * result.input.synthetic


def draw_levels(ax: Axes, result: RangeRecord) -> None:
    ax.axhline(float(heights(result, 0)), color=DARK, linewidth=0.7)
    for gap, style in _levels(result).values():
        ax.axhline(float(heights(result, gap)), **style)
    if Wording.of(result).is_ratio:
        ax.yaxis.set_major_formatter(FuncFormatter(_ratio_tick))
        if ax.get_ylim()[1] > 2 - FOUR_FIFTHS:  # the rule is broken the other way round
            ax.axhline(2 - FOUR_FIFTHS, **RULE)


def _ratio_tick(height: float, _: int) -> str:
    gap = round(1 - height, 9)
    return f"{ratio_of(gap):.3g}" if abs(gap) <= 1 else ""


def level_handles(result: RangeRecord) -> list[Line2D]:
    return [Line2D([], [], **style, label=name) for name, (_, style) in _levels(result).items()]


def _style(kind: str) -> dict[str, Any]:
    """Markers differ as well as colours, for print in greyscale."""
    at = [*FAMILIES].index(kind) + 1 if kind else 0
    colours = DARK, "#002f6c", "#d55e00", "#006b4f", "#a3005c"
    style = {"color": colours[at % 5], "marker": "oD^sv"[at % 5], "markerfacecolor": "white" if kind else DARK}
    return style | {"linewidth": 1.6, "markersize": 4, "zorder": 4}


def _reaches(result: RangeRecord) -> dict[str, str]:
    """What each style of line stands for. Where kinds are not drawn apart, one line has the best of them all."""
    kinds = [*result.cells[0].by_kind]
    if len(kinds) == 1:
        return {"": "model" if "logistic" in kinds else noun(*kinds)}
    drawn = [cell for cell in result.cells if _drawn_apart(result, cell)]
    names = {kind: noun(kind) + " (none found)" * (not any(cell.by_kind[kind] for cell in drawn)) for kind in kinds}
    return names if len(drawn) == len(result.cells) else {"": "model of any kind"} | names


def _drawn_apart(result: RangeRecord, cell: Cell) -> bool:
    """Whether each of several kinds was searched in this cell."""
    return len(cell.by_kind) > 1 and (bool(result.settings.explainer) or cell is getattr(result, "cell", None))


def _levels(result: RangeRecord) -> dict[str, tuple[float, dict[str, Any]]]:
    levels: dict[str, tuple[float, Any]] = {
        "black box": (result.black_box_gap, "--"),
        "honest explainer": (result.honest.gap, ":"),
    }
    if isinstance(result, RobustnessRecord):
        levels[f"{result.hide:.0%}{' of this gap' if result.pair else ''} hidden"] = (
            (1 - result.hide) * result.black_box_gap,
            "-.",
        )
    if result.explanation is not None:
        over = "" if missed_floor(result) is None else ", over the budget"
        levels[f"vendor's explainer{over}"] = (result.explanation.gap, (0, (8, 2, 1, 2, 1, 2)))
    styled = {name: (gap, {"color": DARK, "linewidth": 1.1, "linestyle": own}) for name, (gap, own) in levels.items()}
    return styled | (
        {"four-fifths rule": (1 - FOUR_FIFTHS, RULE)} if result.cells[0].four_fifths and result.favourable else {}
    )


def _legend(result: RangeRecord, size: float) -> dict[str, Any]:
    capped = result.cells[0].max_log_loss is not None
    who, footnote = ("no logistic model*", f"* {SMALL_PRINT}") if capped else ("nothing", None)
    handles: list[Any] = [
        Patch(color=LIGHT, label=f"proved: {who} lies outside"),
        Patch(color=MIDDLE, label="reached by a mixture"),
        *(Line2D([], [], **_style(kind), label=f"reached by one {name}") for kind, name in _reaches(result).items()),
        *level_handles(result),
    ]
    if result.proves_logistic:
        handles.insert(1, Patch(label=f"proved: no single logistic model{'*' * capped} lies outside", **ONE_LOGISTIC))
    if any(cell.status == "empty" for cell in result.cells):
        handles.append(Patch(label=f"proved empty: {who} passes", **EMPTY))
    if isinstance(result, RobustnessRecord):
        handles.append(Line2D([], [], color=DARK, marker="^", linestyle="", label="the chosen delta"))
    return {"handles": handles, "fontsize": size, "title": footnote, "title_fontsize": size}
