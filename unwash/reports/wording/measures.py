"""A result's fairness measure in its own terms. Under the impact ratio, a gap is shown as the ratio itself."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from detect.measures import MEASURES
from detect.measures.base import Measure, ratio_of
from detect.messages import OptionName
from unwash.notices import quoted
from unwash.options.groups import MeasureOptions
from unwash.reports.wording import numbers

if TYPE_CHECKING:
    from unwash.commands.alternatives import AlternativesResult
    from unwash.commands.base import AuditResult
    from unwash.commands.fraud_detect import DetectionResult

AMONG = {
    "true-positive": " among those with a positive outcome",
    "false-positive": " among those with a negative outcome",
}


class NamedPair(Protocol):
    """Whatever is about two groups in one rate."""

    @property
    def groups(self) -> list[str]: ...

    @property
    def rate(self) -> str: ...


@dataclass(frozen=True)
class Wording:
    """The words for one result's rates and gaps.

    Attributes:
        rate: The rate that the gap follows, such as "true-positive".
        outcome, strata, sample_weight: The names of the columns that had these roles.
        positive, favourable: The decisions that were taken as 1, and whether people are known to want them.
    """

    measure: Measure
    rate: str
    outcome: str | None
    strata: str | None
    sample_weight: str | None
    positive: Sequence[str]
    favourable: bool
    group_count: int

    @classmethod
    def of(cls, result: AuditResult) -> Wording:
        return cls.from_parts(result, result.settings)

    @classmethod
    def from_parts(
        cls, result: AuditResult | DetectionResult | AlternativesResult, measured: MeasureOptions | DetectionResult
    ) -> Wording:
        """The words for a result whose measure and columns are named in `measured`."""
        return cls(
            measure=MEASURES[measured.measure],
            rate=result.rate,
            outcome=measured.outcome,
            strata=measured.strata,
            sample_weight=measured.sample_weight,
            positive=result.positive,
            favourable=result.favourable,
            group_count=len(result.groups),
        )

    @property
    def is_ratio(self) -> bool:
        return self.measure.ratio

    @property
    def has_two_rates(self) -> bool:
        """Whether the measure compares two rates, as equalized odds does."""
        return len(self.measure.about) > 1

    @property
    def has_several_gaps(self) -> bool:
        return self.group_count > 2 or self.has_two_rates

    @property
    def has_impact_ratio(self) -> bool:
        """Whether the rates are those that the four-fifths rule is about."""
        return self.favourable and self.rate == "positive"

    @property
    def says_yes(self) -> str:
        """The verb for a positive decision. That is called an approval only if it is known to be favourable."""
        if self.favourable:
            return "approves"
        needs_no_quotes = all(re.fullmatch(r"-?\d+|[<>]=? \S+", value) for value in self.positive)
        values = " or ".join(value if needs_no_quotes else quoted(value) for value in self.positive[:3])
        return f"gives {values} and the like" if len(self.positive) > 3 else f"gives {values}"

    def gives(self, whom: str) -> str:
        """That verb with its object: "approves everyone", or "gives 1 to everyone"."""
        return f"{self.says_yes} {whom}" if self.favourable else f"{self.says_yes} to {whom}"

    def the_gap(self, pair: NamedPair | None) -> str:
        """The words "the gap", with as much of the pair's name as it takes to tell it from other gaps."""
        if pair is None:
            return "the gap"
        rate = f" in {pair.rate} rates" if self.has_two_rates else ""
        groups = " between {!r} and {!r}".format(*pair.groups) if self.group_count > 2 else ""
        return f"the gap{rate}{groups}"

    def pair_name(self, pair: NamedPair) -> str:
        """A pair of groups as a cell of a table names it."""
        groups = " and ".join(pair.groups)
        return f"{groups}, {pair.rate}" if self.has_two_rates else groups

    @property
    def noun(self) -> str:
        """What `figure` shows: "ratio" or "gap"."""
        return "ratio" if self.is_ratio else "gap"

    @property
    def name(self) -> str:
        """That noun with the measure, such as "parity gap" or "impact ratio"."""
        return self.measure.name.replace("-", " ") if self.is_ratio else f"{self.measure.name} gap"

    @property
    def rate_words(self) -> str:
        """The name of the rate that the gap follows, such as "approval rate"."""
        return "approval rate" if self.has_impact_ratio else f"{self.rate} rate"

    @property
    def other_rate(self) -> str:
        """Under equalized odds, the rate that the gap does not follow."""
        return "false-positive" if self.rate == "true-positive" else "true-positive"

    def among(self, rate: str) -> str:
        """The people whom this rate is about, to follow the words "more often". It is empty for everyone."""
        return AMONG.get(rate, "") + self._within_strata

    @property
    def spread_words(self) -> str:
        """A definition of the spread."""
        if self.is_ratio:
            return "how far the lowest ratio falls short of 1"
        if self.has_two_rates:
            return "the highest rate less the lowest, in whichever sort of rate that is larger"
        return "the highest rate less the lowest"

    def figure(self, gap: float | None) -> str:
        """A gap or a spread as text. Under the impact ratio it is shown as the ratio."""
        return numbers.ratio(float(ratio_of(gap)), 4) if self.is_ratio and gap is not None else numbers.number(gap)

    def ends(self, low: float, high: float) -> list[str]:
        """The two ends of a range of gaps as text, with the lesser figure first."""
        return [self.figure(gap) for gap in ((high, low) if self.is_ratio else (low, high))]

    def span(self, low: float, high: float) -> str:
        """A range of gaps as text."""
        return " to ".join(self.ends(low, high))

    def between(self, first: str, second: str) -> str:
        """How a figure is made of the rates of the groups with these names."""
        return f"{second} over {first}" if self.is_ratio else f"{first} minus {second}"

    def definition(self, *, follows_one_rate: bool = True) -> list[str]:
        """Sentences that define the measure. Plain parity in a favourable decision needs none."""
        lines = []
        if self.is_ratio:
            lines.append(
                f"The measure is the {self.name}: one group's {self.rate_words} over another's. The gap is how far "
                "that falls short of 1."
            )
        elif self.has_two_rates:
            gaps = "The gap is that in true-positive rates or that in false-positive rates, whichever is wider."
            if follows_one_rate:
                gaps = (
                    f"Gaps are in the {self.rate_words}, where the black box's is larger, unless the "
                    f"{self.other_rate} rate is named."
                )
            lines.append(f"The measure is equalized odds, by the outcomes in {self.outcome!r}. {gaps}")
        elif self.measure.outcomes > 1:
            lines.append(
                f"The measure is {self.measure.name.replace('-', ' ')}: gaps are in the {self.rate_words}, which is "
                f"the share {'approved' if self.favourable else 'with the positive decision'}"
                f"{AMONG.get(self.rate, '')} in {self.outcome!r}."
            )
        if not self.favourable:
            lines.append(
                f"The positive decision is not known to be the favourable one. Name that with {OptionName('positive')}."
            )
        if self.strata is not None:
            lines.append(f"Groups are compared within each {self.strata!r}, and each of those counts by its size.")
        if self.sample_weight is not None:
            lines.append(f"Rows are weighted by {self.sample_weight!r}.")
        return lines

    def no_gap(self) -> str:
        """A sentence, without its full stop, that says that the black box has no gap."""
        among = (
            f" among those with either outcome{self._within_strata}" if self.has_two_rates else self.among(self.rate)
        )
        return f"The black box gives every group the positive decision equally often{among}"

    @property
    def _within_strata(self) -> str:
        return "" if self.strata is None else f", for the same {self.strata!r}"
