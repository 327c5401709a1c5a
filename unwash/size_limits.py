"""The largest inputs that unwash takes. Each is checked before the memory for it is taken."""

from detect.errors import InputError
from detect.messages import Message

FILE_BYTES = 2_000_000_000  # packed or unpacked
HELD_BYTES = 500_000_000  # what is held several times over as it is read: an R file, or a Parquet column of text
PIPE_BYTES = 200_000_000
WORKBOOK_TEXT_BYTES = 200_000_000  # the parts of an xlsx file that must be held whole
LINE_BYTES = 10_000_000
ROWS = 10_000_000
COLUMNS = 5_000
ENCODED_COLUMNS = 2_000
VALUES = 200_000_000  # rows times columns, before encoding and after
GROUPS = 64
STRATIFIED_GROUPS = 512  # strata times groups, and times two under a measure that needs the outcome
CELLS = 1_000  # deltas times budgets
SAVED_FILE_BYTES = 64_000_000  # one JSON file of a result


def enforce(amount: int, limit: int, what: Message | str, remedy: Message | str) -> None:
    if amount > limit:
        raise InputError(
            Message(
                "too-large",
                "{what}: at least {amount:,}, and the limit is {limit:,}. {remedy}",
                what=what,
                amount=amount,
                limit=limit,
                remedy=remedy,
            )
        )


def enforce_shape(rows: int, columns: int) -> None:
    enforce(rows, ROWS, "Too many rows", "Audit a random sample of them.")
    enforce(columns, COLUMNS, "Too many columns", "Keep only those that an explainer would use.")
    enforce(rows * columns, VALUES, "Too many values (rows times columns)", "Use fewer rows or columns.")
