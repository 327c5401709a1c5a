"""The part of the page of `range` in which the reader chooses a cell, and sees its ranges and its attack."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from rashomon import Feature
from unwash.reports.blocks import (
    Block,
    Chooser,
    Control,
    IfRoom,
    Listing,
    Paragraph,
    Positions,
    Section,
    TextTable,
    View,
    paragraphs,
)
from unwash.reports.wording import compliance, logistic, models, ranges, sentences
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent
from unwash.reports.wording.range_charts import RangeCharts
from unwash.results.model import lines_of
from unwash.results.records import Cell, ReportedModel
from unwash.storage.saving import file_name

if TYPE_CHECKING:
    from unwash.commands.gap_range import RangeResult

MOST_CHARACTERS = 8_000  # of a model that is written out
MOST_SIDE_BY_SIDE = 30  # cells in one chart
# The label and the hint of each limit's control, in the page's order.
CONTROLS = {
    "delta": ("Delta", "A lower one is a stricter test."),
    "min_fidelity": ("Fidelity floor", "A higher one is a tighter budget."),
    "max_log_loss": ("Cap on logistic loss", "A lower one is a tighter budget."),
}
STATUSES = {
    "feasible": "Feasible: an explainer was found",
    "empty": "Proved empty",
    "unknown": "Nothing found, which proves nothing",
}
# What a page that is short of room keeps longest.
SHARES, REMARKS, ATTACKS_FIGURES, ATTACK, KINDS, SIDE_BY_SIDE, OTHER_KINDS = range(7)


def chooser(result: RangeResult) -> Chooser:
    """A control for each limit that varies, over a view of each cell. It starts at the featured cell."""
    views = CellViews(result)
    start = ranges.featured_cell(result) or result.cells[0]
    controls = []
    for limit, labels in views.labels.items():
        label, hint = CONTROLS[limit]
        values = list(labels.values())
        controls.append(Control(label, values, f"{values[0]} to {values[-1]}. {hint}"))
    without_scripts = "Scripts are off, so one cell is shown here. The table under \u201cEvery cell\u201d has them all."
    return Chooser(controls, views.positions_of(start), views.view, without_scripts)


class CellViews:
    """Words the cells of one result. What is slow to work out waits until a page asks for a view.

    Attributes:
        labels: For each limit that varies, its values in rising order and their text.
    """

    def __init__(self, result: RangeResult) -> None:
        self.result = result
        self.words = Wording.of(result)
        labels = {limit: ranges.limit_labels(result.cells, limit) for limit in CONTROLS}
        self.labels = {limit: labels[limit] for limit in CONTROLS if len(labels[limit]) > 1}
        self._written_out: dict[int, tuple[str, list[Block]]] = {}  # by the model's id

    def positions_of(self, cell: Cell) -> Positions:
        """Where the controls stand when they choose this cell."""
        return tuple(list(labels).index(getattr(cell, limit)) for limit, labels in self.labels.items())

    def view(self, positions: Positions) -> View:
        cell = self._cells[positions]
        result = self.result
        blocks: list[Block | IfRoom] = [
            Section(STATUSES[cell.status], [Paragraph(ranges.conclusion(result, cell))], "boxed"),
            Section(f"The {self.words.noun}s that an explainer can show", [self._charts.of_a_cell(cell)]),
        ]
        if cell.proved and result.black_box_gap:
            shares = Section("The share hidden", [self._share_table(cell)])
            blocks.append(IfRoom(shares, [], SHARES))  # the conclusion has the main ones
        if remarks := [*logistic.of_a_cell(result, cell), *compliance.of_a_cell(result, cell), *cell.notes]:
            blocks.append(IfRoom(Section("", paragraphs(remarks)), [_left_to("result.json", "remarks")], REMARKS))
        if cell.proved and len(cell.by_kind) > 1:
            by_kind = Section("Each kind of model", [ranges.kind_table(result, [cell])])
            blocks.append(IfRoom(by_kind, [_left_to("ranges.csv", "ranges for each kind of model")], KINDS))
        return [*blocks, *self._side_by_side.get(positions[1:], []), *self._attacks(cell)]

    @cached_property
    def _cells(self) -> dict[Positions, Cell]:
        return {self.positions_of(cell): cell for cell in self.result.cells}

    @cached_property
    def _charts(self) -> RangeCharts:
        return RangeCharts(self.result)

    @cached_property
    def _unnamed(self) -> frozenset[Feature]:
        return models.unnamed_categories(self.result)

    @cached_property
    def _on_missing_numbers(self) -> list[Block]:
        return models.on_missing_numbers(self.result.honest.model)

    def _share_table(self, cell: Cell) -> TextTable:
        """How fair an explainer was made to look, and the limit that is proved. The cell is not empty."""
        assert cell.proved is not None
        words = self.words
        what = "spread" if words.has_several_gaps else "gap"
        fairest = "fairest ratio" if words.is_ratio else f"smallest {what}"
        rows = [["explainer", fairest, f"share of the {what} hidden"]]
        for name, reached in (("One model, reached", cell.single), ("A mixture, reached", cell.mixture)):
            if reached:
                rows.append([name, words.figure(reached.fairest.spread), percent(reached.fairest.hidden or 0)])
            else:
                rows.append([name, "none found", ""])
        who = "Any logistic model" if cell.max_log_loss else "Any explainer"
        most = f"at most {ranges.hidden_at_most(self.result, cell.proved)}"
        bound = f"{'at most' if words.is_ratio else 'at least'} {words.figure(cell.proved.fairest)}"
        rows.append([f"{who}, proved", bound, most])
        return TextTable(rows)

    @cached_property
    def _side_by_side(self) -> dict[Positions, list[IfRoom]]:
        """For each way to set the other controls, a chart of the cells that the first runs through, if they are few."""
        if not self.labels:
            return {}
        limit, labels = next(iter(self.labels.items()))
        if len(labels) > MOST_SIDE_BY_SIDE:
            return {}
        name = ranges.LIMITS[limit]
        charts = {}
        for others in {positions[1:] for positions in self._cells}:
            cells = {
                f"{name.capitalize()} {label}": self._cells[(position, *others)]
                for position, label in enumerate(labels.values())
            }
            title = f"At each {name}{ranges.with_fixed_budget(list(cells.values()))}"
            charts[others] = [IfRoom(Section(title, [self._charts.side_by_side(cells)]), [], SIDE_BY_SIDE)]
        return charts

    def _attacks(self, cell: Cell) -> list[IfRoom]:
        """The fairest model that was found, written out, and then that of each other kind, folded away."""
        reached = cell.single or cell.mixture
        if reached is None:
            return []
        attack = reached.fairest
        kind = attack.model.kind
        name = "mixture" if kind == "mixture" else sentences.noun(kind)
        caption, written_out = self._described(attack)
        title = f"The attack: the fairest {name} that was found"
        in_the_result = Paragraph("result.json has its figures, and names its file.")
        no_room = Paragraph("This page has no room to write it out, so it is left to that file.", "aside")
        blocks = [
            IfRoom(Section(title, [caption]), [Section(title, [in_the_result])], ATTACKS_FIGURES),
            IfRoom(Section("", written_out), [no_room], ATTACK),
        ]
        for other_kind, other in cell.by_kind.items():
            if other and other_kind != kind:
                title = f"The fairest {sentences.noun(other_kind)} that was found"
                caption, written_out = self._described(other.fairest)
                left_out = Paragraph(f"{title} is left to its file, which result.json names.", "aside")
                blocks.append(IfRoom(Section(title, [caption, *written_out], "folded"), [left_out], OTHER_KINDS))
        return blocks

    def _described(self, attack: ReportedModel) -> tuple[Paragraph, list[Block]]:
        """A paragraph with a model's figures and its file, and the blocks that write it out."""
        model = attack.model
        if id(model) not in self._written_out:
            listing = _shortened(lines_of(model, self._unnamed))
            self._written_out[id(model)] = file_name(model), [*listing, *self._on_missing_numbers]
        file, written_out = self._written_out[id(model)]
        figures = [f"{self.words.noun} {self.words.figure(attack.gap)}", f"fidelity {number(attack.fidelity)}"]
        if self.result.cells[0].max_log_loss:
            figures.append(f"logistic loss {number(attack.log_loss)}")
        if sentences.has_detector(self.result):
            figures.append(f"score {number(attack.score)}")
        caption = f"It has {sentences.series(figures)}. A prediction of 1 is the positive decision. Its file is {file}."
        return Paragraph(caption), written_out


def _shortened(lines: list[str]) -> list[Block]:
    """A model's lines or, if they are too long for a page, the first of them and a remark that says so."""
    room = MOST_CHARACTERS
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            remark = f"These are the first {count:,} of its {len(lines):,} lines. The whole model is in its file."
            return [Listing([*lines[:count], "\u2026"]), Paragraph(remark, "warning")]
    return [Listing(lines)]


def _left_to(file: str, what: str) -> Paragraph:
    return Paragraph(f"This page has no room for this cell's {what}, which follow from {file}.", "aside")
