"""Columns that floating point cannot do justice to are refused by name."""

from collections.abc import Iterable, Iterator

import numpy as np

from detect.arrays import Bools, Floats, columns_of
from detect.errors import InputError
from rashomon import Feature
from unwash.notices import listed
from unwash.tables.audit_table import AuditTable
from unwash.tables.column import Column
from unwash.tables.columns.codes import far_values, spellings_of

TOO_NARROW = 1e12  # a column's size over its spread. Under four digits are then left to tell its values apart.
ROUNDING = 2e-15  # a column whose range is within this share of its size is constant but for rounding


def refusal(features: Iterable[Feature]) -> InputError:
    names = list(dict.fromkeys(feature.column for feature in features))
    return InputError(
        f"No model can be fitted accurately to column{'s' * (len(names) > 1)} {listed(names, 12)}: the differences "
        "that matter are too small beside the values themselves. Subtract a constant from a column with a large "
        "offset, replace a near-copy of another column by the difference between them, or --drop it."
    )


def check_columns(audit: AuditTable, *, with_log_loss: bool) -> None:
    """Far values are read as missing, so they are met here only in a column that is taken as it stands."""
    findings = []
    for name, numbers, present in _numbers(audit):
        values = numbers if present.all() else numbers[present]
        low, high = float(values.min()), float(values.max())
        size, span = max(-low, high, 1e-300), high - low
        # The two extremes alone give a spread of over span / sqrt(2 n), which settles nearly every column.
        may_be_narrow = ROUNDING * size < span < size * (2 * len(values)) ** 0.5 / TOO_NARROW
        if may_be_narrow and np.std(values / size) < 1 / TOO_NARROW:
            raise refusal([Feature(name)])
        if far := far_values(values, span):
            codes = spellings_of(_column(audit, name), np.where(present, numbers, np.nan), far)
            findings.append(f"Column {name!r} holds {' and '.join(codes)}, far from all its other values.")
            audit.table.reading.mark(name, "far values")
    if findings and with_log_loss:
        why = "A proof under a cap on logistic loss would not cover the models that use those other values."
        remedy = "Declare such values with --missing COL=VALUES, or clip the column or take its logarithm."
        raise InputError(" ".join([*findings, why, remedy]))
    if findings:
        audit.table.reading.notices.add(" ".join([*findings, "The proofs hold, but that weakens logistic explainers."]))


def _numbers(audit: AuditTable) -> Iterator[tuple[str, Floats, Bools]]:
    """Each numeric feature's name, its values, and where it is not missing."""
    X, position = audit.suing.X, {feature: at for at, feature in enumerate(audit.schema.features)}
    for feature, values in zip(position, columns_of(X), strict=True):
        if not feature.values:
            absent = position.get(Feature(feature.column, (None,)))
            yield feature.column, values, np.ones(len(X), dtype=bool) if absent is None else X[:, absent] == 0


def _column(audit: AuditTable, name: str) -> Column:
    """Under --aware, a feature may be a sensitive column that was given apart from the table."""
    table = audit.table
    return table.column(name) if table.has(name) else next(one for one in table.sensitive if one.name == name)
