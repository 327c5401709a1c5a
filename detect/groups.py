"""Put the sensitive groups in the order that fixes the sign of every gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats, Ints
from detect.counts import perfect_copy
from detect.errors import InputError
from detect.measures.base import Measure, classes_of
from detect.messages import Message


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups in their order, and each row's group.

    Group 0 has the black box's highest rate and group 1 its lowest, so that the black box's gap is never negative.
    Ties, and any further groups, go by name.

    Attributes:
        index: Each row's group, as a position in `names`.
        reference: The position of the group that comes first in a KL.
        measure: The measure, with the part in which the black box's spread is the largest put first. The order of the
            groups is by that part.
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
    """Order the groups, and renumber `codes`, which give each row's group as a position in `names`.

    The reference is the largest group unless one is given. Of groups that are equally large it is the one with the
    highest rate, so that no score depends on their names. Raises InputError if some group's rate is undefined.
    """
    if len(names) < 2:
        raise InputError(
            Message("one-group", "There is only one group, {group!r}. A gap needs at least two.", group=names[0])
        )
    classes = classes_of(events, codes, decisions, len(names))
    rows = measure.class_sizes(classes, len(names))
    sizes = measure.class_sizes(classes, len(names), weights)
    _require_defined_rates(names, rows.sum(-1), measure, strata)

    rates_by_part = measure.black_box_rates(perfect_copy(sizes))
    widest_part = int(measure.spreads(rates_by_part).round(14).argmax())  # rounding error must not break a tie
    rates = rates_by_part[widest_part].round(14)
    by_name = sorted(range(len(names)), key=lambda group: name_order(names[group]))
    highest = max(by_name, key=lambda group: rates[group])
    lowest = min((group for group in by_name if group != highest), key=lambda group: rates[group])
    order = [highest, lowest, *(group for group in by_name if group not in (highest, lowest))]
    if reference is None:
        reference = max(by_name, key=lambda group: (sizes[:, group].sum(), rates[group]))
    return Groups(
        names=tuple(names[group] for group in order),
        index=np.argsort(order)[codes],
        reference=order.index(reference),
        measure=measure.with_first_part(widest_part),
    )


def name_order(name: str) -> tuple[str, str]:
    """The key by which groups' names are sorted. Case and outer spaces only break ties."""
    return name.strip().casefold(), name


def _require_defined_rates(names: Sequence[str], rows: Floats, measure: Measure, strata: Sequence[str]) -> None:
    """Raise InputError if a group has no row in an event that its rate needs. `rows` is [event, group]."""
    missing = _missing_events(rows, measure)
    if not missing:
        return
    event, group = missing[0]
    stratum, outcome = divmod(event, measure.outcomes)

    with_outcome: Message | str = ""
    if measure.outcomes > 1:
        with_outcome = Message("with-outcome", " with a {sign} outcome", sign="positive" if outcome else "negative")
    in_stratum: Message | str = ""
    if strata:
        in_stratum = Message("in-stratum", " in stratum {stratum!r}", stratum=strata[stratum])
    more: Message | str = ""
    if len(missing) > 1:
        more = Message("more-such-cases", " So it is in {count:,} more cases.", count=len(missing) - 1)
    no_one_has_outcome = measure.outcomes > 1 and not rows[outcome::2].any()
    raise InputError(
        Message(
            "undefined-rate",
            "Group {group!r} has no row{with_outcome}{in_stratum}, so its rate under {measure} is undefined.{more} "
            "{remedies}, or give {--min-group-share}.",
            group=names[group],
            with_outcome=with_outcome,
            in_stratum=in_stratum,
            measure=measure.name,
            more=more,
            remedies=_remedies(check_outcome=no_one_has_outcome, merge_strata=bool(strata)),
        )
    )


def _remedies(*, check_outcome: bool, merge_strata: bool) -> Message:
    """The ways to mend an undefined rate, as the start of a sentence."""
    leave_out = Message("leave-group-out", "leave the group out with {--groups}")
    if check_outcome and merge_strata:
        return Message(
            "check-outcome-or-merge",
            "Check {--outcome-positive}, merge that stratum with another, {last}",
            last=leave_out,
        )
    if check_outcome:
        return Message("check-outcome", "Check {--outcome-positive}, {last}", last=leave_out)
    if merge_strata:
        return Message("merge-strata", "Merge that stratum with another, {last}", last=leave_out)
    return Message("leave-group-out", "Leave the group out with {--groups}")


def has_every_rate(sizes: Floats, measure: Measure) -> bool:
    """Whether each group's rates are defined on rows with these sizes, [event, group, decision]."""
    return not _missing_events(sizes.sum(-1), measure)


def _missing_events(rows: Floats, measure: Measure) -> list[tuple[int, int]]:
    """Each (event, group) that has no row, although the measure's rates need one. `rows` is [event, group].

    An event that no group has takes no share in a rate, so it is not needed, unless its whole part has no rows.
    """
    missing = []
    for is_counted in measure.counted(len(rows)):
        part_is_empty = not is_counted @ rows.sum(1)
        for event in np.flatnonzero(is_counted).tolist():
            if part_is_empty or rows[event].any():
                missing += [(event, group) for group in np.flatnonzero(rows[event] == 0).tolist()]
    return missing
