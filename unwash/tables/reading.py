"""One reading of a table: what was asked for, what was chosen on the way, and the questions that stop the run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

import pandas as pd

from detect.errors import InputError
from unwash.notices import Notices
from unwash.tables.options import FileOptions
from unwash.tables.text import fold

FAULT = "needs a decision"
FEWEST_TO_ASK = 100  # rows. On fewer, a pattern that raises a doubt may well be chance.


class TableRule(StrEnum):
    """The rules that some release did not follow. `verify` names one to say why an old result must be made again."""

    PEOPLE = "a row is a person if it has a valid decision and a valid group"
    FIRST_ROW = "a file without a header may begin with a sparse row"
    MISSING_LIST = "a list in --missing is split at its commas"
    LOWEST_BAND = "a value such as 1939- below all the others is the lowest band"
    CENTURY = "two-digit years that run across 1930 are kept together"
    MONTHS = "a value such as 03.2021 is a month"
    NO_ANSWER = "Unknown and its like are no group"
    CODES = "a code such as -999 in a feature is missing"
    NO_FEATURE = "identifiers, survey weights and copies of the sensitive column are no features"
    MEASURES = "a column such as price_index is no identifier if it tells of the decisions"
    MISSING_SPELLINGS = "--missing matches a number however it is written, and takes COL=CODES"
    LETTERED = "Stata's .a to .z are missing"
    WHERE = "--where tells 1.10 from 1.1"
    NAMELESS = "a column with values is read even if it has no name"
    DECLARED_WEIGHT = "the weight that a file declares is used"
    DECLARED_CATEGORIES = "a column that is declared to hold categories is read as categories"
    LABELS = "each labelled value keeps its own code"
    TIMES = "dates and times are read as the file declares them, in their local time"
    WHOLE_FILE = "a column that cannot be converted, or a file that is cut short, is refused"
    R_COLUMNS = "each column of an R data frame is converted by its class"
    ESCAPES = "an escape such as _x000D_ in a workbook stands for one character"


class Extent(NamedTuple):
    """Of a column that was read as numbers or dates. The ends are NaN if all of it is missing."""

    type: Literal["number", "date"]
    low: float
    high: float
    missing: int
    typical: float | None  # the mean absolute value, roughly


@dataclass(eq=False)
class Reading:
    """What a table and its columns share.

    Attributes:
        saved: The `choices` of an earlier reading, which are then not guessed again.
        respelt: Whether `saved` is from a frame, whose numbers and dates this table may spell otherwise.
        asks: Whether a doubt stops the run. Not when a result is checked whose maker was not asked, or has answered.
        earlier: Whether this is for a result or a model from before format 3. Every column is then taken as it
            stands, numbers in single precision have their binary values, and a feature's times are in UTC.
        held_out: Whether these are further rows of an audit. They need not have every column that its flags name.
        wanted: The keys of the names that will be asked for. They show which row is the header.
        as_text: The keys of the columns whose values keep their spelling.
        as_text_if_few: Those that keep it unless they hold many different numbers.
        as_is: The keys of the columns that the user says are right as they stand.
        answered: Those of them that have had a question, which is what the user answered.
        choices: How the table was read. `guessed` names those that no flag made.
        sample: The first values of each column, which may show the decimal mark, and any that they were parsed by.
        doubts: For each column, a few words on each notice and question that it got.
        followed: The rules that applied to this table, and `waived` those that would have but for `earlier`.
        faults: The questions and errors, all of which are raised together.
    """

    options: FileOptions
    notices: Notices
    saved: Mapping[str, str | int] | None = None
    respelt: bool = False
    asks: bool = True
    earlier: bool = False
    held_out: bool = False
    wanted: set[str] = field(default_factory=set)
    as_text: set[str] = field(default_factory=set)
    as_text_if_few: set[str] = field(default_factory=set)
    as_is: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    choices: dict[str, str | int] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    sample: list[tuple[pd.Series, str | None]] = field(default_factory=list)
    extents: dict[str, Extent] = field(default_factory=dict)
    doubts: dict[str, dict[str, None]] = field(default_factory=dict)
    followed: set[TableRule] = field(default_factory=set)
    waived: set[TableRule] = field(default_factory=set)
    faults: dict[str, None] = field(default_factory=dict)

    def hits(self, row: Iterable[str]) -> int:
        """How many of the wanted names stand in this row."""
        return len(self.wanted.intersection(map(fold, row)))

    def record(self, choice: str, value: str | int, *, guessed: bool = True) -> None:
        self.choices[choice] = value
        if guessed and choice not in self.guessed:
            self.guessed.append(choice)

    def adopt(self, choice: str, value: str | int) -> bool:
        """Record a choice and say yes, unless a saved reading was made without it."""
        adopted = self.saved is None or choice in self.saved
        if adopted:
            self.record(choice, value)
        return adopted

    def spelling(self, choice: str) -> str | int | None:
        """What was saved of how a column's numbers or dates are written; "" if nothing. None if it must be guessed."""
        return None if self.saved is None or self.respelt else self.saved.get(choice, "")

    def mark(self, column: str, briefly: str) -> None:
        self.doubts.setdefault(column, {})[briefly] = None

    def fault(self, column: str, message: str) -> None:
        """Keep an error for `refuse_faults`."""
        self.mark(column, FAULT)
        self.faults[message] = None

    def ask(self, column: str, briefly: str, question: str) -> bool:
        """Put a question that only the user can settle, and say whether it stops the run."""
        self.mark(column, briefly)
        if self.asks:
            self.fault(column, question)
        return self.asks

    @contextmanager
    def checking(self, column: str = "") -> Iterator[None]:
        """Keep an error for `refuse_faults`, and go on after this block."""
        try:
            yield
        except InputError as error:
            self.fault(column, str(error))

    def refuse_faults(self) -> None:
        if len(self.faults) > 1:
            raise InputError("\n- ".join([f"{len(self.faults):,} things need a decision.", *self.faults]))
        if self.faults:
            raise InputError(*self.faults)


def name_keys(names: Iterable[str]) -> set[str]:
    """The key of each name. One with commas may be a list of names, so its parts count too."""
    return {fold(part) for name in names for part in (name, *name.split(","))} - {""}
