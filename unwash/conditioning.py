"""Start a search, or refuse by name the columns that floating point cannot do justice to."""

from collections.abc import Iterable, Iterator

import numpy as np

from detect.arrays import Floats
from detect.errors import InputError
from rashomon.newton import honest_gradient
from rashomon.search import Effort, Search
from rashomon.span import Unconditioned
from rashomon.threads import one_thread
from unwash.notices import Notices, listed
from unwash.tables.audit import Audit
from unwash.tables.encoding import Feature
from unwash.tables.table import spell

# Both are ratios to the width of a column's bulk.
FAR = 1e4  # of its root mean square distance from the bulk. Ordinary models then have margins that no cut covers.
TOO_FAR = 1e12  # of its largest value. Under four digits are then left to tell the bulk's values apart.
SAMPLE = 2000  # rows that are enough to find the bulk


def start_search(audit: Audit, effort: Effort, notices: Notices, *, with_log_loss: bool = False) -> Search:
    features = audit.encoding.features
    _check_columns(audit, notices, with_log_loss=with_log_loss)
    search = Search(audit.suing, effort)
    honest = search.found.honest.model
    with one_thread():
        gradient, allowed = honest_gradient(search.space, honest)
    # `verify` allows twice as much, so it accepts this model on any machine.
    if not gradient <= allowed / 2:
        terms = np.abs(honest.coefficients) * search.space.reach
        raise _refusal(features[at] for at in np.flatnonzero(terms >= terms.max() / 10))
    try:
        if with_log_loss:
            search.prepare_cuts()
    except Unconditioned as error:
        raise _refusal(features[at] for at in error.features) from None
    return search


def _refusal(features: Iterable[Feature]) -> InputError:
    names = list(dict.fromkeys(feature.column for feature in features))
    return InputError(
        f"No model can be fitted accurately to column{'s' * (len(names) > 1)} {listed(names, 12)}: the differences "
        "that matter are too small beside the values themselves. Subtract a constant from a column with a large "
        "offset, replace a near-copy of another column by the difference between them, or --drop it."
    )


def _check_columns(audit: Audit, notices: Notices, *, with_log_loss: bool) -> None:
    findings, codes, refused = [], dict[str, None](), False
    for name, values in _numbers(audit):
        lowest, highest = float(values.min()), float(values.max())
        low, high = _bulk(values[:: max(1, len(values) // SAMPLE)]) or (lowest, highest)
        width, middle = high - low, (low + high) / 2
        if 0 < TOO_FAR * width < abs(middle):
            raise _refusal([Feature(name)])
        farthest = lowest if middle - lowest > highest - middle else highest
        distance = abs(farthest - middle)
        if distance > FAR * width and np.sqrt(np.mean(((values - middle) / distance) ** 2)) * distance > FAR * width:
            bulk = f"half of its different values lie from {spell(low)} to {spell(high)}"
            findings.append(f"Column {name!r} holds {spell(farthest)}, while {bulk}.")
            codes[f"--missing {spell(farthest)}"], refused = None, refused or distance > TOO_FAR * width
    remedy = (
        f"If it is a code for a missing value, give {' '.join(codes)}. If not, clip the column or take its logarithm."
    )
    if findings and (refused or with_log_loss):
        raise InputError(
            " ".join([*findings, "No logistic model can be fitted or bounded beside such a value.", remedy])
        )
    if findings:
        notices.add(" ".join([*findings, "The proofs hold, but such a value weakens every explainer.", remedy]))


def _numbers(audit: Audit) -> Iterator[tuple[str, Floats]]:
    """Each numeric feature's name, and the values that are not missing."""
    X, position = audit.suing.X, {feature: at for at, feature in enumerate(audit.encoding.features)}
    for feature, at in position.items():
        if not feature.values:
            absent = position.get(Feature(feature.column, (None,)))
            yield feature.column, X[:, at] if absent is None else X[X[:, absent] == 0, at]


def _bulk(values: Floats) -> tuple[float, float] | None:
    """The shortest interval that holds half of the different values. Those that differ by rounding count as one."""
    distinct = np.unique(values)
    distinct = distinct[np.r_[True, np.diff(distinct) > 1e-13 * np.abs(distinct[1:])]]
    if len(distinct) < 2:
        return None
    steps = len(distinct) // 2
    start = int(np.argmin(distinct[steps:] - distinct[:-steps]))
    return float(distinct[start]), float(distinct[start + steps])
