"""Put the sensitive groups in the order that fixes the sign of every gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import perfect_copy
from detect.errors import InputError
from detect.measures.base import Measure, classes_of


@dataclass(frozen=True, eq=False)
class Groups:
    """Each row's group, and the measure led by the part in which the black box's spread is the largest.

    Group 0 has the black box's highest rate in that part and group 1 its lowest, so that the black box's
    gap is never negative. Ties, and any further groups, go by name.
    """

    names: tuple[str, ...]
    index: Ints
    reference: int
    measure: Measure


def order_groups(
    codes: Ints,
    names: Sequence[str],
    decisions: Ints,
    measure: Measure,
    reference: int | None = None,
    *,
    events: Ints | None = None,
    weights: Floats | None = None,
    strata: Sequence[str] = (),
) -> Groups:
    """Renumber `codes`, which index `names`. The reference is the largest group unless one is given.

    Of groups that are equally large it is the one with the highest rate, so that no score depends on their names.
    """
    if len(names) < 2:
        raise InputError(f"There is only one group, {names[0]!r}. A gap needs at least two.")
    classes = classes_of(events, codes, decisions, len(names))
    rows, sizes = (measure.class_sizes(classes, len(names), each) for each in (None, weights))
    _refuse_missing_events(names, rows.sum(-1), measure, strata)
    by_name = sorted(range(len(names)), key=lambda group: name_order(names[group]))
    rates = measure.black_box_rates(perfect_copy(sizes))
    part = int(measure.spreads(rates).round(14).argmax())  # rounding must not break a tie
    rate = rates[part].round(14)
    first = max(by_name, key=lambda group: rate[group])
    second = min((group for group in by_name if group != first), key=lambda group: rate[group])
    order = [first, second, *(group for group in by_name if group not in (first, second))]
    if reference is None:
        reference = max(by_name, key=lambda group: (sizes[:, group].sum(), rate[group]))
    ordered = tuple(names[group] for group in order)
    return Groups(ordered, np.argsort(order)[codes], order.index(reference), measure.led_by(part))


def name_order(name: str) -> tuple[str, str]:
    return name.strip().casefold(), name


def _refuse_missing_events(names: Sequence[str], rows: Floats, measure: Measure, strata: Sequence[str]) -> None:
    """`rows` is [event, group]. A stratum that has no row for a rate to be about has no share in it."""
    counted = measure.counted(len(rows))
    needed = [event for own in counted for event in np.flatnonzero(own) if rows[event].any() or not own @ rows.sum(1)]
    missing: list[tuple[Any, ...]] = [
        (*divmod(event, measure.outcomes), group) for event in needed for group in np.flatnonzero(rows[event] == 0)
    ]
    if not missing:
        return
    stratum, outcome, group = missing[0]
    which = f" with a {'positive' if outcome else 'negative'} outcome" * (measure.outcomes > 1)
    where = f" in stratum {strata[stratum]!r}" if strata else ""
    more = f" So it is in {len(missing) - 1:,} more cases." * (len(missing) > 1)
    remedies = ["Check --outcome-positive"] * (measure.outcomes > 1 and not rows[outcome::2].any())
    remedies += ["merge that stratum with another"] * bool(strata) + ["leave the group out with --groups"]
    remedy = f"{', '.join(remedies)}, or give --min-group-share."
    raise InputError(
        f"Group {names[group]!r} has no row{which}{where}, so its rate under {measure.name} is undefined.{more} "
        f"{remedy[0].upper()}{remedy[1:]}"
    )
