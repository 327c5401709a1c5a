"""Read what a measure must know of each row beside its group: its stratum and its true outcome."""

from typing import NamedTuple

from detect.arrays import Ints
from detect.errors import InputError
from detect.measures.base import Measure
from unwash import size_limits
from unwash.notices import Notices, listed
from unwash.tables.columns.decisions import read_outcomes
from unwash.tables.columns.groups import read_strata
from unwash.tables.options import DataOptions
from unwash.tables.rows import UsableRows
from unwash.tables.text import value_key


class Events(NamedTuple):
    """Each row's event, unless there is only one, and the names of any strata."""

    of_row: Ints | None
    strata: list[str]


def read_events(rows: UsableRows, decisions: Ints, measure: Measure, options: DataOptions, notices: Notices) -> Events:
    roles, outcome, strata = rows.roles, None, None
    if measure.outcomes > 1:
        if roles.outcome is None:
            raise InputError(f"--measure {measure.name} needs each row's true outcome: name its column with --outcome.")
        read = read_outcomes(roles.outcome, options.outcome_positive, roles.table, notices)
        agreement = ((outcome := read.values) == decisions).mean()
        if agreement == 1:
            notices.add(f"The outcome {roles.outcome.name!r} is the decision in every row, so there can be no gap.")
        elif agreement < 0.5:
            notices.add(
                f"With {listed(read.positive)} as the positive outcome, most decisions differ from column "
                f"{roles.outcome.name!r}. If it runs the other way, give --outcome-positive."
            )
    elif roles.outcome is not None:
        notices.ignored("outcome", f"under --measure {measure.name}, except that the column is no feature")
    elif options.outcome_positive:
        notices.ignored("outcome_positive", "without --outcome")
    if roles.strata is not None:
        strata = read_strata(roles.strata, set(map(value_key, options.missing)))
        product = "strata times groups" + " times outcomes" * (measure.outcomes > 1)
        what = f"Too many strata in column {roles.strata.name!r} ({product})"
        count = len(strata.labels) * len(rows.groups.labels) * measure.outcomes
        size_limits.enforce(count, size_limits.STRATIFIED_GROUPS, what, "Merge some, or put a quantity into bands.")
    return Events(measure.events(strata.codes if strata else None, outcome), strata.labels if strata else [])
