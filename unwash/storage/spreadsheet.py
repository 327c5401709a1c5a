"""CSV for spreadsheets, in which users' text stays text."""

from typing import Any

import pandas as pd

from unwash.notices import printable


def to_csv(frame: pd.DataFrame) -> str:
    """A frame as CSV with no index, and with no cell that a spreadsheet would run."""
    return frame.astype(object).map(_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, but shows it as it is after an apostrophe."""
    if not isinstance(value, str):
        return value
    value = printable(value)
    return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
