"""Put the sensitive groups in the order that fixes the sign of every gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from detect.arrays import Ints
from detect.errors import InputError


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group.

    Group 0 gets the black box's positive decision most often and group 1 least often, so that the black box's
    gap is never negative. Ties, and any further groups, go by name.
    """

    names: tuple[str, ...]
    index: Ints
    reference: int


def order_groups(codes: Ints, names: Sequence[str], decisions: Ints, reference: int | None = None) -> Groups:
    """Renumber `codes`, which index `names`. The reference is the largest group unless one is given."""
    if len(names) < 2:
        raise InputError(f"There is only one group, {names[0]!r}. A parity gap needs at least two.")
    sizes = np.bincount(2 * codes + decisions, minlength=2 * len(names)).reshape(-1, 2)
    _refuse_undefined_rates(names, sizes)
    by_name = sorted(range(len(names)), key=lambda group: (names[group].strip().casefold(), names[group]))
    rate = [Fraction(int(positive), int(negative + positive)) for negative, positive in sizes]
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
