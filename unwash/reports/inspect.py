"""The report of `unwash inspect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from detect.messages import OptionName
from unwash.notices import counted, listed, with_counts
from unwash.reports.blocks import Block, paragraphs
from unwash.reports.wording.columns import column_table, left_out_rows

if TYPE_CHECKING:
    from unwash.commands.inspect import InspectionResult


def blocks(result: InspectionResult) -> list[Block]:
    return [*paragraphs(_how_it_is_read(result)), column_table(result.columns), *paragraphs(_doubts(result))]


def _how_it_is_read(result: InspectionResult) -> list[str]:
    lines = [
        f"{result.file or 'The table'}: {counted(result.rows, 'row')} kept, {counted(len(result.columns), 'column')}.",
        *left_out_rows(result.left_out_rows),
    ]
    if result.reading:
        choices = [f"{choice.replace('_', ' ')} {value!r}" for choice, value in result.reading.items()]
        lines.append(f"Read with: {', '.join(choices)}.")
    if result.positive:
        lines.append(f"Positive decision: {listed(result.positive)}.")
    if result.explanation_positive:
        lines.append(f"Positive explanation: {listed(result.explanation_positive)}.")
    if result.groups:
        lines.append(f"Groups: {with_counts(result.groups.items())}.")
    return lines


def _doubts(result: InspectionResult) -> list[str]:
    lines = [f"Note: {notice}" for notice in result.notices]
    lines += [f"Fault: {fault}" for fault in result.faults]
    if result.positive and not result.favourable:
        lines.append(
            f"The positive decision, {listed(result.positive)}, is not known to be the one that people want. "
            f"Name that one with {OptionName('positive')}."
        )
    roles = {role for column in result.columns for role in column.role.split(" and ")}
    if unnamed := [str(OptionName(role)) for role in ("decision", "sensitive") if role not in roles]:
        lines.append(f"Give {' and '.join(unnamed)} to have those columns checked too.")
    return lines or ["Nothing looks doubtful."]
