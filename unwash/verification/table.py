"""Read the table again, as the result's maker read it."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detect.errors import InputError
from rashomon import Feature
from unwash.notices import Notices, listed, quoted
from unwash.results import records
from unwash.results.audits import AuditRecord
from unwash.results.builder import describe_input
from unwash.results.model import parts
from unwash.settings import BenchSettings
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.columns.rules import ColumnRule
from unwash.tables.meaning.roles import gather
from unwash.tables.options import FileOptions
from unwash.tables.reading import Reading, TableRule
from unwash.tables.schema import Schema
from unwash.tables.sources.files import LAYOUT
from unwash.tables.sources.source import open_source
from unwash.tables.text import NO_NUMBER, fold, split_list, value_key
from unwash.verification.ledger import Ledger, Unfounded

SPELLINGS = ("unit", "decimal", "date_order")  # the parts of a rule that say how numbers were written
MAKERS_OWN = "the result was made in Python, and its hash covers the numbers but not how they were spelt"

# Format 2 recorded where it had followed these rules, which now always hold.
RETIRED_CHOICES = re.compile("(rows that are not people|first row|missing values)$|(lowest band|months|first year) in ")
NO_LONGER_MADE = "an earlier release recorded this choice, which no longer changes how a table is read"


class About(NamedTuple):
    """What says which table a benchmark is about, under the names that an audit has for it."""

    format: int
    input: records.Input
    settings: BenchSettings
    features: list[str]
    positive: list[str]
    honest: records.ReportedModel


def read_again(saved: AuditRecord | About, data: Any, ledger: Ledger) -> tuple[AuditTable, records.Input]:
    """The suing set, and what the result should say of its input."""
    given, why = saved.input, "the table is known by its hash alone"
    audit = _from_python(saved, data, ledger) if given.file is None else _from_file(saved, data, ledger)
    source = replace(
        describe_input(audit, data),
        file=ledger.trust("input.file", given.file, why),
        synthetic=ledger.trust("input.synthetic", given.synthetic, why),
    )
    if saved.format < 3 and source.dropped_rows != given.dropped_rows and source.rows == given.rows:
        why = "an earlier release counted a row with neither a decision nor a group among those with a missing value"
        left_out_rows = ledger.trust("input.left_out_rows, input.dropped_rows", given.left_out_rows, why)
        source = replace(source, left_out_rows=left_out_rows, dropped_rows=given.dropped_rows)
    if given.file is not None:
        return audit, source
    # A table in Python has no layout, but its text may have decimal marks and dates. This table may spell them anew.
    of_columns = {choice: value for choice, value in given.reading.items() if " " in choice}
    if of_columns:
        ledger.leave("input.reading", MAKERS_OWN)
    guessed = [choice for choice in given.guessed if choice in of_columns]
    return audit, replace(source, sha256=audit.content_sha256, reading=of_columns, guessed=guessed)


def with_hash(audit: AuditTable, sha256: str) -> AuditTable:
    """The audit, with its numbers as a frame may have held them, if it is those that have this hash.

    Before pandas 3.1, a frame from `read_csv` held numbers a few units in the last place away from those in its file.
    And format 1 does not say which columns were in single precision, so here all with decimals are taken to be.
    """
    for held_as in (_as_older_pandas_read, np.float32) * (audit.content_sha256 != sha256):
        X = audit.suing.X.copy()
        for at, feature in enumerate(audit.schema.features):
            if not feature.values and audit.table.column(feature.column).values.dtype.kind == "f":
                distinct, codes = np.unique(X[:, at], return_inverse=True)
                X[:, at] = np.array([*map(held_as, distinct.tolist())])[codes]
        if (held := replace(audit, suing=replace(audit.suing, X=X))).content_sha256 == sha256:
            return held
    return audit


def _as_older_pandas_read(value: float) -> float:
    """It took 17 digits of the text, leading zeros included, rounded after each, and then moved the point."""
    whole, part, exponent = re.split("[.e]", re.sub(r"^(\d+)e", r"\1.e", repr(abs(value))) + "e0")[:3]
    digits = (whole + part)[:17]
    number, power = float(digits[:15]), int(exponent) + len(whole) - len(digits)
    for digit in digits[15:]:
        number = number * 10 + int(digit)
    number = number * float(f"1e{power}") if power > 0 else number / float(f"1e{-power}")
    return -number if value < 0 else number


def _from_file(saved: AuditRecord | About, data: Any, ledger: Ledger) -> AuditTable:
    """What the maker guessed is applied as it was saved, so that a release that guesses better reads the same table."""
    source, settings = saved.input, saved.settings
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"This result was made from the file {source.file!r}. Give its path.")
    if (found := open_source(Path(data)).sha256()) != source.sha256:
        raise Unfounded(f"the input's hash is {found}, but the result is about {source.sha256}")
    layout = {name: source.reading[name] for name in LAYOUT if name in source.reading and not getattr(settings, name)}
    try:
        checked = FileOptions.of(**layout)
        audit = _read(saved, data, {name: getattr(checked, name) for name in layout}, ledger)
    except InputError as error:
        raise Unfounded(f"the table cannot be read with the saved settings and reading: {error}") from None
    reading = audit.table.reading
    reading.choices |= {name: value for name, value in layout.items() if name in reading.choices}
    guessed = {*reading.guessed, *layout} & reading.choices.keys()
    reading.guessed[:] = [choice for choice in dict.fromkeys([*source.guessed, *reading.choices]) if choice in guessed]
    if applied := [f"{choice} = {quoted(reading.choices[choice])}" for choice in reading.guessed]:
        ledger.leave(
            f"input.reading ({', '.join(applied)})", "the file was read so, but nothing shows that it is meant so"
        )
    return audit


def _from_python(saved: AuditRecord | About, data: Any, ledger: Ledger) -> AuditTable:
    """The maker's X may have held only some of this table's columns. The hash shows whether they are the same."""
    settings = saved.settings
    if isinstance(data, str | os.PathLike):
        open_source(Path(data))  # an error here has nothing to do with columns
    # A frame may declare categories, and a file written from it does not.
    rules = parts(saved.honest.model)[1].rules
    changes = {"features": settings.features or saved.features, "drop": []}
    changes["categorical"] = [*settings.categorical, *(rule.column for rule in rules if rule.categories)]
    try:
        audit = _read(saved, data, changes, ledger)
    except InputError as error:
        named = "This result was made in Python: the table needs its columns, under the names in its settings."
        raise InputError(f"{error} {named}") from None
    if len(audit.suing.y) == saved.input.rows:
        audit = with_hash(audit, saved.input.sha256)
    if audit.content_sha256 != saved.input.sha256:
        hint = " (if you read this frame from a file, give that file)"
        if isinstance(data, str | os.PathLike):
            hint = " (if its maker's frame had columns in single precision, give that frame, or a Parquet file of it)"
        raise Unfounded(
            f"the input's hash is {audit.content_sha256}, but the result is about {saved.input.sha256}{hint}"
        )
    dropped = set(map(fold, split_list(settings.drop, audit.features))) - set(map(fold, settings.sensitive))
    if kept := [name for name in audit.features if fold(name) in dropped]:
        ledger.faults.append(f"settings.drop names {listed(kept)}, which the proofs and models use")
    return _in_makers_words(audit, saved, ledger)


def _read(saved: AuditRecord | About, data: Any, changes: dict[str, Any], ledger: Ledger) -> AuditTable:
    settings, source = saved.settings.model_copy(update=changes), saved.input
    reading = Reading(settings, Notices(quiet=True), source.reading, respelt=source.file is None)
    reading.earlier = saved.format < 3
    reading.followed = ledger.rules_followed
    reading.waived = ledger.rules_waived
    # The table that checks a result from Python may name its columns otherwise, and so raise other questions.
    reading.asks = saved.format >= 3 and source.file is not None
    # A row that the result left out may be one that is now refused.
    if (source.left_out_rows or {}).get("not people"):
        reading.followed.add(TableRule.PEOPLE)
    audit = read_audit(gather(data, settings.model_dump(), settings, reading), settings)
    if len(audit.suing.y) == source.rows:
        reading.followed.discard(TableRule.PEOPLE)
    if reading.earlier:
        for choice in filter(RETIRED_CHOICES.match, source.reading):
            reading.record(choice, ledger.trust(f"input.reading.{choice}", source.reading[choice], NO_LONGER_MADE))
    return audit


def _in_makers_words(audit: AuditTable, saved: AuditRecord | About, ledger: Ledger) -> AuditTable:
    """The same suing set, with its names and values spelt as in the result."""
    ours, theirs = audit.schema.rules, parts(saved.honest.model)[1].rules
    if [*map(_meaning, ours)] != [*map(_meaning, theirs)]:
        raise Unfounded("honest.model does not read the features that the settings give, as they give them")
    for name in SPELLINGS:
        ledger.leave(f"model.encoding.columns.{name}", MAKERS_OWN)
    ledger.leave("the case and spacing of names", MAKERS_OWN)
    rules = {own.column: (own, rule) for own, rule in zip(ours, theirs, strict=True)}

    def respelt(feature: Feature) -> Feature:
        own, rule = rules[feature.column]
        labels = dict(zip(own.categories, rule.categories, strict=True))
        return Feature(rule.column, tuple(labels.get(value, value) for value in feature.values))

    positive = ledger.trust("positive", saved.positive, MAKERS_OWN)
    audit = replace(
        audit,
        schema=Schema(theirs, tuple(map(respelt, audit.schema.features)), audit.schema.earlier),
        features=[rule.column for rule in theirs],
        decisions=replace(audit.decisions, positive=positive),
    )
    if isinstance(saved, AuditRecord) and saved.favourable != audit.decisions.favourable:
        favourable = ledger.trust("favourable", saved.favourable, MAKERS_OWN)
        audit = replace(audit, decisions=replace(audit.decisions, favourable=favourable))
    if audit.explanations is None or (explanation := getattr(saved, "explanation", None)) is None:
        return audit
    positive = ledger.trust("explanation.positive", explanation.positive, MAKERS_OWN)
    return replace(audit, explanations=replace(audit.explanations, positive=positive))


def _meaning(rule: ColumnRule) -> dict[str, Any]:
    """All of a rule but its spellings. A file can only spell an empty cell in its own way."""
    keys = [value_key(label or "") for label in rule.categories]
    categories = ["" if key in NO_NUMBER else key for key in keys]
    return rule.model_dump(exclude=set(SPELLINGS)) | {"column": fold(rule.column), "categories": categories}
