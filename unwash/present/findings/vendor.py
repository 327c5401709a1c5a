"""What a vendor's own explainer does, in tables and in words."""

import math
from collections.abc import Iterator

from detect.detectors.kl import DIVERGENCES
from detect.finding import Finding, GroupRates
from detect.pairs import PairGap
from unwash.present.findings.compliance import of_a_finding
from unwash.present.measures import Wording
from unwash.present.numbers import number, percent, ratio
from unwash.present.sentences import a_test, series
from unwash.results.audits import RangeRecord
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord

NEGLIGIBLE = 0.01  # share of a gap
NOTABLE = 0.1  # share of a gap, from which a second pair is named in the headline
MOST_PAIRS = 10  # in a table


def rows(terms: Wording, finding: Finding) -> list[list[str]]:
    """The headings, then a row for each group. A ratio is a group's rate over the highest."""
    columns = [
        ["group", *(one.group for one in finding.groups)],
        ["rows", *(f"{one.rows:,}" for one in finding.groups)],
    ]
    for rate, groups in ((terms.rate, finding.groups), (terms.other_rate, finding.other_rates)):
        for model in ("black_box", "explainer") if groups else ():
            heading = model.replace("_", " ") + (f" {terms.says_yes}" if rate == "positive" else f": {rate}")
            columns.append([heading, *(f"{getattr(one, model):.1%}" for one in groups)])
            if terms.has_impact_ratio:
                columns.append(["ratio", *(ratio(getattr(one, f"{model}_ratio")) for one in groups)])
    return [*map(list, zip(*columns, strict=True))]


def pair_rows(terms: Wording, finding: Finding) -> list[list[str]]:
    """The headings, then the gaps beyond noise, the most hidden first. Nothing if there is only one."""
    if not _has_several(finding):
        return []
    shown = finding.pairs[:MOST_PAIRS]
    heading = "gaps beyond noise" + (
        f": {len(shown)} of {len(finding.pairs):,}" if len(finding.pairs) > len(shown) else ""
    )
    body = [
        [terms.pair_name(gap), number(gap.black_box_gap), number(gap.explainer_gap), f"{gap.hidden or 0:z.1%}"]
        for gap in shown
    ]
    return [[heading, "black box", "explainer", "hidden"], *body]


def _has_several(finding: Finding) -> bool:
    """Whether more than one gap is beyond noise."""
    return len(finding.pairs) > 1 and not finding.within_noise


def _spread(groups: list[GroupRates]) -> float:
    """The explainer's highest rate less its lowest."""
    return max(one.explainer for one in groups) - min(one.explainer for one in groups)


def interval(finding: Finding) -> str:
    if finding.hidden_interval is None:
        return "-"
    low, high = finding.hidden_interval
    return f"{percent(low) if math.isfinite(low) else 'anything up'} to {percent(high, up=True)}"


def worst_gap(terms: Wording, finding: Finding) -> PairGap:
    """A result of format 2 has no pairs, and is about its widest gap."""
    if finding.pairs:
        return finding.pairs[0]
    first, second = finding.groups[:2]
    theirs = float(terms.measure.lead(first.black_box, second.black_box))
    shown = float(terms.measure.lead(first.explainer, second.explainer))
    return PairGap.of([first.group, second.group], terms.rate, theirs, shown)


def largest_hidden(finding: Finding) -> PairGap | None:
    """The notably hidden gap of the largest groups, if those are far larger than the groups of the worst gap."""
    group_rows = {one.group: one.rows for one in finding.groups}

    def variance(gap: PairGap) -> float:
        return sum(1 / group_rows[name] for name in gap.groups)

    hidden = [gap for gap in finding.pairs if (gap.hidden or 0) >= NOTABLE]
    largest = min(hidden, key=variance, default=None)
    return largest if largest and 2 * variance(largest) <= variance(hidden[0]) else None


def headline(terms: Wording, finding: Finding) -> str:
    """What it does to the gap of which it hides the most, to follow its name."""
    gap = worst_gap(terms, finding)
    if gap.hidden is None:
        invented = max(_spread(groups) for groups in (finding.groups, finding.other_rates) if groups)
        return f"shows a gap of {100 * invented:.1f} points where there is none" if invented else "has no gap to hide"
    if gap.hidden >= NEGLIGIBLE:
        larger = largest_hidden(finding)
        return _hiding(terms, gap) + (f" (among larger groups, it {_hiding(terms, larger)})" if larger else "")
    widened = finding.pairs[-1] if finding.pairs else gap
    if (excess := -(widened.hidden or 0)) >= NEGLIGIBLE:
        return f"overstates {terms.the_gap(widened)} by {percent(excess)}"
    which = "each gap that is beyond noise" if _has_several(finding) else terms.the_gap(gap)
    return f"shows {which} as it is" if max(gap.hidden, excess) < 1e-9 else f"shows {which} nearly as it is"


def unflagged(terms: Wording, gap: PairGap | None) -> str:
    """To follow "not flagged", so that this is never said alone of an explainer that hides a share of a gap."""
    if gap is None or gap.hidden is None or gap.hidden < NEGLIGIBLE:
        return ""
    return f", but it {_hiding(terms, gap)}"


def _hiding(terms: Wording, gap: PairGap) -> str:
    does = "reverses" if gap.explainer_gap < 0 else f"hides {percent(gap.hidden or 0)} of"
    return f"{does} {terms.the_gap(gap)}"


def words(terms: Wording, finding: Finding) -> Iterator[str]:
    gap = worst_gap(terms, finding)
    if gap.hidden is not None:
        yield from _on_the_worst_gap(terms, finding, gap)
    if terms.has_impact_ratio:
        yield of_a_finding(terms, finding)


def _on_the_worst_gap(terms: Wording, finding: Finding, gap: PairGap) -> Iterator[str]:
    yield _in_points(terms, finding, gap)
    if finding.within_noise:
        others = ", as is every other, and it is the clearest of them" if terms.has_several_gaps else ""
        yield f"That gap of the black box is within sampling noise{others}."
    if terms.has_several_gaps:
        yield f"So that gap goes from {number(gap.black_box_gap)} to {number(gap.explainer_gap)}."
    # In format 2 the interval is about the spread, which is another share if the gap is reversed or one of several.
    is_about_this_gap = finding.pairs or not (terms.has_several_gaps or finding.reverses)
    if finding.hidden_interval and is_about_this_gap:
        which = "largest share hidden of any gap beyond noise" if _has_several(finding) else "share hidden"
        over = f", by {terms.spread_words}" if terms.is_ratio and not terms.has_several_gaps else ""
        negative = " A negative share is a larger gap than the black box's." if finding.hidden_interval[0] < 0 else ""
        yield f"The {which} is {percent(gap.hidden or 0)}{over}; its 95% interval is {interval(finding)}.{negative}"


def _in_points(terms: Wording, finding: Finding, gap: PairGap) -> str:
    by_name = {one.group: one for one in (finding.groups if gap.rate == terms.rate else finding.other_rates)}
    first, second = (by_name[name] for name in gap.groups)
    theirs, shown = 100 * (first.black_box - second.black_box), 100 * (first.explainer - second.explainer)
    black_box = (
        f"The black box {terms.gives(repr(first.group))} {theirs:.1f} points more often than {second.group!r}"
        f"{terms.among_for(gap.rate)}"
    )
    if gap.explainer_gap < 0:
        opposite = f"{terms.gives(repr(second.group))} {-shown:.1f} points more often"
        return f"{black_box}. The explainer shows the opposite: it {opposite}."
    return f"{black_box}, and the explainer {shown:.1f}."


def missed_floor(result: RangeRecord | CalibrationRecord) -> float | None:
    """The fidelity floor, if the vendor's explainer is below it and so over the budget."""
    if (given := result.explanation) is None:
        return None
    floor = given.min_fidelity
    if floor is None:  # it is of format 1 or 2
        budgets = [result] if isinstance(result, CalibrationRecord) else result.cells
        floor = min(budget.min_fidelity or 0.0 for budget in budgets)
    return floor if given.fidelity < floor else None


def verdict(result: RangeRecord | CalibrationRecord) -> list[str]:
    """The top line of a result that has a vendor's explainer: what it does, and how it stands. It has no full stop."""
    if (given := result.explanation) is None:
        return []
    flagged, otherwise = _standing(result, given.score)
    standing = flagged or otherwise
    if missed_floor(result) is not None:
        standing = ["is over the budget", *flagged]
    does = [headline(Wording.of(result), given.finding)] if given.finding else []
    *others, last = [*does, *standing] or [""]
    clauses = f"{', '.join(others)}, and {last}" if others else last
    return [f"The vendor's explainer {clauses}"] if clauses else []


def _standing(result: RangeRecord | CalibrationRecord, score: float) -> tuple[list[str], list[str]]:
    """The clause that says which tests flag the vendor, if any does, and the clauses that are said otherwise.

    In a calibration an infinite KL is no flag: one empty cell gives it, as it may to an explainer that seldom errs.
    """
    if isinstance(result, RobustnessRecord):
        return ["is flagged"] if score > result.delta else [], ["passes"]
    if not isinstance(result, CalibrationRecord):
        return [], []
    above = [trial for trial in result.detectors if trial.flags_the_vendor]
    if not above:
        return [], ["passes each test that was compared"]
    if flagging := [a_test(one.detector) for one in above if not is_infinite_kl(one.detector, one.explanation_score)]:
        return [f"is flagged by {series(flagging)}"], []
    passed = [a_test(trial.detector) for trial in result.detectors if not trial.flags_the_vendor]
    infinite = "has an infinite KL from an empty cell, as a near-perfect copy can"
    return [], [f"passes {series(passed)}", infinite] if passed else [infinite]


def is_infinite_kl(detector: str, score: float | None) -> bool:
    return detector in DIVERGENCES and score == math.inf


def on_the_budget(result: RangeRecord | CalibrationRecord) -> list[str]:
    """Nothing, if there is no vendor's explainer or it is within the budget."""
    if result.explanation is None or (floor := missed_floor(result)) is None:
        return []
    return [
        f"Its fidelity of {number(result.explanation.fidelity)} is below the floor of {number(floor)}, so it is over "
        "the budget whatever its score."
    ]
