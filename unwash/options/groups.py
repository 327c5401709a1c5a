"""The options that several commands share, in the groups by which `--help` lists them."""

from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

import rashomon
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash import size_limits
from unwash.notices import Notices
from unwash.options.declaration import Options, option
from unwash.options.values import ColumnName, DetectorName, Kinds, Numbers, Seed, Text, Texts, each, one_of

DEFAULT_DELTAS = [0.01, 0.03, 0.05, 0.07, 0.1, 0.2]
DEFAULT_TOLERANCE = 0.05
TRUTHFUL_MAX_HIDDEN = 0.02
HONEST_KINDS = ["logistic", "tree"]  # those that a threshold must spare, unless others are named
MEASURE_ROLES = ("outcome", "strata", "sample_weight")  # the columns that a measure may need
LARGEST_KL_DELTA = 1000
LARGEST_SIGNED_DELTA = 1e12
TABLE_HELP = "The table: CSV, xlsx, Parquet, Stata, SPSS, SAS, R or ARFF, packed or not."
Tolerances = Annotated[Numbers, each(lambda extra: 0 <= extra <= 1, "from 0 to 1")]
KINDS_HELP = "Any of logistic, tree, rule-list and scorecard."


class FileOptions(Options):
    """Overrides for what is otherwise guessed about a file, the rows to keep, and answers to questions."""

    heading = "Reading the table"
    sheet: Text = option(None, "NAME", "The sheet of a workbook, or the data frame in an R file.")
    separator: str | None = option(
        None, "CHAR", "The character between values, or tab or space.", default_words="guessed"
    )
    encoding: str | None = option(None, "NAME", "The text encoding, such as cp1252.", default_words="guessed")
    header_row: int | None = option(None, "N", "The row that names the columns, from 1.", default_words="guessed", ge=1)
    columns: Texts = option([], "NAMES", "Names for the columns of a file that has no header.")
    decimal: Literal[".", ","] | None = option(
        None, "MARK", "The decimal mark, a point or a comma.", default_words="guessed"
    )
    date_order: Literal["day-first", "month-first"] | None = option(None, "ORDER", "day-first or month-first.")
    missing: Texts = option([], "[COL=]VALUES", "Further values that mean missing, in every column or in one.")
    where: Texts = option(
        [], "COL=VALUES", "Keep only the rows with one of these values. It may be repeated.", see="tables.md#rows"
    )
    people_only: bool = option(
        False,
        "",
        "Leave out rows that look like totals, and in predict also headers, notes and empty rows.",
        see="tables.md#rows",
    )
    as_is: Texts = option(
        [],
        "COLS",
        "Columns that are right as they stand. This answers the questions about them.",
        see="tables.md#questions",
    )


class RoleOptions(Options):
    """The decisions and the groups. A result records the columns' names, so that the table can be read again."""

    heading = "Columns"
    required_roles: ClassVar[tuple[str, ...]] = ("decision", "sensitive")
    decision: str = option("", "COL", "The column of the black box's decisions.")
    sensitive: Texts = option([], "COL", "The column of groups. Repeat it for intersections.")
    positive: Texts = option(
        [],
        "VALUES",
        "The favourable decisions, unless the values or the column's name say so.",
        see="tables.md#the-favourable-decision",
    )
    cutoff: float | None = option(
        None, "X", "Read scores as decisions: yes at or above this, or under it with {--positive below}."
    )
    groups: Texts = option([], "A,B", "Keep only these groups' rows.")
    cut_points: Texts = option([], "30,60", "Make groups of a sensitive column of numbers or dates.")
    drop_missing: bool = option(
        False, "", "Leave out rows with no decision, explanation, group, outcome, stratum or weight."
    )
    min_group_share: float = option(
        0.0,
        "SHARE",
        "Leave out groups with less than this share of the table, such as 0.02.",
        see="measures.md#small-groups-and-undefined-rates",
        ge=0,
        le=0.5,
    )


class ExplanationOptions(Options):
    """The predictions of a vendor's own explainer."""

    heading = "Columns"
    explanation: ColumnName = option(None, "COL", "The column of a vendor's explainer's predictions.")
    explanation_positive: Texts = option([], "VALUES", "The predictions that count as yes.")
    explanation_cutoff: float | None = option(None, "X", "A cutoff for the explainer's scores alone.")


class FeatureOptions(Options):
    """The columns that explainers see."""

    heading = "Columns"
    features: Texts = option([], "COLS", "The columns that explainers see.", default_words="all that have no role")
    drop: Texts = option([], "COLS", "Columns that explainers do not see. Drop any ground truth.")
    categorical: Texts = option([], "COLS", "Features to read as categories, though they hold numbers.")
    aware: bool = option(False, "", "Let explainers see the sensitive column.")


class MeasureOptions(Options):
    """The fairness measure, and the columns that it needs."""

    heading = "Measure"
    measure: Annotated[str, one_of("detect.measures:MEASURES")] = option(
        "parity",
        "NAME",
        "parity, impact-ratio, equal-opportunity, predictive-equality or equalized-odds.",
        see="measures.md",
    )
    outcome: ColumnName = option(None, "COL", "The column of true outcomes, which the last three measures need.")
    outcome_positive: Texts = option([], "VALUES", "The outcomes that count as yes, unless they are a usual pair.")
    strata: ColumnName = option(None, "COL", "Compare the groups within each value of this column, such as a job.")
    sample_weight: ColumnName = option(None, "COL", "The column of each row's weight.")


class KlOptions(Options):
    """The parameters of FRAUD-Detect's KL divergence."""

    heading = "Detector"
    smoothing: float = option(0.0, "S", "Add this to each confusion count, for a KL alone.", ge=0, le=1e15)
    reference: Text = option(None, "GROUP", "The first group of each KL.", default_words="the largest")


class TableOptions(RoleOptions, MeasureOptions, FileOptions):
    """What every command needs in order to make a suing set of a table."""

    def for_reading(self) -> "DataOptions":
        """These options as `unwash.tables` takes them, with defaults for those that this command lacks."""
        names = DataOptions.model_fields.keys() & type(self).model_fields.keys()
        return DataOptions.model_construct(**{name: getattr(self, name) for name in names})


class DataOptions(TableOptions, KlOptions, FeatureOptions, ExplanationOptions):
    """All the options that bear on how a table is read."""

    target: ClassVar[str] = "decision"  # the role of the column that models are fitted to


class OutcomeDataOptions(DataOptions):
    """Those by which `alternatives` reads a table: models are fitted to the outcome, and there may be no decision."""

    required_roles = ("outcome", "sensitive")
    target = "outcome"


class VendorDataOptions(DataOptions):
    """Those by which `audit` reads a table: with every value or cutoff of its decisions, and perhaps no features.

    `cutoff` and `explanation_cutoff` are the first of these lists.
    """

    cutoffs: list[float]
    explanation_cutoffs: list[float]


class DetectorOptions(TableOptions, KlOptions):
    """One detector. A command that compares several declares `detector` again, as a list."""

    heading = "Detector"
    takes_no_detector: ClassVar[bool] = False  # whether the command has a meaning under the detector "none"
    detector: DetectorName = option(
        "rates",
        "NAME",
        "rates, joint, positives, violation, or your own as FILE.py:NAME or MODULE:NAME. `range` also takes none.",
        see="method.md#detectors",
    )

    @model_validator(mode="after")
    def _check_there_is_a_detector(self) -> Self:
        if "none" in self.detector_names and not self.takes_no_detector:
            raise InputError(
                Message(
                    "detector-needed",
                    "{option} is only for the range of the gap. Name a detector here, or leave it out.",
                    option=OptionName("detector", "none"),
                )
            )
        return self

    @property
    def detector_names(self) -> list[str]:
        return [self.detector] if isinstance(self.detector, str) else self.detector

    @property
    def has_signed_scores(self) -> bool:
        """Whether every detector's scores, and so its deltas, may be 0 or below. A user's may."""
        from detect.detectors import DETECTORS

        return all(name not in DETECTORS or DETECTORS[name].signed for name in self.detector_names)

    def check_deltas(self, name: str, deltas: list[float]) -> None:
        """Raise InputError unless a search can be run at each of these thresholds, which the option `name` gave."""
        for delta in deltas:
            if self.has_signed_scores:
                is_allowed = abs(delta) <= LARGEST_SIGNED_DELTA
                allowed = f"within {LARGEST_SIGNED_DELTA:g} of 0"
            else:
                is_allowed = 0 < delta <= LARGEST_KL_DELTA
                allowed = f"above 0 and at most {LARGEST_KL_DELTA}"
            if not is_allowed:
                raise InputError(
                    Message(
                        "bad-option",
                        "{option}: {delta:g} is out of range; it must be {allowed}.",
                        option=OptionName(name),
                        delta=delta,
                        allowed=allowed,
                    )
                )


class ThresholdOptions(DetectorOptions):
    """The optional threshold of `detect` and `fairwash`, which no search aims at.

    `robustness` needs one, and searches at it. So `RobustnessSettings` declares its own, with a stricter check.
    """

    heading = "Detector"
    delta: float | None = option(None, "D", "The threshold: a higher score is flagged.")

    @model_validator(mode="after")
    def _check_threshold(self) -> Self:
        if self.delta is not None and self.delta < 0 and not self.has_signed_scores:
            raise InputError(
                Message(
                    "bad-option", "{--delta} should be greater than or equal to 0, not {delta!r}.", delta=self.delta
                )
            )
        return self


class SeedOptions(Options):
    heading = "Search"
    seed: Seed = option(0, "N", "The seed of all randomness.")


class EffortOptions(Options):
    heading = "Search"
    effort: int = option(1, "N", "Search about this many times as long.", ge=1, le=1000)


class ProofOptions(Options):
    heading = "Search"
    prove_logistic: bool = option(
        False,
        "",
        "Prove closer bounds on single logistic models. It needs few features.",
        see="method.md#proofs-for-logistic-models",
    )


class JobOptions(Options):
    """How many processes do the work. No answer depends on it, so results do not record it."""

    heading = "Search"
    jobs: int = option(1, "N", "Processes to use; -1 for one a core. The answer stays the same.")

    @field_validator("jobs")
    @classmethod
    def _check_jobs(cls, jobs: int) -> int:
        if not (jobs == -1 or 1 <= jobs <= 1024):
            raise InputError(
                Message("bad-option", "{--jobs} must be from 1 to 1024, or -1 for one a core, not {jobs}.", jobs=jobs)
            )
        return jobs


class FittingSettings(TableOptions, FeatureOptions, SeedOptions):
    """What every command that fits explainers takes."""

    heading = "Explainers"
    explainer: Kinds | None = option(
        None, "KINDS", f"{KINDS_HELP} These kinds are searched.", default_words="logistic", see="explainers.md"
    )
    max_depth: int = option(4, "N", "The most levels of splits in a tree.", ge=1, le=10)
    max_rules: int = option(6, "N", "The most rules in a rule list.", ge=1, le=40)
    max_items: int = option(8, "N", "The most items on a scorecard.", ge=1, le=40)

    @property
    def kinds(self) -> list[str]:
        """The kinds of explainer that are searched, whatever is found."""
        return self.explainer or ["logistic"]

    @property
    def size_limits(self) -> "rashomon.SizeLimits":
        return rashomon.SizeLimits(self.max_depth, self.max_rules, self.max_items)

    @property
    def with_log_loss(self) -> bool:
        """Whether a budget caps the logistic loss."""
        return False

    def note_unused_limits(self, kinds: Collection[str], notices: Notices) -> None:
        """Tell of each limit on size that was changed, though its kind of explainer is not among these."""
        for name, kind in (("max_depth", "tree"), ("max_rules", "rule-list"), ("max_items", "scorecard")):
            if kind not in kinds and not self.is_default(name):
                notices.ignored(name, Message("kind-not-searched", "unless {--explainer} names {kind}", kind=kind))


class SearchSettings(DetectorOptions, FittingSettings):
    """What a command takes that scores its explainers by a detector of the user's choice."""


class BudgetSettings(SearchSettings):
    """The limits on an explainer's loss, which bound the Rashomon set."""

    heading = "Budget"
    default_tolerance: ClassVar[float] = DEFAULT_TOLERANCE
    min_fidelity: Annotated[Numbers, each(lambda floor: 0 <= floor <= 1, "a share from 0 to 1")] = option(
        [], "LIST", "Floors on the share of rows that agree with the black box."
    )
    max_log_loss: Annotated[Numbers, each(lambda cap: 0 < cap <= 1000, "above 0 and at most 1000")] = option(
        [], "LIST", "Caps on the mean logistic loss. With floors too, each pair is a budget."
    )
    tolerance: Tolerances = option(
        [],
        "LIST",
        "Budgets of the honest explainer's loss plus this, in place of floors and caps.",
        default_words=f"{DEFAULT_TOLERANCE}",
    )
    loss: Literal["zero-one", "log"] = option("zero-one", "NAME", "The loss of {--tolerance}: zero-one or log.")

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.tolerance and (self.min_fidelity or self.max_log_loss):
            raise InputError(
                Message(
                    "two-budgets",
                    "{--tolerance} sets the budget itself, so it cannot go with {--min-fidelity} or {--max-log-loss}.",
                )
            )
        other_kinds = [kind for kind in self.kinds if kind != "logistic"]
        if self.with_log_loss and other_kinds:
            raise InputError(
                Message(
                    "no-logistic-loss",
                    "A {noun} has no logistic loss, so {kind} cannot go with {--max-log-loss} or {--loss log}. Give a "
                    "budget in fidelity, or only {--explainer logistic}.",
                    noun=rashomon.FAMILIES[other_kinds[0]].noun,
                    kind=OptionName("explainer", other_kinds[0]),
                )
            )
        return self

    @property
    def budget_count(self) -> int:
        return max(len(self.tolerance), 1) * max(len(self.min_fidelity), 1) * max(len(self.max_log_loss), 1)

    @property
    def with_log_loss(self) -> bool:
        return bool(self.max_log_loss) or (self.loss == "log" and not self.min_fidelity)

    def budgets(self, honest: "rashomon.Figures") -> "list[rashomon.Budget]":
        """Each budget that is asked for, given the figures of the honest logistic explainer."""
        if self.min_fidelity or self.max_log_loss:
            floors: list[float | None] = [*self.min_fidelity] or [None]
            caps: list[float | None] = [*self.max_log_loss] or [None]
            return [rashomon.Budget(floor, cap) for floor, cap in product(floors, caps)]
        tolerances = self.tolerance or [self.default_tolerance]
        if self.with_log_loss:
            return [rashomon.Budget(max_log_loss=honest.log_loss + tolerance) for tolerance in tolerances]
        distinct_floors = dict.fromkeys(max(honest.fidelity - tolerance, 0.0) for tolerance in tolerances)
        return [rashomon.Budget(min_fidelity=floor) for floor in distinct_floors]

    def vendor_floor(self, honest: "rashomon.Figures") -> float:
        """The least fidelity at which a vendor's explainer is within a budget.

        Predictions alone have no logistic loss, so under a cap on that alone they are held to the default floor.
        """
        floors = [budget.min_fidelity for budget in self.budgets(honest) if budget.min_fidelity is not None]
        return min(floors, default=max(honest.fidelity - DEFAULT_TOLERANCE, 0.0))

    def note_unused_loss(self, notices: Notices) -> None:
        """Tell of a loss that was named beside floors or caps, which take no account of it."""
        if (self.min_fidelity or self.max_log_loss) and "loss" in self.model_fields_set:
            why = Message(
                "not-a-tolerance", "beside {--min-fidelity} or {--max-log-loss}: it is the loss of {--tolerance}"
            )
            # To name the default must not change the result, so that notice is shown but not kept.
            (notices if self.loss == "log" else Notices()).ignored("loss", why)


class TruthfulOptions(Options):
    """How closely a truthful explainer must show the black box's gaps."""

    heading = "Explainers"
    max_hidden: float = option(
        TRUTHFUL_MAX_HIDDEN,
        "SHARE",
        "The share of a gap by which a truthful explainer's may be off, either way.",
        see="truthful.md#the-bands",
        ge=0,
        lt=1,
    )


class FalseAlarmSettings(BudgetSettings):
    """What a threshold must spare. `explainer` then also names the kinds of honest explainer."""

    heading = "Verdict"
    max_false_alarms: float = option(
        0.05, "RATE", "How often an honest explainer may be flagged on another suing set of this size.", ge=0, le=1
    )

    @property
    def honest_kinds(self) -> list[str]:
        return self.explainer or HONEST_KINDS


class VerdictSettings(FalseAlarmSettings, TruthfulOptions, ExplanationOptions, EffortOptions, ProofOptions):
    """What a verdict on a threshold is judged by. It is for one budget."""

    heading = "Verdict"
    hide: float = option(0.5, "SHARE", "The share of the black box's gap whose hiding counts as evasion.", gt=0, le=1)
    standard: Literal["plain", "truthful"] = option(
        "plain",
        "NAME",
        "Which honest explainers a threshold must spare: plain fits, or truthful ones that show the gaps.",
        see="calibration.md#the-truthful-standard",
    )

    @model_validator(mode="after")
    def _check_one_budget(self) -> Self:
        if self.budget_count > 1:
            raise InputError(
                Message(
                    "several-budgets",
                    "A verdict is for one budget: give one value for each limit. `unwash range`, or `gap_range` in "
                    "Python, takes several.",
                )
            )
        return self


class SweepSettings(BudgetSettings):
    """Several thresholds. Each makes a cell with each budget."""

    heading = "Detector"
    deltas: Numbers = option(DEFAULT_DELTAS, "LIST", "The thresholds. Those of a KL are above 0.", min_length=1)

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        self.check_deltas("deltas", self.deltas)
        cell_count = len(self.deltas) * self.budget_count
        size_limits.enforce(cell_count, size_limits.CELLS, "Too many cells (deltas times budgets)", "Split the sweep.")
        return self

    @property
    def all_deltas(self) -> Sequence[float | None]:
        """The thresholds that get a cell, in rising order. With no detector there is one cell, which has none."""
        return [None] if self.detector == "none" else sorted(self.deltas)

    def cells(self, honest: "rashomon.Figures") -> "list[rashomon.Constraints]":
        """The constraints of each cell: every delta under the first budget, then under the second, and so on."""
        return [rashomon.Constraints(delta, budget) for budget in self.budgets(honest) for delta in self.all_deltas]


class HoldoutOptions(Options):
    holdout: Path | None = option(None, "FILE", "Other rows with the same columns, on which models are scored too.")


class ShellOptions(Options):
    """What every command takes on the command line."""

    config: str | None = option(
        None, "FILE.toml", "Take flags from this file. Those on the command line override them.", form="flag"
    )
    quiet: bool = option(False, "", "Show no progress and no notices. Results still keep their notices.", form="flag")


class PrintingOptions(ShellOptions):
    """What a command takes that prints a result."""

    as_json: bool = option(False, "", "Print the result as JSON, and nothing else.", form="flag", flag="json")


class SavingOptions(PrintingOptions):
    """What a command takes that reads a table and saves a result."""

    file: Path | None = option(None, "[FILE]", TABLE_HELP, form="argument", keyword="X")
    example: bool = option(False, "", "Run on a synthetic lending table instead of FILE.", form="flag")
    out: Path | None = option(
        None, "DIR", "The folder to write to.", form="flag", default_words="unwash-COMMAND", see="formats.md"
    )
