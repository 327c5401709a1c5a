"""Put the sensitive groups in the order that fixes the sign of every gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Ints
from detect.errors import InputError
from detect.measures.base import Measure, class_sizes


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group.

    Group 0 has the black box's highest rate under the measure and group 1 its lowest, so that the black box's
    gap is never negative. Ties, and any further groups, go by name.
    """

    names: tuple[str, ...]
    index: Ints
    reference: int


def order_groups(
    codes: Ints, names: Sequence[str], decisions: Ints, measure: Measure, reference: int | None = None
) -> Groups:
    """Renumber `codes`, which index `names`. The reference is the largest group unless one is given."""
    if len(names) < 2:
        raise InputError(f"There is only one group, {names[0]!r}. A gap needs at least two.")
    by_event = class_sizes(measure.classes(codes, decisions, len(names)), len(names))
    sizes = by_event.sum(0).astype(int)
    _refuse_undefined_rates(names, sizes)
    by_name = sorted(range(len(names)), key=lambda group: (names[group].strip().casefold(), names[group]))
    with np.errstate(invalid="ignore"):
        rate = measure.rates(by_event[..., None] * np.eye(2))
    if np.isnan(rate).any():
        raise InputError(f"Group {names[int(np.isnan(rate).argmax())]!r} has no row that the measure counts.")
    first = max(by_name, key=lambda group: rate[group])
    second = min((group for group in by_name if group != first), key=lambda group: rate[group])
    order = [first, second, *(group for group in by_name if group not in (first, second))]
    if reference is None:
        reference = max(by_name, key=lambda group: int(sizes[group].sum()))
    return Groups(tuple(names[group] for group in order), np.argsort(order)[codes], order.index(reference))


def _refuse_undefined_rates(names: Sequence[str], sizes: Ints) -> None:
    findings = [
        f"Group {name!r} gets the positive decision in {positive} of {negative + positive} rows "
        f"({100 if positive else 0}%): with no {'negative' if positive else 'positive'} decision, "
        f"an explainer's {'false' if positive else 'true'}-positive rate there is undefined."
        for name, (negative, positive) in zip(names, sizes, strict=True)
        if not (negative and positive)
    ]
    if findings:
        more = [f"So it is for {len(findings) - 5} more groups."] if len(findings) > 5 else []
        advice = "That is a finding in itself. To audit the other groups, name them with --groups."
        raise InputError(" ".join([*findings[:5], *more, advice]))
