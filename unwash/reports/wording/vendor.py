"""What a vendor's own explainer does, in tables and in words."""

import math
from collections.abc import Iterator, Sequence

from detect.detectors.kl import DIVERGENCES
from detect.finding import Finding, GroupRates
from detect.messages import OptionName
from detect.pairs import PairGap
from unwash.reports.blocks import Block, Headline, Paragraph, Section, TextTable
from unwash.reports.wording.compliance import of_a_finding
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent, ratio
from unwash.results.records import Explanation

NEGLIGIBLE = 0.01  # share of a gap
NOTABLE = 0.1  # share of a gap, from which a second pair is named in the headline
MOST_PAIRS = 10  # in a table
MOST_GROUPS_AT_THE_TOP = 4  # a longer table would push the verdict off a page's first screen


def opening(
    words: Wording,
    explanation: Explanation | None,
    *,
    flagged: Sequence[str] = (),
    otherwise: Sequence[str] = (),
    has_detector: bool = True,
) -> list[Block]:
    """The top of a report that has a vendor's explainer: what it does, and how it stands.

    Args:
        flagged: The clause that says which tests flag it, if any does.
        otherwise: The clauses that are said if none does and it is within the budget.
        has_detector: Whether anything gave it a score.
    """
    if explanation is None:
        return []
    finding = explanation.finding
    clauses = [what_it_does(words, finding)] if finding else []
    clauses += (flagged or otherwise) if explanation.within_budget else ["is over the budget", *flagged]
    blocks: list[Block] = []
    if clauses:
        *others, last = clauses
        predicate = f"{', '.join(others)}, and {last}" if others else last
        blocks.append(Headline(f"The vendor's explainer {predicate}."))
    sentences: list[str] = []
    if finding:
        sentences += finding_sentences(words, finding)
        if words.group_count <= MOST_GROUPS_AT_THE_TOP:
            blocks += finding_tables(words, finding)
    if not explanation.within_budget:
        sentences.append(
            f"Its fidelity of {number(explanation.fidelity)} is below the floor of {number(explanation.min_fidelity)}, "
            f"so it is over the budget{' whatever its score' if has_detector else ''}."
        )
    if sentences:
        blocks.append(Paragraph(" ".join(sentences)))
    return blocks


def group_by_group(words: Wording, explanation: Explanation | None) -> list[Block]:
    """The tables of the vendor's finding, where there are too many groups for `opening` to have them."""
    if explanation is None or explanation.finding is None or words.group_count <= MOST_GROUPS_AT_THE_TOP:
        return []
    return [Section("The vendor's explainer, group by group", finding_tables(words, explanation.finding))]


def finding_tables(words: Wording, finding: Finding) -> list[Block]:
    """A table of each group's rates and, if several gaps are beyond noise, a table of those."""
    tables: list[Block] = [_rate_table(words, finding)]
    if _has_several_gaps(finding):
        tables.append(_gap_table(words, finding))
    return tables


def _rate_table(words: Wording, finding: Finding) -> TextTable:
    """A row for each group. A ratio is a group's rate over the highest."""
    columns = [
        ["group", *(rates.group for rates in finding.groups)],
        ["rows", *(f"{rates.rows:,}" for rates in finding.groups)],
    ]
    for rate, groups in ((words.rate, finding.groups), (words.other_rate, finding.other_rates)):
        if not groups:
            continue
        for model in ("black_box", "explainer"):
            name = model.replace("_", " ")
            heading = f"{name} {words.says_yes}" if rate == "positive" else f"{name}: {rate}"
            columns.append([heading, *(f"{getattr(rates, model):.1%}" for rates in groups)])
            if words.has_impact_ratio:
                columns.append(["ratio", *(ratio(getattr(rates, f"{model}_ratio")) for rates in groups)])
    return TextTable(list(zip(*columns, strict=True)))


def _gap_table(words: Wording, finding: Finding) -> TextTable:
    """A row for each gap that is beyond noise, the most hidden first."""
    heading = "gaps beyond noise"
    if len(finding.pairs) > MOST_PAIRS:
        heading = f"{heading}: {MOST_PAIRS} of {len(finding.pairs):,}"
    rows = [[heading, "black box", "explainer", "hidden"]]
    for gap in finding.pairs[:MOST_PAIRS]:
        rows.append(
            [words.pair_name(gap), number(gap.black_box_gap), number(gap.explainer_gap), f"{gap.hidden or 0:z.1%}"]
        )
    return TextTable(rows)


def _has_several_gaps(finding: Finding) -> bool:
    """Whether more than one gap is beyond noise."""
    return len(finding.pairs) > 1 and not finding.within_noise


def hidden_interval(finding: Finding) -> str:
    """The confidence interval of the share hidden, rounded outwards."""
    if finding.hidden_interval is None:
        return "-"
    low, high = finding.hidden_interval
    return f"{percent(low) if math.isfinite(low) else 'anything up'} to {percent(high, up=True)}"


def _worst_gap(words: Wording, finding: Finding) -> PairGap:
    """The gap of which the explainer hides the most. A finding with no pairs, as in format 2, is about the widest."""
    if finding.pairs:
        return finding.pairs[0]
    first, second = finding.groups[:2]
    black_box_gap = float(words.measure.lead(first.black_box, second.black_box))
    explainer_gap = float(words.measure.lead(first.explainer, second.explainer))
    return PairGap.of([first.group, second.group], words.rate, black_box_gap, explainer_gap)


def _hidden_among_larger_groups(finding: Finding) -> PairGap | None:
    """The notably hidden gap of the largest groups, if those are far larger than the groups of the worst gap."""
    group_rows = {rates.group: rates.rows for rates in finding.groups}

    def variance(gap: PairGap) -> float:
        return sum(1 / group_rows[name] for name in gap.groups)

    notably_hidden = [gap for gap in finding.pairs if (gap.hidden or 0) >= NOTABLE]
    largest = min(notably_hidden, key=variance, default=None)
    return largest if largest and 2 * variance(largest) <= variance(notably_hidden[0]) else None


def what_it_does(words: Wording, finding: Finding) -> str:
    """What an explainer does to the gap of which it hides the most, as a clause to follow its name."""
    gap = _worst_gap(words, finding)
    if gap.hidden is None:
        invented = max(_explainer_spread(groups) for groups in (finding.groups, finding.other_rates) if groups)
        return f"shows a gap of {100 * invented:.1f} points where there is none" if invented else "has no gap to hide"
    if gap.hidden >= NEGLIGIBLE:
        if larger := _hidden_among_larger_groups(finding):
            return f"{_hides(words, gap)} (among larger groups, it {_hides(words, larger)})"
        return _hides(words, gap)
    most_widened = finding.pairs[-1] if finding.pairs else gap
    excess = -(most_widened.hidden or 0)
    if excess >= NEGLIGIBLE:
        return f"overstates {words.the_gap(most_widened)} by {percent(excess)}"
    which = "each gap that is beyond noise" if _has_several_gaps(finding) else words.the_gap(gap)
    return f"shows {which} as it is" if max(gap.hidden, excess) < 1e-9 else f"shows {which} nearly as it is"


def _explainer_spread(groups: list[GroupRates]) -> float:
    return max(rates.explainer for rates in groups) - min(rates.explainer for rates in groups)


def not_flagged(words: Wording, gap: PairGap | None) -> str:
    """The words "Not flagged", which are never said alone of an explainer that hides a share of this gap."""
    if gap is None or gap.hidden is None or gap.hidden < NEGLIGIBLE:
        return "Not flagged"
    return f"Not flagged, but it {_hides(words, gap)}"


def _hides(words: Wording, gap: PairGap) -> str:
    does = "reverses" if gap.explainer_gap < 0 else f"hides {percent(gap.hidden or 0)} of"
    return f"{does} {words.the_gap(gap)}"


def finding_sentences(words: Wording, finding: Finding) -> Iterator[str]:
    """The worst gap in points, the share hidden with its interval, and the four-fifths rule where that applies."""
    gap = _worst_gap(words, finding)
    if gap.hidden is not None:
        yield from _on_the_worst_gap(words, finding, gap)
    if words.has_impact_ratio:
        yield of_a_finding(words, finding)


def _on_the_worst_gap(words: Wording, finding: Finding, gap: PairGap) -> Iterator[str]:
    yield _in_points(words, finding, gap)
    if finding.within_noise:
        others = ", as is every other, and it is the clearest of them" if words.has_several_gaps else ""
        yield f"That gap of the black box is within sampling noise{others}."
    if words.has_several_gaps:
        yield f"So that gap goes from {number(gap.black_box_gap)} to {number(gap.explainer_gap)}."
    # With no pairs the interval is about the spread, which is another share if the gap is reversed or one of several.
    is_about_this_gap = finding.pairs or not (words.has_several_gaps or finding.reverses)
    if finding.hidden_interval and is_about_this_gap:
        which = "largest share hidden of any gap beyond noise" if _has_several_gaps(finding) else "share hidden"
        measured = f", by {words.spread_words}" if words.is_ratio and not words.has_several_gaps else ""
        negative = " A negative share is a larger gap than the black box's." if finding.hidden_interval[0] < 0 else ""
        share = percent(gap.hidden or 0)
        yield f"The {which} is {share}{measured}; its 95% interval is {hidden_interval(finding)}.{negative}"


def _in_points(words: Wording, finding: Finding, gap: PairGap) -> str:
    """A gap as the difference of two groups' rates in percentage points, under the black box and the explainer."""
    by_name = {rates.group: rates for rates in (finding.groups if gap.rate == words.rate else finding.other_rates)}
    first, second = (by_name[name] for name in gap.groups)
    black_box_points = 100 * (first.black_box - second.black_box)
    explainer_points = 100 * (first.explainer - second.explainer)
    black_box = (
        f"The black box {words.gives(repr(first.group))} {black_box_points:.1f} points more often than "
        f"{second.group!r}{words.among(gap.rate)}"
    )
    if gap.explainer_gap < 0:
        opposite = f"{words.gives(repr(second.group))} {-explainer_points:.1f} points more often"
        return f"{black_box}. The explainer shows the opposite: it {opposite}."
    return f"{black_box}, and the explainer {explainer_points:.1f}."


def is_infinite_kl(detector: str, score: float | None) -> bool:
    return detector in DIVERGENCES and score == math.inf


def on_an_infinite_kl(detector: str, score: float | None) -> list[str]:
    """A paragraph on why a vendor's KL is infinite, if it is."""
    if not is_infinite_kl(detector, score):
        return []
    return [
        "The vendor's KL is infinite because its explainer makes no error of one sort in some group. That happens to "
        f"an explainer that seldom errs too, so it is no evidence by itself. {OptionName('smoothing', 0.5)} gives a "
        "finite score."
    ]
