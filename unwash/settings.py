"""The options of a search, and the cells that they ask for."""

import math
from collections.abc import Callable, Collection
from itertools import product
from numbers import Integral
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticKnownError

from adversary.audit.remedy import USUAL_DETECTORS
from detect.detectors import DETECTORS
from detect.detectors.kl import DIVERGENCES
from detect.errors import InputError
from rashomon import FAMILIES, LARGEST, Budget, Constraints, Figures, SizeLimits
from unwash import size_limits
from unwash.detectors import name_of
from unwash.notices import Notices
from unwash.tables.options import DataOptions, Numbers, Texts, as_numbers, as_texts, one_of
from unwash.tables.text import split_list

DEFAULT_DELTAS = [0.01, 0.03, 0.05, 0.07, 0.1, 0.2]
DEFAULT_TOLERANCE = 0.05
HONEST_KINDS = ["logistic", "tree"]
UNREAD_BY_BENCH = {"effort", "prove_logistic", "explanation", "explanation_positive", "explanation_cutoff"}
Seed = Annotated[int, Field(ge=0, lt=2**32)]
LARGEST_SIGNED = 1e12
MOST_DETECTORS = 20


def _within(low: float, high: float, words: str, *, closed: bool = True) -> Callable[[list[float]], list[float]]:
    def check(values: list[float]) -> list[float]:
        for value in values:
            if not low <= value <= high or (value == low and not closed):
                raise ValueError(f"{value:g} is out of range; it must be {words}")
        return values

    return check


def as_list(detector: str | list[str]) -> list[str]:
    return [detector] if isinstance(detector, str) else detector


def _is_signed(info: ValidationInfo) -> bool:
    """Whether the detector's scores, and so its deltas, may be 0 or below. A user's may."""
    return all(name not in DETECTORS or DETECTORS[name].signed for name in as_list(info.data.get("detector", "rates")))


def _check_deltas(deltas: list[float], info: ValidationInfo) -> list[float]:
    if _is_signed(info):
        return _within(-LARGEST_SIGNED, LARGEST_SIGNED, f"within {LARGEST_SIGNED:g} of 0")(deltas)
    return _within(0, 1000, "above 0 and at most 1000", closed=False)(deltas)


def _check_delta(delta: float, info: ValidationInfo) -> float:
    return _check_deltas([delta], info)[0]


def _check_threshold(delta: float | None, info: ValidationInfo) -> float | None:
    if delta is not None and delta < 0 and not _is_signed(info):
        raise PydanticKnownError("greater_than_equal", {"ge": 0})
    return delta


def _as_detectors(given: Any) -> list[str]:
    """Names are not split here, since a saved one may hold a comma."""
    if len(names := [*map(name_of, given if isinstance(given, list) else [given])]) > len(set(names)):
        raise ValueError("two of these functions have the same name; define each with a name of its own")
    return names


def _as_one_or_more(given: Any) -> str | list[str]:
    """One name stays text, as version 0.1.0 has it."""
    if not 0 < len(names := _as_detectors(given)) <= MOST_DETECTORS:
        raise ValueError(f"give from 1 to {MOST_DETECTORS} detectors")
    return names if len(names) > 1 else names[0]


def _as_kinds(given: Any) -> list[str]:
    return list(dict.fromkeys(split_list(as_texts(given), [])))


def _joined_kinds(given: Any) -> str:
    return ",".join(TypeAdapter(Kinds).validate_python(given))


Kinds = Annotated[list[Annotated[str, one_of(lambda: FAMILIES)]], BeforeValidator(_as_kinds), Field(min_length=1)]
Threshold = Annotated[float | None, AfterValidator(_check_threshold)]


class Named(DataOptions):
    """The columns with a role, so that the table can be read again."""

    decision: str = ""
    sensitive: list[str] = Field(default_factory=list)
    explanation: str | None = None


class OneDetector(Named):
    """`divergence` is another spelling of `detector` for the KL's forms, and otherwise stays "rates"."""

    detector: Annotated[str, BeforeValidator(name_of)] = "rates"

    @model_validator(mode="before")
    @classmethod
    def _spell_both_ways(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        detector, divergence = given.get("detector"), given.get("divergence")
        if detector is None:
            return given | ({"detector": divergence} if divergence in [*DIVERGENCES] else {})
        form = detector if detector in [*DIVERGENCES] else "rates"
        if divergence not in (None, form):
            raise ValueError("--divergence is another spelling of --detector, and the two differ. Give one of them.")
        return given | {"divergence": form}


class DetectSettings(OneDetector):
    delta: Threshold = None


class SearchSettings(Named):
    seed: Seed = 0
    effort: Annotated[int, Field(ge=1, le=1000)] = 1
    max_depth: Annotated[int, Field(ge=1, le=LARGEST.max_depth)] = SizeLimits.max_depth
    max_rules: Annotated[int, Field(ge=1, le=LARGEST.max_rules)] = SizeLimits.max_rules
    max_items: Annotated[int, Field(ge=1, le=LARGEST.max_items)] = SizeLimits.max_items

    @property
    def size_limits(self) -> SizeLimits:
        return SizeLimits(self.max_depth, self.max_rules, self.max_items)

    def note_idle_limits(self, kinds: Collection[str], notices: Notices) -> None:
        for name, kind in (("max_depth", "tree"), ("max_rules", "rule-list"), ("max_items", "scorecard")):
            if kind not in kinds and getattr(self, name) != getattr(SizeLimits, name):
                notices.ignored(name, f"unless --explainer names {kind}")


class FairwashSettings(SearchSettings, OneDetector):
    """`explainer` has commas between several kinds."""

    max_gap: Annotated[float, Field(ge=0, le=1)]
    explainer: Annotated[str, BeforeValidator(_joined_kinds)] = "logistic"
    delta: Threshold = None

    @property
    def kinds(self) -> list[str]:
        return self.explainer.split(",")


class BudgetSettings(SearchSettings):
    explainer: Kinds | None = None
    min_fidelity: Annotated[Numbers, AfterValidator(_within(0, 1, "a share from 0 to 1"))] = Field(default_factory=list)
    max_log_loss: Annotated[Numbers, AfterValidator(_within(0, 1000, "above 0 and at most 1000", closed=False))] = (
        Field(default_factory=list)
    )
    tolerance: Annotated[Numbers, AfterValidator(_within(0, 1, "from 0 to 1"))] = Field(default_factory=list)
    loss: Literal["zero-one", "log"] = "zero-one"
    prove_logistic: bool = False

    @property
    def kinds(self) -> list[str]:
        """Those that are searched whatever is found."""
        return self.explainer or ["logistic"]

    @property
    def budget_count(self) -> int:
        return max(len(self.tolerance), 1) * max(len(self.min_fidelity), 1) * max(len(self.max_log_loss), 1)

    @property
    def with_log_loss(self) -> bool:
        """Whether the budgets cap the logistic loss."""
        return bool(self.max_log_loss) or (self.loss == "log" and not self.min_fidelity)

    def note_unused(self, notices: Notices) -> None:
        if (self.min_fidelity or self.max_log_loss) and "loss" in self.model_fields_set:
            # A result's saved settings name the default too, and must give the same result when they are run again.
            told = notices if self.loss == "log" else Notices()
            told.ignored("loss", "beside --min-fidelity or --max-log-loss: it is the loss of --tolerance")

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.tolerance and (self.min_fidelity or self.max_log_loss):
            raise ValueError(
                "--tolerance sets the budget itself, so it cannot go with --min-fidelity or --max-log-loss."
            )
        if self.with_log_loss and (others := [kind for kind in self.kinds if kind != "logistic"]):
            raise ValueError(
                f"A {FAMILIES[others[0]].noun} has no logistic loss, so --explainer {others[0]} cannot go with "
                "--max-log-loss or --loss log. Give a budget in fidelity, or only --explainer logistic."
            )
        return self

    def budgets(self, honest: Figures) -> list[Budget]:
        if self.min_fidelity or self.max_log_loss:
            floors: list[float | None] = [*self.min_fidelity] or [None]
            caps: list[float | None] = [*self.max_log_loss] or [None]
            return [Budget(floor, cap) for floor, cap in product(floors, caps)]
        tolerances = self.tolerance or [DEFAULT_TOLERANCE]
        if self.loss == "log":
            return [Budget(max_log_loss=honest.log_loss + tolerance) for tolerance in tolerances]
        return list(dict.fromkeys(Budget(min_fidelity=max(honest.fidelity - extra, 0.0)) for extra in tolerances))

    def vendor_floor(self, honest: Figures) -> float:
        """The least fidelity at which a vendor's explainer is within a budget.

        Predictions alone have no logistic loss, so under a cap on that alone they are held to the default floor.
        """
        floors = [budget.min_fidelity for budget in self.budgets(honest) if budget.min_fidelity is not None]
        return min(floors, default=max(honest.fidelity - DEFAULT_TOLERANCE, 0.0))


class RangeSettings(BudgetSettings, OneDetector):
    deltas: Annotated[Numbers, AfterValidator(_check_deltas), Field(min_length=1)] = DEFAULT_DELTAS

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        cells = len(self.deltas) * self.budget_count
        size_limits.enforce(cells, size_limits.CELLS, "Too many cells (deltas times budgets)", "Split the sweep.")
        return self

    @property
    def all_deltas(self) -> list[float]:
        return sorted(self.deltas)

    def cells(self, honest: Figures) -> list[Constraints]:
        """Each budget with each delta."""
        return [Constraints(delta, budget) for budget in self.budgets(honest) for delta in self.all_deltas]


class SparingSettings(BudgetSettings):
    """`explainer` has the kinds that attack, and also those of honest explainer that a threshold must spare."""

    max_false_alarms: Annotated[float, Field(ge=0, le=1)] = 0.05

    @property
    def honest_kinds(self) -> list[str]:
        return self.explainer or HONEST_KINDS


class VerdictSettings(SparingSettings):
    hide: Annotated[float, Field(gt=0, le=1)] = 0.5

    @model_validator(mode="after")
    def _check_one_budget(self) -> Self:
        if self.budget_count > 1:
            raise ValueError("A verdict is for one budget: give one value for each budget flag, or use `unwash range`.")
        return self


class RobustnessSettings(VerdictSettings, RangeSettings):
    """`deltas` are those of the plot."""

    delta: Annotated[float, AfterValidator(_check_delta)]

    @property
    def all_deltas(self) -> list[float]:
        return sorted({*self.deltas, self.delta})


class CalibrationSettings(VerdictSettings):
    detector: Annotated[list[str], BeforeValidator(_as_detectors), Field(min_length=1, max_length=MOST_DETECTORS)] = (
        USUAL_DETECTORS
    )

    @model_validator(mode="before")
    @classmethod
    def _spell_one_way(cls, given: Any) -> Any:
        if not isinstance(given, dict) or (divergence := given.get("divergence")) not in [*DIVERGENCES]:
            return given
        if "detector" in given and divergence != "rates":
            raise ValueError("--divergence is another spelling of --detector. Give one of them.")
        return {"detector": divergence} | given | {"divergence": "rates"}


class BenchSettings(SparingSettings, RangeSettings):
    """`timeout` is in seconds and `memory` in megabytes, for each run. `calibrated` takes the place of `deltas`."""

    detector: Annotated[str | list[str], BeforeValidator(_as_one_or_more)] = "rates"  # type: ignore[assignment]
    calibrated: bool = False
    seeds: Annotated[list[Seed], BeforeValidator(as_numbers)] = Field(default_factory=list)
    datasets: Texts = Field(default_factory=list)
    black_boxes: Texts = Field(default_factory=list)
    timeout: Annotated[float, Field(gt=0, le=1e6)] = 120.0
    memory: Annotated[int, Field(ge=1, le=2**30)] = 4096

    def as_used(self) -> Self:
        """Without the options that a benchmark accepts, with a notice, and never reads."""
        return type(self)(**self.model_dump(exclude=UNREAD_BY_BENCH))

    def cells_at(self, calibrated: float | None, honest: Figures) -> list[Constraints]:
        """Where no finite threshold spares honest explainers, nothing is flagged."""
        return [Constraints(math.inf if calibrated is None else calibrated, budget) for budget in self.budgets(honest)]

    def _left_out(self) -> Collection[str]:
        """Version 0.1.0 saved the options that are never read, and a result that has them keeps them."""
        return {*super()._left_out(), *(UNREAD_BY_BENCH - self.model_fields_set)}


def check_jobs(jobs: int) -> int:
    if not isinstance(jobs, Integral) or not (jobs == -1 or 1 <= jobs <= 1024):
        raise InputError(f"--jobs must be from 1 to 1024, or -1 for one a core, not {jobs!r}.")
    return int(jobs)
