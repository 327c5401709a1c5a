"""Start a search on a user's table. Columns that floating point cannot do justice to are refused by name."""

import shlex
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import linalg

from detect.arrays import Bools, Floats
from detect.detection import require_a_gap
from detect.errors import InputError
from rashomon import Feature, Search, SearchOptions, Unconditioned
from unwash.notices import Notices, listed
from unwash.tables.audit_table import AuditTable
from unwash.tables.table import Column, spell

FAR = 1e4  # widths of a column's bulk, in root mean square. Past it, ordinary models have margins that no cut covers.
CODES = 5  # the most values that are set apart from a column's bulk
TOO_NARROW = 1e12  # a column's size over its spread. Under four digits are then left to tell its values apart.
ROUNDING = 2e-15  # a column whose range is within this share of its size is constant but for rounding


def start_search(audit: AuditTable, options: SearchOptions, notices: Notices, *, with_log_loss: bool = False) -> Search:
    _check_columns(audit, notices, with_log_loss=with_log_loss)
    search = Search(audit.suing, options)
    try:
        search.check_conditioning(with_log_loss=with_log_loss)
    except Unconditioned as error:
        raise _refusal(audit.schema.features[at] for at in error.features) from None
    who, remedy = "The honest logistic explainer", "features that say more of the decisions, or "
    require_a_gap(search.found.honest.counts, audit.suing.names, audit.suing.measure, who, remedy)
    return search


def pass_on_notes(search: Search, notices: Notices) -> None:
    """Tell the user where a solver failed or a search stopped at its cap."""
    if notes := [note for _, note in search.found.notes]:
        more = f" There are {len(notes) - 1} more such notes." if len(notes) > 1 else ""
        notices.add(f"{notes[0]} The answer is true, but may be less tight than it could be.{more}")


def _refusal(features: Iterable[Feature]) -> InputError:
    names = list(dict.fromkeys(feature.column for feature in features))
    return InputError(
        f"No model can be fitted accurately to column{'s' * (len(names) > 1)} {listed(names, 12)}: the differences "
        "that matter are too small beside the values themselves. Subtract a constant from a column with a large "
        "offset, replace a near-copy of another column by the difference between them, or --drop it."
    )


def _check_columns(audit: AuditTable, notices: Notices, *, with_log_loss: bool) -> None:
    findings, flags = [], dict[str, None]()
    for name, numbers, present in _numbers(audit):
        values = numbers[present]
        size = max(float(np.abs(values).max()), 1e-300)
        if np.ptp(values) > ROUNDING * size and np.std(values / size) < 1 / TOO_NARROW:
            raise _refusal([Feature(name)])
        if (far := _far_values(values)).size:
            rows = [np.argmax(present & (numbers == value)) for value in far]
            codes = [spell(_column(audit, name).values.iloc[row]) for row in rows]
            findings.append(f"Column {name!r} holds {' and '.join(codes)}, far from all its other values.")
            flags |= dict.fromkeys(f"--missing {shlex.quote(code)}" for code in codes)
    remedy = f"If that means a missing value, give {' '.join(flags)}. If not, clip the column or take its logarithm."
    if findings and with_log_loss:
        why = "A proof under a cap on logistic loss would not cover the models that use those other values."
        raise InputError(" ".join([*findings, why, remedy]))
    if findings:
        notices.add(" ".join([*findings, "The proofs hold, but such a value weakens logistic explainers.", remedy]))


def _numbers(audit: AuditTable) -> Iterator[tuple[str, Floats, Bools]]:
    """Each numeric feature's name, its values, and where it is not missing."""
    X, position = audit.suing.X, {feature: at for at, feature in enumerate(audit.schema.features)}
    for feature, at in position.items():
        if not feature.values:
            absent = position.get(Feature(feature.column, (None,)))
            yield feature.column, X[:, at], np.ones(len(X), dtype=bool) if absent is None else X[:, absent] == 0


def _column(audit: AuditTable, name: str) -> Column:
    """Under --aware, a feature may be a sensitive column that was given apart from the table."""
    table = audit.roles.table
    return table.column(name) if table.has(name) else next(one for one in audit.roles.sensitive if one.name == name)


def _far_values(values: Floats) -> Floats:
    """The fewest extreme values that lie far from the rest, which is the bulk. There may be none."""
    # Any bulk holds these, so the first rows settle most columns with no need to sort them all.
    inner = np.unique(values[:1000])[CODES:-CODES]
    if inner.size and np.ptp(values) <= FAR * np.ptp(inner):
        return values[:0]
    distinct = np.unique(values)
    for count in range(1, min(CODES, len(distinct) - 2) + 1):
        for below in range(count + 1):
            bulk = distinct[below : len(distinct) - count + below]
            # A few close values, such as 99.99 and 100, say nothing of the column's scale.
            width = bulk[-1] - bulk[0] if len(bulk) >= 10 else max(bulk[-1] - bulk[0], np.abs(bulk).max(), 1)
            if distinct[-1] - distinct[0] > FAR * width:
                distances = values - np.clip(values, bulk[0], bulk[-1])
                if linalg.norm(distances) > FAR * width * len(values) ** 0.5:
                    return np.setdiff1d(distinct, bulk)
    return distinct[:0]
