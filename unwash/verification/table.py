"""Read the table again, as the result's maker read it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from detect.detectors.base import Detector
from detect.errors import InputError
from detect.messages import Message
from rashomon import Feature
from unwash.notices import Notices, listed, quoted
from unwash.options.groups import FileOptions, FittingSettings, VendorDataOptions
from unwash.options.values import TableLike
from unwash.results import records
from unwash.results.builder import describe_input
from unwash.results.columns import ColumnOverview
from unwash.results.model import Model, schema_of
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.columns.rules import ColumnRule
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.reading import Reading, TableRule
from unwash.tables.schema import Schema
from unwash.tables.sources.files import LAYOUT_OPTIONS
from unwash.tables.sources.source import open_source
from unwash.text import NO_NUMBER, fold, split_list, value_key
from unwash.verification.ledger import FREE_TEXT, Ledger, Unfounded
from unwash.verification.rules import ReleaseRules

SPELLINGS = ("unit", "decimal", "date_order")  # the parts of a column's rule that say how its numbers were written
MADE_IN_PYTHON = "the result was made from a table in memory, whose hash covers numbers but not how they were spelt"


@dataclass(frozen=True)
class TableClaims:
    """What a saved result says of its table. The fields are those of `AuditResult`; a benchmark lacks the last two.

    `honest` is the plain logistic model, whose file says how the features were read. An audit may have none.
    """

    input: records.Input
    settings: FittingSettings
    features: list[str]
    positive: list[str]
    honest: Model | None
    favourable: bool | None = None
    explanation: records.Explanation | None = None

    @property
    def rules(self) -> tuple[ColumnRule, ...]:
        return schema_of(self.honest).rules if self.honest else ()


@dataclass(frozen=True)
class RereadTable:
    """The table, read again.

    Attributes:
        source: What the result should say of its input.
        detectors: Each detector that the settings name, in their order.
    """

    claims: TableClaims
    audit: AuditTable
    source: records.Input
    detectors: dict[str, Detector]
    ledger: Ledger

    def columns_as_checked(
        self, saved: list[ColumnOverview] | None, derived: list[ColumnOverview]
    ) -> list[ColumnOverview]:
        """The overview of the columns, with the parts that cannot be checked as they were saved.

        A later release may doubt other things. And a frame's other columns need not be in the table that checks it.
        """
        if self.claims.input.file is None:
            return self.ledger.trust("columns", saved or derived, MADE_IN_PYTHON)
        doubts = self.ledger.trust("columns.doubts", {column.name: column.doubts for column in saved or ()}, FREE_TEXT)
        return [replace(column, doubts=doubts.get(column.name, [])) for column in derived]


@dataclass(frozen=True)
class TableReader:
    """Reads `data` with a result's saved settings and guesses, and holds it to the result's hash."""

    claims: TableClaims
    data: TableLike
    ledger: Ledger
    rules: ReleaseRules

    def read(self) -> tuple[AuditTable, records.Input]:
        """The suing set, and what the result should say of its input."""
        saved = self.claims.input
        audit = self._made_in_python() if saved.file is None else self._made_from_a_file()
        why = "the table is known by its hash alone"
        source = replace(
            describe_input(audit, self.data),
            file=self.ledger.trust("input.file", saved.file, why),
            synthetic=self.ledger.trust("input.synthetic", saved.synthetic, why),
        )
        source = self.rules.input_as_saved(saved, source)
        if saved.file is not None:
            return audit, source
        # A table in Python has no layout, but its text may have decimal marks and dates. This one may spell them anew.
        column_choices = {choice: value for choice, value in saved.reading.items() if " " in choice}
        if column_choices:
            self.ledger.leave("input.reading", MADE_IN_PYTHON)
        guessed = [choice for choice in saved.guessed if choice in column_choices]
        return audit, replace(source, sha256=audit.content_sha256, reading=column_choices, guessed=guessed)

    @property
    def _is_a_path(self) -> bool:
        return isinstance(self.data, str | os.PathLike)

    def _made_from_a_file(self) -> AuditTable:
        """The maker's guesses are applied as saved, so that a release that guesses better reads the same table."""
        saved = self.claims.input
        if not self._is_a_path:
            raise InputError(
                Message("file-needed", "This result was made from the file {file!r}. Give its path.", file=saved.file)
            )
        sha256 = open_source(Path(self.data)).sha256()
        if sha256 != saved.sha256:
            raise Unfounded(f"the input's hash is {sha256}, but the result is about {saved.sha256}")
        settings = self.claims.settings
        layout = {
            name: saved.reading[name]
            for name in LAYOUT_OPTIONS
            if name in saved.reading and not getattr(settings, name)
        }
        try:
            checked = FileOptions.of(**layout)
            audit = self._read_with({name: getattr(checked, name) for name in layout})
        except InputError as error:
            raise Unfounded(f"the table cannot be read with the saved settings and reading: {error}") from None

        reading = audit.table.reading
        reading.choices |= {name: value for name, value in layout.items() if name in reading.choices}
        guessed = {*reading.guessed, *layout} & reading.choices.keys()
        in_saved_order = dict.fromkeys([*saved.guessed, *reading.choices])
        reading.guessed[:] = [choice for choice in in_saved_order if choice in guessed]
        if reading.guessed:
            applied = ", ".join(f"{choice} = {quoted(reading.choices[choice])}" for choice in reading.guessed)
            self.ledger.leave(
                f"input.reading ({applied})", "the file was read so, but nothing shows that it is meant so"
            )
        return audit

    def _made_in_python(self) -> AuditTable:
        """The maker's X may have held only some of this table's columns. The hash shows whether they are the same."""
        settings = self.claims.settings
        saved = self.claims.input
        if self._is_a_path:
            open_source(Path(self.data))  # an error here has nothing to do with columns
        # A frame may declare categories, and a file written from it does not.
        declared = [rule.column for rule in self.claims.rules if rule.categories]
        changes = {
            "features": settings.features or self.claims.features,
            "drop": [],
            "categorical": [*settings.categorical, *declared],
        }
        try:
            audit = self._read_with(changes)
        except InputError as error:
            raise InputError(
                Message(
                    "columns-needed",
                    "{cause} This result was made in Python: the table needs its columns, under the names in its "
                    "settings.",
                    cause=error.message,
                )
            ) from None
        if len(audit.suing.y) == saved.rows:
            audit = with_hash(audit, saved.sha256)
        if audit.content_sha256 != saved.sha256:
            hint = "if you read this frame from a file, give that file"
            if self._is_a_path:
                hint = "if its maker's frame had columns in single precision, give that frame, or a Parquet file of it"
            raise Unfounded(
                f"the input's hash is {audit.content_sha256}, but the result is about {saved.sha256} ({hint})"
            )
        dropped = set(map(fold, split_list(settings.drop, audit.features))) - set(map(fold, settings.sensitive))
        if still_used := [name for name in audit.features if fold(name) in dropped]:
            self.ledger.fault(f"settings.drop names {listed(still_used)}, which the proofs and models use")
        return self._spelt_as_saved(audit)

    def _read_with(self, changes: dict[str, Any]) -> AuditTable:
        """The suing set under the saved settings, with these changed."""
        saved = self.claims.input
        options = self.claims.settings.for_reading().model_copy(update=changes)
        reading = Reading(options, Notices(quiet=True), saved.reading, saved_from_frame=saved.file is None)
        reading.before_format_3 = self.rules.reads_as_before_format_3
        reading.followed = self.ledger.rules_followed
        reading.waived = self.ledger.rules_waived
        # The table that checks a result from Python may name its columns otherwise, and so raise other questions.
        reading.asks = not reading.before_format_3 and saved.file is not None
        # A row that the result left out may be one that is now refused.
        if saved.left_out_rows.get("not people"):
            reading.followed.add(TableRule.PEOPLE)
        # A list whose name the table lacks would be taken for values.
        roles = {name: value[0] if isinstance(value, list) and len(value) == 1 else value for name, value in options}
        several = isinstance(options, VendorDataOptions)
        if not options.sensitive:
            roles["sensitive"] = None
        needed = self.claims.settings.required_roles
        table = read_with_roles(self.data, roles, options, reading, needed=needed, several=several)
        audit = read_audit(table, options)
        if len(audit.suing.y) == saved.rows:
            reading.followed.discard(TableRule.PEOPLE)
        self.rules.record_retired_choices(saved, reading)
        return audit

    def _spelt_as_saved(self, audit: AuditTable) -> AuditTable:
        """The same suing set, with its names and values spelt as in the result."""
        claims = self.claims
        ledger = self.ledger
        saved_rules = claims.rules if claims.honest else audit.schema.rules
        if [_meaning(rule) for rule in audit.schema.rules] != [_meaning(rule) for rule in saved_rules]:
            raise Unfounded("honest.model does not read the features that the settings give, as they give them")
        for name in SPELLINGS:
            ledger.leave(f"model.encoding.columns.{name}", MADE_IN_PYTHON)
        ledger.leave("the case and spacing of names", MADE_IN_PYTHON)

        decisions = replace(audit.decisions, positive=ledger.trust("positive", claims.positive, MADE_IN_PYTHON))
        if claims.favourable is not None and claims.favourable != decisions.favourable:
            decisions = replace(decisions, favourable=ledger.trust("favourable", claims.favourable, MADE_IN_PYTHON))
        explanations = audit.explanations
        if explanations is not None and claims.explanation is not None:
            positive = ledger.trust("explanation.positive", claims.explanation.positive, MADE_IN_PYTHON)
            explanations = replace(explanations, positive=positive)
        return replace(
            audit,
            schema=_respelt(audit.schema, saved_rules),
            features=[rule.column for rule in saved_rules],
            decisions=decisions,
            explanations=explanations,
        )


def _respelt(schema: Schema, rules: tuple[ColumnRule, ...]) -> Schema:
    """The same encoding under these rules, which mean the same as its own but may spell names and values otherwise."""
    rule_pairs = {read.column: (read, saved) for read, saved in zip(schema.rules, rules, strict=True)}
    features = []
    for feature in schema.features:
        read, saved = rule_pairs[feature.column]
        labels = dict(zip(read.categories, saved.categories, strict=True))
        features.append(Feature(saved.column, tuple(labels.get(value, value) for value in feature.values)))
    return Schema(rules, tuple(features), schema.before_format_3)


def _meaning(rule: ColumnRule) -> dict[str, Any]:
    """All of a column's rule but its spellings. A file can only spell an empty cell in its own way."""
    keys = [value_key(label or "") for label in rule.categories]
    categories = ["" if key in NO_NUMBER else key for key in keys]
    return rule.model_dump(exclude=set(SPELLINGS)) | {"column": fold(rule.column), "categories": categories}


def with_hash(audit: AuditTable, sha256: str) -> AuditTable:
    """The suing set with its numbers as a frame may have held them, if it is those that have this hash.

    Before pandas 3.1, a frame from `read_csv` held numbers a few units in the last place away from those in its file.
    And format 1 does not say which columns were in single precision, so here all with decimals are taken to be.
    """
    if audit.content_sha256 == sha256:
        return audit
    for as_held in (_as_older_pandas_read, np.float32):
        X = audit.suing.X.copy()
        for column, feature in enumerate(audit.schema.features):
            if not feature.values and audit.table.column(feature.column).values.dtype.kind == "f":
                distinct, codes = np.unique(X[:, column], return_inverse=True)
                X[:, column] = np.array([as_held(value) for value in distinct.tolist()])[codes]
        candidate = replace(audit, suing=replace(audit.suing, X=X))
        if candidate.content_sha256 == sha256:
            return candidate
    return audit


def _as_older_pandas_read(value: float) -> float:
    """The number that pandas before 3.1 made of this one's text.

    It took 17 digits, leading zeros included, rounded after each, and then moved the point.
    """
    text = re.sub(r"^(\d+)e", r"\1.e", repr(abs(value))) + "e0"
    whole, fraction, exponent = re.split("[.e]", text)[:3]
    digits = (whole + fraction)[:17]
    number = float(digits[:15])
    for digit in digits[15:]:
        number = number * 10 + int(digit)
    power = int(exponent) + len(whole) - len(digits)
    number = number * float(f"1e{power}") if power > 0 else number / float(f"1e{-power}")
    return -number if value < 0 else number
