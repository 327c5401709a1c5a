"""What a result is handed in order to derive itself again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from adversary.audit.comparison import first_scoring_detector
from detect.messages import OptionName
from rashomon import SuingSet
from unwash.notices import Notices
from unwash.options.groups import SearchSettings, TableOptions
from unwash.options.values import DetectorLike, ModelLike, TableLike
from unwash.results import records
from unwash.results.model import explainer_of
from unwash.storage.loading import ResultFolder
from unwash.tables.audit_table import AuditTable, read_holdout
from unwash.verification.evidence import SavedEvidence
from unwash.verification.examiner import SavedModel
from unwash.verification.ledger import FREE_TEXT, ROUNDING, Ledger
from unwash.verification.rules import ReleaseRules
from unwash.verification.table import RereadTable, TableClaims, TableReader, with_hash
from unwash.verification.unrun_detectors import detectors_for, vouch

if TYPE_CHECKING:
    from unwash.commands.base import AuditResult

Value = TypeVar("Value")


@dataclass
class Verifier:
    """One run of `verify`.

    Attributes:
        data, holdout, functions, models: The table, and any held-out rows, detectors and vendor's models that the
            caller of `verify` gave.
        rules: Those of the release that made the result.
    """

    folder: ResultFolder
    data: TableLike
    holdout: TableLike
    functions: Sequence[DetectorLike]
    models: ModelLike
    ledger: Ledger
    rules: ReleaseRules
    _holdout_was_taken: bool = field(default=False, init=False)
    _models_were_taken: bool = field(default=False, init=False)

    def evidence_of(self, result: AuditResult, explanation: records.Explanation | None = None) -> SavedEvidence:
        """Read the table of a result on one suing set, and check its honest model. Give any vendor's `explanation`."""
        claims = TableClaims(
            input=result.input,
            settings=result.settings,
            features=result.features,
            positive=result.positive,
            honest=result.honest.model,
            favourable=result.favourable,
            explanation=explanation,
        )
        table = self.read_table(claims)
        return self.evidence_on(table, table.audit, result.honest)

    def read_rows(self, claims: TableClaims) -> RereadTable:
        """The table as the result's maker read it."""
        settings = claims.settings
        chosen = {
            *settings.model_dump(exclude_defaults=True),
            *({"seed", "effort"} & type(settings).model_fields.keys()),
        }
        self.ledger.leave(
            f"settings ({', '.join(f'settings.{name}' for name in sorted(chosen))} and the defaults)",
            "the rest was checked under them, but nothing shows that they are fair, or that the search had them",
        )
        self.ledger.leave(
            "the choice of models, multipliers, ratios and scopes",
            f"models and certificates count by the figures that they give, which are compared to within {ROUNDING:g}",
        )
        audit, source = TableReader(claims, self.data, self.ledger, self.rules).read()
        return RereadTable(claims, audit, source, {}, self.ledger)

    def read_table(self, claims: TableClaims) -> RereadTable:
        """The same, with the detectors that the settings name."""
        table = self.read_rows(claims)
        settings = claims.settings
        assert isinstance(settings, SearchSettings)
        audit = table.audit
        detectors = detectors_for(settings.detector_names, self.functions, audit.suing.detector, self.ledger)
        if isinstance(settings.detector, str):
            audit = audit.under(detectors[settings.detector])
        else:
            audit = audit.under(first_scoring_detector(audit.suing, detectors.values()))
        return replace(table, audit=audit, detectors=detectors)

    def evidence_on(self, table: RereadTable, audit: AuditTable, honest: SavedModel) -> SavedEvidence:
        """The evidence on one suing set, which is the whole table unless a benchmark has split that."""
        return SavedEvidence(table, audit, honest, self.folder, self.rules)

    def makers_word(self, where: str, value: Value) -> Value:
        """A saved value that nothing can confirm, such as a date. It is listed as unchecked."""
        return self.ledger.trust(where, value, FREE_TEXT)

    def take_holdout(self) -> Any:
        """The held-out rows, or None if they were not given. Only a result that has figures on such rows asks."""
        self._holdout_was_taken = True
        return self.holdout

    def held_out_rows(
        self, evidence: SavedEvidence, claims: Sequence[tuple[records.ReportedModel, records.HeldOutFigures]]
    ) -> tuple[SuingSet, str]:
        """The held-out rows that were given, and the hash by which they are known.

        Args:
            claims: One or more models, each with the figures that it is said to have there.
        """
        _, claimed = claims[0]
        held_out, sha256 = self.held_out_table(
            evidence.audit, evidence.table.claims.settings, claimed.sha256, claimed.rows
        )
        suing = held_out.suing
        for reported, figures in claims:
            vouch(suing.detector, suing.score(explainer_of(reported.model)).counts, figures.score)
        return suing, sha256

    def held_out_table(
        self, audit: AuditTable, settings: TableOptions, claimed_sha256: str, claimed_rows: int
    ) -> tuple[AuditTable, str]:
        """The held-out rows that were given, read with this table's columns, and the hash by which they are known."""
        held_out = read_holdout(self.take_holdout(), audit, settings.for_reading(), Notices(quiet=True))
        if held_out.sha256 != claimed_sha256 and len(held_out.suing.y) == claimed_rows:
            held_out = with_hash(held_out, claimed_sha256)
        # Held-out rows that were given in Python are known by the hash of their numbers, and not by a file's.
        return held_out, claimed_sha256 if held_out.content_sha256 == claimed_sha256 else held_out.sha256

    def without_held_out_rows(self, where: str, figures: Value) -> Value:
        """Saved figures on held-out rows that were not given. They are listed as unchecked."""
        return self.ledger.trust(where, figures, f"give {OptionName('holdout')} to check the held-out figures")

    def take_models(self) -> ModelLike:
        """The vendor's models that were given, if any. Only an audit asks."""
        self._models_were_taken = True
        return self.models

    def note_unused_arguments(self) -> None:
        if self.models and not self._models_were_taken:
            self.ledger.leave(str(OptionName("explanation_model")), "the result is no audit of a vendor's model")
        if self.holdout is not None and not self._holdout_was_taken:
            self.ledger.leave(
                f"the {OptionName('holdout')} table", "the result has no held-out figures to check against it"
            )
