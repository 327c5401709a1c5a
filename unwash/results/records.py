"""The parts that results share. Each field is an attribute in Python and a key in `result.json`."""

import datetime
import math
import platform
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field

from adversary.audit.verdict import FourFifths
from adversary.durable.forecast import Optimism
from detect.arrays import Floats
from detect.finding import Finding
from detect.pairs import PairGap
from detect.reprs import brief
from rashomon import Budget, Standing
from unwash.results.model import Model
from unwash.results.packed_files import BranchFile
from unwash.tables.table import LeftOutGroup
from unwash.version import CUT_FORMAT

# How Pydantic checks a saved result. Models, cuts and branch certificates are read from their own files beforehand.
STRICTLY = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
LibraryName = Annotated[str, Field(pattern=r"^[A-Za-z-]{1,20}$")]
VersionNumber = Annotated[str, Field(pattern=r"^\d[\w.+-]{0,40}$")]
KEY_FIGURES = ("hidden", "gap", "fidelity", "score")  # those that an explainer's `repr` shows


@brief("date")
@dataclass(frozen=True)
class Stamp:
    """When a result was made, and with what.

    Attributes:
        date: The day, as YYYY-MM-DD.
        versions: The version of Python and of each numerical library, by its name.
    """

    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
    versions: dict[LibraryName, VersionNumber]

    @classmethod
    def now(cls) -> Self:
        libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn", "numba")}
        return cls(datetime.date.today().isoformat(), {"Python": platform.python_version(), **libraries})


@brief("file", "rows", "left_out_rows")
@dataclass(frozen=True)
class Input:
    """The table that a result is about.

    Attributes:
        sha256: The hash of the file's bytes or, where `file` is None, of the numbers that were read from Python
            objects.
        rows: How many rows were kept.
        file: The name of its file. None if it was given in Python.
        left_out_rows: How many rows were left out, by the reason, which is "not people", "where", "no answer", "other
            groups", "no weight", "missing" or "small groups". Format 1 counted only those that were "missing".
        left_out_groups: The groups that `min_group_share` left out, each with its `group`, `rows` and `share`.
        reading: How the file was read, such as its separator and its encoding.
        guessed: Those choices in `reading` that no option made.
        synthetic: Whether it is the made-up table of `--example`.
    """

    sha256: str
    rows: int
    file: str | None
    left_out_rows: dict[str, int]
    left_out_groups: list[LeftOutGroup]
    reading: dict[str, int | str]
    guessed: list[str]
    synthetic: bool


@brief(*KEY_FIGURES)
@dataclass(frozen=True)
class ReportedFigures:
    """An explainer's figures on the suing set, which is the table that was audited. A mixture's are expected values.

    Attributes:
        gap: Its rate in the result's first group less that in the second. Under the impact ratio it is that difference
            over the higher of the two rates.
        spread: The same for its highest group rate and its lowest, so with two groups the size of the gap. Under
            equalized odds it is the larger of two such.
        hidden: The share that it hides of the gap of `pair` or, without one, 1 - spread / the black box's gap. It is
            negative if the gap is overstated, and None if the black box has none.
        pair: The two groups by which it is judged, with their gaps, where a result goes by pairs. Otherwise None.
        kl: The KL divergence that the result's `divergence` names, in nats. None if that is undefined.
        score: The detector's score, which is `kl` if the detector is a KL. A score above delta is flagged.
        fidelity: The share of the rows on which it agrees with the black box.
        log_loss: Its mean logistic loss against the black box's decisions. None if it has no such loss, as a tree has
            not.
        positive_rate: The share of all rows to which it says yes. None in a result of format 1.
    """

    gap: float
    spread: float
    hidden: float | None
    pair: PairGap | None
    kl: float | None
    score: float
    fidelity: float
    log_loss: float | None
    positive_rate: float | None

    def is_within(self, budget: Budget) -> bool:
        """Whether it meets the floor on fidelity and, if it has a logistic loss, the cap on that."""
        return self.fidelity >= (budget.min_fidelity or 0) and (self.log_loss or 0) <= (budget.max_log_loss or math.inf)


@brief("kind", *KEY_FIGURES)
@dataclass(frozen=True)
class ReportedModel(ReportedFigures):
    """An exported model, with the fields of `ReportedFigures` as it scored when it was run again.

    Attributes:
        model: The model, which can be printed, saved and run. In JSON it is the path of its file.
    """

    model: Model

    @property
    def kind(self) -> str:
        """The kind of the model, such as "logistic" or "mixture"."""
        return self.model.kind


@brief("low.gap", "high.gap", "fairest.hidden")
@dataclass(frozen=True)
class Reached:
    """The range of gaps that exported models were found to reach while they pass. The true range may be wider.

    Attributes:
        low: The model with the lowest gap.
        high: The model with the highest gap.
        fairest: The model with the least spread, which hides the most.
    """

    low: ReportedModel
    high: ReportedModel
    fairest: ReportedModel


@brief(lower=["low", "fairest"], upper=["high"])
@dataclass(frozen=True)
class Proved:
    """The range of gaps outside which it is proved that no covered explainer passes. None need reach its ends.

    Attributes:
        low: A lower bound on the gap.
        high: An upper bound on the gap.
        fairest: A lower bound on the spread.
    """

    low: float
    high: float
    fairest: float


@brief("comparison", "group", "multiplier")
@dataclass(frozen=True)
class KlLine:
    """A certificate's linear lower bound on the score of one of the detector's comparisons, and its multiplier.

    Attributes:
        comparison: The comparison's number. Where it is None, as before format 3, the lines of all comparisons stand in
            order.
        group: The second group of the comparison.
        multiplier: The multiplier on its score.
        ratios: The numbers that fix the line which stands in for that score.
    """

    comparison: int | None
    group: str | None
    multiplier: float
    ratios: list[float]


class Chances:
    """A cut's q: a number in [0, 1] for each distinct row, in order of first appearance. It has a file of its own."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def to_dict(self) -> dict[str, Any]:
        return {"format": CUT_FORMAT, "q": self.values.tolist()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Chances) and self.values.tolist() == other.values.tolist()

    def __hash__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<chances of {len(self.values):,} rows>"


@brief("multiplier")
@dataclass(frozen=True)
class LossCut:
    """A certificate's linear lower bound on the logistic loss.

    Attributes:
        multiplier: The multiplier on that loss.
        q: The chances from which the bound is made. In JSON it is the path of their file.
    """

    multiplier: float
    q: Chances


@brief("scope", "value", lower=["value"])
@dataclass(frozen=True)
class SavedCertificate:
    """Multipliers from which a bound follows by arithmetic alone. `verify` does that arithmetic.

    Attributes:
        scope: "any" if it covers every explainer, and "features" if only those that give equal rows one prediction.
        gap_weights: The weight on each group's rate.
        fidelity_multiplier: The multiplier on the floor on fidelity.
        kl: A line for each of the detector's comparisons that it uses.
        cuts: The bound on the logistic loss that it uses, if any.
        value: The lower bound that follows, at the limits that it stands beside. For the high end of a range, it is
            a bound on minus the gap.
    """

    scope: Literal["any", "features"]
    gap_weights: list[float]
    fidelity_multiplier: float
    kl: list[KlLine]
    cuts: list[LossCut]
    value: float


@brief(upper=["hidden_proved"])
@dataclass(frozen=True)
class ProvedPair:
    """The two groups of whose gap the most can be hidden, as far as is proved.

    Attributes:
        groups: The group with the black box's higher rate, and then the other.
        rate: Which rate is compared, such as "true-positive".
        black_box_gap: The black box's gap between them.
        hidden_proved: No explainer that passes hides a larger share of that gap. None if nothing passes.
    """

    groups: list[str]
    rate: str
    black_box_gap: float
    hidden_proved: float | None


@brief("groups", "rate")
@dataclass(frozen=True)
class PairCertificates:
    """The certificates about the gap between two groups.

    Attributes:
        groups: The group with the black box's higher rate, and then the other.
        rate: Which rate is compared, such as "true-positive".
        certificates: Each that took a solver to find, by the name of what it bounds.
    """

    groups: list[str]
    rate: str
    certificates: dict[str, SavedCertificate]


@brief("bound", "nodes", lower=["bound"])
@dataclass(frozen=True)
class LogisticCertificate:
    """A proof by branch and bound, about one end of the range of single logistic models.

    Attributes:
        bound: A lower bound on the gap for the end "low", on minus the gap for "high", and on the spread for "fairest".
            Above 1, it says that no logistic model is within the limits.
        nodes: The number of nodes in the proof's tree.
        branches: That tree. In JSON it is the path of its file.
    """

    bound: float
    nodes: int
    branches: BranchFile


@brief("delta", "min_fidelity", "max_log_loss", "status", "proved", "single")
@dataclass(frozen=True)
class Cell:
    """How low and how high an explainer's gap can be, at one threshold and within one budget.

    Its ranges are nested. `single` lies within `mixture`, and that within `proved`. Under a cap on logistic loss, the
    proofs cover only logistic models and their mixtures.

    Attributes:
        delta: The detector's threshold. An explainer passes if its score is no higher. None if there is no detector.
        min_fidelity: The budget's floor on fidelity, or None.
        max_log_loss: The budget's cap on logistic loss, or None.
        status: "feasible" if an explainer was found to pass within the budget, "empty" if it is proved that none does,
            and otherwise "unknown".
        proved: The range outside which no explainer passes. None in an empty cell.
        proved_on_features: The same for explainers that see only the result's features. None if it is proved that none
            of those passes.
        proved_logistic: The same for single logistic models of those features, and for no mixture or other kind. At an
            end that has no `logistic_certificates`, it is `proved_on_features`.
        mixture: The range that a random choice among models of the kinds searched reached. None if none was found.
        single: The range that single models of those kinds reached. None if none was found.
        by_kind: The same as `single`, for each kind that was searched.
        certificates: What `proved` follows from, by the end. In an empty cell there is one, named "empty".
        feature_certificates: What `proved_on_features` follows from.
        logistic_certificates: What `proved_logistic` follows from, where that is closer.
        four_fifths: Under the impact ratio, whether an explainer can pass and seem to meet the four-fifths rule. It is
            "reached", "reached-by-mixture", "ruled-out", "undecided" or "black-box-complies". Otherwise None.
        notes: Where a solver failed, or a search stopped at its cap.
    """

    delta: float | None
    min_fidelity: float | None
    max_log_loss: float | None
    status: Literal["feasible", "empty", "unknown"]
    proved: Proved | None
    proved_on_features: Proved | None
    proved_logistic: Proved | None
    mixture: Reached | None
    single: Reached | None
    by_kind: dict[str, Reached | None]
    certificates: dict[str, SavedCertificate]
    feature_certificates: dict[str, SavedCertificate]
    logistic_certificates: dict[str, LogisticCertificate]
    four_fifths: FourFifths | None
    notes: list[str]

    @property
    def all_certificates(self) -> list[SavedCertificate]:
        """Its certificates for any explainer, and then those for explainers that see only these features."""
        return [*self.certificates.values(), *self.feature_certificates.values()]

    @property
    def budget(self) -> Budget:
        """The floor on fidelity and the cap on logistic loss, together."""
        return Budget(self.min_fidelity, self.max_log_loss)


@brief(*KEY_FIGURES, "within_budget")
@dataclass(frozen=True)
class Explanation(ReportedFigures):
    """The vendor's own explainer, which is known by its predictions alone. It has the fields of `ReportedFigures`.

    Attributes:
        min_fidelity: The floor on fidelity to which it is held.
        within_budget: Whether it meets that floor.
        positive: The predictions that were taken as 1.
        finding: Its rates, ratios and gaps beside the black box's. None in a result of format 1.
    """

    min_fidelity: float
    within_budget: bool
    positive: list[str]
    finding: Finding | None


@brief()
@dataclass(frozen=True)
class Placement:
    """Where the vendor's explainer stands at the threshold that is judged.

    Attributes:
        status: "passes", "flagged" or "over-budget".
        hides: Whether it hides at least the share that counts as evasion.
        place: Where its gap lies. It is "reached" within the range of single models, "proved" within the proved range
            only, and otherwise "outside".
    """

    status: Standing
    hides: bool
    place: Literal["reached", "proved", "outside"]


@brief("reached", "proved", upper=["proved"])
@dataclass(frozen=True)
class HighestFidelity:
    """The highest fidelity at which an explainer can hide the share that counts as evasion.

    Attributes:
        reached: The fidelity of `attack`. None if no such model was found.
        proved: No explainer that hides the share is more faithful. None if it is proved that none hides it.
        attack: The most faithful model that was found to hide it, or None.
    """

    reached: float | None
    proved: float | None
    attack: ReportedModel | None


@brief()
@dataclass(frozen=True)
class DetectorBuys:
    """What the detector costs a vendor, as the highest fidelity at which the share can be hidden.

    Attributes:
        with_detector: For a vendor who must pass it.
        without_detector: For one who need not.
    """

    with_detector: HighestFidelity
    without_detector: HighestFidelity


@brief(*KEY_FIGURES, "rows")
@dataclass(frozen=True)
class HeldOutFigures(ReportedFigures):
    """A model's figures on rows that it has not seen. It has the fields of `ReportedFigures`.

    Attributes:
        gap: Its gap there. Under the impact ratio, it is None if the model approves no one there.
        spread: Its spread there, which is None in the same case.
        sha256: The hash of those rows.
        rows: How many they are.
        black_box_gap: The black box's spread on them.
    """

    gap: float | None  # type: ignore[assignment]
    spread: float | None  # type: ignore[assignment]
    sha256: str
    rows: int
    black_box_gap: float


@brief(*KEY_FIGURES, "passes", "within_budget", "hides")
@dataclass(frozen=True)
class Holdout(HeldOutFigures):
    """An attack on held-out rows, against the same limits. It has the fields of `HeldOutFigures`.

    Attributes:
        passes: Whether the detector passes it there, whatever the budget. One that has no gap does not pass.
        within_budget: Whether it is within the budget there.
        hides: Whether it hides there at least the share that counts as evasion.
    """

    passes: bool
    within_budget: bool
    hides: bool


@brief("kind", *KEY_FIGURES, "pass_chance", "expected_hidden")
@dataclass(frozen=True)
class Durable(ReportedModel):
    """The attack of a vendor who must publish before the suing set is drawn.

    It has the fields of `ReportedModel`, with the figures on this suing set.

    Attributes:
        pass_chance: An estimate of how often it is within the budget and not flagged, on other sets of this size.
        expected_hidden: An estimate of the mean share that it hides there, where a miss counts as 0.
        optimism: By how much each figure here is taken to flatter it, from cross-validation.
        holdout: What really happened on held-out rows. None if none were given.
    """

    pass_chance: float
    expected_hidden: float
    optimism: Optimism
    holdout: Holdout | None
