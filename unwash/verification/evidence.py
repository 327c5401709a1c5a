"""Read the saved cells and certificates of a result back as the evidence that a search would have handed over."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice

from detect.detectors.base import Detector
from detect.errors import InputError
from rashomon import (
    CLAIM_MARGIN,
    ENDS,
    Certificate,
    Constraints,
    Goal,
    LogisticBound,
    Objective,
    Proof,
    Ranges,
    Scored,
    SuingSet,
)
from unwash import size_limits
from unwash.options.groups import SweepSettings
from unwash.results import records
from unwash.results.builder import vendor_figures
from unwash.storage.folder import inside
from unwash.storage.loading import ResultFolder
from unwash.tables.audit_table import AuditTable
from unwash.verification.examiner import Examiner, SavedModel
from unwash.verification.ledger import FREE_TEXT, NAMED_BY_CONTENT, Unfounded
from unwash.verification.rules import ReleaseRules
from unwash.verification.table import RereadTable
from unwash.verification.unrun_detectors import is_unrun, vouch
from unwash.verification.witnesses import Witness, Witnesses, cell_faults, scope_faults, unset_limit_faults

MOST_UNNAMED = 10_000  # models in the folder that the result does not name


class SavedEvidence(Examiner):
    """The evidence of a saved result on one suing set.

    Attributes:
        builder: Makes the parts of the result again.
        vendor_counts: The counts of the vendor's own explainer, if the table has its predictions.
    """

    def __init__(
        self,
        table: RereadTable,
        audit: AuditTable,
        honest: SavedModel,
        folder: ResultFolder,
        rules: ReleaseRules,
    ) -> None:
        super().__init__(audit, honest, table.claims.settings.size_limits, table.ledger, rules)
        self.table = table
        self.builder = rules.builder(audit, table.source)
        self.vendor_counts = None
        self._folder = folder
        if audit.explanations:
            self.vendor_counts = audit.suing.counts(audit.explanations.values)
            claimed = table.claims.explanation
            vouch(audit.suing.detector, self.vendor_counts, claimed.score if claimed else None)
            self.witnesses.append(
                Witness("the vendor's explainer", "vendor", frozenset(), self.vendor_counts, math.nan)
            )

    def cells_asked_for(self, settings: SweepSettings) -> list[Constraints]:
        """The constraints of each cell, as they follow from the settings."""
        return self.rules.budget_settings(settings, vendor_figures(self.audit)).cells(self.honest.figures)

    def cells(self, asked: list[Constraints], saved: list[records.Cell], kinds: list[str]) -> list[Ranges]:
        """The saved cells. Each is judged by the constraints that were `asked` for, whatever it says that they are."""
        size_limits.enforce(len(saved), size_limits.CELLS + 1, "The result has too many cells", "")
        if len(asked) != len(saved):
            raise Unfounded(f"the settings ask for {len(asked)} cells, and the result has {len(saved)}")
        return [
            self._cell(saved[number], constraints, kinds, f"cells[{number}]")
            for number, constraints in enumerate(asked)
        ]

    def check_cells(self, cells: list[Ranges]) -> Witnesses:
        """Hold the cells against `all_witnesses`, and return those."""
        witnesses = self.all_witnesses()
        for number, cell in enumerate(cells):
            self.ledger.faults += cell_faults(cell, witnesses, f"cells[{number}]")
        return witnesses

    def all_witnesses(self) -> Witnesses:
        """Every explainer that has been scored so far, and any other model in the folder."""
        known = self._folder.contents.keys()
        files = islice(inside(self._folder.path, "models").glob("*.json"), len(known) + MOST_UNNAMED)
        unnamed = sorted({f"models/{file.name}" for file in files} - known)
        size_limits.enforce(len(unnamed), MOST_UNNAMED - 1, "The folder has too many other models", "Move them out.")
        for name in unnamed:
            try:
                model = self.on_these_features(self._folder.model(name), name)
            except (InputError, Unfounded):
                self.ledger.leave(name, "it is no part of the result, and no model on its features")
            else:
                self.add_unnamed(model, name, searched=bool(NAMED_BY_CONTENT.fullmatch(name)))
        return Witnesses(self.witnesses, self.audit.suing)

    def certificates(
        self, saved: Mapping[str, records.SavedCertificate], goals: Mapping[str, Goal], where: str, suing: SuingSet
    ) -> dict[str, Certificate]:
        """One certificate for each goal. Each must cover any explainer, and no witness may beat it."""
        if goals.keys() != saved.keys():
            raise Unfounded(f"{where} must be exactly: {', '.join(goals)}")
        witnesses = Witnesses(self.witnesses, suing)
        certificates = {}
        for name, goal in goals.items():
            certificate = self.evaluate(saved[name], goal.constraints, f"{where}.{name}", suing)
            self.ledger.faults += scope_faults({name: certificate}, goal.constraints, where)
            self.ledger.faults += unset_limit_faults(certificate, goal, f"{where}.{name}")
            self.ledger.faults += witnesses.proof_faults(certificate, goal, f"{where}.{name}")
            certificates[name] = certificate
        return certificates

    def logistic_bounds(
        self,
        saved: dict[str, records.LogisticCertificate],
        ends: Sequence[Objective],
        constraints: Constraints,
        suing: SuingSet,
        where: str,
    ) -> dict[Objective, LogisticBound]:
        """The bounds on single logistic models. A claim stands if its certificate proves it, and only rounding more."""
        bounds = {}
        for end in ends:
            if end not in saved:
                continue
            claim = saved[end]
            proof = self.evaluate_branches(claim.branches, suing, f"{where}.logistic_certificates.{end}")
            self.builder.branch_files[proof.branches] = claim.branches
            proved = proof.bound(Goal(end, constraints))
            claim_stands = 0 <= proved - claim.bound <= 10 * CLAIM_MARGIN
            bounds[end] = LogisticBound(claim.bound if claim_stands else proved, proof)
        return bounds

    def trusts_estimates(self, detector: Detector) -> bool:
        """Whether what rests on this detector's resampled scores is taken as saved. It is then listed as unchecked."""
        return self.rules.trusts_estimates() or is_unrun(detector)

    def _cell(self, saved: records.Cell, constraints: Constraints, kinds: list[str], where: str) -> Ranges:
        suing = self.audit.suing

        def proof(certificates: dict[str, records.SavedCertificate], name: str) -> Proof:
            if set(certificates) not in ({"empty"}, {"low", "high"}, set(ENDS)):
                raise Unfounded(f"{where}.{name} has neither a certificate for each end nor one for `empty`")
            return Proof(
                {
                    end: self.evaluate(certificate, constraints, f"{where}.{name}.{end}", suing)
                    for end, certificate in certificates.items()
                }
            )

        def reached(models: records.Reached | None, name: str, kinds: list[str]) -> dict[Objective, Scored]:
            if models is None:
                return {}
            mixed = name == "mixture"
            return {end: self.score(getattr(models, end), f"{where}.{name}.{end}", kinds, mixed=mixed) for end in ENDS}

        return Ranges(
            constraints=constraints,
            notes=self.ledger.trust("cells.notes", saved.notes, FREE_TEXT),
            proof=proof(saved.certificates, "certificates"),
            proof_on_features=proof(saved.feature_certificates, "feature_certificates"),
            mixture=reached(saved.mixture, "mixture", kinds),
            single=reached(saved.single, "single", kinds),
            by_kind={kind: reached(saved.by_kind.get(kind), f"by_kind.{kind}", [kind]) for kind in kinds},
            logistic=self.logistic_bounds(saved.logistic_certificates, ENDS, constraints, suing, where),
        )
