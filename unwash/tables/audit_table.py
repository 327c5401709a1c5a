"""Turn a table into a suing set: its usable rows, with what their columns mean, as numbers."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints, columns_of
from detect.detection import require_a_gap
from detect.detectors.base import Detector
from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from detect.groups import Groups, name_order, order_groups
from detect.measures import MEASURES
from detect.sampling import halves
from rashomon import SuingSet
from unwash.notices import Notices, listed
from unwash.tables.columns.decisions import SIDES, Decisions, read_decisions
from unwash.tables.columns.features import encode_learnt
from unwash.tables.columns.schema import Schema
from unwash.tables.meaning import Meaning, interpret, read_events
from unwash.tables.options import DataOptions
from unwash.tables.reading import Reading
from unwash.tables.roles import Roles, gather
from unwash.tables.rows import UsableRows, usable_rows
from unwash.tables.text import find

SMALL_CLASS = 30


@dataclass(frozen=True, eq=False)
class AuditTable:
    """A suing set, and how it came from the user's table.

    Attributes:
        rows: Those that were kept.
        features: The columns that are features, in the table's order.
    """

    suing: SuingSet
    rows: UsableRows
    schema: Schema
    features: list[str]
    decisions: Decisions
    explanations: Decisions | None

    @property
    def roles(self) -> Roles:
        return self.rows.roles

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
        for values in chain((self.suing.y, self.suing.groups, *explained, *measured), columns_of(self.suing.X)):
            digest.update(np.ascontiguousarray(values + 0.0, dtype="<f8").data)
        return digest.hexdigest()


def read_audit(roles: Roles, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    meaning = interpret(usable_rows(roles, options), options, with_features=with_features)
    return encode(meaning, options, with_features=with_features)


def encode(meaning: Meaning, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    rows, decisions, explanations, groups = meaning.rows, meaning.decisions, meaning.explanations, meaning.rows.groups
    (reading := rows.roles.table.reading).refuse_faults()
    assert decisions is not None
    reference = None if options.reference is None else find(options.reference, groups.labels, "group")
    by_row, measure = {"events": meaning.events, "weights": rows.weights}, MEASURES[options.measure]
    y = decisions.values
    ordered = order_groups(groups.codes, groups.labels, y, measure, reference, **by_row, strata=meaning.strata)
    if reference is None:
        ordered = _with_recorded_reference(ordered, rows.weights, reading)
    schema, X = encode_learnt(meaning.features) if with_features else (Schema((), ()), np.zeros((len(y), 0)))
    schema = replace(schema, as_shown=reading.as_shown)
    detector = DIVERGENCES[options.divergence](ordered.reference, options.smoothing)
    suing = SuingSet(X, y, ordered.index, ordered.names, detector, ordered.measure, schema.vocabulary, **by_row)
    if explanations is not None:
        who = f"The explainer {rows.roles.names['explanation']!r}"
        require_a_gap(suing.counts(explanations.values), suing.names, suing.measure, who)
    if rows.weights is not None and (added := options.smoothing / suing.unit):
        reading.notices.add(f"--smoothing is in units of weight: here it adds {added:.3g} rows a count.")
    _warn_of_small_groups(suing, reading.notices)
    return AuditTable(suing, rows, schema, [one.column.name for one in meaning.features], decisions, explanations)


def _with_recorded_reference(ordered: Groups, weights: Floats | None, reading: Reading) -> Groups:
    """Of equally large groups, earlier releases took the first by name."""
    sizes = np.bincount(ordered.index, weights)
    largest = [name for name, size in zip(ordered.names, sizes, strict=True) if size == sizes.max()]
    by_name = ordered.names.index(min(largest, key=name_order))
    if by_name == ordered.reference or reading.adopt("reference among equals", "highest rate"):
        return ordered
    return replace(ordered, reference=by_name)


def read_holdout(
    data: Any, audit: AuditTable, options: DataOptions, notices: Notices, *, first_format: bool = False
) -> AuditTable:
    """Other rows with the same columns, read by the audit's rules and with its order of groups.

    For a result of the `first_format`, nothing is adopted that its release lacked.
    """
    in_sheets = isinstance(data, str | os.PathLike) and str(data).lower().endswith((".xlsx", ".xlsm"))
    options = options.model_copy(update={"header_row": None, "sheet": options.sheet if in_sheets else None})
    named = audit.roles.names | {"explanation": None}
    reading = Reading(options, notices, {} if first_format else None, respelt=True, as_shown=audit.schema.as_shown)
    given = data if isinstance(data, tuple) else (data, named["decision"], named["sensitive"])
    if not (len(given) == 3 or (len(given) == 4 and isinstance(given[3], Mapping))):
        raise InputError(
            "A holdout is a table, or a tuple (X, decisions, sensitive_features). That may end in a dictionary of its "
            "outcome, strata and sample_weight."
        )
    names, measure, cutoff = audit.suing.names, audit.suing.measure, audit.decisions.cutoff
    named |= {"decision": given[1], "sensitive": given[2]} | dict(*given[3:])
    try:
        rows = usable_rows(gather(given[0], named, options, reading), options, names)
        positive = [] if options.positive in SIDES and cutoff is None and options.cutoff else options.positive
        with reading.checking():
            decisions = read_decisions(rows.roles.columns["decision"][0], positive, cutoff)
        read_events(meaning := Meaning(rows), options)
        X = audit.schema.encode(rows.roles.table)
        index = np.array([find(label, names, "group in the suing set called") for label in rows.groups.labels])
        groups, events = index[rows.groups.codes], meaning.events
        order_groups(groups, names, decisions.values, measure, events=events, strata=meaning.strata)  # or it refuses
    except InputError as error:
        raise InputError(f"In the held-out rows: {error}") from None
    suing = replace(audit.suing, X=X, y=decisions.values, groups=groups, events=events, weights=rows.weights)
    return AuditTable(suing, rows, audit.schema, audit.features, decisions, None)


def split_in_two(audit: AuditTable, seed: int) -> tuple[AuditTable, AuditTable]:
    """A suing set and held-out rows, both with the whole table's encoding. The first sets the order of the groups."""
    whole = audit.suing
    seen, unseen = halves(whole.classes, seed)
    first = whole.take(seen)
    by_row = {"events": first.events, "weights": first.weights}
    ordered = order_groups(
        first.groups, whole.names, first.y, first.measure, whole.detector.reference, **by_row, strata=()
    )
    places = np.array([ordered.names.index(name) for name in whole.names])
    detector = replace(whole.detector, reference=ordered.reference)
    whole = replace(whole, groups=places[whole.groups], names=ordered.names, detector=detector, measure=ordered.measure)

    def part(rows: Ints) -> AuditTable:
        own = replace(audit.rows, roles=audit.roles.take(np.isin(np.arange(len(whole.y)), rows)))
        decisions = replace(audit.decisions, values=whole.y[rows])
        return replace(audit, suing=whole.take(rows), rows=own, decisions=decisions, explanations=None)

    return part(seen), part(unseen)


def _warn_of_small_groups(suing: SuingSet, notices: Notices) -> None:
    rows = suing.sampling.rows
    small = [
        f"{name!r} ({int(yes):,} positive and {int(no):,} negative decisions)"
        for name, (no, yes) in zip(suing.names, rows.sum(0), strict=True)
        if min(no, yes) < SMALL_CLASS and (min(no, yes) or max(no, yes) < SMALL_CLASS)
    ]
    for name, (no, yes) in zip(suing.names, rows.sum(0), strict=True):
        if not min(no, yes) and max(no, yes) >= SMALL_CLASS:
            share = "all" if yes else "none"
            notices.add(f"Group {name!r} gets the positive decision in {share} of its {int(no + yes):,} rows.")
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
