"""How a result of format 1 or 2 is checked: against the settings that it recorded, and by the rules of its release."""

from dataclasses import replace

from adversary.audit.question import Question
from detect.detection import Detection
from detect.errors import InputError
from detect.measures.base import hidden_share
from rashomon import Figures, Ranges, Scored
from unwash.results import records
from unwash.results.audits import AuditRecord, RangeRecord, Record
from unwash.results.outdated import OLD_VIOLATION, rests_on_the_old_violation, vendor_set_the_floor
from unwash.results.threshold_builder import ThresholdBuilder
from unwash.settings import RangeSettings
from unwash.tables.audit_table import AuditTable
from unwash.tables.reading import TableRule
from unwash.verification.ledger import Ledger

MADE_OTHERWISE = "these are resampled estimates, which an earlier release made in another way"

RULES_OF_FORMAT_2 = {
    TableRule.FIRST_ROW,
    TableRule.MISSING_LIST,
    TableRule.LOWEST_BAND,
    TableRule.CENTURY,
    TableRule.MONTHS,
}


def refuse_another_reading(saved: Record, ledger: Ledger) -> None:
    """Refuse a result whose table is now read otherwise, once its figures have been checked.

    The safe readings are waived for that check, as `--as-is` would waive them, so a false figure is still found. Other
    rules cannot be waived: where one of those applied, a figure that differs may be owed to it.
    """
    if saved.format >= 3:
        return
    rules = ledger.rules_waived
    if ledger.faults:
        rules = ledger.rules_followed - (RULES_OF_FORMAT_2 if saved.format == 2 else set())
    if rules:
        named = "; ".join(rule for rule in TableRule if rule in rules)
        raise InputError(
            f"This result rests on a table that is now read otherwise, so it is called neither true nor false. Its "
            f"release did not follow today's rule: {named}. Run it again."
        )


def refuse_superseded(saved: Record) -> None:
    if rests_on_the_old_violation(saved):
        raise InputError(f"This result cannot be checked, which says nothing against it. {OLD_VIOLATION} Run it again.")


def settings_as_applied(saved: RangeRecord, vendor: Figures | None) -> RangeSettings:
    if vendor is None or not vendor_set_the_floor(saved):
        return saved.settings
    return saved.settings.model_copy(update={"min_fidelity": [vendor.fidelity]})


class EarlierBuilder(ThresholdBuilder):
    """Every share hidden was that of the spread, and the vendor's explainer was held to the cell's own floor."""

    def __init__(
        self, audit: AuditTable, source: records.Input, notices: list[str], saved: AuditRecord, ledger: Ledger
    ) -> None:
        super().__init__(audit, source, notices)
        self.saved, self.ledger = saved, ledger

    def detection(self, found: Scored, delta: float | None) -> Detection:
        detection = super().detection(found, delta)
        return replace(detection, hidden=hidden_share(detection.explainer_spread, detection.black_box_gap))

    def explanation(self, min_fidelity: float) -> records.Explanation | None:
        if (derived := super().explanation(min_fidelity)) is None:
            return None
        finding, hidden = derived.finding, hidden_share(derived.spread, self.suing.black_box.spread)
        given = getattr(self.saved, "explanation", None)
        if finding and given and given.finding:
            interval = self.ledger.trust(
                "explanation.finding.hidden_interval", given.finding.hidden_interval, MADE_OTHERWISE
            )
            finding = replace(finding, hidden_interval=interval, reverses=hidden is not None and derived.gap < 0)
        return replace(derived, hidden=hidden, finding=finding)

    def placement(
        self, given: records.Explanation | None, question: Question, cell: Ranges
    ) -> records.Placement | None:
        held = given and replace(given, min_fidelity=cell.constraints.budget.min_fidelity)
        return super().placement(held, question, cell)

    def vendor_evades(self, placement: records.Placement | None, question: Question) -> bool:
        """In format 1 the vendor's explainer had no part in the verdict."""
        return self.saved.format > 1 and super().vendor_evades(placement, question)
