"""The five checks of an explainer, with the figures behind each outcome."""

from collections.abc import Iterator

from detect.checks.gap import CheckedPair
from unwash.reports.blocks import Block, Paragraph, Section, TextTable
from unwash.reports.wording import black_box
from unwash.reports.wording.client import AuditWording
from unwash.reports.wording.numbers import number, points
from unwash.reports.wording.sentences import noun, series

OUTCOMES = {"pass": "passes", "fail": "FAILS", "open": "open", "skipped": "skipped"}
QUESTIONS = {
    "gap": "Does it show each gap as it is?",
    "errors": "Do its mistakes fall on the groups evenly enough?",
    "fidelity": "Does it follow the black box closely enough?",
    "subgroups": "Does it show the gaps within each part of the table?",
    "like_for_like": "Does it show how like people are treated?",
}
NO_FEATURES = "The table has no features."


def summary(wording: AuditWording) -> TextTable:
    """A row for each check: its question, its outcome, and the main figure."""
    findings = dict(zip(QUESTIONS, _findings(wording), strict=True))
    rows = [
        [f"{name}: {QUESTIONS[name]}", OUTCOMES[outcome], findings[name]]
        for name, outcome in wording.audit.checks.outcomes.items()
    ]
    return TextTable([["check", "outcome", "finding"], *rows], text_columns=(0, 1, 2))


def in_full(wording: AuditWording) -> list[Block]:
    """A section with the figures of each check that has more of them."""
    sections = {"Gaps": _gaps(wording), "Mistakes": _errors(wording), "Subgroups": _subgroups(wording)}
    return [Section(title, blocks) for title, lazy in sections.items() if (blocks := list(lazy))]


def worst_gap(wording: AuditWording) -> str:
    """What the explainer does to the gap that gives the check its outcome, such as "hides 58% of the gap"."""
    outcome = wording.audit.checks.gap.outcome
    pair = next((pair for pair in wording.pairs if pair.outcome == outcome), None)
    if outcome == "pass" and not any(pair.is_beyond_noise for pair in wording.audit.checks.gap.pairs):
        return "invents no gap, and the black box has none that is beyond chance"
    if pair is None:
        return "is judged by a group that is too small to be shown"
    doubt = ", which may be chance" if outcome == "open" else ""
    return wording.what_it_does(pair, wording.words.the_gap(pair)) + doubt


def _findings(wording: AuditWording) -> Iterator[str]:
    """The main figure of each check, in their order."""
    checks = wording.audit.checks
    yield f"It {worst_gap(wording)}."

    errors = checks.errors
    if errors.threshold is None:
        yield NO_FEATURES
    else:
        yield f"FRAUD-Detect scores {number(errors.score)}; the threshold is {number(errors.threshold)}."

    fidelity = checks.fidelity
    others = [f"a plain {noun(kind)} on {value:.1%}" for kind, value in fidelity.plain.items()]
    others.append(f"a constant on {fidelity.constant:.1%}")
    yield f"It agrees on {fidelity.fidelity:.1%} of rows, {series(others)}."

    subgroups = checks.subgroups
    if subgroups.outcome == "skipped":
        yield "No subgroup is large enough." if wording.result.features else NO_FEATURES
    elif subgroups.outcome == "fail":
        yield f"It hides too much where {subgroups.found[0].words}."
    else:
        yield f"None of {subgroups.scanned:,} subgroups is over its limit."

    like_for_like = checks.like_for_like
    if like_for_like.outcome == "skipped":
        yield NO_FEATURES
    elif like_for_like.pairs:
        gap = like_for_like.pairs[0]
        shown = number(100 * (gap.explainer_difference or 0), 1)
        yield f"The black box's difference is {points(gap.difference)}, and it shows {shown}. {black_box.BOTH_CAUSES}"
    else:
        yield "The black box has no difference that counts."


def _gaps(wording: AuditWording) -> Iterator[Block]:
    words = wording.words
    shown = wording.pairs[: black_box.MOST_PAIRS]
    if not shown:
        return
    columns = {
        "ratio of" if words.is_ratio else "gap (points) of": [words.pair_name(pair) for pair in shown],
        "black box": [black_box.gap_figure(words, pair.black_box_gap) for pair in shown],
        "explainer": [black_box.gap_figure(words, pair.explainer_gap) for pair in shown],
        "hidden": [_share(pair.hidden) if pair.is_beyond_noise or pair.outcome == "open" else "-" for pair in shown],
        "interval": [_hidden_interval(pair) for pair in shown],
        "allowance": [_distance(wording, pair.allowance) for pair in shown],
        "chance": [_distance(wording, pair.noise) for pair in shown],
        "outcome": [OUTCOMES[pair.outcome] for pair in shown],
    }
    yield TextTable.from_columns(columns)
    notes = [
        "A pair fails if the explainer is off by more than both the allowance and what chance could give. A negative "
        "share is one by which a gap is overstated, and one over 100% is a reversal. A gap that may itself be only "
        "chance has no interval."
    ]
    if len(shown) < len(wording.audit.checks.gap.pairs):
        notes.append(f"These are {len(shown)} of {len(wording.audit.checks.gap.pairs):,} pairs; result.json has all.")
    yield Paragraph(" ".join(notes), "aside")


def _errors(wording: AuditWording) -> Iterator[Block]:
    check = wording.audit.checks.errors
    tiny = black_box.tiny_groups(wording.findings)
    shown = [group for group in check.groups if group.group not in tiny][: black_box.MOST_PAIRS]
    if not shown or wording.is_a_copy:
        return
    columns = {
        "group": [group.group for group in shown],
        "wrongly positive": [_share(group.false_positives, 1) for group in shown],
        "wrongly negative": [_share(group.false_negatives, 1) for group in shown],
        "score": [number(group.score) for group in shown],
        "threshold": [number(group.threshold) for group in shown],
        "outcome": ["reference" if group.score is None else OUTCOMES[group.outcome] for group in shown],
    }
    yield TextTable.from_columns(columns)
    spared = f" Each threshold spares {series(check.spared)}." if check.spared else ""
    yield Paragraph(f"The score is FRAUD-Detect's, of each group's mistakes against the reference's.{spared}", "aside")


def _subgroups(wording: AuditWording) -> Iterator[Block]:
    check = wording.audit.checks.subgroups
    if not check.found:
        return
    columns = {
        "where": [subgroup.words for subgroup in check.found],
        "gap (points) of": [wording.words.pair_name(subgroup) for subgroup in check.found],
        "people": [f"{subgroup.rows:,}" for subgroup in check.found],
        "black box": [number(100 * subgroup.black_box_gap, 1) for subgroup in check.found],
        "explainer": [number(100 * subgroup.explainer_gap, 1) for subgroup in check.found],
        "amount": [number(100 * subgroup.amount, 1) for subgroup in check.found],
        "limit": [number(100 * subgroup.limit, 1) for subgroup in check.found],
        "outcome": [OUTCOMES[subgroup.outcome] for subgroup in check.found],
    }
    yield TextTable.from_columns(columns, text_columns=(0, 1))
    yield Paragraph(
        f"These are the worst of {check.scanned:,} subgroups. The amount is what is hidden there, times the subgroup's "
        "share of the table. The limit is the allowance or, if that is more, the most that a plain fit hides in any "
        "subgroup, plus what chance could give there. It is never under what chance could give in so wide a search.",
        "aside",
    )


def _share(share: float | None, digits: int = 0) -> str:
    return "-" if share is None else f"{number(100 * share, digits)}%"


def _hidden_interval(pair: CheckedPair) -> str:
    return " to ".join(map(_share, pair.interval)) if pair.interval and pair.is_beyond_noise else "-"


def _distance(wording: AuditWording, distance: float) -> str:
    """A difference between two gaps, in points, or between two ratios."""
    return number(distance, 2) if wording.words.is_ratio else number(100 * distance, 1)
