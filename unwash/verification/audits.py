"""What the derivation of every result shares, and that of a range and of a fairwashed explainer."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from adversary.audit.question import pairs_to_judge
from adversary.audit.remedy import Inquiry, first_that_scores
from detect.detectors.base import Detector
from detect.errors import InputError
from rashomon import (
    CLAIM_MARGIN,
    ENDS,
    Budget,
    Constraints,
    Goal,
    LogisticBound,
    Objective,
    Proof,
    Ranges,
    Scored,
    SuingSet,
    cross_validated,
    every_row_repeats,
)
from unwash import size_limits
from unwash.results import records
from unwash.results.audits import AuditRecord, FairwashRecord, RangeRecord
from unwash.results.bench import BenchRecord
from unwash.results.builder import vendor_figures
from unwash.results.threshold_builder import ThresholdBuilder
from unwash.settings import CalibrationSettings, OneDetector, SparingSettings, as_list
from unwash.storage.folder import inside
from unwash.storage.loading import Reader
from unwash.tables.audit_table import AuditTable
from unwash.verification import first_release
from unwash.verification.consistency import Witnesses, cell_faults
from unwash.verification.earlier_releases import MADE_OTHERWISE, EarlierBuilder, settings_as_applied
from unwash.verification.evidence import Examiner
from unwash.verification.ledger import FREE_TEXT, OUR_NAME, ROUNDING, Ledger, Unfounded
from unwash.verification.table import About, read_again
from unwash.verification.unrun import detectors_for, is_unrun, vouch

MOST_UNNAMED = 10_000  # models in the folder that the result does not name


class Rereading:
    """The table, read again, and the result's detectors. `functions` are those that the verifier named."""

    def __init__(
        self, saved: AuditRecord | About, data: Any, functions: Sequence[Any], reader: Reader, ledger: Ledger
    ) -> None:
        self.reader, self.ledger, settings = reader, ledger, saved.settings
        chosen = settings.model_dump(exclude_defaults=True).keys() | {"seed", "effort"}
        why = "the rest was checked under them, but nothing shows that they are fair, or that the search had them"
        ledger.leave(f"settings ({', '.join(f'settings.{name}' for name in sorted(chosen))} and the defaults)", why)
        why = f"models and certificates count by the figures that they give, which are compared to within {ROUNDING:g}"
        ledger.leave("the choice of models, multipliers, ratios and scopes", why)
        self.audit, self.source = read_again(saved, data, ledger)
        assert isinstance(settings, OneDetector | CalibrationSettings)
        self.detectors = detectors_for(as_list(settings.detector), functions, self.audit.suing.detector, ledger)
        if isinstance(settings.detector, str):
            self.audit = self.audit.under(self.detectors[settings.detector])
        elif isinstance(settings, CalibrationSettings):
            self.audit = self.audit.under(first_that_scores(self.audit.suing, self.detectors.values()))


class Derivation:
    """Checks the honest model of one suing set, which is the whole table unless a benchmark has split that."""

    def __init__(
        self, saved: AuditRecord | BenchRecord, table: Rereading, audit: AuditTable, honest: records.ReportedModel
    ) -> None:
        self.reader, self.detectors, self.audit = table.reader, table.detectors, audit
        self.ledger = ledger = table.ledger
        self.version = ledger.trust("version", saved.version, FREE_TEXT)
        self.is_earlier, notices = saved.format < 3, ledger.trust("notices", saved.notices, FREE_TEXT)
        self.builder = ThresholdBuilder(audit, table.source, notices)
        if self.is_earlier and isinstance(saved, AuditRecord):
            self.builder = EarlierBuilder(audit, table.source, notices, saved, ledger)
        first = self.version == first_release.VERSION and saved.format == 1
        self.examiner = (first_release.FirstReleaseExaminer if first else Examiner)(
            audit, honest, saved.settings.size_limits, ledger
        )
        self.vendor_counts = audit.suing.counts(audit.explanations.values) if audit.explanations else None
        if self.vendor_counts is not None:
            given = getattr(saved, "explanation", None)
            vouch(self.audit.suing.detector, self.vendor_counts, given and given.score)
            self.examiner.add_vendor(self.vendor_counts)

    def range(self, saved: RangeRecord, cells: list[Ranges]) -> RangeRecord:
        self.check_cells(cells)
        return self.builder.range_record(saved.settings, self.examiner.honest, cells)

    def fairwash(self, saved: FairwashRecord) -> FairwashRecord:
        settings = saved.settings
        found = self.examiner.score(saved.explainer, "explainer", settings.kinds)
        goal = Goal("error", Constraints(max_spread=settings.max_gap))
        if not goal.constraints.admit(found.figures):
            self.ledger.faults.append("explainer has a gap above settings.max_gap")
        self.ledger.faults += self.witnesses().order_faults(found, goal, "explainer", settings.kinds)
        return self.builder.fairwash_record(settings, self.examiner.honest, found)

    def cells(self, saved: RangeRecord, kinds: list[str]) -> list[Ranges]:
        """Each is judged by the limits that the settings give, whatever it says that they are."""
        asked = settings_as_applied(saved, vendor_figures(self.audit)).cells(self.examiner.honest.figures)
        return self.cells_within(asked, saved.cells, kinds)

    def cells_within(self, asked: list[Constraints], saved: list[records.Cell], kinds: list[str]) -> list[Ranges]:
        size_limits.enforce(len(saved), size_limits.CELLS + 1, "The result has too many cells", "")
        if len(asked) != len(saved):
            raise Unfounded(f"the settings ask for {len(asked)} cells, and the result has {len(saved)}")
        return [self._cell(saved[at], constraints, kinds, f"cells[{at}]") for at, constraints in enumerate(asked)]

    def inquiry(
        self, saved: dict[str, records.ReportedModel], settings: SparingSettings, budget: Budget, hide: float
    ) -> Inquiry:
        """From the honest explainer of each kind that a threshold must spare."""
        examiner = self.examiner
        if saved.keys() != set(settings.honest_kinds):
            raise Unfounded(f"honest_by_kind must have exactly: {', '.join(settings.honest_kinds)}")
        by_kind = dict.fromkeys(settings.honest_kinds, examiner.honest)
        for kind in (kind for kind in settings.honest_kinds if kind != "logistic"):
            where = f"honest_by_kind.{kind}"
            by_kind[kind] = examiner.score(saved[kind], where, [kind], ours=False)
            self.ledger.leave(f"whether {where} is honest", "it was scored again, but only a new fit would show that")
        unseen = cross_validated(examiner.whitened, settings.seed) if "logistic" in by_kind else None
        limits = budget, hide, settings.max_false_alarms, settings.seed
        pairs = () if self.is_earlier else pairs_to_judge(self.audit.suing)
        return Inquiry(
            self.audit.suing, examiner.honest, by_kind, unseen, every_row_repeats(examiner.whitened), *limits, pairs
        )

    def trusts_estimates(self, detector: Detector) -> bool:
        """Whether what rests on this detector's resampled scores is taken as saved. It is then listed as unchecked."""
        if self.is_earlier:
            self.ledger.leave("false alarms, calibrated deltas, the rows needed and forecasts", MADE_OTHERWISE)
        return self.is_earlier or is_unrun(detector)

    def check_cells(self, cells: list[Ranges]) -> Witnesses:
        """Hold them against every explainer that has been scored by now, and any other in the folder."""
        witnesses = self.witnesses()
        for at, cell in enumerate(cells):
            self.ledger.faults += cell_faults(cell, witnesses, f"cells[{at}]")
        return witnesses

    def witnesses(self) -> Witnesses:
        known = self.reader.contents.keys()
        files = islice(inside(self.reader.folder, "models").glob("*.json"), len(known) + MOST_UNNAMED)
        unnamed = sorted({f"models/{file.name}" for file in files} - known)
        size_limits.enforce(len(unnamed), MOST_UNNAMED - 1, "The folder has too many other models", "Move them out.")
        for name in unnamed:
            try:
                model = self.examiner.on_our_features(self.reader.model(name), name)
            except (InputError, Unfounded):
                self.ledger.leave(name, "it is no part of the result, and no model on its features")
            else:
                self.examiner.add_unnamed(model, name, ours=bool(OUR_NAME.fullmatch(name)))
        return Witnesses(self.examiner.witnesses, self.audit.suing)

    def _cell(self, saved: records.Cell, constraints: Constraints, kinds: list[str], where: str) -> Ranges:
        def proof(name: str) -> Proof:
            certificates: dict[str, records.SavedCertificate] = getattr(saved, name)
            if set(certificates) not in ({"empty"}, set(ENDS[:2]), set(ENDS)):
                raise Unfounded(f"{where}.{name} has neither a certificate for each end nor one for `empty`")
            return Proof(
                {
                    end: self.examiner.evaluate(one, constraints, f"{where}.{name}.{end}", self.audit.suing)
                    for end, one in certificates.items()
                }
            )

        def reached(found: records.Reached | None, name: str, kinds: list[str]) -> dict[Objective, Scored]:
            return {
                end: self.examiner.score(getattr(found, end), f"{where}.{name}.{end}", kinds, mixed=name == "mixture")
                for end in (ENDS if found else ())
            }

        notes = self.ledger.trust("cells.notes", saved.notes, FREE_TEXT)
        proofs = proof("certificates"), proof("feature_certificates")
        mixture, single = reached(saved.mixture, "mixture", kinds), reached(saved.single, "single", kinds)
        by_kind = {kind: reached(saved.by_kind.get(kind), f"by_kind.{kind}", [kind]) for kind in kinds}
        logistic = self.logistic_bounds(saved.logistic_certificates, ENDS, constraints, self.audit.suing, where)
        return Ranges(constraints, *proofs, mixture, single, by_kind, notes, logistic)

    def logistic_bounds(
        self,
        saved: dict[str, records.LogisticCertificate],
        ends: Sequence[Objective],
        constraints: Constraints,
        suing: SuingSet,
        where: str,
    ) -> dict[Objective, LogisticBound]:
        """A claim stands if its certificate proves that, and no more than rounding beyond it."""
        bounds = {}
        for end in (end for end in ends if end in saved):
            given, goal = saved[end], Goal(end, constraints)
            proof = self.examiner.check(given.branches, suing, f"{where}.logistic_certificates.{end}")
            self.builder.branch_files[proof.branches], proved = given.branches, proof.bound(goal)
            bounds[end] = LogisticBound(
                given.bound if 0 <= proved - given.bound <= 10 * CLAIM_MARGIN else proved, proof
            )
        return bounds
