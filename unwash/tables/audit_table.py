"""Turn a table into a suing set: keep its usable rows, and read what each column means."""

import hashlib
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from detect.detection import require_a_gap
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.groups import order_groups
from detect.measures import MEASURES
from detect.sampling import halves
from rashomon import SuingSet
from unwash import size_limits
from unwash.notices import Notices, listed
from unwash.tables.columns import decisions as decided
from unwash.tables.columns.features import encode_learnt, gives_away, learn_features
from unwash.tables.columns.schema import Schema
from unwash.tables.columns.weights import is_named_like_a_weight
from unwash.tables.events import read_events
from unwash.tables.options import DataOptions
from unwash.tables.roles import Roles, gather
from unwash.tables.rows import LeftOutGroup, usable_rows
from unwash.tables.table import Column
from unwash.tables.text import find, fold

SMALL_CLASS = 30


@dataclass(frozen=True, eq=False)
class AuditTable:
    """A suing set, and how it came from the user's table.

    Attributes:
        roles: The rows that were kept.
        features: The columns that are features, in the table's order.
        dropped_rows: How many rows `drop_missing` left out.
        left_out_groups: Those that `min_group_share` did.
    """

    suing: SuingSet
    roles: Roles
    schema: Schema
    features: list[str]
    decisions: decided.Decisions
    explanations: decided.Decisions | None
    dropped_rows: int
    left_out_groups: list[LeftOutGroup]

    def under(self, detector: Detector) -> "AuditTable":
        return replace(self, suing=replace(self.suing, detector=detector))

    @cached_property
    def sha256(self) -> str:
        """The file's hash or, for Python objects, `content_sha256`."""
        return self.roles.table.sha256 or self.content_sha256

    @cached_property
    def content_sha256(self) -> str:
        """A hash of the numbers that were read, whatever their spelling or source."""
        digest = hashlib.sha256()
        explained = [] if self.explanations is None else [self.explanations.values]
        measured = [own for own in (self.suing.events, self.suing.weights) if own is not None]
        for values in (self.suing.y, self.suing.groups, *explained, *measured, *self.suing.X.T):
            digest.update(np.ascontiguousarray(values + 0.0, dtype="<f8").data)
        return digest.hexdigest()


def read_audit(roles: Roles, options: DataOptions, notices: Notices, *, with_features: bool = True) -> AuditTable:
    rows = usable_rows(roles, options, notices)
    roles, groups = rows.roles, rows.groups
    decisions, explanations = _read_decisions(roles, options, notices)
    size_limits.enforce(
        len(groups.labels), size_limits.GROUPS, "Too many groups", "Merge some, or give --groups or --min-group-share."
    )
    reference = None if options.reference is None else find(options.reference, groups.labels, "group")
    measure = MEASURES[options.measure]
    events, strata = read_events(rows, decisions.values, measure, options, notices)
    by_row = {"events": events, "weights": rows.weights}
    ordered = order_groups(groups.codes, groups.labels, decisions.values, measure, reference, **by_row, strata=strata)
    X: Floats = np.zeros((len(decisions.values), 0))
    schema, names = Schema((), ()), []
    if with_features:
        columns, insisted = _feature_columns(roles, options, notices)
        learnt = learn_features(columns, insisted, replace(roles.table, weights=rows.weights), options, notices)
        schema, X = encode_learnt(learnt, notices)
        names = [one.column.name for one in learnt]
        for one in learnt:
            if gives_away(one, decisions.values):
                notices.add(f"Feature {one.column.name!r} gives away the decision. If it is no input, --drop it.")
            if rows.weights is None and one.values is not None and is_named_like_a_weight(one.column.name):
                notices.add(
                    f"Feature {one.column.name!r} is named like a survey weight. If it is one, give --sample-weight "
                    f"{shlex.quote(one.column.name)}: the gap is otherwise the sample's, and not the population's."
                )
            if not options.aware and gives_away(one, ordered.index):
                notices.add(
                    f"Feature {one.column.name!r} copies the sensitive column, so explainers can see the group."
                )
    else:
        for name in ("features", "drop", "categorical", "aware", "date_order"):
            if getattr(options, name):
                notices.ignored(name, "on the detector, which sees no features")
    detector = DIVERGENCES[options.divergence](ordered.reference, options.smoothing)
    suing = SuingSet(
        X, decisions.values, ordered.index, ordered.names, detector, ordered.measure, schema.vocabulary, **by_row
    )
    if explanations is not None and roles.explanation is not None:
        who = f"The explainer {roles.explanation.name!r}"
        require_a_gap(suing.counts(explanations.values), suing.names, suing.measure, who)
    if rows.weights is not None and options.smoothing:
        notices.add(
            f"--smoothing is in units of weight: here it adds {options.smoothing / suing.unit:.3g} rows a count."
        )
    _warn_of_small_groups(suing, notices)
    return AuditTable(suing, roles, schema, names, decisions, explanations, rows.dropped, rows.left_out)


def read_holdout(data: Any, audit: AuditTable, options: DataOptions, notices: Notices) -> AuditTable:
    """Other rows with the same columns, read by the audit's rules and with its order of groups."""
    options = options.model_copy(update={"header_row": None})
    if not (isinstance(data, str | os.PathLike) and str(data).lower().endswith((".xlsx", ".xlsm"))):
        options = options.model_copy(update={"sheet": None})
    given = (
        data if isinstance(data, tuple) else (data, audit.roles.decision.name, [c.name for c in audit.roles.sensitive])
    )
    if not (len(given) == 3 or (len(given) == 4 and isinstance(given[3], Mapping))):
        raise InputError(
            "A holdout is a table, or a tuple (X, decisions, sensitive_features). That may end in a dictionary of its "
            "outcome, strata and sample_weight."
        )
    names, measure = audit.suing.names, audit.suing.measure
    try:
        roles = gather(*given[:3], None, options, notices, audit.roles.measured | dict(*given[3:]))
        rows = usable_rows(roles, options, notices, names)
        roles, groups = rows.roles, rows.groups
        decisions = decided.read_decisions(
            roles.decision, options.positive, audit.decisions.cutoff, roles.table, notices
        )
        index = np.array([find(label, names, "group in the suing set called") for label in groups.labels])[groups.codes]
        events, strata = read_events(rows, decisions.values, measure, options, notices)
        order_groups(index, names, decisions.values, measure, events=events, strata=strata)  # refuses undefined rates
        X = audit.schema.encode(roles.table, options, notices)
    except InputError as error:
        raise InputError(f"In the held-out rows: {error}") from None
    suing = replace(audit.suing, X=X, y=decisions.values, groups=index, events=events, weights=rows.weights)
    return AuditTable(suing, roles, audit.schema, audit.features, decisions, None, rows.dropped, rows.left_out)


def split_in_two(audit: AuditTable, seed: int) -> tuple[AuditTable, AuditTable]:
    """A suing set and held-out rows, both with the whole table's encoding. The first sets the order of the groups."""
    whole = audit.suing
    seen, unseen = halves(whole.classes, seed)
    first = whole.take(seen)
    ordered = order_groups(
        first.groups,
        whole.names,
        first.y,
        first.measure,
        whole.detector.reference,
        events=first.events,
        weights=first.weights,
    )
    places = np.array([ordered.names.index(name) for name in whole.names])
    detector = replace(whole.detector, reference=ordered.reference)
    whole = replace(whole, groups=places[whole.groups], names=ordered.names, detector=detector, measure=ordered.measure)

    def part(rows: Ints) -> AuditTable:
        roles = audit.roles.take(np.isin(np.arange(len(whole.y)), rows))
        decisions = replace(audit.decisions, values=whole.y[rows])
        return replace(audit, suing=whole.take(rows), roles=roles, decisions=decisions, explanations=None)

    return part(seen), part(unseen)


def _read_decisions(
    roles: Roles, options: DataOptions, notices: Notices
) -> tuple[decided.Decisions, decided.Decisions | None]:
    """`cutoff` is for whichever of the two columns holds scores."""
    cutoff, explanation_cutoff, explained = options.cutoff, options.explanation_cutoff, roles.explanation
    if (
        explained is not None
        and cutoff is not None
        and not (decided.is_usual(explained) or options.explanation_positive)
    ):
        explanation_cutoff = cutoff if explanation_cutoff is None else explanation_cutoff
        if options.positive or decided.is_usual(roles.decision):
            cutoff = None
            if options.explanation_cutoff is not None:
                notices.ignored("cutoff", "here: the decisions are not scores, and the explanation has its own")
    decisions = decided.read_decisions(roles.decision, options.positive, cutoff, roles.table, notices)
    if explained is None:
        for name in ("explanation_positive", "explanation_cutoff"):
            if getattr(options, name) not in (None, []):
                notices.ignored(name, "without --explanation")
        return decisions, None
    named, like = options.explanation_positive, (roles.decision, decisions)
    return decisions, decided.read_explanations(explained, named, explanation_cutoff, like, roles.table, notices)


def _feature_columns(roles: Roles, options: DataOptions, notices: Notices) -> tuple[list[Column], Sequence[str]]:
    """The candidate features, and the names of those that the user asked for."""
    table = roles.table
    if options.features and options.drop:
        raise InputError("Give --features or --drop, not both.")
    chosen, dropped = table.resolve(options.features), table.resolve(options.drop)

    def in_table(column: Column) -> bool:
        if not table.has(column.name):
            return False
        namesake = table.column(column.name)
        return namesake is column or np.array_equal(namesake.levels.codes, column.levels.codes)

    never = {fold(column.name) for column in roles.never_features if in_table(column)}
    sensitive = {fold(column.name) for column in roles.sensitive if in_table(column)}
    for name in chosen:
        if fold(name) in never or (fold(name) in sensitive and not options.aware):
            why = (
                "holds decisions, explanations, outcomes or weights"
                if fold(name) in never
                else "is sensitive; see --aware"
            )
            raise InputError(f"Column {name!r} cannot be a feature: it {why}.")
    barred = never | sensitive | set(map(fold, dropped))
    columns = [table.column(name) for name in chosen or table.names if fold(name) not in barred]
    if options.aware:
        taken = {fold(column.name) for column in columns}
        if clashes := [column.name for column in roles.sensitive if fold(column.name) in taken]:
            notices.ignored("aware", f"on {listed(clashes)}, as a feature with other values has that name")
        if kept := [name for name in dropped if fold(name) in sensitive]:
            notices.ignored("drop", f"on {listed(kept)}, which --aware makes a feature")
        columns += [column for column in roles.sensitive if fold(column.name) not in taken]
    names = {fold(column.name) for column in columns}
    if idle := [name for name in table.resolve(options.categorical) if fold(name) not in names]:
        notices.ignored("categorical", f"on {listed(idle)}, as it is only for features")
    return columns, [*chosen, *(column.name for column in roles.sensitive)]


def _warn_of_small_groups(suing: SuingSet, notices: Notices) -> None:
    rows = suing.sampling.rows
    small = [
        f"{name!r} ({int(yes):,} positive and {int(no):,} negative decisions)"
        for name, (no, yes) in zip(suing.names, rows.sum(0), strict=True)
        if min(no, yes) < SMALL_CLASS
    ]
    if small:
        notices.add(
            f"Small groups, in which sampling noise may decide the score: {', '.join(small)}. "
            "Consider --smoothing, or --groups or --min-group-share to leave them out."
        )
    fewest = (suing.measure.counted(len(rows)) @ rows.sum(-1)).min(0)
    if suing.measure.outcomes > 1 and (
        few := [name for name, own in zip(suing.names, fewest, strict=True) if own < SMALL_CLASS]
    ):
        notices.add(f"A rate under {suing.measure.name} rests on fewer than {SMALL_CLASS} rows in {listed(few)}.")
