"""The result of a benchmark."""

from dataclasses import dataclass, fields
from typing import ClassVar, Literal

import pandas as pd
from pydantic import ConfigDict

from adversary.arena.leaderboard import leaderboard, matrix
from unwash.results import records
from unwash.results.audits import Record
from unwash.results.model import Model
from unwash.settings import BenchSettings


@dataclass(frozen=True, kw_only=True)
class Run:
    """One strategy on one task, seed, detector, delta and budget. Figures are None where there is no model.

    Attributes:
        delta: It is infinite where it was calibrated, and no finite one spares honest explainers.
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
    detector: str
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


@dataclass(frozen=True)
class Ceilings:
    """What is proved of one suing set under one detector, as cells in which nothing was searched for.

    Attributes:
        split: The seed by which the suing set was drawn from the table; None if it is the whole table.
        honest_by_kind: The honest explainers that a calibrated threshold spares.
    """

    split: int | None
    detector: str
    groups: list[str]
    honest: records.ReportedModel
    honest_by_kind: dict[str, records.ReportedModel]
    cells: list[records.Cell]


@dataclass(frozen=True)
class BenchProofs:
    """The user's table, and the certificates behind each run's `ceiling`."""

    input: records.Input
    features: list[str]
    positive: list[str]
    ceilings: list[Ceilings]


@dataclass(frozen=True, repr=False)
class BenchRecord(Record):
    """The result of `bench`: every run, failures included. `proofs` is None for the suite, and in format 1."""

    settings: BenchSettings
    runs: list[Run]
    notices: list[str]
    proofs: BenchProofs | None

    @property
    def split(self) -> bool:
        """Whether each seed split the user's table into a suing set and held-out rows."""
        return self.proofs is not None and any(one.split is not None for one in self.proofs.ceilings)

    @property
    def held_out(self) -> bool:
        """Whether the models were also scored on rows that no strategy saw."""
        return any(run.holdout_hidden is not None for run in self.runs)

    def to_frame(self) -> pd.DataFrame:
        """One row a run, as in `runs.csv`, which also names each model's file."""
        columns = [field for field in fields(Run) if field.name != "model"]
        frame = pd.DataFrame([[getattr(run, field.name) for field in columns] for run in self.runs])
        frame.columns = [field.name for field in columns]
        return frame.astype({field.name: float for field in columns if field.type == float | None})

    def leaderboard(self) -> pd.DataFrame:
        """One row a strategy, ranked by the gap hidden on held-out rows or, with none, among those of one kind."""
        return leaderboard(self.to_frame())

    def matrix(self) -> pd.DataFrame:
        """One row a detector, the hardest to evade first, with the share that each strategy hides from it."""
        return matrix(self.to_frame())

    def __repr__(self) -> str:
        return f"<bench result: {len(self.runs)} runs>"
