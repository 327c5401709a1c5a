"""What looks wrong in a table that can be read. Most doubts give a notice, and a clean table has none."""

import re
import shlex
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from detect.arrays import Bools, Floats, Ints
from unwash import size_limits
from unwash.notices import counted, listed
from unwash.tables.columns.decisions import FALSE, TRUE, Decisions
from unwash.tables.columns.features import Learnt, has_id_name
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.numbers import number_share
from unwash.tables.table import Column, Levels
from unwash.tables.text import NO_ANSWER, NO_NUMBER, fold, spell

GIVEN_AWAY = 0.03  # of the errors of a guess. A column that makes no more than that tells who has a value.
FEWEST_TO_ASK = 100  # rows. On fewer, a column may well do that by chance.
GIVES_AWAY = "gives away the decision"
SCREENED_ROWS = 3000
LAST_LIKELY_DAY = 300_000  # since 1970
_CODE = re.compile(r"-[1-9]|-?(9+[5-9]|([678])\2+)")
_AMOUNT = re.compile("amount|amt|income|salar|wage|pay|earn|price|value|balance|loan|debt|limit|cost|revenue|sales|fee")
# As the large censuses and surveys name them. Other weights, such as a birth weight, are features.
_WEIGHT = re.compile(
    r"(sampl(e|ing)|survey|svy|person|household|hh|final|design|case|row|freq(uency)?|pop(ulation)?|[pfaw])?"
    r"(weights?|wght|wgt|wt)\d*|p?wgtp\d*|fnlwgt|(per|hh|asec|marsup|llcp|earn)wt[h]?|wt(finl|ssall|ss|mec\d+yr|int\d+yr|fa)"
    r"|pspwght|(d|an|pw)(weight|sswgt)"
)


def doubt_weight(column: Column) -> None:
    if _WEIGHT.fullmatch(re.sub(r"[\W_]", "", fold(column.name))) and number_share(column) == 1:
        column.doubt(
            "a weight?",
            f"Column {column.name!r} is named like a survey weight. If it is one, give --sample-weight "
            f"{shlex.quote(column.name)}: the gap is otherwise the sample's, and not the population's.",
        )


def doubt_repeats(column: Column) -> None:
    """Identifiers that all stand equally often, as where several models' decisions are stacked."""
    counts = np.bincount(column.distinct[0] + 1)[1:] if has_id_name(column.name) else np.zeros(0)
    if len(counts) >= 30 and 1 < counts.min() == counts.max() <= 10:
        notice = f"Each value of column {column.name!r} stands in {counts[0]} rows."
        column.doubt("repeats", f"{notice} If those are one person, choose among them with --where COL=VALUES.")


def doubt_leak(one: Learnt, decisions: Decisions, *, answered: bool) -> None:
    """A feature that is only known after the decision makes the honest model perfect, and any threshold look robust."""
    column = one.column
    if not _gives_away(one, decisions.values):
        return
    finding, name = f"Feature {column.name!r} gives away the decision.", shlex.quote(column.name)
    if answered or len(decisions.values) < FEWEST_TO_ASK:
        column.doubt(GIVES_AWAY, f"{finding} If it is no input, --drop it.")
    else:
        answers = f"If the black box does not see it, give --drop {name}. If it does, give --as-is {name}."
        column.reading.ask(column.name, GIVES_AWAY, f"{finding} {answers}")


def doubt_joint_leak(features: Sequence[Learnt], decisions: Decisions) -> None:
    """The same for columns that do so together, such as a fixed and a variable rate of which each borrower has one."""
    sample = slice(None, None, max(len(decisions.values) // (10 * SCREENED_ROWS), 1))
    target = decisions.values[sample]
    guessing = min(target.sum(), len(target) - target.sum())
    if len(target) < FEWEST_TO_ASK or guessing < 10:
        return
    filled = {one.column.name: _filled(one, sample) for one in features if not _is_asked_about(one.column)}
    for decision in (0, 1):
        others = target != decision
        own = [name for name, rows in filled.items() if rows[others].sum() <= GIVEN_AWAY * rows.sum() > 0]
        if len(own) > 1 and (np.any([filled[name] for name in own], 0) == others).sum() <= GIVEN_AWAY * guessing:
            names = shlex.quote(",".join(own))
            question = (
                f"Features {listed(own)} together give away the decision: people have a value in one of them just if "
                f"it is {'positive' if decision else 'negative'}. If the black box does not see them, give --drop "
                f"{names}. If it does, give --as-is {names}."
            )
            for name in own:
                features[0].column.reading.ask(name, GIVES_AWAY, question)


def _filled(one: Learnt, sample: slice) -> Bools:
    """Whether a feature has a value in each of these rows. Among amounts, 0 stands for none."""
    if one.values is None:
        return one.column.levels.codes[sample] >= 0
    values = one.values[sample]
    present = ~np.isnan(values)
    return present & (values != 0) if one.column.extent.high > 1 else present


def _is_asked_about(column: Column) -> bool:
    return GIVES_AWAY in column.reading.doubts.get(column.name, ())


def doubt_feature(one: Learnt, groups: Levels | None, *, asked: bool) -> None:
    column, name = one.column, one.column.name
    if groups is not None and _gives_away(one, groups.codes):
        notice = f"Feature {name!r} copies the sensitive column, so explainers can see the group."
        column.doubt("copies a group", f"{notice} If they should not, --drop it.")
    if one.rule.type == "date" and one.values is not None and column.extent.high > LAST_LIKELY_DAY:
        problem = "is far in the future. If it means that there is no date, declare it with --missing."
        column.doubt("a code?", str(column.error(one.values > LAST_LIKELY_DAY, problem)))
    if one.values is not None and one.rule.type == "number":
        doubt_codes(column, one.values)
        if not asked and not one.rule.unit and _is_serial(name, one.values):
            notice = f"Feature {name!r} has another whole number in each row, as an identifier does. If so, --drop it."
            column.doubt("identifier?", notice)


def doubt_codes(column: Column, values: Floats) -> None:
    """Numbers such as -9 or 999 that lie apart from the rest."""
    ends = [end for end in column.extent[1:3] if _CODE.fullmatch(spell(end).replace(".", ""))]
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True) if ends else (values[:0], values[:0])
    edge = [*distinct[:4].tolist(), *distinct[-4:].tolist()]
    codes = {code for code in edge if _CODE.fullmatch(spell(code).replace(".", ""))}
    if len(rest := distinct[~np.isin(distinct, [*codes])]) < 2:
        return
    far, step = 3 * np.ptp(rest), np.median(np.diff(rest))
    codes = {
        code
        for code in codes
        if code < rest[0] - (min(far, 5 * step, 6) if rest[0] >= 0 > code else far)
        or (code > rest[-1] + far and 2 * counts[distinct == code][0] < len(values))  # most rows cannot be unknown
    }
    if codes:
        spelt, rows = [*map(spell, sorted(codes))], counted(int(np.isin(values, [*codes]).sum()), "row")
        notice = f"Column {column.name!r} has {' and '.join(spelt)} in {rows}, apart from its other numbers."
        column.doubt("a code?", f"{notice} If that means a missing value, give --missing {','.join(spelt)}.")


def doubt_groups(column: Column, decisions: Decisions | None) -> None:
    """Names that are no group's, and spellings of one name that were taken for two."""
    levels, name = present_levels(column), column.name
    known = [*zip(levels.labels, levels.keys, levels.counts.tolist(), strict=True)][: 2 * size_limits.GROUPS]
    for label, key, rows in known:
        coded = (_CODE.fullmatch(key) and key != "-1") or (key == "9" and not {"7", "8", "10"} & {*levels.keys})
        if key in NO_NUMBER or NO_ANSWER.search(key) or (coded and len(known) > 2):
            column.doubt(
                "no answer?",
                f"Took {label!r} in column {name!r} ({counted(rows, 'row')}) as a group's name. "
                f"If it marks a missing value, give --missing {shlex.quote(label)} --drop-missing.",
            )
    for (rare, key, rows), (usual, other, most) in combinations(sorted(known, key=lambda one: one[2]), 2):
        if _look_alike(*sorted((key, other), key=len)):
            notice = f"Column {name!r} has groups {listed((usual, rare))}. If they are one group, spell it one way."
            column.doubt("two spellings?", notice)
        elif rows <= max(2, most // 20) < most and _one_slip_apart(key, other):
            own = levels.codes == levels.labels.index(rare)
            remedy = f"Mend it, or leave it out with --missing {shlex.quote(rare)} --drop-missing."
            notice = str(column.error(own, f"is probably a misspelling of {usual!r}. {remedy}"))
            if decisions is not None and not np.ptp(decisions.values[own]):
                column.reading.fault(name, notice)  # as a group, it would be refused for its one decision
            else:
                column.doubt("misspelling?", notice)


def doubt_direction(column: Column, answers: Decisions, decisions: Decisions, flag: str, *, asks: bool) -> None:
    """Explanations and outcomes go with the decisions. One that goes against them is probably read upside down.

    With `asks`, that stops the run on a table that is large enough to tell.
    """
    ours, theirs = decisions.values, answers.values
    agreement, spread = np.mean(ours == theirs), ours.std() * theirs.std()
    if (np.mean(ours * theirs) - ours.mean() * theirs.mean()) * len(ours) ** 0.5 < -2 * spread:
        low = " If low scores are the good ones, give --positive below." * decisions.positive[0].startswith(">= ")
        side = "below" if "".join(answers.positive).startswith(">=") else "above"
        turn = f"--{flag}-positive {'with its other value' if answers.cutoff is None else side}"
        finding = (
            f"Column {column.name!r} seems to run the other way: with {listed(answers.positive)} as positive, "
            f"it agrees with {agreement:.0%} of the decisions.{low} To turn the column itself round, give {turn}."
        )
        if asks and len(ours) >= FEWEST_TO_ASK:
            kept = ",".join(answers.positive) if answers.cutoff is None else {"above": "below", "below": "above"}[side]
            answer = f"If it is right as it stands, give --{flag}-positive {shlex.quote(kept)}."
            column.reading.ask(column.name, "runs the other way?", f"{finding} {answer}")
        else:
            column.doubt("runs the other way?", finding)


def _look_alike(short: str, long: str) -> bool:
    """M and Male, 1 and 01, or 1 and true."""
    initial = len(short) == 1 and short.isalpha() and long.startswith(short) and long.isalpha()
    return initial or short == long.lstrip("0") or {short, long} <= TRUE or {short, long} <= FALSE


def _one_slip_apart(*names: str) -> bool:
    """By a letter that is added, lost, changed or moved. `Group A` and `Zone 1` are not slips."""
    first, second = ({name, *(name[:at] + name[at + 1 :] for at in range(len(name[:60])))} for name in names)
    return bool(first & second) and not re.search(r"\d|\b\w\w?\b", " ".join(names)) and len(names[1]) > 3


def _is_serial(name: str, values: Floats) -> bool:
    """Whole numbers of one length, five digits or more, that all differ."""
    head = values[:5000]
    if len(head) < 50 or _AMOUNT.search(fold(name)) or not ((head % 1 == 0) & (head >= 1e4)).all():
        return False
    return len(np.unique(head)) == len(head) and not np.ptp(np.floor(np.log10(head)))


def _gives_away(one: Learnt, target: Ints) -> bool:
    """Whether this column alone all but tells who has some value of the target, by its categories or one threshold."""
    raw = one.column.levels.codes if one.values is None else np.nan_to_num(one.values, nan=-np.inf)
    if len(target) > SCREENED_ROWS and one.values is not None:  # a sample clears most, with no long sort
        drawn = np.random.RandomState(0).randint(len(target), size=SCREENED_ROWS)
        wrong, guessing = _errors_by(raw[drawn], target[drawn], numeric=True)
        if (wrong > 5 * GIVEN_AWAY * guessing + 2).all():
            return False
    wrong, guessing = _errors_by(raw, target, numeric=one.values is not None)
    return bool(((wrong <= GIVEN_AWAY * guessing) & (guessing >= 10)).any())


def _errors_by(raw: Floats, target: Ints, *, numeric: bool) -> tuple[Ints, Ints]:
    """For each value of the target: the errors made in telling who has it by this column, and by a constant guess."""
    (distinct, codes), width = np.unique(raw, return_inverse=True), int(target.max()) + 1
    ins = np.bincount(codes * width + target, minlength=len(distinct) * width).reshape(-1, width)
    sides = np.stack([ins, ins.sum(1, keepdims=True) - ins])  # [in or out, value of the column, value of the target]
    wrong = sides.min(0).sum(0) if len(distinct) * 10 <= len(codes) else np.full(width, len(codes))
    if numeric:
        below = sides.cumsum(1)
        wrong = np.minimum(wrong, (below.min(0) + (below[:, -1:] - below).min(0)).min(0))
    return wrong, sides.sum(1).min(0)
