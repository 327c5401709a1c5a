"""The third step: encode what a table's columns mean as a suing set."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints, columns_of
from detect.detection import require_defined_gap
from detect.detectors.base import Detector
from detect.detectors.kl import RatesKL
from detect.errors import InputError
from detect.groups import Groups, name_order, order_groups
from detect.measures import MEASURES
from detect.messages import KEYWORDS, Joined, Message
from detect.progress import uncounted_stage
from detect.sampling import halves
from rashomon import SuingSet
from unwash.notices import Notices, listed
from unwash.options.groups import DataOptions
from unwash.tables.column import Levels
from unwash.tables.columns.decisions import Decisions
from unwash.tables.columns.favourable import is_side
from unwash.tables.meaning.interpret import Meaning, interpret, interpret_roles, with_feature_columns
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.meaning.views import View
from unwash.tables.reading import Reading
from unwash.tables.schema import Schema
from unwash.tables.table import Table
from unwash.text import find

MIN_CLASS_ROWS = 30  # rows. A rate that rests on fewer gets a notice.


@dataclass(frozen=True, eq=False)
class AuditTable:
    """A suing set, and how it came from the user's table.

    Attributes:
        table: The user's table, with only the rows that were kept.
        features: The names of the columns that are features, in the table's order.
        decisions, explanations: For `alternatives`, the true outcomes and the incumbent's decisions.
        views: For `audit`, each reading of the decisions as yes and no. `decisions` is the first.
    """

    suing: SuingSet
    table: Table
    schema: Schema
    features: list[str]
    decisions: Decisions
    explanations: Decisions | None
    views: Sequence[View] = ()

    def under(self, detector: Detector) -> "AuditTable":
        """A copy whose suing set is scored by this detector."""
        return replace(self, suing=replace(self.suing, detector=detector))

    def without_detector(self) -> "AuditTable":
        """A copy under a score that is always defined, for a command in which nothing limits or reports it."""
        return self.under(RatesKL(self.suing.detector.reference, smoothing=self.suing.unit))

    def each_view(self, smoothing: float) -> list["AuditTable"]:
        """A suing set for each of the `views`, under FRAUD-Detect with this many rows of smoothing.

        Each has its groups in its own order, and all have the same reference.
        """
        suing = self.suing
        by_row = {"events": suing.events, "weights": suing.weights}
        measure = MEASURES[suing.measure.name]
        tables = []
        for decisions in [self.decisions, *(view.decisions for view in self.views[1:])]:
            y = decisions.values
            ordered = order_groups(suing.groups, suing.names, y, measure, suing.detector.reference, **by_row, strata=())
            detector = RatesKL(ordered.reference, smoothing * suing.unit)
            its_own = replace(
                suing, y=y, groups=ordered.index, names=ordered.names, detector=detector, measure=ordered.measure
            )
            tables.append(replace(self, suing=its_own, decisions=decisions))
        return tables

    @cached_property
    def sha256(self) -> str:
        """The file's hash or, for Python objects, `content_sha256`."""
        return self.table.sha256 or self.content_sha256

    @cached_property
    def content_sha256(self) -> str:
        """A hash of the numbers that were read, whatever their spelling or source."""
        suing = self.suing
        explanations = None if self.explanations is None else self.explanations.values
        digest = hashlib.sha256()
        for values in chain((suing.y, suing.groups, explanations, suing.events, suing.weights), columns_of(suing.X)):
            if values is not None:
                digest.update(np.ascontiguousarray(values + 0.0, dtype="<f8").data)  # adding 0.0 turns -0.0 into 0.0
        return digest.hexdigest()


@uncounted_stage("Reading the columns")
def read_audit(table: Table, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    """Interpret and encode a table whose columns have their roles."""
    return encode(interpret(table, options, with_features=with_features), options, with_features=with_features)


def encode(meaning: Meaning, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    """The suing set of an interpreted table. Raises one InputError with every fault that the reading has collected."""
    table = meaning.table
    reading = table.reading
    reading.raise_faults()
    assert meaning.decisions is not None
    y = meaning.decisions.values
    # The searches need two groups. Where a command does without, the decisions stand in, and no figure reads them.
    groups = meaning.groups if table.sensitive else Levels(y, ["no", "yes"])
    reference = None if options.reference is None else find(options.reference, groups.labels, "group")
    by_row = {"events": meaning.events, "weights": meaning.weights}
    measure = MEASURES[options.measure]
    ordered = order_groups(groups.codes, groups.labels, y, measure, reference, **by_row, strata=meaning.strata)
    if reference is None:
        ordered = _with_recorded_reference(ordered, meaning.weights, reading)
    schema = Schema.of(meaning.features, before_format_3=reading.before_format_3)
    if with_features and not (schema.features or meaning.views):
        raise InputError(
            Message(
                "no-features",
                "There are no features: no usable column that varies is left beside those with a role. A column that "
                "was left out is kept if {--features} names it.",
            )
        )
    X = schema.encode(meaning.features, len(y))
    detector = RatesKL(ordered.reference, options.smoothing)
    suing = SuingSet(X, y, ordered.index, ordered.names, detector, ordered.measure, schema.vocabulary, **by_row)
    if meaning.explanations is not None:
        subject = f"The explainer {table.role_names['explanation']!r}"
        if options.target == "outcome":
            subject = "The incumbent"
        require_defined_gap(suing.counts(meaning.explanations.values), suing.names, suing.measure, subject)
    if meaning.weights is not None and options.smoothing:
        reading.notices.add(
            Message(
                "weighted-smoothing",
                "{--smoothing} is in units of weight: here it adds {rows:.3g} rows a count.",
                rows=options.smoothing / suing.unit,
            )
        )
    if table.sensitive:
        _warn_of_small_groups(suing, reading.notices, options.target)
    _warn_of_small_rates(suing, reading.notices)
    return AuditTable(suing, table, schema, schema.columns, meaning.decisions, meaning.explanations, meaning.views)


def _with_recorded_reference(ordered: Groups, weights: Floats | None, reading: Reading) -> Groups:
    """The groups with the reference of a saved reading. Earlier releases broke a tie in size by name."""
    sizes = np.bincount(ordered.index, weights)
    largest = [name for name, size in zip(ordered.names, sizes, strict=True) if size == sizes.max()]
    first_by_name = ordered.names.index(min(largest, key=name_order))
    if first_by_name == ordered.reference or reading.adopt("reference among equals", "highest rate"):
        return ordered
    return replace(ordered, reference=first_by_name)


def _warn_of_small_groups(suing: SuingSet, notices: Notices, role: str) -> None:
    """Give notices on groups with few positive or few negative values in the column with this role."""
    small = []
    for name, counts in zip(suing.names, suing.sampling.rows.sum(0), strict=True):
        negative, positive = map(int, counts)
        if min(counts) == 0 and max(counts) >= MIN_CLASS_ROWS:
            notices.add(
                Message(
                    "one-sided-group",
                    "Group {group!r} gets the positive {role} in {share} of its {rows:,} rows.",
                    role=role,
                    group=name,
                    share="all" if positive else "none",
                    rows=negative + positive,
                )
            )
        elif min(counts) < MIN_CLASS_ROWS:
            small.append(
                Message(
                    "group-decisions",
                    "{group!r} ({positive:,} positive and {negative:,} negative {role}s)",
                    role=role,
                    group=name,
                    positive=positive,
                    negative=negative,
                )
            )
    if small and role == "outcome":
        notices.add(
            Message(
                "small-groups",
                "Small groups, in which sampling noise may decide the spread: {groups}. "
                "Consider {--groups} or {--min-group-share} to leave them out.",
                groups=Joined(", ", small),
            )
        )
    elif small:
        notices.add(
            Message(
                "small-groups",
                "Small groups, in which sampling noise may decide the score: {groups}. "
                "Consider {--groups} or {--min-group-share} to leave them out, or {--smoothing} if the score is a KL.",
                groups=Joined(", ", small),
            )
        )


def _warn_of_small_rates(suing: SuingSet, notices: Notices) -> None:
    """Under a measure by outcome, give a notice on groups with few rows of an outcome that counts."""
    if suing.measure.outcomes == 1:
        return
    fewest_rows = suing.sampling.rows_by_part.min(0)
    small = [name for name, count in zip(suing.names, fewest_rows, strict=True) if count < MIN_CLASS_ROWS]
    if small:
        notices.add(
            Message(
                "few-rows-for-rate",
                "A rate under {measure} rests on fewer than {rows} rows in {groups}.",
                measure=suing.measure.name,
                rows=MIN_CLASS_ROWS,
                groups=listed(small),
            )
        )


def read_holdout(data: Any, audit: AuditTable, options: DataOptions, notices: Notices) -> AuditTable:
    """Read held-out rows with an audit's columns. They get the same questions, and its rules and order of groups."""
    source, roles = _holdout_roles(data, audit, options.target)
    options = _holdout_options(options, audit, data)
    audit_reading = audit.table.reading
    reading = Reading(
        options,
        notices,
        asks=audit_reading.asks,
        before_format_3=audit_reading.before_format_3,
        held_out=True,
        answered=audit_reading.answered,
        followed=audit_reading.followed,
        waived=audit_reading.waived,
    )
    suing = audit.suing
    try:
        table = read_with_roles(source, roles, options, reading, needed=options.required_roles)
        meaning = interpret_roles(table, options, suing.names)
        table = meaning.table
        if options.aware:
            table = table.with_columns(audit.table.role_names["sensitive"], table.sensitive)
        meaning = with_feature_columns(meaning, audit.schema.read(table), options)
        reading.raise_faults()
        assert meaning.decisions is not None
        y = meaning.decisions.values
        X = audit.schema.encode(meaning.features, len(y))
        positions = [find(label, suing.names, "group in the suing set called") for label in meaning.groups.labels]
        groups = np.array(positions)[meaning.groups.codes]
        # This is called for its checks: it refuses rows in which a group has no rate.
        order_groups(groups, suing.names, y, suing.measure, events=meaning.events, strata=meaning.strata)
    except InputError as error:
        raise InputError(Message(error.code, "In the held-out rows: {error}", error=error.message)) from None
    suing = replace(suing, X=X, y=y, groups=groups, events=meaning.events, weights=meaning.weights)
    return AuditTable(suing, meaning.table, audit.schema, audit.features, meaning.decisions, meaning.explanations)


def _holdout_roles(data: Any, audit: AuditTable, target: str) -> tuple[Any, dict[str, Any]]:
    """A holdout's table, and the names or values of its columns with a role. By default those are the audit's."""
    roles = audit.table.role_names | {"explanation": None}
    if not isinstance(data, tuple):
        return data, roles
    other = "decisions" if target == "outcome" else "outcome"
    more = data[3] if len(data) == 4 else {}
    if not (len(data) in (3, 4) and isinstance(more, Mapping) and more.keys() <= {other, "strata", "sample_weight"}):
        raise InputError(
            Message(
                "bad-holdout",
                "A holdout is a table, or a tuple (X, {target}, sensitive_features). That may end in a dictionary of "
                "its {other}, strata and sample_weight.",
                target=KEYWORDS.get(target, target),
                other=other,
            )
        )
    roles |= {target: data[1], "sensitive": data[2]}
    roles |= {"decision" if name == "decisions" else name: values for name, values in more.items()}
    return data[0], roles


def _holdout_options(options: DataOptions, audit: AuditTable, data: Any) -> DataOptions:
    """The audit's options, without those about its file's layout or its explanation."""
    is_workbook = isinstance(data, str | os.PathLike) and str(data).lower().endswith((".xlsx", ".xlsm"))
    cutoff = options.cutoff if options.target == "outcome" else audit.decisions.cutoff
    side_is_for_explanation = is_side(options.positive) and cutoff is None and options.cutoff is not None
    changes = {
        "header_row": None,
        "sheet": options.sheet if is_workbook else None,
        "cutoff": cutoff,
        "positive": [] if side_is_for_explanation else options.positive,
        "explanation_positive": [],
        "explanation_cutoff": None,
    }
    return options.model_copy(update=changes)


def split_in_two(audit: AuditTable, seed: int) -> tuple[AuditTable, AuditTable]:
    """Split an audit into a suing set and held-out rows, both with the whole table's encoding.

    The first half sets the order of the groups.
    """
    whole = audit.suing
    seen, unseen = halves(whole.classes, seed)
    first = whole.take(seen)
    by_row = {"events": first.events, "weights": first.weights}
    ordered = order_groups(
        first.groups, whole.names, first.y, first.measure, whole.detector.reference, **by_row, strata=()
    )
    new_positions = np.array([ordered.names.index(name) for name in whole.names])
    whole = replace(
        whole,
        groups=new_positions[whole.groups],
        names=ordered.names,
        detector=replace(whole.detector, reference=ordered.reference),
        measure=ordered.measure,
    )

    def subset(rows: Ints) -> AuditTable:
        table = audit.table.take(np.isin(np.arange(len(whole.y)), rows))
        decisions = replace(audit.decisions, values=whole.y[rows])
        return replace(audit, suing=whole.take(rows), table=table, decisions=decisions, explanations=None)

    return subset(seen), subset(unseen)
