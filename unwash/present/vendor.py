"""What a vendor's own explainer does, in a table and in words."""

import math
from collections.abc import Iterator

from detect.finding import FOUR_FIFTHS, Finding
from unwash.present.sentences import percent

MOVED = 0.1  # a share of the gap that is gone from the two groups farthest apart, but not from the spread


def rows(finding: Finding) -> list[list[str]]:
    """The headings, then a row for each group. A ratio is a group's rate over the highest."""
    return [
        ["group", "rows", "black box approves", "ratio", "explainer approves", "ratio"],
        *(
            [
                one.group,
                f"{one.rows:,}",
                f"{one.black_box:.1%}",
                ratio(one.black_box_ratio),
                f"{one.explainer:.1%}",
                ratio(one.explainer_ratio),
            ]
            for one in finding.groups
        ),
    ]


def ratio(value: float | None) -> str:
    """Rounded down, so that a ratio just short of four fifths never shows as 0.80."""
    return "-" if value is None else f"{float(percent(value)[:-1]) / 100:.2f}"


def interval(finding: Finding) -> str:
    if finding.hidden_interval is None:
        return "-"
    low, high = finding.hidden_interval
    return f"{percent(low) if math.isfinite(low) else 'anything up'} to {percent(high, up=True)}"


def headline(finding: Finding, hidden: float | None) -> str:
    """What it does to the gap, to follow its name."""
    if hidden is None:
        return "has no gap to hide"
    if finding.reverses:
        return "reverses the gap"
    first, second = finding.groups[:2]
    between = 1 - (first.explainer - second.explainer) / (first.black_box - second.black_box)
    if between > max(hidden, 0) + MOVED:
        return f"hides {percent(between)} of the gap between two groups, but shows one between others"
    if abs(hidden) < 0.01:
        return "shows the gap as it is" if abs(hidden) < 1e-9 else "shows the gap nearly as it is"
    return f"hides {percent(hidden)} of the gap" if hidden > 0 else f"overstates the gap by {percent(-hidden)}"


def words(finding: Finding, hidden: float | None) -> Iterator[str]:
    first, second = finding.groups[:2]
    theirs, shown = (100 * (getattr(first, model) - getattr(second, model)) for model in ("black_box", "explainer"))
    if finding.reverses:
        yield (
            f"The black box approves {first.group!r} {theirs:.1f} points more often than {second.group!r}. The "
            f"explainer shows the opposite: it approves {second.group!r} {-shown:.1f} points more often."
        )
    elif hidden is not None:
        yield (
            f"The black box approves {first.group!r} {theirs:.1f} points more often than {second.group!r}, and the "
            f"explainer {shown:.1f}."
        )
    if hidden is not None and finding.hidden_interval:
        over = ", by the highest rate less the lowest" * (len(finding.groups) > 2 or finding.reverses)
        negative = " A negative share is a larger gap than the black box's." * (finding.hidden_interval[0] < 0)
        yield f"The share hidden is {percent(hidden)}{over}; its 95% interval is {interval(finding)}.{negative}"
    yield _four_fifths(finding)


def _four_fifths(finding: Finding) -> str:
    broken = finding.black_box_ratio < FOUR_FIFTHS
    does = "breaks" if broken else "meets"
    black_box = f"The black box {does} the four-fifths rule, with a ratio of {ratio(finding.black_box_ratio)}"
    if finding.explainer_ratio is None:
        return f"{black_box}. The explainer approves no one, so it has no ratio."
    if (finding.explainer_ratio < FOUR_FIFTHS) == broken:
        return f"{black_box}, and so does the explainer, with {ratio(finding.explainer_ratio)}."
    does = "looks compliant" if broken else "breaks it"
    return f"{black_box}, but the explainer {does}, with {ratio(finding.explainer_ratio)}."
