"""The points at which `verify` depends on the release that made a result."""

from typing import Any, TypeVar

from adversary.audit.question import pairs_to_judge
from detect.arrays import Floats
from detect.measures.base import GroupPair
from rashomon import Certificate, Constraints, Cut, Figures, Logistic, Span, SuingSet, WhitenedRows, find_span
from unwash.options.groups import BudgetSettings
from unwash.results import records
from unwash.results.builder import Builder
from unwash.tables.audit_table import AuditTable
from unwash.tables.reading import Reading

Settings = TypeVar("Settings", bound=BudgetSettings)


class ReleaseRules:
    """The rules of this release. `unwash.earlier_formats` overrides those that were once otherwise.

    Attributes:
        reads_as_before_format_3: Whether the table is read with `Reading.before_format_3`.
        is_format_2_or_later: From then on a verdict comes with a remedy, a date and an overview of the columns, may
            be about logistic models alone, and spares cross-validated predictions.
    """

    reads_as_before_format_3 = False
    is_format_2_or_later = True

    def refuse_if_superseded(self) -> None:
        """Raise InputError, before anything is checked, if the result rests on a score that has been replaced."""

    def conclude(self) -> None:
        """After the figures are checked, note or raise whatever else must be said of a result of that release."""

    def as_saved(self, derived: dict[str, Any]) -> dict[str, Any]:
        """The JSON of a derived result, with no more in it than that release could say."""
        return derived

    def input_as_saved(self, saved: records.Input, derived: records.Input) -> records.Input:
        """What the result should say of its table."""
        return derived

    def record_retired_choices(self, saved: records.Input, reading: Reading) -> None:
        """Enter in the reading those of the saved choices that are no longer made."""

    def builder(self, audit: AuditTable, source: records.Input) -> Builder:
        return Builder(audit, source)

    def budget_settings(self, settings: Settings, vendor: Figures | None) -> Settings:
        """The settings from which the budgets follow, given the figures of any vendor's explainer."""
        return settings

    def pairs_to_judge(self, suing: SuingSet) -> tuple[GroupPair, ...]:
        return pairs_to_judge(suing)

    def trusts_estimates(self) -> bool:
        """Whether resampled estimates are taken as saved. If so, this lists them as unchecked."""
        return False

    def gap_interval(self, saved: list[float], derived: list[float], suing: SuingSet) -> list[float]:
        """What a calibration should give as the interval of the black box's gap."""
        return derived

    def find_span(self, whitened: WhitenedRows, honest: Logistic) -> Span:
        """The span of the features, on which cuts are evaluated."""
        return find_span(whitened, honest.rounding(whitened))

    def cut(self, span: Span, chances: Floats) -> Cut:
        return Cut.at(span, chances)

    def as_claimed(self, certificate: Certificate, claimed_value: float, constraints: Constraints) -> Certificate:
        """A certificate that has been evaluated again, as it counts for the result that claims this value of it."""
        return certificate

    def excuses_honest_model(self, suing: SuingSet, honest: Logistic) -> bool:
        """Whether a model that fails today's test of the honest one passed that release's."""
        return False
