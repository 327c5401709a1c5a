"""How the black box treats the groups, in words and as tables. A group of under five rows is given no figures."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from detect.like_for_like import LikeForLikeGap
from detect.measures import MEASURES
from detect.measures.base import ratio_of
from detect.rates import FEWEST_ROWS, GroupRate
from unwash.notices import quoted
from unwash.reports.blocks import Block, Paragraph, Section, TextTable, paragraphs
from unwash.reports.wording import compliance
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, points, ratio
from unwash.reports.wording.sentences import series
from unwash.results.audits import BlackBoxFindings

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

MOST_PAIRS = 15  # in a table: all those of six groups
BOTH_CAUSES = "The cause is the group itself, or something that the table lacks."


class DecisionWording(Wording):
    """The same words, with a side of a cutoff spelt out."""

    @property
    def says_yes(self) -> str:
        side, _, cutoff = decision_name(self.positive).partition(" ")
        if self.favourable or side not in ("<", ">="):
            return super().says_yes
        return f"gives a score of {cutoff} or more" if side == ">=" else f"gives a score under {cutoff}"


def wording_of(result: VendorAuditResult, findings: BlackBoxFindings) -> Wording:
    settings = result.settings
    return DecisionWording(
        measure=MEASURES[settings.measure],
        rate=findings.rate,
        outcome=settings.outcome,
        strata=settings.strata,
        sample_weight=settings.sample_weight,
        positive=findings.positive,
        favourable=findings.favourable,
        group_count=len(findings.groups),
    )


def decision_name(positive: Sequence[str]) -> str:
    """What a decision is called in a table or a title, such as "approve" or ">= 600"."""
    return " or ".join(value.removesuffix(".0") if value.startswith(("< ", ">= ")) else value for value in positive)


def given(words: Wording) -> str:
    """What people with the positive decision are said to be: "approved", or such as "given 'refer'"."""
    return "approved" if words.favourable else words.says_yes.replace("gives", "given", 1)


def tiny_groups(findings: BlackBoxFindings) -> set[str]:
    """The groups of which a rate could point to a person."""
    return {row.group for row in findings.rates if row.rows < FEWEST_ROWS}


def gap_in_words(words: Wording, gap: float) -> str:
    """Such as "a gap of 25.8 points" or, under the impact ratio, "a ratio of 0.58"."""
    return f"a ratio of {gap_figure(words, gap)}" if words.is_ratio else f"a gap of {points(gap)}"


def gap_figure(words: Wording, gap: float) -> str:
    """A gap in points, or as a ratio, for a table."""
    return ratio(float(ratio_of(gap))) if words.is_ratio else number(100 * gap, 1)


def two_rates(words: Wording, groups: Sequence[str], rates: Sequence[float], rate: str) -> str:
    """Such as "approves 62.0% of 'a' and 36.2% of 'b'"."""
    shares = " and ".join(f"{share:.1%} of {quoted(group)}" for group, share in zip(groups, rates, strict=True))
    return words.gives(shares) + words.among(rate)


def by_groups(sensitive: Sequence[str]) -> str:
    """The start of a sentence, which says what the groups are of. Their names may be a bare yes and no."""
    return f"By {series(map(quoted, sensitive))}, the black box"


def widest_gap(words: Wording, findings: BlackBoxFindings, sensitive: Sequence[str]) -> str:
    """A sentence on the groups with the highest and the lowest rate."""
    rates = [row for row in findings.rates if row.rate == findings.rate and row.group not in tiny_groups(findings)]
    if len(rates) < 2:
        return "No two groups are large enough for their rates to be shown."
    ends = rates[0], rates[-1]
    if ends[0].value == ends[1].value:
        return f"{words.no_gap()}."
    gap = float(words.measure.lead(ends[0].value, ends[1].value))
    both = two_rates(words, [end.group for end in ends], [end.value for end in ends], findings.rate)
    return f"{by_groups(sensitive)} {both}: {gap_in_words(words, gap)}."


def four_fifths(words: Wording, findings: BlackBoxFindings) -> list[str]:
    """A sentence on the four-fifths rule, if that is about these rates. It leaves out any tiny group."""
    tiny = tiny_groups(findings)
    rates = [row for row in findings.rates if row.group not in tiny]
    if not words.has_impact_ratio or len(rates) < 2 or (lowest := rates[-1]).ratio is None:
        return []
    interval = lowest.ratio_interval if tiny else findings.ratio_interval
    return [compliance.standing(words, lowest.ratio, interval or findings.ratio_interval, ratio(lowest.ratio))]


def among_like_people(words: Wording, findings: BlackBoxFindings) -> str:
    """A sentence or two on the widest difference between like people."""
    if findings.like_for_like is None:
        return "The table has no other columns, so people with like features cannot be compared."
    counted = [gap for gap in _shown(findings.like_for_like, findings) if gap.counts]
    if not counted:
        return "Among people with like features, no difference was found that is beyond chance and counts."
    return f"{like_difference(words, counted[0])}. {BOTH_CAUSES}"


def like_difference(words: Wording, gap: LikeForLikeGap) -> str:
    """A sentence, without its full stop, on one difference between like people."""
    favoured, other = map(quoted, gap.groups)
    return (
        f"Among people with like features, the black box {words.gives(favoured)} about {points(gap.difference)} more "
        f"often than {other}"
    )


def tables(words: Wording, findings: BlackBoxFindings, sensitive: Sequence[str]) -> Iterator[Block]:
    """The table that a bias audit publishes: for each sensitive column, and for their intersections."""
    for of_column in findings.by_column:
        if of_column.shown_rates:
            yield _rates(words, of_column.column, of_column.shown_rates)
    yield _rates(words, " & ".join(sensitive), findings.rates)
    notes = ["A ratio is a group's rate over the highest, rounded down. Each interval is a 95% interval by itself."]
    if tiny_groups(findings):
        notes.append("A group of fewer than five people is given no figures, since they could point to a person.")
    if any(of_column.shown_rates != of_column.rates for of_column in findings.by_column):
        notes.append("Where subtracting would reveal them, they are left out of the tables by column too.")
    yield Paragraph(" ".join(notes), "aside")


def like_people(words: Wording, findings: BlackBoxFindings) -> list[Block]:
    """Each pair's difference between like people, or of many the widest."""
    gaps = _shown(findings.like_for_like or [], findings)
    if not gaps:
        return []
    shown = gaps[:MOST_PAIRS]
    columns = {
        "favoured": [gap.groups[0] for gap in shown],
        "over": [gap.groups[1] for gap in shown],
        "difference (points)": [number(100 * gap.difference, 1) for gap in shown],
        "99% interval": [" to ".join(number(100 * end, 1) for end in gap.interval) for gap in shown],
        "counts": ["yes" if gap.counts else "no" for gap in shown],
    }
    if not words.favourable:
        columns = {"gets it more often": columns.pop("favoured"), "than": columns.pop("over"), **columns}
    notes = ["These are estimates. A difference counts if it is beyond chance, and over the allowance of its gap."]
    if len(shown) < len(gaps):
        notes.append(f"They are the widest {len(shown)} of {len(gaps):,}; result.json has all.")
    table = TextTable.from_columns(columns, text_columns=(0, 1))
    return [Section("Among people with like features", [table, *paragraphs([" ".join(notes)], "aside")])]


def _shown(gaps: Sequence[LikeForLikeGap], findings: BlackBoxFindings) -> list[LikeForLikeGap]:
    tiny = tiny_groups(findings)
    return [gap for gap in gaps if tiny.isdisjoint(gap.groups)]


def _rates(words: Wording, heading: str, rates: Sequence[GroupRate]) -> TextTable:
    yes = given(words)
    rows = [
        [
            heading,
            "people",
            yes,
            "rate",
            "impact ratio" if words.has_impact_ratio else "ratio",
            "rate's interval",
            "ratio's interval",
        ]
    ]
    # The place of a tiny group in the order would show its rate.
    for row in sorted(rates, key=lambda row: row.group if row.rows < FEWEST_ROWS else ""):
        name = f"{row.group}, {row.rate}" if words.has_two_rates else row.group
        if row.rows < FEWEST_ROWS:
            rows.append([name, f"under {FEWEST_ROWS}", *"-----"])
            continue
        low, high = row.interval
        figures = [f"{row.rows:,}", f"{row.positives:,}", f"{row.value:.1%}", ratio(row.ratio)]
        rows.append([name, *figures, f"{low:.1%} to {high:.1%}", _ratio_interval(row.ratio_interval)])
    return TextTable(rows)


def _ratio_interval(interval: Sequence[float] | None) -> str:
    """Its ends, rounded outwards."""
    if interval is None:
        return "-"
    low, high = interval
    return f"{ratio(low)} to {ratio(math.ceil(high * 100) / 100 if math.isfinite(high) else high)}"
