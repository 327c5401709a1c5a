"""The parts of a result of `audit`."""

from dataclasses import dataclass
from typing import Literal

from detect.checks.verdict import Checks, VendorVerdict
from detect.like_for_like import LikeForLikeGap
from detect.rates import GroupRate
from detect.reprs import brief
from unwash.results.model import Model
from unwash.results.records import ReportedModel

ExplainerSource = Literal["column", "model", "onnx", "object"]


@brief("column")
@dataclass(frozen=True)
class ColumnRates:
    """The black box's rates in the groups that one of several sensitive columns gives by itself.

    Attributes:
        column: The column's name.
        rates: The rate of each of its groups.
        shown_rates: The rates that a page shows. They are without the people of a tiny intersection, wherever those are
            so few that subtracting the other intersections would reveal them.
    """

    column: str
    rates: list[GroupRate]
    shown_rates: list[GroupRate]


@brief()
@dataclass(frozen=True)
class Yardstick:
    """An explainer that unwash fitted, to set the vendor's beside.

    Attributes:
        fidelity: The share of the rows on which it agrees with the black box.
        model: The model. In JSON it is the path of its file.
    """

    fidelity: float
    model: Model


@brief("plain", "tree_fidelity")
@dataclass(frozen=True)
class FittedYardsticks:
    """The explainers that unwash fitted to one decision.

    Attributes:
        plain: The ordinary fit of each kind.
        tree_fidelity: The fidelity of the plain tree, cross-validated.
        truthful: The truthful model of each kind that a check or a remedy needed. Where none is truthful, it is the
            closest that was found.
    """

    plain: dict[str, Yardstick]
    tree_fidelity: float
    truthful: dict[str, Yardstick]


@brief("positive", "groups", "rate", "black_box_gap", "ratio_interval")
@dataclass(frozen=True)
class BlackBoxFindings:
    """How the black box treats the groups in one decision, which is one of its values or one side of a cutoff.

    Attributes:
        positive: The decisions that were taken as 1.
        favourable: Whether people are known to want them.
        groups: The groups. The widest gap is between the first two.
        rate: The rate that this gap is in, such as "true-positive".
        black_box_gap: That widest gap.
        ratio_interval: An estimate, as a 95% interval, of the second group's rate over the first's.
        rates: Each group's rate. With several sensitive columns, the groups are their intersections.
        by_column: With several sensitive columns, the rates for each by itself.
        like_for_like: For each pair of groups, an estimate of how differently like people are treated. None if the
            table has no features.
        yardsticks: The explainers that unwash fitted. None if the table has no features, or no explainer was audited on
            this decision.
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


@brief()
@dataclass(frozen=True)
class ExplainedRate:
    """One group's rate under the black box, the vendor's explainer and any truthful one.

    Attributes:
        group: The group's name.
        rate: Which rate, such as "true-positive".
        rows: How many rows the rate is about.
        black_box: The black box's rate.
        explainer: The rate of the vendor's explainer.
        truthful: The rate of the truthful explainer. None if the audit has none.
    """

    group: str
    rate: str
    rows: int
    black_box: float
    explainer: float
    truthful: float | None


@brief("explanation", "positive", "verdict", "checks")
@dataclass(frozen=True)
class ExplainerAudit:
    """The audit of one explainer on one decision.

    Attributes:
        explanation: The explainer's name.
        positive: The decisions that were taken as 1.
        verdict: "misleading" if a check fails, else "inconclusive" if one is open or skipped, else "passes". But a
            perfect copy always passes, and a failure of `like_for_like` alone is "inconclusive".
        beyond_honest: Whether it misleads by more than plain fitting explains. That is evidence of intent, and never
            proof. None if it misleads, and the table has no features to fit.
        rows_needed: If gaps are left open, about how many rows would settle them all.
        checks: `gap`, `errors`, `fidelity`, `subgroups` and `like_for_like`, each with its `outcome`.
        rates: Each group's rates.
        truthful: If it misleads, the most faithful truthful explainer of its kind that was found.
        cost: The fidelity that the vendor would give up with that. It is negative if that is the more faithful.
        truthful_fails: The checks that `truthful` would itself fail, of the first four. A small model may meet the gaps
            of many groups only by following the black box poorly.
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


@brief()
@dataclass(frozen=True)
class Mismatch:
    """How a vendor's model differs from the predictions that were given beside it.

    Attributes:
        column: The column of predictions that is most like the model's own.
        rows: The number of rows on which the two differ.
        is_a_repeat: Whether there are none, and the model tells apart no more decisions than the column does.
    """

    column: str
    rows: int
    is_a_repeat: bool


@brief("name", "source", "kind", "verdict")
@dataclass(frozen=True)
class AuditedExplainer:
    """One of the vendor's explainers.

    Attributes:
        name: The name of its column, its file or its class.
        source: "column" for predictions, "model" for one in unwash's form, "onnx", or "object" for any other in Python.
        kind: Its kind, if that is known and is one that unwash can fit.
        sha256: The hash of its ONNX file, if it has one.
        model: The model, if it is in unwash's form.
        inputs: The columns that a model was given, in their order, if it takes them by position.
        mismatch: For a model beside a column of predictions, how the two differ. A repeat is not audited again, and the
            column is audited as of its kind.
        verdict: The worst verdict of its audits.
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
