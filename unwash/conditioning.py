"""Columns that floating point cannot do justice to are refused by name."""

from collections.abc import Iterable, Iterator

import numpy as np

from detect.arrays import Bools, Floats, columns_of
from detect.errors import InputError
from detect.messages import Message
from rashomon import Feature
from unwash.notices import listed
from unwash.tables.audit_table import AuditTable
from unwash.tables.column import Column
from unwash.tables.columns.codes import far_values, spellings_of

TOO_NARROW = 1e12  # a column's size over its spread. Under four digits are then left to tell its values apart.
ROUNDING = 2e-15  # a column whose range is within this share of its size is constant but for rounding


def ill_conditioned(features: Iterable[Feature]) -> InputError:
    """The error for these encoded features, to which no model can be fitted accurately."""
    names = list(dict.fromkeys(feature.column for feature in features))
    return InputError(
        Message(
            "ill-conditioned",
            "No model can be fitted accurately to {noun} {names}: the differences that matter are too small beside the "
            "values themselves. Subtract a constant from a column with a large offset, replace a near-copy of another "
            "column by the difference between them, or {--drop} it.",
            noun="columns" if len(names) > 1 else "column",
            names=listed(names, 12),
        )
    )


def check_columns(audit: AuditTable, *, with_log_loss: bool) -> None:
    """Refuse a numeric feature that is too narrow for its size, and warn of one with values far from the rest.

    Far values are read as missing, so they are met here only in a column that is taken as it stands. Under a cap on
    logistic loss they are refused too.
    """
    findings = []
    for name, numbers, is_present in _numeric_features(audit):
        values = numbers if is_present.all() else numbers[is_present]
        low = float(values.min())
        high = float(values.max())
        size = max(-low, high, 1e-300)
        span = high - low
        # The two extremes alone give a spread of over span / sqrt(2 n), which settles nearly every column.
        may_be_narrow = ROUNDING * size < span < size * (2 * len(values)) ** 0.5 / TOO_NARROW
        if may_be_narrow and np.std(values / size) < 1 / TOO_NARROW:
            raise ill_conditioned([Feature(name)])
        if far := far_values(values, span):
            spellings = spellings_of(_column(audit, name), np.where(is_present, numbers, np.nan), far)
            findings.append(f"Column {name!r} holds {' and '.join(spellings)}, far from all its other values.")
            audit.table.reading.add_doubt(name, "far values")
    if findings and with_log_loss:
        raise InputError(
            Message(
                "far-values-under-a-cap",
                "{findings} A proof under a cap on logistic loss would not cover the models that use those other "
                "values. Declare such values with {--missing COL=VALUES}, or clip the column or take its logarithm.",
                findings=" ".join(findings),
            )
        )
    if findings:
        audit.table.reading.notices.add(
            Message(
                "far-values",
                "{findings} The proofs hold, but that weakens logistic explainers.",
                findings=" ".join(findings),
            )
        )


def _numeric_features(audit: AuditTable) -> Iterator[tuple[str, Floats, Bools]]:
    """Each numeric feature's name, its values, and where it is not missing."""
    X = audit.suing.X
    positions = {feature: position for position, feature in enumerate(audit.schema.features)}
    for feature, values in zip(positions, columns_of(X), strict=True):
        if not feature.values:
            indicator = positions.get(Feature(feature.column, (None,)))
            yield feature.column, values, np.ones(len(X), dtype=bool) if indicator is None else X[:, indicator] == 0


def _column(audit: AuditTable, name: str) -> Column:
    """The column behind a feature. With `aware`, it may be a sensitive column that was given apart from the table."""
    table = audit.table
    return table.column(name) if table.has(name) else next(column for column in table.sensitive if column.name == name)
