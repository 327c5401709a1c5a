"""The state of one reading of a table: the options, the choices made on the way, and the faults that stop the run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

import pandas as pd

from detect.errors import InputError
from detect.messages import Joined, Message
from unwash.notices import Notices
from unwash.options.groups import FileOptions
from unwash.text import fold

FAULT_TAG = "needs a decision"
MIN_ROWS_TO_ASK = 100  # on fewer rows, a suspicious pattern may well be chance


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
    """A summary of a column that was read as numbers or dates.

    Attributes:
        low, high: Its least and greatest value, or NaN if all are missing. Dates are in days since 1970.
        missing: The number of rows without a value.
        typical: The mean absolute value, to two digits. None if that is unknown or would overflow.
    """

    type: Literal["number", "date"]
    low: float
    high: float
    missing: int
    typical: float | None


@dataclass(eq=False)
class Reading:
    """The state that a table and all its columns share while they are read.

    A column's *key* is its folded name.

    Attributes:
        saved: The `choices` of a previous reading, which are then not guessed again.
        saved_from_frame: Whether `saved` comes from a frame, whose numbers and dates this table may spell differently.
        asks: Whether a question stops the run. It does not when a result is verified whose maker was never asked, or
            has answered.
        before_format_3: Whether this is for a result or a model from before format 3. Every column is then taken as it
            stands, numbers in single precision have their binary values, and a feature's times are in UTC.
        held_out: Whether these are an audit's held-out rows. They need not have every column that its options name.
        wanted: The keys of the columns that will be looked up. They show which row is the header.
        as_text: The keys of the columns whose values keep their spelling.
        as_text_if_few: The keys of the columns that keep their spelling unless they hold many different numbers.
        as_is: The keys of the columns that the user says are right as they stand.
        answered: The keys in `as_is` whose column raised a question. There `as_is` is the answer to that question.
        choices: How the table was read, such as its separator.
        guessed: The names of the `choices` that no option made.
        first_values: Each column's first values, which may show the table's decimal mark, with the mark by which they
            were parsed, if any.
        extents: The extent of each column that was read as numbers or dates, by its name.
        doubts: For each column's name, a short tag for each notice and question about it, as an ordered set.
        followed: The rules that applied to this table.
        waived: The rules that would have applied, but for `before_format_3`.
        faults: The questions and errors so far. `raise_faults` raises them together.
    """

    options: FileOptions
    notices: Notices
    saved: Mapping[str, str | int] | None = None
    saved_from_frame: bool = False
    asks: bool = True
    before_format_3: bool = False
    held_out: bool = False
    wanted: set[str] = field(default_factory=set)
    as_text: set[str] = field(default_factory=set)
    as_text_if_few: set[str] = field(default_factory=set)
    as_is: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    choices: dict[str, str | int] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    first_values: list[tuple[pd.Series, str | None]] = field(default_factory=list)
    extents: dict[str, Extent] = field(default_factory=dict)
    doubts: dict[str, dict[str, None]] = field(default_factory=dict)
    followed: set[TableRule] = field(default_factory=set)
    waived: set[TableRule] = field(default_factory=set)
    _faults: dict[str, Message] = field(default_factory=dict)  # by their wording, so that a repeat is found at once

    @property
    def faults(self) -> list[Message]:
        return list(self._faults.values())

    def count_wanted(self, row: Iterable[str]) -> int:
        """The number of wanted column names in this row."""
        return len(self.wanted.intersection(map(fold, row)))

    def record(self, choice: str, value: str | int, *, guessed: bool = True) -> None:
        """Record a choice of how the table is read."""
        self.choices[choice] = value
        if guessed and choice not in self.guessed:
            self.guessed.append(choice)

    def adopt(self, choice: str, value: str | int) -> bool:
        """Record a choice and return True, unless a saved reading was made without it."""
        adopted = self.saved is None or choice in self.saved
        if adopted:
            self.record(choice, value)
        return adopted

    def saved_format(self, choice: str) -> str | int | None:
        """A column's saved decimal mark or date order: "" if none was saved, and None if it must be guessed."""
        if self.saved is None or self.saved_from_frame:
            return None
        return self.saved.get(choice, "")

    def add_doubt(self, column: str, tag: str) -> None:
        """Add a tag of a few words to a column's doubts, which `inspect` lists."""
        self.doubts.setdefault(column, {})[tag] = None

    def add_fault(self, column: str, fault: Message) -> None:
        """Keep an error for `raise_faults`. `column` is "" if it is about no one column."""
        self.add_doubt(column, FAULT_TAG)
        self._faults.setdefault(str(fault), fault)

    def ask(self, column: str, tag: str, question: Message) -> bool:
        """Put a question that only the user can settle. Returns whether it stops the run."""
        self.add_doubt(column, tag)
        if self.asks:
            self.add_fault(column, question)
        return self.asks

    @contextmanager
    def collecting_faults(self, column: str = "") -> Iterator[None]:
        """Keep any InputError of this block for `raise_faults`, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add_fault(column, error.message)

    def raise_faults(self) -> None:
        """Raise one InputError with every fault so far, if there is any."""
        faults = self.faults
        if len(faults) == 1:
            raise InputError(faults[0])
        if faults:
            raise InputError(
                Message(
                    "several-faults",
                    "{count:,} things need a decision.\n- {faults}",
                    count=len(faults),
                    faults=Joined("\n- ", faults),
                )
            )


def name_keys(names: Iterable[str]) -> set[str]:
    """The folded form of each name. A name with commas may be a list of names, so its parts count too."""
    return {fold(part) for name in names for part in (name, *name.split(","))} - {""}
