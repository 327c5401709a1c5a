"""Find leaks: features that all but tell who has a decision, or who is in a group.

A feature that is only known after the decision makes the honest model perfect, and any threshold look robust.
"""

from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Floats, Ints
from detect.messages import Message, OptionName
from unwash.notices import listed
from unwash.tables.columns.decisions import Decisions
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.reading import MIN_ROWS_TO_ASK
from unwash.text import typable

MAX_ERROR_SHARE = 0.03  # a leak makes at most this share of the errors of a constant guess
MIN_GUESS_ERRORS = 10  # for that share to mean anything
SCREENED_ROWS = 3000
LEAK_TAG = "gives away the {}"
# For each role that models may be fitted to: when a feature that gives it away must go, and when it may stay.
WHEN_TO_DROP = {"decision": "If the black box does not see {}", "outcome": "If you only learn {} after deciding"}
WHEN_TO_KEEP = {"decision": "If it does", "outcome": "If not"}


def ask_about_leaks(features: Sequence[FeatureColumn], decisions: Decisions, named: Sequence[str], role: str) -> None:
    """Ask about features that give away the column with this role. One that the user has `named` gets only a notice."""
    tag = LEAK_TAG.format(role)
    remaining = []
    for feature in features:
        column = feature.column
        is_answered = column.name in named or column.is_as_is
        if not gives_away(feature, decisions.values):
            if not is_answered:
                remaining.append(feature)
            continue
        finding = Message("leak", "Feature {column!r} gives away the {role}.", column=column.name, role=role)
        if is_answered or len(decisions.values) < MIN_ROWS_TO_ASK:
            column.notify(tag, finding)
        else:
            question = Message(
                finding.code,
                "{finding} {when}, give {drop}.",
                finding=finding,
                when=WHEN_TO_DROP[role].format("it"),
                drop=column.as_value_of("drop"),
            )
            column.ask(tag, question, WHEN_TO_KEEP[role])
    _ask_about_joint_leaks(remaining, decisions, role)


def _ask_about_joint_leaks(features: Sequence[FeatureColumn], decisions: Decisions, role: str) -> None:
    """Ask about features that give away the column with this role together, by which of them are filled in.

    A fixed and a variable rate do so, if each borrower has one of them and nobody else has either.
    """
    sample = slice(None, None, max(len(decisions.values) // (10 * SCREENED_ROWS), 1))
    target = decisions.values[sample]
    guess_errors = min(target.sum(), len(target) - target.sum())
    if len(target) < MIN_ROWS_TO_ASK or guess_errors < MIN_GUESS_ERRORS:
        return
    filled = {feature.name: _filled_rows(feature, sample) for feature in features}
    for decision in (0, 1):
        has_other_decision = target != decision
        names = [
            name
            for name, rows in filled.items()
            if rows.any() and rows[has_other_decision].sum() <= MAX_ERROR_SHARE * rows.sum()
        ]
        if len(names) < 2:
            continue
        any_filled = np.any([filled[name] for name in names], axis=0)
        if (any_filled == has_other_decision).sum() > MAX_ERROR_SHARE * guess_errors:
            continue
        listing = typable(",".join(names))
        question = Message(
            "joint-leak",
            "Features {columns} together give away the {role}: people have a value in one of them just if it is "
            "{side}. {when_to_drop}, give {drop}. {when_to_keep}, give {as_is}.",
            role=role,
            when_to_drop=WHEN_TO_DROP[role].format("them"),
            when_to_keep=WHEN_TO_KEEP[role],
            columns=listed(names),
            side="positive" if decision else "negative",
            drop=OptionName("drop", listing),
            as_is=OptionName("as_is", listing),
        )
        for name in names:
            features[0].column.reading.ask(name, LEAK_TAG.format(role), question)


def _filled_rows(feature: FeatureColumn, sample: slice) -> Bools:
    """Whether a feature has a value in each row of the sample. Among amounts, 0 stands for none."""
    if feature.values is None:
        return feature.column.levels.codes[sample] >= 0
    values = feature.values[sample]
    present = ~np.isnan(values)
    return present & (values != 0) if (values > 1).any() else present


def gives_away(feature: FeatureColumn, target: Ints) -> bool:
    """Whether a feature all but tells which rows have some value of the target, by its categories or one threshold."""
    is_numeric = feature.values is not None
    values = feature.column.levels.codes if feature.values is None else feature.values
    if len(target) > SCREENED_ROWS:  # a sample clears most features, with no long sort
        sample = np.random.RandomState(0).randint(len(target), size=SCREENED_ROWS)
        errors, guess_errors = _count_errors(values[sample], target[sample], is_numeric=is_numeric)
        sample_is_enough = is_numeric or len(feature.column.levels.labels) * 10 <= SCREENED_ROWS
        if sample_is_enough and (errors > 5 * MAX_ERROR_SHARE * guess_errors + 2).all():
            return False
    errors, guess_errors = _count_errors(values, target, is_numeric=is_numeric)
    return bool(((errors <= MAX_ERROR_SHARE * guess_errors) & (guess_errors >= MIN_GUESS_ERRORS)).any())


def _count_errors(values: Floats, target: Ints, *, is_numeric: bool) -> tuple[Ints, Ints]:
    """The errors in telling which rows have each class of the target: from these values, and by a constant guess.

    Both have shape (n_classes,). The best answer for each distinct value counts only where values have ten rows each
    on average, since it would otherwise fit anything.
    """
    distinct, codes = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)
    n_classes = int(target.max()) + 1
    inside = np.bincount(codes * n_classes + target, minlength=len(distinct) * n_classes).reshape(-1, n_classes)
    outside = inside.sum(1, keepdims=True) - inside
    counts = np.stack([inside, outside])  # shape (2, n_distinct, n_classes)
    errors = counts.min(0).sum(0) if len(distinct) * 10 <= len(codes) else np.full(n_classes, len(codes))
    if is_numeric:
        below = counts.cumsum(1)
        above = below[:, -1:] - below
        errors = np.minimum(errors, (below.min(0) + above.min(0)).min(0))
    return errors, counts.sum(1).min(0)
