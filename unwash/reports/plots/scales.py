"""The scales that several plots share: delta and the budget across, the gap upwards, and a marker for each kind."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import FuncFormatter

from detect.measures.base import FOUR_FIFTHS, ratio_of
from rashomon import FAMILIES, Budget
from unwash.reports.plots.names import entry, short_name, short_names
from unwash.reports.plots.panel import Panel, Style
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.sentences import a_test, budget_words, has_detector
from unwash.results.records import Cell

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

Scale = tuple[Callable[[Any], Any], Callable[[Any], Any]]  # from a value to its position on an axis, and back

MARKERS = "os^Dv"  # one for each kind of model


def marker_of(kind: str) -> str:
    return MARKERS[list(FAMILIES).index(kind) % len(MARKERS)]


def linear_scale(values: Sequence[float]) -> Scale:
    """A scale on which these values, in rising order, span three units."""
    unit = (values[-1] - values[0]) / 3 or 0.01
    return partial(np.multiply, 1 / unit), partial(np.multiply, unit)


def delta_axis(panel: Panel, deltas: Sequence[float]) -> Scale:
    """Put these deltas, in rising order, on the horizontal axis. It is logarithmic if all are positive."""
    is_logarithmic = deltas[0] > 0
    scale = "log" if is_logarithmic else "linear"
    if panel.ax.get_xscale() != scale:
        panel.ax.set_xscale(scale)
    panel.ticks("x", deltas)
    if is_logarithmic:
        panel.label("x", "threshold delta (log scale)", "delta (log scale)", "delta")
        return np.log, np.exp
    panel.label("x", "threshold delta", "delta")
    return linear_scale(deltas)


def is_by_fidelity(result: RangeResult) -> bool:
    """Whether an axis of budgets has the fidelity floors, and not the caps on logistic loss."""
    return len({cell.min_fidelity for cell in result.cells}) > 1 or result.cells[0].max_log_loss is None


def budget_limit(result: RangeResult, cell: Cell) -> float:
    """Where a cell is on an axis of budgets."""
    return (cell.min_fidelity if is_by_fidelity(result) else cell.max_log_loss) or 0.0


def budget_panels(result: RangeResult) -> list[list[Cell]]:
    """The cells of each panel that has an axis of budgets, in its order. With floors and caps, each cap has a panel."""
    by_cap: dict[float | None, list[Cell]] = {}
    is_split = is_by_fidelity(result)
    for cell in result.cells:
        by_cap.setdefault(cell.max_log_loss if is_split else None, []).append(cell)
    return [sorted(cells, key=partial(budget_limit, result)) for cells in by_cap.values()]


def label_budgets(panel: Panel, result: RangeResult, cell: Cell) -> None:
    """Label an axis of budgets. If this cell of the panel has both limits, the title gives the one held fixed."""
    if is_by_fidelity(result):
        panel.label("x", "fidelity floor", "fidelity")
        held_fixed = Budget(max_log_loss=cell.max_log_loss)
    else:
        panel.label("x", "cap on logistic loss", "cap on loss", "loss")
        held_fixed = Budget(cell.min_fidelity)
    if cell.min_fidelity is not None and cell.max_log_loss is not None:
        panel.title(*budget_wordings(held_fixed))


def budget_wordings(budget: Budget) -> list[str]:
    """A budget in words, and then ever more briefly."""
    limits = []
    if budget.min_fidelity is not None:
        limits.append(f"fidelity \u2265 {budget.min_fidelity:.4g}")
    if budget.max_log_loss is not None:
        limits.append(f"loss \u2264 {budget.max_log_loss:.4g}")
    brief = ", ".join(limits)
    return [budget_words(budget), brief, brief.replace("fidelity", "fid.").replace(" ", ""), ""]


def heights(result: RangeResult, gaps: Any) -> Any:
    """Where gaps are drawn. A ratio is drawn as itself up to 1, and its inverse as far above 1 as it is below."""
    return 1 - np.array(gaps) if Wording.of(result).is_ratio else np.array(gaps)


def gaps_title(result: RangeResult) -> str:
    words = Wording.of(result)
    which = f"that pass {short_name(a_test(result.detector), 50)}" if has_detector(result) else "within the budget"
    within = "" if words.strata is None else f", within each {short_name(words.strata, 20)}"
    source = ", on synthetic data" if result.input.synthetic else ""
    return f"{words.name.capitalize()}s {which}{within}{source}"


def gap_axis(panel: Panel, result: RangeResult) -> None:
    """Label the vertical axis, and draw a line at no gap and at each gap that the ranges are compared with."""
    ax = panel.ax
    words = Wording.of(result)
    ax.axhline(float(heights(result, 0)), **panel.line(panel.ink, 0.45))
    for name, (gap, style) in _levels(panel, result).items():
        ax.axhline(float(heights(result, gap)), **style, label=entry(name))
    if words.is_ratio:
        ax.yaxis.set_major_formatter(FuncFormatter(_ratio_tick))
        if ax.get_ylim()[1] > 2 - FOUR_FIFTHS:  # the rule is broken the other way round
            ax.axhline(2 - FOUR_FIFTHS, **panel.rule())

    name = f"gap in the {words.rate_words}" if words.measure.outcomes > 1 else words.name
    pairs = [words.between(*short_names(result.groups, most)[:2]) for most in (20, 14, 10)]
    brief = "ratio" if words.is_ratio else "gap"
    wordings = [f"{name}:\n{pair}" for pair in pairs]
    wordings += [f"{brief}: " + re.sub(" (minus|over) ", r"\n\1 ", pair, count=1) for pair in pairs]
    panel.label("y", *wordings, name, brief)


def _levels(panel: Panel, result: RangeResult) -> dict[str, tuple[float, Style]]:
    """The gap and the style of each horizontal line, by its name in the legend."""
    levels = {
        "black box": (result.black_box_gap, panel.line(panel.ink, dashes="--")),
        "honest explainer": (result.honest.gap, panel.line(panel.ink, dashes=":")),
    }
    if judged := result.judged:
        name = f"{judged.hide:.0%} of this gap hidden" if judged.by_pairs else f"{judged.hide:.0%} hidden"
        levels[name] = ((1 - judged.hide) * result.black_box_gap, panel.line(panel.ink, dashes="-."))
    if vendor := result.explanation:
        name = "vendor's explainer" if vendor.within_budget else "vendor's explainer, over the budget"
        levels[name] = (vendor.gap, panel.line(panel.ink, dashes=(0, (8, 2, 1, 2, 1, 2))))
    if result.cells[0].four_fifths and result.favourable:
        levels["four-fifths rule"] = (1 - FOUR_FIFTHS, panel.rule())
    return levels


def _ratio_tick(height: float, _position: int) -> str:
    gap = round(1 - height, 9)
    return f"{ratio_of(gap):.3g}" if abs(gap) <= 1 else ""
