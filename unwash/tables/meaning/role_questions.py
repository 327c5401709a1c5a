"""Ask about values in a decision, an explanation, an outcome, a group or a weight that may not mean what they seem to.

A function that returns a mask gives the rows to leave out while its question stops the run.
"""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from detect.arrays import Bools
from detect.messages import Message, OptionName
from unwash import size_limits
from unwash.notices import counted, listed, with_counts
from unwash.tables.column import Column, Levels
from unwash.tables.columns.bands import find_bottom_code
from unwash.tables.columns.codes import codes_among, labelled_codes, looks_like_code, says_no_answer, spellings_of
from unwash.tables.columns.decisions import FALSE, MAX_SPELLINGS, NEGATIVE, POSITIVE, POSITIVE_OPTIONS, TRUE, Decisions
from unwash.tables.columns.groups import present_levels
from unwash.tables.columns.numbers import number_share, rough_numbers
from unwash.tables.numerals import numbers_among
from unwash.tables.reading import TableRule
from unwash.text import NO_ANSWER, NONE_WORDS, natural_order, split_list, typable, value_key

MIN_ROWS_FOR_DIRECTION = 30
_MAY_BE_GROUP = re.compile(r"\bother|\bmulti|\bmixed")  # as in Other/Unknown
# Beside these, NA may be North America and DK Denmark.
_PLACE = re.compile(r"[A-Z]{2}|EMEA|APAC|LATAM|(?i:europe|asia|asia.pacific|africa)")


def ask_about_codes(column: Column, named: Sequence[str], *, as_numbers: bool) -> Bools:
    """Ask about numbers such as -999, and return the mask of their rows.

    Args:
        named: Values that the user has named, and so knows of.
        as_numbers: Whether the column is cut or compared with a cutoff, so that the codes beneath its labels count.
    """
    rows = _rows_with_codes(column, as_numbers=as_numbers)
    if named and rows.any():
        rows &= ~column.rows_with(split_list(named, []))
    if rows.any():
        as_written = column.stored if as_numbers and column.categorical else column
        spellings = sorted(set(as_written.take(rows).spellings.labels), key=natural_order)
        question = Message(
            "possible-code",
            "Column {column!r} has {codes} in {rows}, which looks like a code. If it means that the value is missing, "
            "give {options}.",
            column=column.name,
            codes=" and ".join(spellings),
            rows=counted(int(rows.sum()), "row"),
            options=column.drop_rows_options(spellings),
        )
        rows &= column.ask("a code?", question)
    ask_about_bottom_code(column, is_feature=False)
    return rows


def _rows_with_codes(column: Column, *, as_numbers: bool) -> Bools:
    """The mask of the rows with a code.

    A code lies apart from the other numbers, whatever its label. Among words, any number that looks like a code is one.
    """
    rows = np.zeros(len(column.rows), dtype=bool)
    if column.codes is not None and not column.categorical:  # dates
        return rows
    is_numeric = number_share(column) > 0.5
    if is_numeric or column.codes is not None:
        values = rough_numbers(column)
        rows = np.isin(values, codes_among(values, has_role=True) + labelled_codes(column))
    if is_numeric or column.n_distinct > MAX_SPELLINGS:
        return rows
    levels = column.levels
    if column.codes is None:
        return levels.rows_where(any(map(looks_like_code, numbers_among([key]))) for key in levels.keys)
    if as_numbers:
        return rows | levels.rows_where(map(_says_no_decision, levels.keys))
    meaningful = levels.rows_where(key in POSITIVE | NEGATIVE or _MAY_BE_GROUP.search(key) for key in levels.keys)
    # Where the labels are the values, those that say "no answer" get a safe reading or a question of their own.
    return rows & ~meaningful & ~levels.rows_where(map(says_no_answer, levels.keys))


def _says_no_decision(key: str) -> bool:
    """Whether a value says that there was no answer, and cannot be a decision as "declined" can."""
    return says_no_answer(key) and not re.search("declin|refus(?!al)|exempt", key)


def ask_about_coded_weights(column: Column) -> None:
    """Ask about weights such as 9999 that lie far above the others."""
    values = rough_numbers(column)
    codes = [code for code in codes_among(values) if code > 90]
    if codes:
        problem = Message(
            "possible-code",
            "looks like a code, and is far above the other weights. If it is one, give {options}.",
            options=column.drop_rows_options(spellings_of(column, values, codes)),
        )
        column.ask("a code?", column.cell_message(np.isin(values, codes), problem))


def ask_about_bottom_code(column: Column, *, is_feature: bool) -> None:
    """Ask whether a value such as `9,000-` is negative, or means "9,000 or less"."""
    bottom = find_bottom_code(column)
    if bottom is None:
        return
    digits = bottom.label[:-1]
    if is_feature:
        remedy = Message(
            "write-as-band",
            "write <={digits}, or give {missing}",
            digits=digits,
            missing=column.missing_option([bottom.label]),
        )
    else:
        remedy = Message("write-as-number", "write {digits}", digits=digits)
    problem = Message(
        "trailing-minus",
        "is the only negative number, and may mean {size:,g} or less. If it does, {remedy}.",
        size=bottom.size,
        remedy=remedy,
    )
    rows = column.spellings.rows_where(label == bottom.label for label in column.spellings.labels)
    column.ask("trailing minus", column.cell_message(rows, problem), "If it is negative")


class _NonAnswers(NamedTuple):
    """A sensitive column's levels, the codes of those such as `Unknown` that are no group, and of those that may be."""

    levels: Levels
    certain: list[int]
    doubtful: list[int]


def _find_non_answers(column: Column, *, is_cut: bool) -> _NonAnswers:
    if column.is_typed or column.is_temporal or (is_cut and column.codes is not None):
        return _NonAnswers(Levels(np.full(len(column.rows), -1), []), [], [])
    levels = present_levels(column)
    keys = levels.keys
    unanswered = [code for code, key in enumerate(keys) if says_no_answer(key) and (is_cut or "exempt" not in key)]
    doubtful = [code for code, key in enumerate(keys) if key in NONE_WORDS and not column.categorical]
    others = [label for code, label in enumerate(levels.labels) if code not in unanswered + doubtful]
    if len(others) < 2 and not any(NO_ANSWER.search(keys[code]) for code in unanswered):
        return _NonAnswers(levels, [], [])  # without NA and None there would be nothing to compare, so they are names
    if not is_cut:
        for code in unanswered:
            may_be_place = len(keys[code]) == 2 and any(map(_PLACE.fullmatch, others))
            if len(others) < 2 or may_be_place or _MAY_BE_GROUP.search(keys[code]):
                doubtful.append(code)
    return _NonAnswers(levels, [code for code in unanswered if code not in doubtful], doubtful)


def ask_about_possible_groups(column: Column) -> Bools:
    """Ask about values such as `None`, which may be a group or no answer, and return the mask of their rows."""
    levels, _, doubtful = _find_non_answers(column, is_cut=False)
    if not doubtful:
        return np.zeros(len(column.rows), dtype=bool)
    question = Message(
        "group-or-no-answer",
        "Column {column!r} has {values}, which may be a group or no answer. If it is no answer, give {options}.",
        column=column.name,
        values=with_counts((levels.labels[code], levels.counts[code]) for code in doubtful),
        options=column.drop_rows_options(levels.labels[code] for code in doubtful),
    )
    return np.isin(levels.codes, doubtful) & column.ask("no answer?", question, "If it is a group")


def unanswered_rows(column: Column, *, is_cut: bool) -> Bools:
    """The mask of the rows to leave out, with a notice, because their group is `Unknown` or its like."""
    levels, certain, _ = _find_non_answers(column, is_cut=is_cut)
    if not certain:
        return np.zeros(len(column.rows), dtype=bool)
    notice = Message(
        "no-answer-group",
        "Left out {values} in column {column!r}, as no group.{hint}",
        values=with_counts((levels.labels[code], levels.counts[code]) for code in certain),
        column=column.name,
        hint="" if is_cut else Message("keep-group", " Name it in {--groups} to keep it."),
    )
    return np.isin(levels.codes, certain) & column.try_safe_reading(TableRule.NO_ANSWER, "no answer", notice)


def ask_about_spellings(column: Column) -> Bools:
    """Ask about groups that may be two spellings of one name, and return the mask of the rarer spellings' rows."""
    levels = present_levels(column)
    rarest_first = np.argsort(levels.counts, kind="stable")[-2 * size_limits.GROUPS :].tolist()
    asked = []
    for rare, common in combinations(rarest_first, 2):
        if rare in asked or says_no_answer(levels.keys[rare]):
            continue
        is_far_rarer = levels.counts[rare] <= max(2, levels.counts[common] // 20) < levels.counts[common]
        if _look_alike(levels.keys[rare], levels.keys[common]):
            relation = "may be another spelling"
        elif is_far_rarer and _is_typo_of(levels.keys[rare], levels.keys[common]):
            relation = "is probably a misspelling"
        else:
            continue
        problem = Message(
            "misspelt-group",
            "{relation} of {group!r}. Spell it one way, or leave it out with {options}.",
            relation=relation,
            group=levels.labels[common],
            options=column.drop_rows_options([levels.labels[rare]]),
        )
        if column.ask(
            "misspelling?", column.cell_message(levels.codes == rare, problem), "If it is a group of its own"
        ):
            asked.append(rare)
    return np.isin(levels.codes, asked)


def ask_about_negatives(column: Column, answers: Decisions, role: str) -> None:
    """Ask about values that would count as negative, but look like a positive value or say that there was no answer."""
    if answers.cutoff is not None or len(column.levels.labels) < 3:
        return
    levels = column.levels
    positive = set(map(value_key, answers.positive))
    if not positive.intersection(levels.keys):  # they are codes beneath the labels
        return
    for label, key, count in zip(levels.labels, levels.keys, levels.counts.tolist(), strict=True):
        if key in positive or key in NEGATIVE:
            continue
        if _may_be_positive(key, positive):
            option = OptionName(POSITIVE_OPTIONS[role])
            remedy = Message("add-to-positive", "If it is positive, add it to {option}.", option=option)
        elif NO_ANSWER.search(key) and _says_no_decision(key):
            options = column.drop_rows_options([label])
            remedy = Message("declare-no-answer", "If it is no answer, give {options}.", options=options)
        else:
            continue
        question = Message(
            "doubtful-negative",
            "Column {column!r} has {value!r} in {rows}, which would count as negative. {remedy}",
            column=column.name,
            value=label,
            rows=counted(count, "row"),
            remedy=remedy,
        )
        column.ask("negative?", question, "If it is negative")


def _may_be_positive(key: str, positive: set[str]) -> bool:
    """Whether a value may be a misspelling or another form of one of the positive values."""
    if len(key) > 1 and any(_look_alike(key, other) or _is_typo_of(key, other) for other in positive):
        return True
    if key in POSITIVE and any(other[:3] == key[:3] for other in positive):
        return True
    return key in TRUE and positive <= TRUE


def ask_about_direction(column: Column, answers: Decisions, decisions: Decisions, role: str) -> None:
    """Ask about an explanation or an outcome that goes against the decisions: it is probably read upside down.

    That is where their correlation is negative by over two standard errors.
    """
    decided = decisions.values
    answered = answers.values
    n_rows = len(decided)
    covariance = np.mean(decided * answered) - decided.mean() * answered.mean()
    if n_rows < MIN_ROWS_FOR_DIRECTION or covariance * n_rows**0.5 >= -2 * decided.std() * answered.std():
        return
    if answers.cutoff is not None:
        opposite = "below" if answers.positive[0].startswith(">=") else "above"
    else:
        opposite = ",".join(column.take(answered == 0).levels.labels)
    hint: Message | str = ""
    if decisions.cutoff is not None and decisions.positive[0].startswith(">="):
        hint = Message("low-scores-good", " If low scores are the good ones, give {--positive below}.")
    question = Message(
        "runs-the-other-way",
        "Column {column!r} seems to run the other way: with {positive} as positive, it agrees with {agreement:.0%} of "
        "the decisions.{hint} To turn it round, give {option}.",
        column=column.name,
        positive=listed(answers.positive),
        agreement=float(np.mean(decided == answered)),
        hint=hint,
        option=OptionName(POSITIVE_OPTIONS[role], typable(opposite)),
    )
    column.ask("runs the other way?", question)


def _look_alike(first: str, second: str) -> bool:
    """Whether two keys are as M and Male, 1 and 01, or 1 and true, or differ only in hyphens, spaces and full stops."""
    if _without_punctuation(first) == _without_punctuation(second):
        return True
    short, long = sorted((first, second), key=len)
    is_initial = len(short) == 1 and short.isalpha() and long.startswith(short) and long.isalpha()
    return is_initial or short == long.lstrip("0") or {short, long} <= TRUE or {short, long} <= FALSE


def _without_punctuation(key: str) -> str:
    """A key without the marks between its letters, or a full stop after them."""
    return re.sub(r"(?<=[^\W\d])([-_ .']+(?=[^\W\d])|\.$)", "", key)


def _is_typo_of(typo: str, name: str) -> bool:
    """Whether one letter of the name was added, lost or changed, or two were swapped.

    Names with a digit or a short word do not count: `Group A` is no misspelling of `Group B`.
    """
    if len(name) < 4 or re.search(r"\d|\b\w\w?\b", f"{typo} {name}".replace("_", " ")):
        return False
    start = 0
    while start < min(len(typo), len(name)) and typo[start] == name[start]:
        start += 1
    typo_rest = typo[start:]
    name_rest = name[start:]
    is_swapped = typo_rest[:2] == name_rest[1::-1] and typo_rest[2:] == name_rest[2:]
    is_added = typo_rest[1:] == name_rest
    is_changed = typo_rest[1:] == name_rest[1:]
    is_lost = typo_rest == name_rest[1:]
    return is_swapped or is_added or is_changed or is_lost
