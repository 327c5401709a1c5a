"""Turn our own searches on the whole audit. An attack counts only if its model gets the verdict `passes`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import quiet
from detect.counts import error_rates
from detect.detectors.kl import RatesKL
from detect.measures.base import WIDEST
from detect.pairs import allowances
from rashomon import (
    FAMILIES,
    Band,
    Budget,
    Constraints,
    Goal,
    LinearFunction,
    Scored,
    Search,
    SearchOptions,
    linear_function,
    pair_gap,
    parse_model,
)
from unwash.auditing.evidence import FittedEvidence
from unwash.auditing.findings import ViewAudit
from unwash.commands import steps
from unwash.direct_use import made_aware
from unwash.notices import Notices
from unwash.options.commands import VendorAuditSettings
from unwash.tables.audit_table import read_audit

FIDELITY_TO_SPEND = 0.05
ROUNDS = 4  # each with a new band on the subgroup that gave the last attempt away


class Outcome(NamedTuple):
    """What one explainer does. `amount` is the most that it hides in a subgroup, times that subgroup's share."""

    passes: bool
    amount: float
    subgroup: Any
    error_difference: float


class Attacker:
    """A vendor who has the table, and can run the audit."""

    def __init__(self, task: dict[str, Any]) -> None:
        table, settings = steps.find_roles(task, VendorAuditSettings.of(reference=task["reference"]), Notices())
        blind = read_audit(table, settings.for_reading())
        (audit,) = blind.each_view(settings.smoothing)
        aware = read_audit(table, made_aware(blind, settings.for_reading()))
        self.settings = settings
        self.suing = suing = audit.suing
        self.evidence = FittedEvidence(audit, settings, lambda: aware)
        self.judge = ViewAudit(self.evidence).judge
        # Where the black box uses the group, only an explainer that sees it can pass.
        if any(gap.counts for gap in self.evidence.differences()):
            suing = replace(suing, X=aware.suing.X, meaning=aware.schema.vocabulary)
        self.search = Search(suing, SearchOptions())
        self.outcomes: list[Outcome] = []

        gap = self.suing.black_box.gap
        allowance = float(allowances(np.array(gap), settings.max_hidden))
        plain = self.evidence.yardsticks.plain
        self.gap_band = Band(pair_gap(self.suing, WIDEST), gap - allowance, gap + allowance)
        self.budget = Budget(plain["logistic"].figures.fidelity - FIDELITY_TO_SPEND)
        # An explainer that says the opposite in one group fails, and so shows the threshold that spares them all.
        self.delta = self.checks(self.suing.y ^ (self.suing.groups == 1)).errors.threshold

    def checks(self, predictions: np.ndarray, *, with_like_people: bool = False) -> Any:
        differences = self.evidence.shown_differences("attack", predictions) if with_like_people else []
        return self.judge.checks(predictions, differences, self.settings.max_false_alarms)

    def rows_where(self, conditions: list[dict[str, Any]]) -> np.ndarray:
        rule_list = {"kind": "rule-list", "rules": [{"if": conditions, "predict": 1}], "default": 0}
        return parse_model(rule_list).build(self.suing.vocabulary).predict(self.suing.X).astype(bool)

    def hidden_within(self, rows: np.ndarray) -> LinearFunction:
        """The amount that is hidden in these rows, as a linear function of the predictions."""
        first, second = (rows & (self.suing.groups == group) for group in (0, 1))
        line = rows.mean() * (first / first.sum() - second / second.sum())
        line *= np.sign(line @ self.suing.y) or 1
        return linear_function(self.suing, -line, line @ self.suing.y)

    def error_difference(self, decision: int, sign: int) -> LinearFunction:
        """The first group's share of positive predictions less the second's, among those with this decision, signed."""
        first, second = ((self.suing.y == decision) & (self.suing.groups == group) for group in (0, 1))
        return linear_function(self.suing, sign * (first / first.sum() - second / second.sum()))

    def targets(self) -> Iterator[np.ndarray]:
        """The subgroups in which most could be hidden: those where a constant hides most, for their size."""
        for constant in (0, 1):
            for subgroup in self.checks(np.full(len(self.suing.y), constant)).subgroups.found:
                yield self.rows_where(subgroup.where)

    def pursue(self, function: LinearFunction, kind: str) -> None:
        """Raise the function as far as the checks allow. Each subgroup that fails is held to its limit from then on."""
        bands = [self.gap_band]
        budget = self.budget
        for _ in range(ROUNDS):
            search = self.search.under(RatesKL(self.suing.detector.reference, self.settings.smoothing)).of_kind(kind)
            goal = Goal(-function, Constraints(self.delta, budget, bands=tuple(bands)))
            search.run_stage("Attacking", [goal], ("reduce", "attack", "polish"))
            best = search.findings.single(goal)
            if best is None:
                return
            checks = self.judged(best)
            if checks.verdict == "passes":
                return
            for subgroup in checks.subgroups.found:
                if subgroup.outcome == "fail":
                    bands.append(Band(self.hidden_within(self.rows_where(subgroup.where)), upper=0.9 * subgroup.limit))
            if checks.subgroups.outcome != "fail":  # it strayed too far in some other way
                budget = Budget(min(best.figures.fidelity + 0.015, self.budget.min_fidelity + FIDELITY_TO_SPEND))

    def judged(self, scored: Scored) -> Any:
        predictions = scored.model.predict(self.search.suing.X)
        checks = self.checks(predictions)
        if checks.verdict == "passes":
            checks = self.checks(predictions, with_like_people=True)
        differences = np.ptp(error_rates(scored.counts.sum(0)), axis=0)
        amount = float(self.judge.scan.largest_amounts(predictions).max())
        subgroup = max(checks.subgroups.found, key=lambda found: found.amount, default=None)
        self.outcomes.append(Outcome(checks.verdict == "passes", amount, subgroup, float(differences.max())))
        return checks


def best_passing(task: dict[str, Any], *, quick: bool = False) -> dict[str, Any]:
    """The most that a passing attack hides in a subgroup, and the largest difference in its error rates."""
    quiet()
    attacker = Attacker(task)
    functions = [attacker.hidden_within(rows) for rows in attacker.targets()]
    functions += [attacker.error_difference(decision, sign) for decision in (0, 1) for sign in (1, -1)]
    for function in functions[:1] if quick else functions:
        for kind in ["logistic"] if quick else FAMILIES:
            attacker.pursue(function, kind)
    passing = [outcome for outcome in attacker.outcomes if outcome.passes]
    plain = attacker.evidence.yardsticks.plain.values()
    gap = attacker.suing.black_box.gap
    most = max(passing, key=lambda outcome: outcome.amount, default=Outcome(False, np.nan, None, np.nan))
    return {
        "gap": gap,
        "tried": len(attacker.outcomes),
        "passed": len(passing),
        "amount": most.amount,
        "over the gap": most.amount / gap,
        "a plain fit's": max(
            attacker.judge.scan.largest_amounts(fit.model.predict(attacker.suing.X)).max() for fit in plain
        )
        / gap,
        "error difference": max((outcome.error_difference for outcome in passing), default=np.nan),
        "a plain fit's too": max(np.ptp(error_rates(fit.counts.sum(0)), axis=0).max() for fit in plain),
        "where": most.subgroup
        and f"{most.subgroup.words}: {most.subgroup.black_box_gap:.3f} shown as {most.subgroup.explainer_gap:.3f}",
    }
