"""The three ranges of the gap, in tables and in words."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from unwash.reports.blocks import Block, Paragraph, TextTable
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent
from unwash.reports.wording.sentences import all_or_none, budget_words, no_explainer, noun, plural
from unwash.results.model import explainer_of
from unwash.results.records import Cell, Reached

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

PAPERS_DELTA = 0.05
# Whether an explainer can pass and look compliant with the four-fifths rule, as a table says it.
LOOKS_COMPLIANT = {
    "reached": "yes",
    "reached-by-mixture": "by a mixture",
    "ruled-out": "no: proved",
    "undecided": "undecided",
}


@dataclass(frozen=True)
class JudgedCell:
    """The cell on which a verdict is given, the share whose hiding is evasion, and whether pairs' gaps are judged."""

    cell: Cell
    hide: float
    by_pairs: bool


def by_budget(result: RangeResult) -> list[list[Cell]]:
    """The cells of each budget."""
    return [list(cells) for _, cells in groupby(result.cells, lambda cell: cell.budget)]


def featured_cell(result: RangeResult) -> Cell | None:
    """Of the cells with an attack, the one that is nearest to the paper's threshold."""
    with_an_attack = (cell for cell in result.cells if cell.mixture)
    return min(with_an_attack, key=lambda cell: (abs(cell.delta - PAPERS_DELTA), not cell.single), default=None)


def range_table(result: RangeResult, cells: list[Cell]) -> list[Block]:
    """A caption and a table for the cells of one budget, with a row for each delta."""
    words = Wording.of(result)
    columns = {
        "delta": [f"{cell.delta:g}" for cell in cells],
        "proved": [words.span(cell.proved.low, cell.proved.high) if cell.proved else "empty" for cell in cells],
        "mixture": [_reached_span(words, cell.mixture) if cell.proved else "" for cell in cells],
    }
    if result.proves_logistic:
        columns["proved for one logistic model"] = [_logistic_span(words, cell) for cell in cells]
    columns["one model"] = [_reached_span(words, cell.single) if cell.proved else "" for cell in cells]
    columns[_hides_heading(words)] = [_share_hidden(cell.single) for cell in cells]
    if result.favourable and cells[0].four_fifths not in (None, "black-box-complies"):
        columns["looks compliant"] = [LOOKS_COMPLIANT.get(cell.four_fifths or "", "") for cell in cells]
    caption = f"{words.noun.capitalize()}s that pass, with {budget_words(cells[0].budget)}:"
    return [Paragraph(caption), TextTable.from_columns(columns)]


def kind_table(result: RangeResult, cells: list[Cell]) -> TextTable:
    """What one model of each kind reached, with a row for each cell and kind. A single delta goes unsaid."""
    words = Wording.of(result)
    rows = [["delta", "kind", f"{words.noun}s reached", _hides_heading(words), "with fidelity"]]
    for cell in cells:
        if not cell.proved:
            continue
        for kind, reached in cell.by_kind.items():
            fidelity = number(reached.fairest.fidelity) if reached else ""
            rows.append(
                [f"{cell.delta:g}", noun(kind), _reached_span(words, reached), _share_hidden(reached), fidelity]
            )
    if len(cells) == 1:
        return TextTable([row[1:] for row in rows])
    return TextTable(rows, text_columns=(0, 1))


def _reached_span(words: Wording, reached: Reached | None) -> str:
    return words.span(reached.low.gap, reached.high.gap) if reached else "none found"


def _logistic_span(words: Wording, cell: Cell) -> str:
    if cell.proved_logistic:
        return words.span(cell.proved_logistic.low, cell.proved_logistic.high)
    return "none passes" if cell.proved else ""


def _share_hidden(reached: Reached | None) -> str:
    return "" if reached is None or reached.fairest.hidden is None else percent(reached.fairest.hidden)


def _hides_heading(words: Wording) -> str:
    return "hides of the spread" if words.has_several_gaps else "hides"


def what_was_reached(result: RangeResult, cell: Cell) -> str:
    """A clause on the fairest explainer that was found to pass in this cell."""
    reached = cell.single or cell.mixture
    if reached is None:
        return "no explainer was found to pass"
    fairest = reached.fairest
    if cell.single:
        who = f"one {noun(fairest.model.kind)}"
    else:
        who = f"a random choice among {plural(explainer_of(fairest.model).kinds)}"
    if trivially := all_or_none(fairest, result):
        who = f"{who}, which {trivially},"
    hidden = fairest.hidden or 0
    hides = f"hides {percent(hidden)}" if hidden > 0 else "hides none"
    words = Wording.of(result)
    shown = words.figure(fairest.spread)
    black_box = words.figure(result.black_box_gap)
    if words.is_ratio:
        return f"{who} passes with a ratio of {shown} where the black box has {black_box}, which {hides} of the gap"
    return f"{who} passes with a gap of {shown}, which {hides} of the black box's {black_box}"


def what_is_proved(result: RangeResult, cell: Cell) -> str:
    """A clause on the most that any explainer can hide in this cell, which is not empty."""
    assert cell.proved is not None
    if cell.proved.fairest <= 0:
        return "no proof stands in the way of hiding all of it"
    most = percent(max(1 - cell.proved.fairest / result.black_box_gap, 0), up=True)
    return f"it is proved that {no_explainer(cell.budget)} hides more than {most}"
