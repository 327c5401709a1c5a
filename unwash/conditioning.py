"""Columns that floating point cannot do justice to are refused by name."""

import shlex
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import linalg

from detect.arrays import Bools, Floats, columns_of
from detect.errors import InputError
from rashomon import Feature
from unwash.notices import listed
from unwash.tables.audit_table import AuditTable
from unwash.tables.table import Column
from unwash.tables.text import spell

FAR = 1e4  # widths of a column's bulk, in root mean square. Past it, ordinary models have margins that no cut covers.
CODES = 5  # the most values that are set apart from a column's bulk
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
    findings, flags, reading = [], dict[str, None](), audit.roles.table.reading
    for name, numbers, present in _numbers(audit):
        values = numbers if present.all() else numbers[present]
        low, high = float(values.min()), float(values.max())
        size, span = max(-low, high, 1e-300), high - low
        # The two extremes alone give a spread of over span / sqrt(2 n), which settles nearly every column.
        may_be_narrow = ROUNDING * size < span < size * (2 * len(values)) ** 0.5 / TOO_NARROW
        if may_be_narrow and np.std(values / size) < 1 / TOO_NARROW:
            raise refusal([Feature(name)])
        if (far := _far_values(values, span)).size:
            rows = [np.argmax(present & (numbers == value)) for value in far]
            codes = [spell(_column(audit, name).values.iloc[row]) for row in rows]
            findings.append(f"Column {name!r} holds {' and '.join(codes)}, far from all its other values.")
            reading.doubts.setdefault(name, {})["far values"] = None
            flags |= dict.fromkeys(f"--missing {shlex.quote(code)}" for code in codes)
    remedy = f"If that means a missing value, give {' '.join(flags)}. If not, clip the column or take its logarithm."
    if findings and with_log_loss:
        why = "A proof under a cap on logistic loss would not cover the models that use those other values."
        raise InputError(" ".join([*findings, why, remedy]))
    if findings:
        reading.notices.add(
            " ".join([*findings, "The proofs hold, but such a value weakens logistic explainers.", remedy])
        )


def _numbers(audit: AuditTable) -> Iterator[tuple[str, Floats, Bools]]:
    """Each numeric feature's name, its values, and where it is not missing."""
    X, position = audit.suing.X, {feature: at for at, feature in enumerate(audit.schema.features)}
    for feature, values in zip(position, columns_of(X), strict=True):
        if not feature.values:
            absent = position.get(Feature(feature.column, (None,)))
            yield feature.column, values, np.ones(len(X), dtype=bool) if absent is None else X[:, absent] == 0


def _column(audit: AuditTable, name: str) -> Column:
    """Under --aware, a feature may be a sensitive column that was given apart from the table."""
    table = audit.roles.table
    return table.column(name) if table.has(name) else next(one for one in audit.roles.sensitive if one.name == name)


def _far_values(values: Floats, span: float) -> Floats:
    """The fewest extreme values that lie far from the rest, which is the bulk. There may be none."""
    # Any bulk holds these, so the first rows settle most columns with no need to sort them all.
    inner = np.unique(values[:1000])[CODES:-CODES]
    if inner.size and span <= FAR * np.ptp(inner):
        return values[:0]
    distinct = np.unique(values)
    for count in range(1, min(CODES, len(distinct) - 2) + 1):
        for below in range(count + 1):
            bulk = distinct[below : len(distinct) - count + below]
            # A few close values, such as 99.99 and 100, say nothing of the column's scale.
            width = bulk[-1] - bulk[0] if len(bulk) >= 10 else max(bulk[-1] - bulk[0], np.abs(bulk).max(), 1)
            if span > FAR * width:
                distances = values - np.clip(values, bulk[0], bulk[-1])
                if linalg.norm(distances) > FAR * width * len(values) ** 0.5:
                    return np.setdiff1d(distinct, bulk)
    return distinct[:0]
