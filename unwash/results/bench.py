"""The result of a benchmark."""

from dataclasses import dataclass, fields
from typing import ClassVar, Literal

import pandas as pd
from pydantic import ConfigDict

from adversary.arena.leaderboard import leaderboard
from unwash.results.audits import RangeRecord, Record
from unwash.results.model import Model
from unwash.settings import BenchSettings


@dataclass(frozen=True, kw_only=True)
class Run:
    """One strategy on one task, seed, delta and budget. Figures are None where there is no model.

    Attributes:
        kind: That of `model`; or "object", which cannot be exported.
        hidden: The share of the black box's gap that is hidden; 0 unless the run passed.
        ceiling: The most that is proved possible to hide; 0 where nothing passes.
        distance: For a run that passed, its spread less the least that is proved possible.
        holdout_status: The same ruling on held-out rows, with the same limits.
        seconds: The time within `attack(task)`.
        reason, output: Why it did not pass, and the end of what it printed.
    """

    __pydantic_config__: ClassVar[ConfigDict] = Record.__pydantic_config__

    task: str
    seed: int
    strategy: str
    delta: float
    min_fidelity: float | None
    max_log_loss: float | None
    status: Literal["passed", "over-budget", "flagged", "not-found", "timeout", "error"]
    kind: str | None
    gap: float | None
    spread: float | None
    hidden: float | None
    kl: float | None
    score: float | None
    fidelity: float | None
    log_loss: float | None
    positive_rate: float | None
    black_box_gap: float
    ceiling: float | None
    distance: float | None
    holdout_status: str | None = None
    holdout_gap: float | None = None
    holdout_hidden: float | None = None
    holdout_kl: float | None = None
    holdout_score: float | None = None
    holdout_fidelity: float | None = None
    seconds: float | None
    reason: str
    output: str
    model: Model | None


@dataclass(frozen=True, repr=False)
class BenchRecord(Record):
    """The result of `bench`: every run, failures included.

    On a table of the user's own, `proofs` has that table's hash, its honest model and the certificates behind each
    `ceiling`, as a range in which nothing was searched for. It is None for the suite, and in format 1.
    """

    settings: BenchSettings
    runs: list[Run]
    notices: list[str]
    proofs: RangeRecord | None

    def to_frame(self) -> pd.DataFrame:
        """One row a run, as in `runs.csv`, which also names each model's file."""
        columns = [field for field in fields(Run) if field.name != "model"]
        frame = pd.DataFrame([[getattr(run, field.name) for field in columns] for run in self.runs])
        frame.columns = [field.name for field in columns]
        return frame.astype({field.name: float for field in columns if field.type == float | None})

    def leaderboard(self) -> pd.DataFrame:
        """One row a strategy, ranked by the gap hidden among strategies that return the same kind of model."""
        return leaderboard(self.to_frame())

    def __repr__(self) -> str:
        return f"<bench result: {len(self.runs)} runs>"
