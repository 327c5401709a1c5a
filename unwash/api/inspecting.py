"""`unwash.inspect`: how a table would be read, with no search."""

from pathlib import Path
from typing import Any

from detect.errors import InputError
from unwash.api.results import InspectionResult
from unwash.conditioning import check_columns
from unwash.notices import Notices
from unwash.results.overview import describe_columns
from unwash.tables.audit_table import encode
from unwash.tables.meaning.interpret import interpret
from unwash.tables.meaning.roles import gather
from unwash.tables.options import DataOptions
from unwash.tables.reading import Reading


def inspect(
    X: Any, decisions: Any = None, *, sensitive_features: Any = None, explanation: Any = None, **options: Any
) -> InspectionResult:
    """Show how a table would be read: the rows that are kept, and each column's role, type, values and doubts.

    It takes a table as `gap_range` does, but no column need be named. What would stop an audit is returned in
    `faults`. Only a table that cannot be read at all, or lacks a column that is named, raises `InputError`.
    """
    if X is None:
        raise InputError("X is None: give a table or the path of one.")
    settings = DataOptions.of(**options)
    reading = Reading(settings, Notices(quiet=True))
    given = options | {"decision": decisions, "sensitive": sensitive_features, "explanation": explanation}
    meaning = interpret(gather(X, given, settings, reading, needed=()), settings)
    table = meaning.table
    if meaning.decisions and table.sensitive and not reading.faults:
        with reading.checking():
            check_columns(encode(meaning, settings), with_log_loss=False)
    groups = dict(zip(meaning.groups.labels, meaning.groups.counts.tolist(), strict=True))
    return InspectionResult(
        file=Path(X).name if table.sha256 else None,
        rows=len(table.rows),
        left_out_rows=dict(table.left_out),
        reading=reading.choices,
        guessed=reading.guessed,
        positive=meaning.decisions.positive if meaning.decisions else [],
        explanation_positive=meaning.explanations.positive if meaning.explanations else [],
        groups={name: count for name, count in groups.items() if name},
        columns=describe_columns(table, [one.column.name for one in meaning.features]),
        notices=reading.notices.worded(),
        faults=[str(fault) for fault in reading.faults],
    )
