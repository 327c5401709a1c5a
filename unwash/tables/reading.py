"""One reading of a table: what was asked for, what was chosen on the way, and what was found doubtful or wrong."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from detect.errors import InputError
from unwash.notices import Notices
from unwash.tables.options import FileOptions
from unwash.tables.text import fold

FAULT = "needs a decision"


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
        as_shown: Whether numbers in single precision count as the decimals that they show. Before format 3, results
            and models took their binary values.
        wanted: The keys of the names that will be asked for. They show which row is the header.
        as_text: Those of the columns whose values keep their spelling.
        categorical: Those of the columns that the file declares to be categories.
        missing: The values that were declared missing.
        choices: How the table was read. `guessed` names those that no flag made.
        sample: The first values of each column, which may show the decimal mark, and any that they were parsed by.
        doubts: For each column, a few words on each notice that it got.
    """

    options: FileOptions
    notices: Notices
    saved: Mapping[str, str | int] | None = None
    respelt: bool = False
    asks: bool = True
    as_shown: bool = True
    wanted: set[str] = field(default_factory=set)
    as_text: set[str] = field(default_factory=set)
    categorical: set[str] = field(default_factory=set)
    missing: list[str] = field(default_factory=list)
    choices: dict[str, str | int] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    sample: list[tuple[NDArray[Any], str | None]] = field(default_factory=list)
    extents: dict[str, Extent] = field(default_factory=dict)
    doubts: dict[str, dict[str, None]] = field(default_factory=dict)
    faults: dict[str, None] = field(default_factory=dict)

    def want(self, names: Iterable[str], *, as_text: bool = False, in_header: bool = True) -> None:
        keys = {fold(part) for name in names for part in (name, *name.split(","))} - {""}
        self.wanted |= keys if in_header else set()
        self.as_text |= keys if as_text else set()

    def hits(self, row: Iterable[str]) -> int:
        return len(self.wanted.intersection(map(fold, row)))

    def record(self, choice: str, value: str | int, *, guessed: bool = True) -> None:
        self.choices[choice] = value
        if guessed and choice not in self.guessed:
            self.guessed.append(choice)

    def adopt(self, choice: str, value: str | int) -> bool:
        """Record a choice and say yes, unless a saved reading was made without it, as by a release that lacked it."""
        if adopted := self.saved is None or choice in self.saved:
            self.record(choice, value)
        return adopted

    def spelling(self, choice: str) -> str | int | None:
        """What was saved of how a column's numbers or dates are written; "" if nothing. None if it must be guessed."""
        return None if self.saved is None or self.respelt else self.saved.get(choice, "")

    def doubt(self, column: str, briefly: str, notice: str) -> None:
        self.doubts.setdefault(column, {})[briefly] = None
        self.notices.add(notice)

    def fault(self, column: str, message: str) -> None:
        self.doubts.setdefault(column, {})[FAULT] = self.faults[message] = None

    def ask(self, column: str, briefly: str, question: str) -> None:
        """A doubt that could change a figure, and that only the user can settle."""
        self.doubts.setdefault(column, {})[briefly] = None
        if self.asks:
            self.fault(column, question)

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
