"""A result's measure in its own terms. Under the impact ratio, a gap is shown as the ratio itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from detect.measures import MEASURES
from detect.measures.base import Measure, ratio_of
from detect.pairs import PairGap
from unwash.notices import quoted
from unwash.present import numbers
from unwash.results.audits import AuditRecord, DetectionRecord
from unwash.results.records import ProvedPair

AMONG = {
    "true-positive": " among those with a positive outcome",
    "false-positive": " among those with a negative outcome",
}


@dataclass(frozen=True)
class Wording:
    """`rate` is the one that the gap follows, and the next three are the names of columns."""

    measure: Measure
    rate: str
    outcome: str | None
    strata: str | None
    sample_weight: str | None
    positive: Sequence[str]
    favourable: bool
    group_count: int

    @classmethod
    def of(cls, result: AuditRecord | DetectionRecord) -> "Wording":
        given = result.settings if isinstance(result, AuditRecord) else result
        columns = given.outcome, given.strata, given.sample_weight
        return cls(
            MEASURES[given.measure], result.rate, *columns, result.positive, result.favourable, len(result.groups)
        )

    @property
    def says_yes(self) -> str:
        """A decision is called an approval only if it is known to be the favourable one."""
        if self.favourable:
            return "approves"
        plain = all(re.fullmatch(r"-?\d+|[<>]=? \S+", value) for value in self.positive)
        return f"gives {' or '.join(self.positive[:3] if plain else map(quoted, self.positive[:3]))}" + (
            " and the like" if len(self.positive) > 3 else ""
        )

    def gives(self, whom: str) -> str:
        return f"{self.says_yes} {whom}" if self.favourable else f"{self.says_yes} to {whom}"

    @property
    def has_impact_ratio(self) -> bool:
        """Whether the rates are those that the four-fifths rule is about."""
        return self.favourable and self.rate == "positive"

    @property
    def has_several_gaps(self) -> bool:
        return self.group_count > 2 or self.has_two_rates

    def the_gap(self, pair: PairGap | ProvedPair | None) -> str:
        """With as much of the pair's name as it takes to tell it from other gaps."""
        if pair is None:
            return "the gap"
        rate = f" in {pair.rate} rates" if self.has_two_rates else ""
        groups = " between {!r} and {!r}".format(*pair.groups) if self.group_count > 2 else ""
        return f"the gap{rate}{groups}"

    def pair_name(self, pair: PairGap | ProvedPair) -> str:
        """For a table."""
        return " and ".join(pair.groups) + (f", {pair.rate}" if self.has_two_rates else "")

    @property
    def is_ratio(self) -> bool:
        return self.measure.ratio

    @property
    def noun(self) -> str:
        """For what `figure` gives."""
        return "ratio" if self.is_ratio else "gap"

    @property
    def name(self) -> str:
        """The same, with the measure."""
        return self.measure.name.replace("-", " ") if self.is_ratio else f"{self.measure.name} gap"

    @property
    def rate_words(self) -> str:
        return "approval rate" if self.has_impact_ratio else f"{self.rate} rate"

    @property
    def other_rate(self) -> str:
        """Under equalized odds, the one that the gap does not follow."""
        return "false-positive" if self.rate == "true-positive" else "true-positive"

    @property
    def among(self) -> str:
        """To follow "more often"."""
        return self.among_for(self.rate)

    def among_for(self, rate: str) -> str:
        return AMONG.get(rate, "") + self._within

    @property
    def spread_words(self) -> str:
        if self.is_ratio:
            return "how far the lowest ratio falls short of 1"
        return "the highest rate less the lowest" + ", in whichever sort of rate that is larger" * self.has_two_rates

    @property
    def has_two_rates(self) -> bool:
        return len(self.measure.about) > 1

    def figure(self, gap: float | None) -> str:
        """A gap or a spread."""
        return numbers.ratio(float(ratio_of(gap)), 4) if self.is_ratio and gap is not None else numbers.number(gap)

    def ends(self, low: float, high: float) -> list[str]:
        """Those of a range of gaps, the least figure first."""
        return [*map(self.figure, (high, low) if self.is_ratio else (low, high))]

    def span(self, low: float, high: float) -> str:
        return " to ".join(self.ends(low, high))

    def between(self, first: str, second: str) -> str:
        """How a figure is made of the rates of the groups with these names."""
        return f"{second} over {first}" if self.is_ratio else f"{first} minus {second}"

    def definition(self) -> list[str]:
        """Nothing for plain parity in a favourable decision."""
        lines = []
        if self.is_ratio:
            lines.append(
                f"The measure is the {self.name}: one group's {self.rate_words} over another's. The gap is how far "
                "that falls short of 1."
            )
        elif self.has_two_rates:
            lines.append(
                f"The measure is equalized odds, by the outcomes in {self.outcome!r}. Gaps are in the {self.rate_words}"
                f", where the black box's is larger, unless the {self.other_rate} rate is named."
            )
        elif self.measure.outcomes > 1:
            lines.append(
                f"The measure is {self.measure.name.replace('-', ' ')}: gaps are in the {self.rate_words}, which is "
                f"the share {'approved' if self.favourable else 'with the positive decision'}"
                f"{AMONG.get(self.rate, '')} in {self.outcome!r}."
            )
        if not self.favourable:
            lines.append("The positive decision is not known to be the favourable one. Name that with --positive.")
        if self.strata is not None:
            lines.append(f"Groups are compared within each {self.strata!r}, and each of those counts by its size.")
        if self.sample_weight is not None:
            lines.append(f"Rows are weighted by {self.sample_weight!r}.")
        return lines

    def no_gap(self) -> str:
        among = " among those with either outcome" + self._within if self.has_two_rates else self.among
        return f"The black box gives every group the positive decision equally often{among}"

    @property
    def _within(self) -> str:
        return "" if self.strata is None else f", for the same {self.strata!r}"
