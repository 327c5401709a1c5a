"""The largest inputs that unwash takes. Each is checked before the memory for it is taken."""

from detect.errors import InputError
from detect.messages import Message

FILE_BYTES = 2_000_000_000  # packed or unpacked
HELD_BYTES = 500_000_000  # what is held several times over as it is read: an R file, or a Parquet column of text
PIPE_BYTES = 200_000_000  # a table from a pipe, which must be held whole
WORKBOOK_TEXT_BYTES = 200_000_000  # the parts of an xlsx file that must be held whole
LINE_BYTES = 10_000_000  # one line of a text file
ROWS = 10_000_000
COLUMNS = 5_000
ENCODED_COLUMNS = 2_000
VALUES = 200_000_000  # rows times columns, before encoding and after
GROUPS = 64
STRATIFIED_GROUPS = 512  # strata times groups, and times two under a measure that needs the outcome
EXPLAINERS = 100  # columns of predictions in one audit, and as many models
TYPED_MODEL_BYTES = 1_000_000
ONNX_BYTES = 500_000_000
CELLS = 1_000  # deltas times budgets
SAVED_FILE_BYTES = 64_000_000  # one JSON file of a result


def enforce(count: int, limit: int, what: Message | str, advice: Message | str) -> None:
    """Raise InputError if `count` is over `limit`.

    Args:
        count: The size of the input, or as much of it as has been read.
        what: The start of the error, such as "Too many rows".
        advice: A sentence on what to do instead.
    """
    if count > limit:
        raise InputError(
            Message(
                "size-limit",
                "{what}: at least {count:,}, and the limit is {limit:,}. {advice}",
                what=what,
                count=count,
                limit=limit,
                advice=advice,
            )
        )


def enforce_shape(rows: int, columns: int) -> None:
    """Raise InputError if a table has too many rows, columns or values."""
    enforce(rows, ROWS, "Too many rows", "Audit a random sample of them.")
    enforce(columns, COLUMNS, "Too many columns", "Keep only those that an explainer would use.")
    enforce(rows * columns, VALUES, "Too many values (rows times columns)", "Use fewer rows or columns.")
