"""Values in a decision, an explanation, an outcome or a group that may not mean what they seem to."""

import re
from collections.abc import Sequence
from itertools import combinations, takewhile

import numpy as np

from detect.arrays import Bools
from unwash import size_limits
from unwash.notices import counted, listed, with_counts
from unwash.tables.column import Column, Levels
from unwash.tables.columns.bands import bottom_code
from unwash.tables.columns.codes import codes_among, labelled_codes, looks_like_a_code, says_no_answer, spellings_of
from unwash.tables.columns.decisions import FALSE, MOST_SPELLINGS, NEGATIVE, POSITIVE, TRUE, Decisions
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.tables.text import NO_ANSWER, NOTHING, flag, natural_order, split_list, value_key

FEWEST_FOR_A_DIRECTION = 30  # rows
_MAY_BE_A_GROUP = re.compile(r"\bother|\bmulti|\bmixed")  # as in Other/Unknown
# Beside these, NA may be North America and DK Denmark.
_PLACE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM|(?i:europe|asia|asia.pacific|africa)")


def ask_about_codes(column: Column, meant: Sequence[str], *, as_numbers: bool) -> Bools:
    """Ask about numbers such as -999, and give the rows that have one, if that stops the run.

    Args:
        meant: Values that the user has named, and so knows of.
        as_numbers: Whether the column is cut or compared with a cutoff, so that the codes beneath its labels count.
    """
    found = _rows_with_a_code(column, as_numbers=as_numbers)
    if meant and found.any():
        found &= ~column.rows_with(split_list(meant, []))
    if found.any():
        shown = column.stored if as_numbers and column.categorical else column
        spelt = sorted(set(shown.take(found).spellings.labels), key=natural_order)
        question = (
            f"Column {column.name!r} has {' and '.join(spelt)} in {counted(int(found.sum()), 'row')}, which looks like "
            f"a code. If it means that the value is missing, give {column.missing_flag(spelt)} --drop-missing."
        )
        found &= column.ask("a code?", question)
    ask_about_a_bottom_code(column, is_feature=False)
    return found


def _rows_with_a_code(column: Column, *, as_numbers: bool) -> Bools:
    """A code lies apart from the other numbers, whatever its label. Among words, any number that looks like one is."""
    found = np.zeros(len(column.rows), dtype=bool)
    if column.codes is not None and not column.categorical:  # dates
        return found
    is_numeric = number_share(column) > 0.5
    if is_numeric or column.codes is not None:
        values = rough_numbers(column)
        found = np.isin(values, codes_among(values, in_a_role=True) + labelled_codes(column))
    if is_numeric or len(column.distinct[1]) > MOST_SPELLINGS:
        return found
    levels = column.levels
    if column.codes is None:
        return levels.where(any(map(looks_like_a_code, numbers_among([key]))) for key in levels.keys)
    unanswered = levels.where(map(_is_no_decision, levels.keys))
    meaningful = levels.where(key in POSITIVE | NEGATIVE or _MAY_BE_A_GROUP.search(key) for key in levels.keys)
    # Where the labels are the values, those that say "no answer" get a safe reading or a question of their own.
    return found | unanswered if as_numbers else found & ~meaningful & ~levels.where(map(says_no_answer, levels.keys))


def _is_no_decision(key: str) -> bool:
    return says_no_answer(key) and not re.search("declin|refus(?!al)|exempt", key)


def ask_about_coded_weights(column: Column) -> None:
    values = rough_numbers(column)
    codes = [code for code in codes_among(values) if code > 90]
    if codes:
        declaring = f"{column.missing_flag(spellings_of(column, values, codes))} --drop-missing"
        problem = f"looks like a code, and is far above the other weights. If it is one, give {declaring}."
        column.ask("a code?", column.about(np.isin(values, codes), problem))


def ask_about_a_bottom_code(column: Column, *, is_feature: bool) -> None:
    if (found := bottom_code(column)) is None:
        return
    label, size = found
    problem = f"is the only negative number, and may mean {size:,g} or less. If it does, "
    if is_feature:
        problem += f"write <={label[:-1]}, or give {column.missing_flag([label])}."
    else:
        problem += f"write {label[:-1]}."
    rows = column.spellings.where(other == label for other in column.spellings.labels)
    column.ask("trailing minus", column.about(rows, problem), "If it is negative")


def _without_an_answer(column: Column, *, is_cut: bool) -> tuple[Levels, list[int], list[int]]:
    """A column's levels, those such as `Unknown` that are no group, and those that may or may not be one."""
    if column.is_typed or column.values.dtype.kind in "Mm" or (is_cut and column.codes is not None):
        return Levels(np.full(len(column.rows), -1), []), [], []
    levels = present_levels(column)
    keys = levels.keys
    unanswered = [at for at, key in enumerate(keys) if says_no_answer(key) and (is_cut or "exempt" not in key)]
    doubtful = [at for at, key in enumerate(keys) if key in NOTHING and not column.categorical]
    others = [label for at, label in enumerate(levels.labels) if at not in unanswered + doubtful]
    if len(others) < 2 and not any(NO_ANSWER.search(keys[at]) for at in unanswered):
        return levels, [], []  # without NA and None there would be nothing to compare, so they are names
    for at in [] if is_cut else unanswered:
        is_a_place = len(keys[at]) == 2 and any(map(_PLACE.fullmatch, others))
        if len(others) < 2 or is_a_place or _MAY_BE_A_GROUP.search(keys[at]):
            doubtful.append(at)
    return levels, [at for at in unanswered if at not in doubtful], doubtful


def ask_about_possible_groups(column: Column) -> Bools:
    """Ask about values such as `None`, which may be a group or no answer, and give their rows if that stops the run."""
    levels, _, doubtful = _without_an_answer(column, is_cut=False)
    if not doubtful:
        return np.zeros(len(column.rows), dtype=bool)
    declaring = f"{column.missing_flag(levels.labels[at] for at in doubtful)} --drop-missing"
    question = (
        f"Column {column.name!r} has {with_counts((levels.labels[at], levels.counts[at]) for at in doubtful)}, "
        f"which may be a group or no answer. If it is no answer, give {declaring}."
    )
    return np.isin(levels.codes, doubtful) & column.ask("no answer?", question, "If it is a group")


def rows_without_an_answer(column: Column, *, is_cut: bool) -> Bools:
    """The rows whose group is `Unknown` or its like. They are left out."""
    levels, certain, _ = _without_an_answer(column, is_cut=is_cut)
    if not certain:
        return np.zeros(len(column.rows), dtype=bool)
    counts = with_counts((levels.labels[at], levels.counts[at]) for at in certain)
    keeping = "" if is_cut else " Name it in --groups to keep it."
    notice = f"Left out {counts} in column {column.name!r}, as no group.{keeping}"
    return np.isin(levels.codes, certain) & column.settle(TableRule.NO_ANSWER, "no answer", notice)


def ask_about_spellings(column: Column) -> Bools:
    """Ask about spellings of one group's name that were taken for two, and give the rows of the rarer ones."""
    levels = present_levels(column)
    order = np.argsort(levels.counts, kind="stable")[-2 * size_limits.GROUPS :].tolist()
    asked = []
    for rare, usual in combinations(order, 2):
        keys = levels.keys[rare], levels.keys[usual]
        is_rare = levels.counts[rare] <= max(2, levels.counts[usual] // 20) < levels.counts[usual]
        if rare in asked or says_no_answer(keys[0]) or not (_look_alike(*keys) or (is_rare and _one_slip_apart(*keys))):
            continue
        how = "may be another spelling" if _look_alike(*keys) else "is probably a misspelling"
        leaving_out = f"{column.missing_flag([levels.labels[rare]])} --drop-missing"
        problem = f"{how} of {levels.labels[usual]!r}. Spell it one way, or leave it out with {leaving_out}."
        if column.ask("misspelling?", column.about(levels.codes == rare, problem), "If it is a group of its own"):
            asked.append(rare)
    return np.isin(levels.codes, asked)


def ask_about_negatives(column: Column, answers: Decisions, option: str) -> None:
    """Beside values that are named as positive, all others are negative, but not one that is unknown or misspelt."""
    if answers.cutoff is not None or len(column.levels.labels) < 3:
        return
    levels = column.levels
    positive = set(map(value_key, answers.positive))
    if not positive.intersection(levels.keys):  # they are codes beneath the labels
        return
    for label, key, rows in zip(levels.labels, levels.keys, levels.counts.tolist(), strict=True):
        if key in positive or key in NEGATIVE:
            continue
        alike = [other for other in positive if _look_alike(key, other) or _one_slip_apart(key, other)]
        is_a_yes = key in POSITIVE and any(other[:3] == key[:3] for other in positive)
        if (alike and len(key) > 1) or is_a_yes or (key in TRUE and positive <= TRUE):
            answer = f"If it is positive, add it to {option}."
        elif NO_ANSWER.search(key) and _is_no_decision(key):
            answer = f"If it is no answer, give {column.missing_flag([label])} --drop-missing."
        else:
            continue
        finding = f"Column {column.name!r} has {label!r} in {counted(rows, 'row')}, which would count as negative."
        column.ask("negative?", f"{finding} {answer}", "If it is negative")


def ask_about_the_direction(column: Column, answers: Decisions, decisions: Decisions, role: str) -> None:
    """Explanations and outcomes go with the decisions. One that goes against them is probably read upside down."""
    ours = decisions.values
    theirs = answers.values
    covariance = np.mean(ours * theirs) - ours.mean() * theirs.mean()
    if len(ours) < FEWEST_FOR_A_DIRECTION or covariance * len(ours) ** 0.5 >= -2 * ours.std() * theirs.std():
        return
    if answers.cutoff is not None:
        turned = "below" if answers.positive[0].startswith(">=") else "above"
    else:
        turned = ",".join(column.take(theirs == 0).levels.labels)
    question = (
        f"Column {column.name!r} seems to run the other way: with {listed(answers.positive)} as positive, it agrees "
        f"with {np.mean(ours == theirs):.0%} of the decisions."
    )
    if decisions.cutoff is not None and decisions.positive[0].startswith(">="):
        question += " If low scores are the good ones, give --positive below."
    column.ask("runs the other way?", f"{question} To turn it round, give {flag(f'{role}-positive', turned)}.")


def _look_alike(*names: str) -> bool:
    """M and Male, 1 and 01, 1 and true, or words that differ only in hyphens, spaces and full stops."""
    short, long = sorted(names, key=len)
    if len({re.sub(r"(?<=[^\W\d])([-_ .']+(?=[^\W\d])|\.$)", "", name) for name in names}) == 1:
        return True
    initial = len(short) == 1 and short.isalpha() and long.startswith(short) and long.isalpha()
    return initial or short == long.lstrip("0") or {short, long} <= TRUE or {short, long} <= FALSE


def _one_slip_apart(slip: str, name: str) -> bool:
    """By a letter that is added, lost or changed, or two that are swapped. `Group A` and `Zone 1` are not slips."""
    if len(name) < 4 or re.search(r"\d|\b\w\w?\b", f"{slip} {name}".replace("_", " ")):
        return False
    start = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(slip, name, strict=False)))
    ours = slip[start:]
    theirs = name[start:]
    is_swapped = ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:]
    return is_swapped or ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:]
