"""The third step: encode what a table's columns mean as a suing set."""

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
from detect.detectors.kl import RatesKL
from detect.errors import InputError
from detect.groups import Groups, name_order, order_groups
from detect.measures import MEASURES
from detect.sampling import halves
from rashomon import SuingSet
from unwash.notices import Notices, listed
from unwash.tables.columns.decisions import SIDES, Decisions
from unwash.tables.meaning.interpret import Meaning, interpret, interpret_roles, with_feature_columns
from unwash.tables.meaning.roles import gather
from unwash.tables.options import DataOptions
from unwash.tables.reading import Reading
from unwash.tables.schema import Schema
from unwash.tables.table import Table
from unwash.tables.text import find

SMALL_CLASS = 30


@dataclass(frozen=True, eq=False)
class AuditTable:
    """A suing set, and how it came from the user's table.

    Attributes:
        table: With the rows that were kept.
        features: The columns that are features, in the table's order.
    """

    suing: SuingSet
    table: Table
    schema: Schema
    features: list[str]
    decisions: Decisions
    explanations: Decisions | None

    def under(self, detector: Detector) -> "AuditTable":
        return replace(self, suing=replace(self.suing, detector=detector))

    @cached_property
    def sha256(self) -> str:
        """The file's hash or, for Python objects, `content_sha256`."""
        return self.table.sha256 or self.content_sha256

    @cached_property
    def content_sha256(self) -> str:
        """A hash of the numbers that were read, whatever their spelling or source."""
        digest = hashlib.sha256()
        explained = [] if self.explanations is None else [self.explanations.values]
        measured = [own for own in (self.suing.events, self.suing.weights) if own is not None]
        for values in chain((self.suing.y, self.suing.groups, *explained, *measured), columns_of(self.suing.X)):
            digest.update(np.ascontiguousarray(values + 0.0, dtype="<f8").data)
        return digest.hexdigest()


def read_audit(table: Table, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    """The suing set of a table with its roles."""
    return encode(interpret(table, options, with_features=with_features), options, with_features=with_features)


def encode(meaning: Meaning, options: DataOptions, *, with_features: bool = True) -> AuditTable:
    """Raises one InputError with every question and fault that the reading has collected."""
    table = meaning.table
    reading = table.reading
    reading.refuse_faults()
    assert meaning.decisions is not None
    y = meaning.decisions.values
    groups = meaning.groups
    reference = None if options.reference is None else find(options.reference, groups.labels, "group")
    by_row = {"events": meaning.events, "weights": meaning.weights}
    measure = MEASURES[options.measure]
    ordered = order_groups(groups.codes, groups.labels, y, measure, reference, **by_row, strata=meaning.strata)
    if reference is None:
        ordered = _with_recorded_reference(ordered, meaning.weights, reading)
    schema = Schema.of(meaning.features, earlier=reading.earlier)
    if with_features and not schema.features:
        raise InputError(
            "There are no features: no usable column that varies is left beside those with a role. A column that was "
            "left out is kept if --features names it."
        )
    X = schema.encode(meaning.features, len(y))
    detector = RatesKL(ordered.reference, options.smoothing)
    suing = SuingSet(X, y, ordered.index, ordered.names, detector, ordered.measure, schema.vocabulary, **by_row)
    if meaning.explanations is not None:
        who = f"The explainer {table.role_names['explanation']!r}"
        require_a_gap(suing.counts(meaning.explanations.values), suing.names, suing.measure, who)
    if meaning.weights is not None and (added := options.smoothing / suing.unit):
        reading.notices.add(f"--smoothing is in units of weight: here it adds {added:.3g} rows a count.")
    _warn_of_small_groups(suing, reading.notices)
    return AuditTable(suing, table, schema, schema.columns, meaning.decisions, meaning.explanations)


def _with_recorded_reference(ordered: Groups, weights: Floats | None, reading: Reading) -> Groups:
    """Of equally large groups, earlier releases took the first by name."""
    sizes = np.bincount(ordered.index, weights)
    largest = [name for name, size in zip(ordered.names, sizes, strict=True) if size == sizes.max()]
    by_name = ordered.names.index(min(largest, key=name_order))
    if by_name == ordered.reference or reading.adopt("reference among equals", "highest rate"):
        return ordered
    return replace(ordered, reference=by_name)


def read_holdout(data: Any, audit: AuditTable, options: DataOptions, notices: Notices) -> AuditTable:
    """Other rows with the same columns. They get the same questions, and the audit's rules and order of groups."""
    names = audit.table.role_names | {"explanation": None}
    given = data if isinstance(data, tuple) else (data, names["decision"], names["sensitive"])
    if not (len(given) == 3 or (len(given) == 4 and isinstance(given[3], Mapping))):
        raise InputError(
            "A holdout is a table, or a tuple (X, decisions, sensitive_features). That may end in a dictionary of its "
            "outcome, strata and sample_weight."
        )
    names |= {"decision": given[1], "sensitive": given[2]} | dict(*given[3:])
    options = _held_out_options(options, audit, data)
    first = audit.table.reading
    reading = Reading(options, notices, asks=first.asks, earlier=first.earlier, held_out=True)
    reading.followed = first.followed
    reading.waived = first.waived
    reading.answered = first.answered
    suing = audit.suing
    try:
        meaning = interpret_roles(gather(given[0], names, options, reading), options, suing.names)
        meaning = with_feature_columns(meaning, audit.schema.read(meaning.table), options)
        reading.refuse_faults()
        assert meaning.decisions is not None
        y = meaning.decisions.values
        X = audit.schema.encode(meaning.features, len(y))
        index = [find(label, suing.names, "group in the suing set called") for label in meaning.groups.labels]
        groups = np.array(index)[meaning.groups.codes]
        # This refuses rows in which a group has no rate.
        order_groups(groups, suing.names, y, suing.measure, events=meaning.events, strata=meaning.strata)
    except InputError as error:
        raise InputError(f"In the held-out rows: {error}") from None
    suing = replace(suing, X=X, y=y, groups=groups, events=meaning.events, weights=meaning.weights)
    return AuditTable(suing, meaning.table, audit.schema, audit.features, meaning.decisions, None)


def _held_out_options(options: DataOptions, audit: AuditTable, data: Any) -> DataOptions:
    """Those of the audit, without what concerns its file's layout or its explanation."""
    in_sheets = isinstance(data, str | os.PathLike) and str(data).lower().endswith((".xlsx", ".xlsm"))
    cutoff = audit.decisions.cutoff
    is_the_explanations_side = options.positive in SIDES and cutoff is None and options.cutoff is not None
    changes = {
        "header_row": None,
        "sheet": options.sheet if in_sheets else None,
        "cutoff": cutoff,
        "positive": [] if is_the_explanations_side else options.positive,
        "explanation_positive": [],
        "explanation_cutoff": None,
    }
    return options.model_copy(update=changes)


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
        table = audit.table.take(np.isin(np.arange(len(whole.y)), rows))
        decisions = replace(audit.decisions, values=whole.y[rows])
        return replace(audit, suing=whole.take(rows), table=table, decisions=decisions, explanations=None)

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
