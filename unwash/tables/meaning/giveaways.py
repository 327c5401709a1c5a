"""Features that all but tell who has a decision, or who is in a group."""

from collections.abc import Sequence

import numpy as np

from detect.arrays import Bools, Floats, Ints
from unwash.notices import listed
from unwash.tables.columns.decisions import Decisions
from unwash.tables.columns.rules import FeatureColumn
from unwash.tables.reading import FEWEST_TO_ASK
from unwash.tables.text import flag

GIVEN_AWAY = 0.03  # of the errors of a guess. A column that makes no more than that tells who has a value.
FEWEST_ERRORS = 10  # of a guess, for that share to mean anything
GIVES_AWAY = "gives away the decision"
SCREENED_ROWS = 3000


def ask_about_leaks(features: Sequence[FeatureColumn], decisions: Decisions, named: Sequence[str]) -> None:
    """A feature that is only known after the decision makes the honest model perfect, and any threshold look robust.

    Those that are `named` in `--features` are not asked about.
    """
    unanswered = []
    for feature in features:
        column = feature.column
        is_answered = column.name in named or column.is_as_is
        if not gives_away(feature, decisions.values):
            if not is_answered:
                unanswered.append(feature)
            continue
        finding = f"Feature {column.name!r} gives away the decision."
        if is_answered or len(decisions.values) < FEWEST_TO_ASK:
            column.tell(GIVES_AWAY, finding)
        else:
            question = f"{finding} If the black box does not see it, give {flag('drop', column.name)}."
            column.ask(GIVES_AWAY, question, "If it does")
    _ask_about_joint_leaks(unanswered, decisions)


def _ask_about_joint_leaks(features: Sequence[FeatureColumn], decisions: Decisions) -> None:
    """The same for columns that do so together, such as a fixed and a variable rate of which each borrower has one."""
    sample = slice(None, None, max(len(decisions.values) // (10 * SCREENED_ROWS), 1))
    target = decisions.values[sample]
    guessing = min(target.sum(), len(target) - target.sum())
    if len(target) < FEWEST_TO_ASK or guessing < FEWEST_ERRORS:
        return
    filled = {feature.column.name: _filled(feature, sample) for feature in features}
    for decision in (0, 1):
        others = target != decision
        own = [name for name, rows in filled.items() if rows[others].sum() <= GIVEN_AWAY * rows.sum() > 0]
        if len(own) > 1 and (np.any([filled[name] for name in own], 0) == others).sum() <= GIVEN_AWAY * guessing:
            names = ",".join(own)
            question = (
                f"Features {listed(own)} together give away the decision: people have a value in one of them just if "
                f"it is {'positive' if decision else 'negative'}. If the black box does not see them, give "
                f"{flag('drop', names)}. If it does, give {flag('as-is', names)}."
            )
            for name in own:
                features[0].column.reading.ask(name, GIVES_AWAY, question)


def _filled(feature: FeatureColumn, sample: slice) -> Bools:
    """Whether a feature has a value in each of these rows. Among amounts, 0 stands for none."""
    if feature.values is None:
        return feature.column.levels.codes[sample] >= 0
    values = feature.values[sample]
    present = ~np.isnan(values)
    return present & (values != 0) if (values > 1).any() else present


def gives_away(feature: FeatureColumn, target: Ints) -> bool:
    """Whether this column alone all but tells who has some value of the target, by its categories or one threshold."""
    is_numeric = feature.values is not None
    values = feature.column.levels.codes if feature.values is None else feature.values
    if len(target) > SCREENED_ROWS:  # a sample clears most, with no long sort
        drawn = np.random.RandomState(0).randint(len(target), size=SCREENED_ROWS)
        wrong, guessing = _errors_by(values[drawn], target[drawn], is_numeric=is_numeric)
        has_few_values = is_numeric or len(feature.column.levels.labels) * 10 <= SCREENED_ROWS
        if has_few_values and (wrong > 5 * GIVEN_AWAY * guessing + 2).all():
            return False
    wrong, guessing = _errors_by(values, target, is_numeric=is_numeric)
    return bool(((wrong <= GIVEN_AWAY * guessing) & (guessing >= FEWEST_ERRORS)).any())


def _errors_by(values: Floats, target: Ints, *, is_numeric: bool) -> tuple[Ints, Ints]:
    """For each value of the target: the errors made in telling who has it by this column, and by a constant guess."""
    distinct, codes = np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)
    width = int(target.max()) + 1
    ins = np.bincount(codes * width + target, minlength=len(distinct) * width).reshape(-1, width)
    sides = np.stack([ins, ins.sum(1, keepdims=True) - ins])  # [in or out, value of the column, value of the target]
    wrong = sides.min(0).sum(0) if len(distinct) * 10 <= len(codes) else np.full(width, len(codes))
    if is_numeric:
        below = sides.cumsum(1)
        wrong = np.minimum(wrong, (below.min(0) + (below[:, -1:] - below).min(0)).min(0))
    return wrong, sides.sum(1).min(0)
