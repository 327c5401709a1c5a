"""Read back the evidence behind a verdict on one threshold."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from adversary.audit.calibration import Calibration
from adversary.audit.comparison import Trial
from adversary.audit.question import Question, pair_proofs, weakest
from adversary.audit.verdict import FIDELITY_GOALS, PAIR_GOALS, Evidence, advice_goals
from adversary.durable.forecast import Forecast, ResampledFigures
from detect.detectors.base import Detector
from rashomon import Constraints, Goal, Ranges, Scored, SuingSet, allowed_kinds
from unwash.results import records
from unwash.verification.trials import kinds_tried, read_spared, read_trials, with_pair_certificates
from unwash.verification.unrun_detectors import SavedCalibration, is_unrun, why_unrun
from unwash.verification.verifier import Verifier
from unwash.verification.witnesses import Witnesses

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult


class SavedVerdict:
    """A saved result of `robustness`, read back as what its `derive` takes.

    Attributes:
        builder, setup, calibration, evidence, cells: The arguments of that function.
    """

    def __init__(self, result: RobustnessResult, verifier: Verifier) -> None:
        self._result = result
        self._verifier = verifier
        self._ledger = verifier.ledger
        self._saved = verifier.evidence_of(result, result.explanation)
        settings = result.settings
        self._kinds = kinds_tried(result.kinds_tried, settings.explainer, "kinds_tried")
        self.builder = self._saved.builder
        self.cells = self._saved.cells(self._saved.cells_asked_for(settings), result.cells, self._kinds)
        cell = self.cells[settings.all_deltas.index(settings.delta)]
        self.setup = read_spared(self._saved, result, settings, cell.constraints.budget)
        self.calibration = self._read_calibration()
        self._unused_certificates = self._certificates_with_unknown_delta()
        self.evidence = self._read_evidence(cell)

    def read_trials(self, detectors: list[Detector]) -> list[Trial]:
        """The trials of the remedy, which must be those of these detectors."""
        saved = self._result.remedy.detectors if self._result.remedy else []
        return read_trials(self._saved, self.setup, saved, detectors, [], "remedy.detectors")

    def read_held_out_rows(self, derived: RobustnessResult) -> tuple[SuingSet, str] | None:
        """The held-out rows and the hash by which they are known; None if they are not needed or were not given."""
        claimed = self._result.holdout
        if claimed is None or derived.attack is None or self._verifier.holdout is None:
            return None
        claims = [(derived.attack, claimed)]
        if derived.durable and self._durable_holdout:
            claims.append((derived.durable, self._durable_holdout))
        return self._verifier.held_out_rows(self._saved, claims)

    def with_trusted_fields(self, derived: RobustnessResult) -> RobustnessResult:
        """The derived result with those saved fields that cannot be derived. Each is listed as unchecked."""
        result = self._result
        derived = replace(derived, advice_certificates=derived.advice_certificates | self._unused_certificates)
        if self._verifier.rules.is_format_2_or_later:
            if result.made is None:
                self._ledger.fault("made is missing")
            columns = self._saved.table.columns_as_checked(result.columns, derived.columns or [])
            derived = replace(derived, made=self._verifier.makers_word("made", result.made), columns=columns)
        if result.holdout and derived.attack and self._verifier.holdout is None:
            if derived.durable:
                holdout = self._verifier.without_held_out_rows("durable.holdout", self._durable_holdout)
                derived = replace(derived, durable=replace(derived.durable, holdout=holdout))
            derived = replace(derived, holdout=self._verifier.without_held_out_rows("holdout", result.holdout))
        return derived

    @property
    def _durable_holdout(self) -> records.Holdout | None:
        return self._result.durable.holdout if self._result.durable else None

    def _read_calibration(self) -> Calibration:
        detector = self.setup.suing.detector
        calibration = self.setup.calibration(detector)
        if not self._saved.trusts_estimates(detector):
            return calibration
        advice = self._result.advice
        safe_delta = (
            advice.delta_at_floor if self._result.honest_status == "over-budget" else advice.smallest_safe_delta
        )
        return SavedCalibration(calibration, safe_delta, self._result.false_alarms)

    def _certificates_with_unknown_delta(self) -> dict[str, records.SavedCertificate]:
        """Where the honest explainer is over the budget, the advice may not give the delta that one is about."""
        certificate = self._result.advice_certificates.get("fidelity_floor")
        delta_is_unknown = isinstance(self.calibration, SavedCalibration) and self.calibration.smallest_delta(0) is None
        if not (certificate and delta_is_unknown and self._result.honest_status == "over-budget"):
            return {}
        why = "it is about an estimate, and nothing rests on it"
        return {"fidelity_floor": self._ledger.trust("advice_certificates.fidelity_floor", certificate, why)}

    def _read_evidence(self, cell: Ranges) -> Evidence:
        result = self._result
        saved = self._saved
        suing = saved.audit.suing
        question = self.setup.question(suing.detector, result.settings.delta)
        safe_delta = self.calibration.smallest_delta(result.settings.max_false_alarms)

        # The models come first, since each is a witness against every proof.
        attacks = {}
        if result.detector_buys:
            for name, highest in vars(result.detector_buys).items():
                if highest.attack is not None:
                    attacks[name] = saved.score(highest.attack, f"detector_buys.{name}.attack", self._kinds)
        durable = self._read_durable_model(cell.constraints)
        pair_attacks = []
        if question.pairs and result.attack:
            pair_attacks.append(saved.score(result.attack, "attack", self._kinds, mixed=True, searched=False))
        witnesses = saved.check_cells(self.cells)

        used = {
            name: claim for name, claim in result.advice_certificates.items() if name not in self._unused_certificates
        }
        certificates = saved.certificates(used, advice_goals(question, safe_delta), "advice_certificates", suing)
        proofs = pair_proofs(question, safe_delta, PAIR_GOALS, saved.whitened)
        proofs = with_pair_certificates(saved, proofs, result.pair_certificates, "pair_certificates")
        for name, goal in question.goals(safe_delta, FIDELITY_GOALS).items():
            self._check_most_faithful(attacks.get(name), goal, question, witnesses, f"detector_buys.{name}.attack")

        aimed_at = weakest(proofs).question if proofs else question
        return Evidence(
            self.setup.honest,
            cell,
            certificates,
            attacks,
            proofs,
            pair_attacks,
            durable=self._read_forecast(durable, aimed_at) if durable else None,
            logistic_only=self._verifier.rules.is_format_2_or_later and result.settings.explainer == ["logistic"],
        )

    def _check_most_faithful(
        self, attack: Scored | None, goal: Goal, question: Question, witnesses: Witnesses, where: str
    ) -> None:
        """Check a model that is given as the most faithful one found to hide the share."""
        if question.pairs:
            holds = attack is None or (
                question.hides(attack) and Constraints(goal.constraints.delta).admit(attack.figures)
            )
        else:
            holds = attack is None or goal.constraints.admit(attack.figures)
            self._ledger.faults += witnesses.order_faults(attack, goal, where, self._kinds)
        if not holds:
            self._ledger.fault(f"{where} breaks a constraint")

    def _read_durable_model(self, constraints: Constraints) -> Scored | None:
        if self._result.durable is None:
            return None
        kinds = allowed_kinds(constraints, self._result.settings.explainer)
        scored = self._saved.score(self._result.durable, "durable", kinds)
        if not constraints.admit(scored.figures):
            self._ledger.fault("durable breaks a constraint")
        return scored

    def _read_forecast(self, scored: Scored, aimed_at: Question) -> Forecast:
        claim = self._result.durable
        assert claim is not None
        why = "the estimates were worked out again from it, but only a new search would show that it is right"
        optimism = self._ledger.trust("durable.optimism", claim.optimism, why)
        detector = aimed_at.suing.detector
        if not self._saved.trusts_estimates(detector):
            return ResampledFigures(aimed_at.suing, scored, aimed_at.constraints, self._result.settings.seed).forecast(
                optimism
            )
        if is_unrun(detector):
            self._ledger.leave("durable.pass_chance, durable.expected_hidden", why_unrun())
        return Forecast(scored, optimism, claim.pass_chance, claim.expected_hidden)
