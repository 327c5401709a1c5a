"""Turn a table into a suing set: keep its usable rows, and read what each column means."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.groups import order_groups
from detect.measures import DEFAULT_MEASURE, MEASURES
from detect.measures.base import Measure
from detect.sampling import halves
from rashomon import SuingSet
from unwash import size_limits
from unwash.notices import Notices, counted, listed
from unwash.tables.columns import decisions as decided
from unwash.tables.columns.features import encode_learnt, gives_away, learn_features
from unwash.tables.columns.groups import read_groups
from unwash.tables.columns.schema import Schema
from unwash.tables.options import DataOptions
from unwash.tables.roles import Roles, gather
from unwash.tables.table import Column, Levels
from unwash.tables.text import find, fold, split_list, value_key

SMALL_CLASS = 30


@dataclass(frozen=True, eq=False)
class AuditTable:
    """A suing set, and how it came from the user's table.

    Attributes:
        roles: The rows that were kept.
        features: The columns that are features, in the table's order.
        dropped_rows: How many rows `drop_missing` left out.
    """

    suing: SuingSet
    roles: Roles
    schema: Schema
    features: list[str]
    decisions: decided.Decisions
    explanations: decided.Decisions | None
    dropped_rows: int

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
        for values in (self.suing.y, self.suing.groups, *explained, *self.suing.X.T):
            digest.update(np.ascontiguousarray(values + 0.0, dtype="<f8").data)
        return digest.hexdigest()


def read_audit(roles: Roles, options: DataOptions, notices: Notices, *, with_features: bool = True) -> AuditTable:
    roles, groups, dropped = _usable_rows(roles, options, notices)
    decisions, explanations = _read_decisions(roles, options, notices)
    size_limits.enforce(
        len(groups.labels), size_limits.GROUPS, "Too many groups", "Merge some, or choose with --groups."
    )
    reference = None if options.reference is None else find(options.reference, groups.labels, "group")
    measure = _measure()
    ordered = order_groups(groups.codes, groups.labels, decisions.values, measure, reference)
    X: Floats = np.zeros((len(decisions.values), 0))
    schema, names = Schema((), ()), []
    if with_features:
        columns, insisted = _feature_columns(roles, options, notices)
        learnt = learn_features(columns, insisted, roles.table, options, notices)
        schema, X = encode_learnt(learnt, notices)
        names = [one.column.name for one in learnt]
        for one in learnt:
            if gives_away(one, decisions.values):
                notices.add(f"Feature {one.column.name!r} gives away the decision. If it is no input, --drop it.")
            if not options.aware and gives_away(one, ordered.index):
                notices.add(
                    f"Feature {one.column.name!r} copies the sensitive column, so explainers can see the group."
                )
    else:
        for name in ("features", "drop", "categorical", "aware", "date_order"):
            if getattr(options, name):
                notices.ignored(name, "on the detector, which sees no features")
    detector = DIVERGENCES[options.divergence](ordered.reference, options.smoothing)
    suing = SuingSet(X, decisions.values, ordered.index, ordered.names, detector, measure, schema.vocabulary)
    _warn_of_small_groups(suing, notices)
    return AuditTable(suing, roles, schema, names, decisions, explanations, dropped)


def read_holdout(data: Any, audit: AuditTable, options: DataOptions, notices: Notices) -> AuditTable:
    """Other rows with the same columns, read by the audit's rules and with its order of groups."""
    options = options.model_copy(update={"header_row": None})
    if not (isinstance(data, str | os.PathLike) and str(data).lower().endswith((".xlsx", ".xlsm"))):
        options = options.model_copy(update={"sheet": None})
    given = (
        data if isinstance(data, tuple) else (data, audit.roles.decision.name, [c.name for c in audit.roles.sensitive])
    )
    if len(given) != 3:
        raise InputError("A holdout is a table, or a tuple (X, decisions, sensitive_features).")
    try:
        roles, groups, dropped = _usable_rows(gather(*given, None, options, notices), options, notices)
        decisions = decided.read_decisions(
            roles.decision, options.positive, audit.decisions.cutoff, roles.table, notices
        )
        names = audit.suing.names
        index = np.array([find(label, names, "group in the suing set called") for label in groups.labels])[groups.codes]
        measure = _measure()
        order_groups(index, names, decisions.values, measure)  # refuses a group whose rate is undefined
        X = audit.schema.encode(roles.table, options, notices)
    except InputError as error:
        raise InputError(f"In the held-out rows: {error}") from None
    suing = replace(audit.suing, X=X, y=decisions.values, groups=index, measure=measure)
    return AuditTable(suing, roles, audit.schema, audit.features, decisions, None, dropped)


def split_in_two(audit: AuditTable, seed: int) -> tuple[AuditTable, AuditTable]:
    """A suing set and held-out rows, both with the whole table's encoding. The first sets the order of the groups."""
    whole = audit.suing
    seen, unseen = halves(whole.classes, seed)
    first = whole.take(seen)
    ordered = order_groups(first.groups, whole.names, first.y, first.measure, whole.detector.reference)
    places = np.array([ordered.names.index(name) for name in whole.names])
    detector = replace(whole.detector, reference=ordered.reference)
    whole = replace(whole, groups=places[whole.groups], names=ordered.names, detector=detector)

    def part(rows: Ints) -> AuditTable:
        roles = audit.roles.take(np.isin(np.arange(len(whole.y)), rows))
        decisions = replace(audit.decisions, values=whole.y[rows])
        return replace(audit, suing=whole.take(rows), roles=roles, decisions=decisions, explanations=None)

    return part(seen), part(unseen)


def _measure() -> Measure:
    """A measure may hold a value for each row, so the suing set and the held-out rows each get their own."""
    return MEASURES[DEFAULT_MEASURE]()


def _usable_rows(roles: Roles, options: DataOptions, notices: Notices) -> tuple[Roles, Levels, int]:
    """The rows of the chosen groups, their groups, and how many were dropped for a missing value."""
    missing = set(map(value_key, options.missing))
    groups = read_groups(roles.sensitive, options.cut_points, missing, roles.table, notices)
    kept = np.ones(len(groups.codes), dtype=bool)
    if options.groups:
        chosen = [find(name, groups.labels, "group") for name in split_list(options.groups, groups.labels)]
        kept = np.isin(groups.codes, [-1, *chosen])
    gaps = [(" & ".join(column.name for column in roles.sensitive), groups.codes < 0)]
    for column, named in ((roles.decision, options.positive), (roles.explanation, options.explanation_positive)):
        if column is not None:
            gaps.append((column.name, decided.missing_decisions(column, named or options.positive, missing)))
    dropped = 0
    for name, absent in gaps:
        if rows := roles.table.rows[absent & kept].tolist():
            where = f"{counted(len(rows), 'row')} (first: row {', '.join(map(str, rows[:5]))})"
            if not options.drop_missing:
                raise InputError(f"Column {name!r} is missing in {where}. Fill them in, or give --drop-missing.")
            notices.add(f"Left out {where} where column {name!r} is missing.")
            kept, dropped = kept & ~absent, dropped + len(rows)
    if not kept.any():
        raise InputError("The table is empty once rows with missing values are left out.")
    present, codes = _renumbered(groups.codes[kept], len(groups.labels))
    return roles.take(kept), Levels(codes, [groups.labels[at] for at in present]), dropped


def _renumbered(codes: Ints, count: int) -> tuple[Ints, Ints]:
    present = np.bincount(codes, minlength=count) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]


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
            why = "holds decisions or explanations" if fold(name) in never else "is sensitive; see --aware"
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
    small = [
        f"{name!r} ({int(yes):,} positive and {int(no):,} negative decisions)"
        for name, (no, yes) in zip(suing.names, suing.sizes.sum(0), strict=True)
        if min(no, yes) < SMALL_CLASS
    ]
    if small:
        notices.add(
            f"Small groups, in which sampling noise may decide the score: {', '.join(small)}. "
            "Consider --smoothing, or --groups to leave them out."
        )
