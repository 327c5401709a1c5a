"""The frames that results give. A column's name has one type in all of them, so that any can be joined to any other."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import pandas as pd

from detect.checks.verdict import Checks
from unwash.results.records import ReportedFigures

TEXT = pd.Series([""]).dtype  # as this version of pandas holds text
CHECK_COLUMNS = [f"{check.name}_check" for check in fields(Checks)]

# The type of each column that holds no real numbers.
COLUMN_TYPES: dict[str, Any] = {
    **dict.fromkeys(("kind", "status", "role", "verdict", "detector", "standard", "explanation", "decision"), TEXT),
    **dict.fromkeys(CHECK_COLUMNS, TEXT),
    **dict.fromkeys(("flagged", "usable", "recommended", "beyond_honest"), "boolean"),
    "rows_needed": "Int64",
}


def tidy_frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A frame of these rows. None is a missing value, and a column keeps its type even if it has no other."""
    frame = pd.DataFrame(list(rows))
    return frame.astype({name: COLUMN_TYPES.get(name, float) for name in frame})


def figure_columns(figures: ReportedFigures) -> dict[str, float]:
    """An explainer's main figures, but for the share that it hides."""
    return {"fidelity": figures.fidelity, "score": figures.score, "gap": figures.gap, "spread": figures.spread}


def detector_status(score: float, delta: float | None) -> str | None:
    """Whether an explainer with this score is "flagged" or "passes". None if there is no threshold."""
    if delta is None:
        return None
    return "flagged" if score > delta else "passes"
