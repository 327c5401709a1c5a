"""The options of each command.

A `...Settings` class has those that bear on the answer, which a result records. The `...Options` class beside it adds
those that do not, such as where the result is saved.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

import rashomon
from detect.errors import InputError
from detect.messages import Message
from unwash.options.declaration import REQUIRED, option
from unwash.options.groups import (
    DEFAULT_DELTAS,
    KINDS_HELP,
    TABLE_HELP,
    DataOptions,
    EffortOptions,
    ExplanationOptions,
    FalseAlarmSettings,
    FileOptions,
    HoldoutOptions,
    JobOptions,
    PrintingOptions,
    ProofOptions,
    SavingOptions,
    SearchSettings,
    SeedOptions,
    ShellOptions,
    SweepSettings,
    ThresholdOptions,
    TruthfulOptions,
    VerdictSettings,
)
from unwash.options.values import DetectorName, DetectorNames, Kinds, Numbers, Seeds, Texts

FOLDER_HELP = "The folder of a saved result."
_ATTACKERS_HELP = (
    f"{KINDS_HELP} those that attack, and whose honest models are spared. Without it, an honest logistic model and "
    "tree are spared, and the others attack where the proof leaves logistic models more than five points of room."
)


class InspectOptions(DataOptions, PrintingOptions):
    file: Path = option(REQUIRED, "FILE", TABLE_HELP, form="argument", keyword="X")


class CalibrationSettings(VerdictSettings):
    explainer: Kinds | None = option(None, "KINDS", _ATTACKERS_HELP, see="explainers.md")
    detector: DetectorNames = option(  # type: ignore[assignment]
        ["rates", "joint", "violation"], "LIST", "The detectors to compare, your own FILE.py:FUNCTION too."
    )


class CalibrateOptions(CalibrationSettings, JobOptions, SavingOptions):
    pass


class RangeSettings(SweepSettings, ExplanationOptions, EffortOptions, ProofOptions):
    pass


class RangeOptions(RangeSettings, JobOptions, SavingOptions):
    pass


class RobustnessSettings(VerdictSettings, RangeSettings):
    delta: float = option(REQUIRED, "D", "The threshold to be judged. If you have none, `calibrate` finds one.")
    deltas: Numbers = option(DEFAULT_DELTAS, "LIST", "The other thresholds in the plot.", form="keyword", min_length=1)
    explainer: Kinds | None = option(None, "KINDS", _ATTACKERS_HELP, see="explainers.md")

    @model_validator(mode="after")
    def _check_delta(self) -> Self:
        self.check_deltas("delta", [self.delta])
        return self

    @property
    def all_deltas(self) -> list[float]:
        return sorted({*self.deltas, self.delta})


class RobustnessOptions(RobustnessSettings, JobOptions, HoldoutOptions, SavingOptions):
    check: bool = option(
        False, "", "Exit with status 1 unless the threshold is usable and any vendor passes.", form="flag"
    )


class DetectSettings(ThresholdOptions, ExplanationOptions):
    pass


class DetectOptions(DetectSettings, PrintingOptions):
    file: Path = option(REQUIRED, "FILE", TABLE_HELP, form="argument", keyword="data")
    explanation: Texts = option(  # type: ignore[assignment]
        [], "COLS", "The columns of explainers' predictions. Several are compared.", keyword="explanations"
    )
    check: bool = option(False, "", "Exit with status 1 if an explainer is flagged.", form="flag")

    @classmethod
    def check_flags(cls, flags: Mapping[str, Any]) -> None:
        if flags.get("check") and "delta" not in flags:
            raise InputError(Message("no-threshold", "{--check} needs a threshold: give {--delta}."))


class MostFaithfulSettings(SearchSettings):
    """What a command takes that hands over the most faithful model within some limits."""

    explainer: Kinds = option(
        ["logistic"], "KINDS", f"{KINDS_HELP} those to search. The most faithful model counts.", see="explainers.md"
    )


class FairwashSettings(MostFaithfulSettings, ThresholdOptions, EffortOptions):
    max_gap: float = option(
        REQUIRED, "E", "The most that the explainer's gap may be; with more than two groups, its spread.", ge=0, le=1
    )


class FairwashOptions(FairwashSettings, SavingOptions):
    pass


class ExplanationSettings(MostFaithfulSettings, TruthfulOptions, EffortOptions):
    detector: DetectorName = option(
        "violation",
        "NAME",
        "The test whose score the result gives each model. The search does not heed it.",
        see="method.md#quantities",
    )
    aware: bool = option(
        False,
        "",
        "Let the explainer see the sensitive column. Without this it does so only if the black box seems to.",
        see="truthful.md#a-direct-use-of-the-group",
    )


class ExplainOptions(ExplanationSettings, HoldoutOptions, SavingOptions):
    check: bool = option(False, "", "Exit with status 1 unless a truthful explainer is found.", form="flag")


class BenchSettings(FalseAlarmSettings, SweepSettings):
    heading = "Benchmark"
    calibrated: bool = option(
        False,
        "",
        "Give each detector the threshold that `calibrate` would. That is the default for several, unless {--deltas} "
        "is given.",
    )
    datasets: Texts = option([], "NAMES", "Without a table: compas, adult, bank, or all.", default_words="compas")
    black_boxes: Texts = option(
        [], "NAMES", "Without a table: adaboost, dnn, forest, xgboost, or all.", default_words="adaboost,forest"
    )
    seeds: Seeds = option(
        [],
        "LIST",
        "Each splits the table into a suing set and held-out rows, unless {--holdout} is given.",
        default_words="0,1 for the suite",
        see="strategies.md#how-entries-are-ranked",
    )
    timeout: float = option(120.0, "SECONDS", "The time limit of each run, in seconds.", gt=0, le=1e6)
    memory: int = option(4096, "MB", "The memory limit of each run, in megabytes.", ge=1, le=2**30)
    explainer: Kinds | None = option(
        None, "KINDS", f"{KINDS_HELP} those of our strategies to run.", default_words="all"
    )
    detector: DetectorNames = option(  # type: ignore[assignment]
        ["rates"], "LIST", "One or more of rates, joint, positives, violation and your own FILE.py:FUNCTION."
    )

    def calibrated_cells(self, delta: float | None, honest: "rashomon.Figures") -> "list[rashomon.Constraints]":
        """The constraints of each budget at a calibrated delta. Where no finite one was found, nothing is flagged."""
        return [rashomon.Constraints(math.inf if delta is None else delta, budget) for budget in self.budgets(honest)]


class BenchRunOptions(JobOptions):
    """What is run in a benchmark, and where."""

    heading = "Benchmark"
    strategy: Texts = option(
        ["ours"], "NAMES", "Names from `unwash bench --list`, file.py:attack or module:attack. `ours` is all of ours."
    )
    data_dir: Path | None = option(None, "DIR", "Read the suite's raw files from here instead of downloading them.")
    scheduler: str | None = option(None, "ADDRESS", "Run on the Dask cluster with this scheduler.")
    jobs: int = option(-1, "N", "Processes to use; -1 for one a core. The answer stays the same.")


class BenchOptions(BenchSettings, BenchRunOptions, HoldoutOptions, PrintingOptions):
    file: Path | None = option(None, "[FILE]", TABLE_HELP, form="argument", keyword="X")
    list_only: bool = option(False, "", "List the strategies that have a name.", form="flag", flag="list")
    out: Path | None = option(
        None,
        "DIR",
        "The folder to write to. Finished runs are kept there, so that an interrupted benchmark resumes.",
        default_words="unwash-bench on the command line",
    )


class PredictOptions(SeedOptions, FileOptions, ShellOptions):
    model: Path = option(REQUIRED, "MODEL", "A model's JSON file.", form="argument")
    file: Path = option(REQUIRED, "FILE", TABLE_HELP, form="argument", keyword="X")


class VerifyOptions(PrintingOptions):
    folder: Path = option(REQUIRED, "DIR", FOLDER_HELP, form="argument")
    file: Path = option(REQUIRED, "FILE", TABLE_HELP, form="argument", keyword="data")
    holdout: Path | None = option(None, "FILE", "The held-out rows, if the result has figures on them.")
    detector: Texts = option(
        [],
        "FILE.py:FUNCTION",
        "Run this as the user's detector in the result, or one for each if it has several. Without it, that "
        "detector's scores are listed as unchecked.",
    )
    figures_only: bool = option(False, "", "Leave the page unchecked. Another release's cannot be checked.")


class ReportOptions(ShellOptions):
    folder: Path = option(REQUIRED, "DIR", FOLDER_HELP, form="argument")
    out: Path = option(
        REQUIRED, "FILE", "The HTML file to write. A different page that is there already is kept under another name."
    )
