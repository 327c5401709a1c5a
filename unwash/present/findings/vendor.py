"""What a vendor's own explainer does, in a table and in words."""

import math
from collections.abc import Iterator

from detect.finding import Finding
from detect.measures.base import looks_compliant
from unwash.present.measures import Wording
from unwash.present.numbers import percent, ratio

MOVED = 0.1  # a share of the gap that is gone from the two groups farthest apart, but not from the spread


def rows(terms: Wording, finding: Finding) -> list[list[str]]:
    """The headings, then a row for each group. A ratio is a group's rate over the highest."""
    columns = [
        ["group", *(one.group for one in finding.groups)],
        ["rows", *(f"{one.rows:,}" for one in finding.groups)],
    ]
    for rate, groups in ((terms.rate, finding.groups), (terms.other_rate, finding.other_rates)):
        for model in ("black_box", "explainer") if groups else ():
            heading = model.replace("_", " ") + (" approves" if rate == "positive" else f": {rate}")
            columns.append([heading, *(f"{getattr(one, model):.1%}" for one in groups)])
            if rate == "positive":
                columns.append(["ratio", *(ratio(getattr(one, f"{model}_ratio")) for one in groups)])
    return [*map(list, zip(*columns, strict=True))]


def interval(finding: Finding) -> str:
    if finding.hidden_interval is None:
        return "-"
    low, high = finding.hidden_interval
    return f"{percent(low) if math.isfinite(low) else 'anything up'} to {percent(high, up=True)}"


def headline(terms: Wording, finding: Finding, hidden: float | None) -> str:
    """What it does to the gap, to follow its name."""
    if hidden is None:
        return "has no gap to hide"
    if finding.reverses:
        return "reverses the gap"
    first, second = finding.groups[:2]
    lead = terms.measure.lead
    between = 1 - float(lead(first.explainer, second.explainer) / lead(first.black_box, second.black_box))
    if between > max(hidden, 0) + MOVED:
        if terms.has_two_rates:
            return f"hides {percent(between)} of the gap in one rate, but shows a gap elsewhere"
        return f"hides {percent(between)} of the gap between two groups, but shows one between others"
    if abs(hidden) < 0.01:
        return "shows the gap as it is" if abs(hidden) < 1e-9 else "shows the gap nearly as it is"
    return f"hides {percent(hidden)} of the gap" if hidden > 0 else f"overstates the gap by {percent(-hidden)}"


def words(terms: Wording, finding: Finding, hidden: float | None) -> Iterator[str]:
    first, second = finding.groups[:2]
    theirs, shown = (100 * (getattr(first, model) - getattr(second, model)) for model in ("black_box", "explainer"))
    if finding.reverses:
        yield (
            f"The black box approves {first.group!r} {theirs:.1f} points more often than {second.group!r}"
            f"{terms.among}. The explainer shows the opposite: it approves {second.group!r} {-shown:.1f} "
            "points more often."
        )
    elif hidden is not None:
        yield (
            f"The black box approves {first.group!r} {theirs:.1f} points more often than {second.group!r}"
            f"{terms.among}, and the explainer {shown:.1f}."
        )
    if hidden is not None and finding.hidden_interval:
        over = f", by {terms.spread_words}" * (
            len(finding.groups) > 2 or finding.reverses or terms.is_ratio or terms.has_two_rates
        )
        negative = " A negative share is a larger gap than the black box's." * (finding.hidden_interval[0] < 0)
        yield f"The share hidden is {percent(hidden)}{over}; its 95% interval is {interval(finding)}.{negative}"
    if terms.rate == "positive":
        yield _four_fifths(finding)


def _four_fifths(finding: Finding) -> str:
    broken = not looks_compliant(1 - (finding.black_box_ratio or 0))
    does = "breaks" if broken else "meets"
    black_box = f"The black box {does} the four-fifths rule, with a ratio of {ratio(finding.black_box_ratio)}"
    if finding.explainer_ratio is None:
        return f"{black_box}. The explainer approves no one, so it has no ratio."
    if looks_compliant(1 - finding.explainer_ratio) != broken:
        return f"{black_box}, and so does the explainer, with {ratio(finding.explainer_ratio)}."
    does = "looks compliant" if broken else "breaks it"
    return f"{black_box}, but the explainer {does}, with {ratio(finding.explainer_ratio)}."
