"""The ranges of a result's cells as charts. All share one axis, so a bar moves only if its figures do."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from detect.measures.base import ratio_of
from unwash.notices import quoted
from unwash.reports.blocks import Bar, BarStyle, Chart, ChartRow
from unwash.reports.wording import ranges
from unwash.reports.wording.measures import Wording
from unwash.results.records import Cell, Proved, Reached

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_STEPS = 5  # between the ticks of the axis
LEAST_EXTENT = 0.01  # of the axis


class RangeCharts:
    """Draws the charts of one result."""

    def __init__(self, result: RangeResult) -> None:
        self.result = result
        self.words = Wording.of(result)
        self.levels = {"The black box": result.black_box_gap, "The honest explainer": result.honest.gap}
        if result.explanation:
            self.levels["The vendor's explainer"] = result.explanation.gap
        gaps = [0.0, *self.levels.values()]
        for cell in result.cells:
            if cell.proved:
                gaps += [cell.proved.low, cell.proved.high]
        self.lowest = min(gaps)
        self.extent = max(max(gaps) - self.lowest, LEAST_EXTENT)

    def of_a_cell(self, cell: Cell) -> Chart:
        """A row for each range of a cell, from the widest to the narrowest, and one for each gap to compare with."""
        words = self.words
        nothing = "no logistic model" if cell.max_log_loss else "nothing"
        if cell.proved is None:
            rows = [ChartRow("Proved", "empty", [])]
        else:
            span = words.span(cell.proved.low, cell.proved.high)
            rows = [ChartRow(f"Proved: {nothing} lies outside", span, self._bars(cell.proved, "outer"))]
            span = ranges.reached_span(words, cell.mixture)
            rows.append(ChartRow("Reached by a mixture", span, self._bars(cell.mixture, "middle")))
            if self.result.proves_logistic:
                span = ranges.logistic_span(words, cell)
                rows.append(
                    ChartRow("Proved for one logistic model", span, self._bars(cell.proved_logistic, "outline"))
                )
            span = ranges.reached_span(words, cell.single)
            rows.append(ChartRow("Reached by one model", span, self._bars(cell.single, "inner")))
        for name, gap in self.levels.items():
            rows.append(ChartRow(name, words.figure(gap), [Bar(self._place(gap), self._place(gap), "point")]))
        first, second = map(quoted, self.result.groups[:2])
        caption = (
            f"The {words.rate_words}, {words.between(first, second)}. The dashed lines are at "
            "equal rates and at the black box."
        )
        return self._chart(rows, caption)

    def side_by_side(self, cells_by_label: dict[str, Cell]) -> Chart:
        """A row for each cell, with its three ranges one within another."""
        rows = []
        for label, cell in cells_by_label.items():
            bars = [
                *self._bars(cell.proved, "outer"),
                *self._bars(cell.mixture, "middle"),
                *self._bars(cell.single, "inner"),
            ]
            text = ranges.reached_span(self.words, cell.single) if cell.proved else "proved empty"
            rows.append(ChartRow(label, text, bars))
        caption = (
            "The pale bar is the proved range. A mixture reached the middle one. One model reached the dark one, "
            "whose ends the figures give."
        )
        return self._chart(rows, caption)

    def _chart(self, rows: list[ChartRow], caption: str) -> Chart:
        return Chart(rows, self._ticks(), [self._place(0), self._place(self.result.black_box_gap)], caption)

    def _place(self, gap: float) -> float:
        """Where a gap is on the axis, from 0 to 1. A ratio falls as its gap grows, so its axis runs the other way."""
        share = (gap - self.lowest) / self.extent
        return 1 - share if self.words.is_ratio else share

    def _bars(self, ends: Proved | Reached | None, style: BarStyle) -> list[Bar]:
        """The bar of a range, if there is one."""
        if ends is None:
            return []
        gaps = (ends.low, ends.high) if isinstance(ends, Proved) else (ends.low.gap, ends.high.gap)
        start, end = sorted(map(self._place, gaps))
        return [Bar(start, end, style)]

    def _ticks(self) -> list[tuple[float, str]]:
        """A tick at each multiple of a round step."""
        steps = (digit * 10.0**power for power in range(-3, 1) for digit in (1, 2, 5))
        step = next(step for step in steps if self.extent <= MOST_STEPS * step)
        multiples = range(math.ceil(self.lowest / step), math.floor((self.lowest + self.extent) / step) + 1)
        ticks = []
        for multiple in multiples:
            gap = multiple * step
            shown = float(ratio_of(gap)) if self.words.is_ratio else gap
            ticks.append((self._place(gap), f"{shown:.4g}" if math.isfinite(shown) else "\u221e"))
        return ticks
