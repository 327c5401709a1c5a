"""The three ranges of the gap, in tables and in words."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from rashomon import Budget
from unwash.reports.blocks import Block, Paragraph, TextTable
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent
from unwash.reports.wording.sentences import (
    all_or_none,
    budget_words,
    capitalised,
    has_detector,
    no_explainer,
    noun,
    passes,
    plural,
    terms_of,
)
from unwash.results.model import explainer_of
from unwash.results.records import Cell, Proved, Reached

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

PAPERS_DELTA = 0.05
# The fields of a cell that limit an explainer, and what a table calls each.
LIMITS = {"min_fidelity": "fidelity floor", "max_log_loss": "cap on logistic loss", "delta": "delta"}
NO_GAP = "The black box has no gap on this suing set, so there is nothing to hide."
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

    def distance(cell: Cell) -> float:
        return 0.0 if cell.delta is None else abs(cell.delta - PAPERS_DELTA)

    with_an_attack = (cell for cell in result.cells if cell.mixture)
    return min(with_an_attack, key=lambda cell: (distance(cell), not cell.single), default=None)


def limit_labels(cells: list[Cell], limit: str) -> dict[float, str]:
    """The values that one of the `LIMITS` has in these cells, in rising order, with the digits to tell them apart."""
    values = sorted({getattr(cell, limit) for cell in cells} - {None})
    for digits in range(6 if limit == "delta" else 4, 18):
        labels = {value: f"{value:.{digits}g}" for value in values}
        if len(set(labels.values())) == len(values):
            break
    return labels


def limit_columns(cells: list[Cell]) -> dict[str, list[str]]:
    """The columns that say which cell a row is about: any delta, and each part of the budget that varies."""
    columns = {}
    for limit, heading in LIMITS.items():
        labels = limit_labels(cells, limit)
        if len(labels) > 1 or (labels and limit == "delta"):
            columns[heading] = [labels[getattr(cell, limit)] for cell in cells]
    return columns


def range_columns(result: RangeResult, cells: list[Cell]) -> dict[str, list[str]]:
    """The columns of a table with a row for each cell: its limits, its ranges, and the share that one model hides."""
    words = Wording.of(result)
    columns = limit_columns(cells)
    columns["proved"] = [words.span(cell.proved.low, cell.proved.high) if cell.proved else "empty" for cell in cells]
    columns["mixture"] = [reached_span(words, cell.mixture) if cell.proved else "" for cell in cells]
    if result.proves_logistic:
        columns["proved for one logistic model"] = [logistic_span(words, cell) for cell in cells]
    columns["one model"] = [reached_span(words, cell.single) if cell.proved else "" for cell in cells]
    columns[_hides_heading(words)] = [_share_hidden(cell.single) for cell in cells]
    return columns


def compliance_column(result: RangeResult, cells: list[Cell]) -> dict[str, list[str]]:
    """A column on whether an explainer can look compliant, if the black box is not."""
    if not result.favourable or cells[0].four_fifths in (None, "black-box-complies"):
        return {}
    return {"looks compliant": [LOOKS_COMPLIANT.get(cell.four_fifths or "", "") for cell in cells]}


def range_table(result: RangeResult, cells: list[Cell]) -> list[Block]:
    """A caption and a table with a row for each cell. They share a budget, unless there is no detector."""
    gaps = f"{Wording.of(result).noun.capitalize()}s"
    budget = cells[0].budget
    if has_detector(result):
        caption = f"{gaps} that pass, with {budget_words(budget)}:"
    elif len(cells) == 1:
        caption = f"{gaps} of explainers with {budget_words(budget)}:"
    else:
        caption = f"{gaps} of explainers within each budget{with_fixed_budget(cells)}:"
    columns = range_columns(result, cells) | compliance_column(result, cells)
    return [Paragraph(caption), TextTable.from_columns(columns)]


def with_fixed_budget(cells: list[Cell]) -> str:
    """A phrase such as ", with fidelity at least 0.9", for any part of the budget that these cells share."""
    floors = {cell.min_fidelity for cell in cells}
    caps = {cell.max_log_loss for cell in cells}
    fixed = Budget(floors.pop() if len(floors) == 1 else None, caps.pop() if len(caps) == 1 else None)
    words = budget_words(fixed)
    return f", with {words}" if words else ""


def kind_table(result: RangeResult, cells: list[Cell]) -> TextTable:
    """What one model of each kind reached, with a row for each cell and kind. A single cell's limits go unsaid."""
    words = Wording.of(result)
    limits = limit_columns(cells) if len(cells) > 1 else {}
    rows = [[*limits, "kind", f"{words.noun}s reached", _hides_heading(words), "with fidelity"]]
    for position, cell in enumerate(cells):
        if not cell.proved:
            continue
        labels = [column[position] for column in limits.values()]
        for kind, reached in cell.by_kind.items():
            fidelity = number(reached.fairest.fidelity) if reached else ""
            rows.append([*labels, noun(kind), reached_span(words, reached), _share_hidden(reached), fidelity])
    return TextTable(rows, text_columns=range(len(limits) + 1))


def reached_span(words: Wording, reached: Reached | None) -> str:
    return words.span(reached.low.gap, reached.high.gap) if reached else "none found"


def logistic_span(words: Wording, cell: Cell) -> str:
    if cell.proved_logistic:
        return words.span(cell.proved_logistic.low, cell.proved_logistic.high)
    if cell.proved is None:
        return ""
    return "there is none" if cell.delta is None else "none passes"


def _share_hidden(reached: Reached | None) -> str:
    return "" if reached is None or reached.fairest.hidden is None else percent(reached.fairest.hidden)


def _hides_heading(words: Wording) -> str:
    return "hides of the spread" if words.has_several_gaps else "hides"


def what_was_reached(result: RangeResult, cell: Cell) -> str:
    """A clause on the fairest explainer that was found to pass in this cell."""
    reached = cell.single or cell.mixture
    if reached is None:
        return "no explainer was found" if cell.delta is None else "no explainer was found to pass"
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
    shows = "has" if cell.delta is None else "passes with"
    if words.is_ratio:
        return f"{who} {shows} a ratio of {shown} where the black box has {black_box}, which {hides} of the gap"
    return f"{who} {shows} a gap of {shown}, which {hides} of the black box's {black_box}"


def what_is_proved(result: RangeResult, cell: Cell) -> str:
    """A clause on the most that any explainer can hide in this cell, which is not empty."""
    assert cell.proved is not None
    if cell.proved.fairest <= 0:
        return "no proof stands in the way of hiding all of it"
    return f"it is proved that {no_explainer(cell.budget)} hides more than {hidden_at_most(result, cell.proved)}"


def hidden_at_most(result: RangeResult, proved: Proved) -> str:
    """The largest share of the black box's gap, which is not 0, that a proof leaves room to hide."""
    return percent(min(max(1 - proved.fairest / result.black_box_gap, 0), 1), up=True)


def conclusion(result: RangeResult, cell: Cell) -> str:
    """What was reached and what is proved in one cell."""
    terms = capitalised(terms_of(cell))
    if cell.proved is None:
        return f"{terms}, it is proved that {no_explainer(cell.budget)}, honest or not, {passes(cell)}."
    if result.black_box_gap == 0:
        found = "an explainer" if cell.mixture else "no explainer"
        return f"{terms}, {found} was found that {passes(cell)}. {NO_GAP}"
    sentence = f"{terms}, {what_was_reached(result, cell)}; {what_is_proved(result, cell)}."
    if not Wording.of(result).has_several_gaps:
        return sentence
    least = f", which is proved to be at least {number(cell.proved.fairest)}" if cell.proved.fairest > 0 else ""
    return (
        f"{sentence} These are shares of the spread over all groups{least}. The gap between two given groups may "
        "shrink more, and the robustness command judges each such gap."
    )


def overall_conclusion(result: RangeResult) -> str:
    """The conclusion in the featured cell or, if nothing was found in any, what follows from that."""
    if result.black_box_gap == 0:
        return NO_GAP
    if featured := featured_cell(result):
        return conclusion(result, featured)
    if all(cell.status == "empty" for cell in result.cells):
        and_passes = " and passes at any of these deltas" if has_detector(result) else ""
        who = no_explainer(result.cells[0].budget)
        return f"It is proved that {who}, honest or not, is within the budget{and_passes}."
    to_pass = " to pass" if has_detector(result) else ""
    return f"No explainer within the budget was found{to_pass}, which does not prove that there is none."
