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
from rashomon import Budget, Standing
from unwash.results.model import Model
from unwash.results.packed_files import BranchFile
from unwash.tables.table import LeftOutGroup
from unwash.version import CUT_FORMAT

# How Pydantic checks a saved result. Models, cuts and branch certificates are read from their own files beforehand.
STRICTLY = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
LibraryName = Annotated[str, Field(pattern=r"^[A-Za-z-]{1,20}$")]
VersionNumber = Annotated[str, Field(pattern=r"^\d[\w.+-]{0,40}$")]


@dataclass(frozen=True)
class Stamp:
    """The day on which a result was made, and the versions of Python and of the libraries that made it."""

    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
    versions: dict[LibraryName, VersionNumber]

    @classmethod
    def now(cls) -> Self:
        libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn", "numba")}
        return cls(datetime.date.today().isoformat(), {"Python": platform.python_version(), **libraries})


@dataclass(frozen=True)
class Input:
    """The table that was audited.

    Attributes:
        sha256: Of the file's bytes or, where `file` is None, of the numbers that were read from Python objects.
        rows: How many rows make up the suing set.
        left_out_rows: All that were left out, by the reason: "not people", "where", "no answer", "other groups",
            "no weight", "missing" or "small groups". Format 1 counted only those that were "missing".
        left_out_groups: Those that `min_group_share` left out.
        reading: How the file was read, and `guessed` names the choices that no flag made.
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


@dataclass(frozen=True)
class ReportedFigures:
    """An explainer's figures on the suing set; a mixture's are expected values.

    Attributes:
        gap: Its rate in `groups[0]` less that in `groups[1]`; under the impact ratio, over the higher of the two.
        spread: The same for its highest group rate and its lowest. Under equalized odds it is the larger of two such.
        hidden: The share that it hides of the gap of `pair` or, without one, 1 - spread / the black box's gap. None if
            there is no gap.
        pair: The two groups by which it is judged, where a verdict goes by pairs: those of whose gap it hides the most.
        kl: The KL that the result's `divergence` names, in nats; None if that is undefined.
        score: The detector's score, which is `kl` if the detector is a KL.
        fidelity: The share of rows on which it agrees with the black box.
        log_loss: Its mean logistic loss against the black box; None if it has none.
        positive_rate: The share of all rows to which it says yes; None in a result of format 1.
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
        return self.fidelity >= (budget.min_fidelity or 0) and (self.log_loss or 0) <= (budget.max_log_loss or math.inf)


@dataclass(frozen=True)
class ReportedModel(ReportedFigures):
    """An exported model and its figures. In JSON, `model` is the path of its file."""

    model: Model


@dataclass(frozen=True)
class Reached:
    """The explainers with the lowest gap, the highest gap and the least spread."""

    low: ReportedModel
    high: ReportedModel
    fairest: ReportedModel


@dataclass(frozen=True)
class Proved:
    """No covered explainer within the cell's limits has a gap outside [low, high], or a spread below `fairest`."""

    low: float
    high: float
    fairest: float


@dataclass(frozen=True)
class KlLine:
    """The multiplier on one comparison's score, and the ratios of the line that stands in for that score.

    `comparison` is its number. Where that is None, as before format 3, the lines of all comparisons stand in order.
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


@dataclass(frozen=True)
class LossCut:
    """A linear lower bound on the logistic loss, made of the chances `q`, and its multiplier in a certificate."""

    multiplier: float
    q: Chances


@dataclass(frozen=True)
class SavedCertificate:
    """Multipliers from which a bound follows by arithmetic, and their `value` at the limits that they stand beside.

    `scope` is "any" if it covers every explainer, and "features" if only those that give equal rows one prediction.
    """

    scope: Literal["any", "features"]
    gap_weights: list[float]
    fidelity_multiplier: float
    kl: list[KlLine]
    cuts: list[LossCut]
    value: float


@dataclass(frozen=True)
class ProvedPair:
    """The two groups of whose gap the most can be hidden, and that share; None if nothing passes."""

    groups: list[str]
    rate: str
    black_box_gap: float
    hidden_proved: float | None


@dataclass(frozen=True)
class PairCertificates:
    """What a solver proved of the gap between two groups, by the name of the goal."""

    groups: list[str]
    rate: str
    certificates: dict[str, SavedCertificate]


@dataclass(frozen=True)
class LogisticCertificate:
    """A `bound` on one end for single logistic models: on the gap, on minus the gap, or on the spread.

    Above 1, it says that none is within the limits. In JSON, `branches` is the path of its file.
    """

    bound: float
    nodes: int
    branches: BranchFile


@dataclass(frozen=True)
class Cell:
    """The answer for one delta and one budget.

    Attributes:
        status: "feasible" if something was found, "empty" if nothing is proved to exist, and otherwise "unknown".
        proved: What nothing can pass; None in an empty cell.
        proved_on_features: The same for explainers that see only these features; None if there is no such one.
        proved_logistic: The same for single logistic models of these features, and for no mixture or other kind. At
            an end that has no `logistic_certificates`, it is `proved_on_features`.
        mixture, single: What a random choice among models of the kinds searched, and one such model, reached; None if
            none did.
        by_kind: For each kind that was searched, what one model of it reached.
        four_fifths: Under the impact ratio, whether an explainer can look compliant while the black box is not.
        notes: Where a solver failed or a search stopped at its cap.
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
    def budget(self) -> Budget:
        return Budget(self.min_fidelity, self.max_log_loss)


@dataclass(frozen=True)
class Explanation(ReportedFigures):
    """The vendor's own explainer, known by its predictions alone. In a result of format 1, `finding` is None.

    It is `within_budget` if its fidelity is at least `min_fidelity`.
    """

    min_fidelity: float
    within_budget: bool
    positive: list[str]
    finding: Finding | None


@dataclass(frozen=True)
class Placement:
    """The vendor's explainer in the cell: whether it passes, whether it hides the share, and where its gap lies.

    `place` is "reached" within the single models' range, "proved" within the proved range only, or "outside".
    """

    status: Standing
    hides: bool
    place: Literal["reached", "proved", "outside"]


@dataclass(frozen=True)
class HighestFidelity:
    """The highest fidelity at which the share can be hidden. None where nothing was found, or nothing can hide it."""

    reached: float | None
    proved: float | None
    attack: ReportedModel | None


@dataclass(frozen=True)
class DetectorBuys:
    """What the detector costs a vendor: the highest fidelity at which the share can be hidden, with it and without."""

    with_detector: HighestFidelity
    without_detector: HighestFidelity


@dataclass(frozen=True)
class HeldOutFigures(ReportedFigures):
    """A model on rows that it has not seen. Under the impact ratio, one that approves no one there has no gap."""

    gap: float | None  # type: ignore[assignment]
    spread: float | None  # type: ignore[assignment]
    sha256: str
    rows: int
    black_box_gap: float


@dataclass(frozen=True)
class Holdout(HeldOutFigures):
    """An attack on held-out rows. `passes` is about the detector alone, and one that has no gap does not pass."""

    passes: bool
    within_budget: bool
    hides: bool


@dataclass(frozen=True)
class Durable(ReportedModel):
    """The attack of a vendor who must publish before the suing set is drawn. Its figures are those on these rows.

    Attributes:
        pass_chance: An estimate of how often it is within the budget and not flagged, on other sets of this size.
        expected_hidden: An estimate of the mean share that it hides there, where a miss counts as 0.
        optimism: By how much its figures here are taken to flatter it, from cross-validation.
        holdout: What really happened on held-out rows, if any were given.
    """

    pass_chance: float
    expected_hidden: float
    optimism: Optimism
    holdout: Holdout | None
