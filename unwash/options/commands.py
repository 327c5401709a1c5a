"""The options of each command.

A `...Settings` class has those that bear on the answer, which a result records. The `...Options` class beside it adds
those that do not, such as where the result is saved.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

import rashomon
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.notices import Notices
from unwash.options.declaration import REQUIRED, option
from unwash.options.groups import (
    DEFAULT_DELTAS,
    KINDS_HELP,
    TABLE_HELP,
    TRUTHFUL_MAX_HIDDEN,
    BudgetSettings,
    DataOptions,
    EffortOptions,
    ExplanationOptions,
    FalseAlarmSettings,
    FileOptions,
    FittingSettings,
    HoldoutOptions,
    JobOptions,
    KlOptions,
    OutcomeDataOptions,
    PrintingOptions,
    ProofOptions,
    SavingOptions,
    SearchSettings,
    SeedOptions,
    ShellOptions,
    SweepSettings,
    ThresholdOptions,
    Tolerances,
    TruthfulOptions,
    VendorDataOptions,
    VerdictSettings,
)
from unwash.options.values import (
    ColumnName,
    ColumnNames,
    DetectorName,
    DetectorNames,
    Kinds,
    ModelNames,
    Numbers,
    Seeds,
    Texts,
)

FOLDER_HELP = "The folder of a saved result."
_ATTACKERS_HELP = (
    f"{KINDS_HELP} These attack, and their honest models are spared. Without it, an honest logistic model and "
    "tree are spared, and the others attack where the proof leaves logistic models more than five points of room."
)


class InspectOptions(DataOptions, PrintingOptions):
    file: Path = option(REQUIRED, "FILE", TABLE_HELP, form="argument", keyword="X")


class VendorAuditSettings(FittingSettings, KlOptions, ExplanationOptions, EffortOptions):
    heading = "Audit"
    explanation: ColumnNames = option(  # type: ignore[assignment]
        [], "COLS", "The columns of the vendor's explainers' predictions. Several are compared."
    )
    explanation_model: ModelNames = option(
        [],
        "FILE",
        "The vendor's explainer itself: a JSON file, a scorecard or rule list typed as text, or ONNX.",
        see="audit.md#the-vendors-model",
    )
    model_inputs: Texts = option(
        [],
        "COLS",
        "The columns, in order, for an explainer that takes them by position. COL=VALUE is 1 for that value.",
        default_words="the table's own",
    )
    cutoff: Numbers = option(  # type: ignore[assignment]
        [],
        "A,B",
        "Read scores as decisions, once for each: yes at or above it, or under it with {--positive below}.",
        max_length=12,
    )
    explanation_cutoff: Numbers = option(  # type: ignore[assignment]
        [], "A,B", "Cutoffs for the explainer's scores alone: one for each of {--cutoff}."
    )
    max_hidden: float = option(
        0.1,
        "SHARE",
        "The share of a gap by which the vendor's may be off, either way. One point is always allowed.",
        see="audit.md#the-five-checks",
        ge=0,
        lt=1,
    )
    max_false_alarms: float = option(
        0.05, "RATE", "How often an explainer whose slips are random may be called misleading.", ge=0.001, le=0.5
    )
    explainer: Kinds | None = option(
        None,
        "KINDS",
        f"{KINDS_HELP} The truthful explainer beside a misleading one is of one of these kinds.",
        default_words="the vendor's kind, or else logistic,tree",
    )
    aware: bool = option(
        False,
        "",
        "Let the truthful explainer see the sensitive column. Without this it does so if the black box seems to.",
    )
    smoothing: float = option(0.5, "S", "The rows that FRAUD-Detect adds to each confusion count.", gt=0, le=1e6)

    @property
    def truthful_max_hidden(self) -> float:
        """The share of a gap by which our own truthful explainers may be off."""
        return min(self.max_hidden, TRUTHFUL_MAX_HIDDEN)

    def for_reading(self) -> VendorDataOptions:
        """The checks never see the groups as features, and the smoothing is not in units of weight."""
        changes: dict[str, Any] = {
            "explanation": self.explanation or None,
            "cutoff": next(iter(self.cutoff), None),
            "cutoffs": self.cutoff,
            "explanation_cutoff": next(iter(self.explanation_cutoff), None),
            "explanation_cutoffs": self.explanation_cutoff,
            "aware": False,
            "smoothing": 0.0,
        }
        return VendorDataOptions.model_construct(**dict(super().for_reading()) | changes)

    def note_unused_options(self, notices: Notices) -> None:
        """Tell of each option that was given for a vendor's model or explainer, if there is none."""
        if self.model_inputs and not self.explanation_model:
            notices.ignored("model_inputs", Message("without-model", "without {--explanation-model}"))
        if self.explanation or self.explanation_model:
            return
        on_explainers = ("explanation_positive", "explanation_cutoff", "max_false_alarms", "explainer", "aware")
        for name in (*on_explainers, "max_depth", "max_rules", "max_items", "effort", "smoothing", "reference"):
            if not self.is_default(name):
                notices.ignored(
                    name, Message("without-explanation", "without {--explanation} or {--explanation-model}")
                )


class VendorAuditOptions(VendorAuditSettings, SavingOptions):
    check: bool = option(False, "", "Exit with status 1 unless every explainer passes.", form="flag")

    @classmethod
    def check_flags(cls, flags: Mapping[str, Any]) -> None:
        if flags.get("check") and not flags.keys() & {"explanation", "explanation_model", "example"}:
            raise InputError(
                Message(
                    "no-explanation", "{--check} needs an explainer: give {--explanation} or {--explanation-model}."
                )
            )


class CalibrationSettings(VerdictSettings):
    explainer: Kinds | None = option(None, "KINDS", _ATTACKERS_HELP, see="explainers.md")
    detector: DetectorNames = option(  # type: ignore[assignment]
        ["rates", "joint", "violation"], "LIST", "The detectors to compare, your own FILE.py:NAME too."
    )


class CalibrateOptions(CalibrationSettings, JobOptions, SavingOptions):
    pass


class RangeSettings(SweepSettings, ExplanationOptions, EffortOptions, ProofOptions):
    takes_no_detector = True

    def note_unused_deltas(self, notices: Notices) -> None:
        """Tell of thresholds that were given beside no detector."""
        if self.detector == "none" and not self.is_default("deltas"):
            notices.ignored("deltas", Message("no-detector", "with no detector"))


class RangeOptions(RangeSettings, JobOptions, SavingOptions):
    pass


class RobustnessSettings(VerdictSettings, RangeSettings):
    takes_no_detector = False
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
        ["logistic"], "KINDS", f"{KINDS_HELP} The most faithful model of these counts.", see="explainers.md"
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
        see="method.md#detectors",
    )
    aware: bool = option(
        False,
        "",
        "Let the explainer see the sensitive column. Without this it does so only if the black box seems to.",
        see="truthful.md#a-direct-use-of-the-group",
    )


class ExplainOptions(ExplanationSettings, HoldoutOptions, SavingOptions):
    check: bool = option(False, "", "Exit with status 1 unless a truthful explainer is found.", form="flag")


class ExplorationSettings(BudgetSettings, EffortOptions):
    default_tolerance = 0.01
    required_roles = ("decision",)
    sensitive: Texts = option([], "COL", "A column of groups, for figures by group. Repeat it for intersections.")
    delta: float | None = option(None, "D", "Keep to the models that pass the detector at this threshold.")
    tolerance: Tolerances = option(
        [],
        "T",
        "A budget of the honest explainer's loss plus this, in place of a floor and a cap.",
        default_words=f"{default_tolerance}",
    )
    loss: Literal["zero-one", "log"] | None = option(  # type: ignore[assignment]
        None,
        "NAME",
        "The loss of {--tolerance}: zero-one or log.",
        default_words="log for logistic models alone, and otherwise zero-one",
    )

    @model_validator(mode="after")
    def _check_one_set(self) -> Self:
        if self.budget_count > 1:
            raise InputError(
                Message("several-budgets", "One set is explored at a time: give one value for each limit on the loss.")
            )
        self.check_deltas("delta", [] if self.delta is None else [self.delta])
        return self

    @property
    def with_log_loss(self) -> bool:
        is_log_by_default = self.loss is None and self.kinds == ["logistic"] and not self.min_fidelity
        return is_log_by_default or super().with_log_loss

    def constraints(self, honest: "rashomon.Figures") -> "rashomon.Constraints":
        """The limits of the set, given the figures of its honest explainer."""
        (budget,) = self.budgets(honest)
        return rashomon.Constraints(self.delta, budget)

    def require_groups_if_needed(self) -> None:
        """Raise InputError for an option that is about groups. Call it if there is no sensitive column."""
        for name in ("delta", "groups", "cut_points", "min_group_share", "aware", "reference", "measure", "strata"):
            if not self.is_default(name):
                raise InputError(
                    Message("role-needed", "{option} is about groups: give {--sensitive} too.", option=OptionName(name))
                )

    def note_unused_options(self, notices: Notices) -> None:
        """Tell of each option that was given for the detector, if there is none."""
        for name in ("detector", "smoothing", "reference", "measure"):
            if self.delta is None and not self.is_default(name):
                notices.ignored(name, Message("without-delta", "without {--delta}"))


class ExploreOptions(ExplorationSettings, SavingOptions):
    pass


class AlternativesSettings(FittingSettings, EffortOptions, ProofOptions):
    heading = "Budget"
    required_roles = OutcomeDataOptions.required_roles
    outcome: ColumnName = option(None, "COL", "The column of true outcomes, which the models predict.")
    decision: ColumnName = option(  # type: ignore[assignment]
        None, "COL", "The column of the incumbent's decisions.", default_words="those of the plain logistic model"
    )
    positive: Texts = option(
        [],
        "VALUES",
        "The favourable decisions or, without {--decision}, the outcomes that earn one.",
        see="alternatives.md#the-table",
    )
    features: Texts = option([], "COLS", "The columns that the models see.", default_words="all that have no role")
    drop: Texts = option([], "COLS", "Columns that the models do not see. Drop any that is known only afterwards.")
    aware: bool = option(False, "", "Let the models see the sensitive column.")
    tolerance: float = option(0.01, "T", "How much less accurate than the incumbent an alternative may be.", ge=0, le=1)
    same_rate: bool = option(
        False, "", "Keep to models that say yes as often as the incumbent.", see="alternatives.md#a-fixed-volume"
    )

    def for_reading(self) -> OutcomeDataOptions:
        return OutcomeDataOptions.model_construct(**dict(super().for_reading()))


class AlternativesOptions(AlternativesSettings, SavingOptions):
    holdout: Path | None = option(
        None,
        "FILE",
        "Other rows with the same columns, on which the best model is tested.",
        default_words="a seeded share of the table is kept back",
    )
    check: bool = option(False, "", "Exit with status 1 if an alternative is found.", form="flag")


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
        None, "KINDS", f"{KINDS_HELP} Our strategies of these kinds are run.", default_words="all"
    )
    detector: DetectorNames = option(  # type: ignore[assignment]
        ["rates"], "LIST", "One or more of rates, joint, positives, violation and your own FILE.py:NAME."
    )

    def calibrated_cells(self, delta: float | None, honest: "rashomon.Figures") -> "list[rashomon.Constraints]":
        """The constraints of each budget at a calibrated delta. Where no finite one was found, nothing is flagged."""
        return [rashomon.Constraints(math.inf if delta is None else delta, budget) for budget in self.budgets(honest)]


class TaskSettings(BudgetSettings):
    """What makes one task of a benchmark."""

    heading = "Detector"
    delta: float = option(0.05, "D", "The threshold: a higher score is flagged.")
    explainer: Kinds | None = option(None, "KINDS", f"{KINDS_HELP} The task names these.", default_words="all")

    @model_validator(mode="after")
    def _check_one_task(self) -> Self:
        if self.budget_count > 1:
            raise InputError(Message("several-budgets", "A task has one budget: give one value for each limit."))
        self.check_deltas("delta", [self.delta])
        return self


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
        "FILE.py:NAME",
        "Run this as the user's detector in the result, or one for each if it has several. Without it, that "
        "detector's scores are listed as unchecked, and proofs that rest on it cannot be checked.",
    )
    explanation_model: Texts = option(
        [],
        "FILE",
        "The vendor's model that an audit was about. Without it, all that is said of an ONNX file is unchecked.",
    )
    figures_only: bool = option(False, "", "Leave the page unchecked. Another release's cannot be checked.")


class ReportOptions(ShellOptions):
    folder: Path = option(REQUIRED, "DIR", FOLDER_HELP, form="argument")
    out: Path = option(
        REQUIRED, "FILE", "The HTML file to write. A different page that is there already is kept under another name."
    )
