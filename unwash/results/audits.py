"""The parts of a result of `audit`."""

from dataclasses import dataclass
from typing import Literal

from detect.checks.verdict import Checks, VendorVerdict
from detect.like_for_like import LikeForLikeGap
from detect.rates import GroupRate
from unwash.results.model import Model
from unwash.results.records import ReportedModel

ExplainerSource = Literal["column", "model", "onnx", "object"]


@dataclass(frozen=True)
class ColumnRates:
    """The rates of the groups that one of several sensitive columns gives by itself.

    A page gives no figures for a tiny intersection. Those of `shown_rates` are without its people wherever they are so
    few that subtracting the other intersections would reveal them.
    """

    column: str
    rates: list[GroupRate]
    shown_rates: list[GroupRate]


@dataclass(frozen=True)
class Yardstick:
    """An explainer that we fitted, to set the vendor's beside. In JSON, `model` is the path of its file."""

    fidelity: float
    model: Model


@dataclass(frozen=True)
class FittedYardsticks:
    """The explainers that we fitted to one decision, by kind.

    Attributes:
        tree_fidelity: That of the plain tree, cross-validated.
        truthful: Those that a check or a remedy needed. Where none is truthful, it is the closest that was found.
    """

    plain: dict[str, Yardstick]
    tree_fidelity: float
    truthful: dict[str, Yardstick]


@dataclass(frozen=True)
class BlackBoxFindings:
    """How the black box treats the groups in one decision, which is one of its values or one side of a cutoff.

    Attributes:
        positive, favourable: The decisions that were taken as 1, and whether people are known to want them.
        groups, rate, black_box_gap: The widest gap is in that rate, between the first two of those groups.
        ratio_interval: An estimate: a 95% interval for the second group's rate over the first's.
        rates: Each group's. With several sensitive columns the groups are their intersections, and `by_column` has
            those of each column.
        like_for_like: For each pair of groups, an estimate of how differently like people are treated. None if the
            table has no features.
        yardsticks: None if it has none, or no explainer was audited on this decision.
    """

    positive: list[str]
    favourable: bool
    groups: list[str]
    rate: str
    black_box_gap: float
    ratio_interval: list[float]
    rates: list[GroupRate]
    by_column: list[ColumnRates]
    like_for_like: list[LikeForLikeGap] | None
    yardsticks: FittedYardsticks | None


@dataclass(frozen=True)
class ExplainedRate:
    """One group's rate under the black box, the vendor's explainer and any truthful one. `rate` is its name."""

    group: str
    rate: str
    rows: int
    black_box: float
    explainer: float
    truthful: float | None


@dataclass(frozen=True)
class ExplainerAudit:
    """The audit of one explainer on one decision.

    Attributes:
        explanation, positive: The explainer's name, and the decisions that were taken as 1.
        verdict: "misleading" if a check fails, else "inconclusive" if one is open or skipped, else "passes". But a
            perfect copy always passes, and a failure of `like_for_like` alone is "inconclusive".
        beyond_honest: Whether it misleads by more than plain fitting explains. That is evidence of intent, and never
            proof. None if it misleads, and the table has no features to fit.
        rows_needed: If gaps are left open, about how many rows would settle them all.
        truthful: If it misleads, the most faithful truthful explainer of its kind that was found.
        cost: The fidelity that the vendor would give up with that. It is negative if that is the more faithful.
        truthful_fails: The checks that it would itself fail, of the first four. A small model may meet the gaps of
            many groups only by following the black box poorly.
    """

    explanation: str
    positive: list[str]
    verdict: VendorVerdict
    beyond_honest: bool | None
    rows_needed: int | None
    checks: Checks
    rates: list[ExplainedRate]
    truthful: ReportedModel | None
    cost: float | None
    truthful_fails: list[str]


@dataclass(frozen=True)
class Mismatch:
    """The column of predictions that is most like a model's own, and the number of rows on which the two differ.

    The model `is_a_repeat` if there are none, and it tells apart no more decisions than the column does.
    """

    column: str
    rows: int
    is_a_repeat: bool


@dataclass(frozen=True)
class AuditedExplainer:
    """One of the vendor's explainers.

    Attributes:
        name: That of its column, its file or its class.
        source: "column" for predictions, "model" for one in our form, "onnx", or "object" for any other in Python.
        kind: Its kind, if that is known and is one that we can fit.
        sha256: The hash of an ONNX file.
        model: The model, if it is in our form.
        inputs: The columns that a model was given, in their order, if it takes them by position.
        mismatch: For a model beside a column of predictions, how the two differ. A repeat is not
            audited again, and the column is audited as of its kind.
        verdict: The worst of its audits.
    """

    name: str
    source: ExplainerSource
    kind: str | None
    sha256: str | None
    model: Model | None
    inputs: list[str] | None
    mismatch: Mismatch | None
    verdict: VendorVerdict

    @property
    def repeats(self) -> str | None:
        """The name of the column that is audited in its place, if there is one."""
        return self.mismatch.column if self.mismatch and self.mismatch.is_a_repeat else None
