"""Results that judge thresholds: `robustness` for one that was chosen, and `calibrate` for an auditor who has none."""

from dataclasses import dataclass
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from adversary.audit.calibration import FalseAlarms
from adversary.audit.verdict import Advice, FourFifths, Verdict, VerdictScope
from detect.detection import ConfusionTable, Pair
from detect.measures.base import hidden_share
from rashomon import Standing
from unwash.results import records
from unwash.results.audits import AuditRecord, RangeRecord
from unwash.results.overview import ColumnOverview
from unwash.settings import CalibrationSettings, RobustnessSettings

Version = Annotated[str, Field(pattern=r"^\d[\w.+-]{0,40}$")]


@dataclass(frozen=True)
class Stamp:
    """The day on which a result was made, and the versions of Python and of the libraries that made it."""

    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
    versions: dict[Annotated[str, Field(pattern=r"^[A-Za-z-]{1,20}$")], Version]


@dataclass(frozen=True)
class DetectorTrial:
    """One detector at its calibrated threshold.

    Attributes:
        delta: The least at which each kind of honest explainer passes, with few enough false alarms. If it is
            infinite, the shares are those that can be hidden with no detector.
        false_alarms: The estimated rate at that delta.
        hidden_reached: The share of the gap that `attack` hides while it passes; None without an attack.
        hidden_proved: The most that any passing explainer within the budget can hide. It is negative if all must
            overstate the gap, and None if there is no gap or nothing passes.
        pair: With more than two groups or two rates, the pair that `hidden_proved` is about. It is the worst of those
            whose gap is beyond noise, and `pair_certificates` prove it.
        hidden_proved_logistic: The same for single logistic models of these features. It is `hidden_proved` unless
            there are `logistic_certificates`.
        usable: Whether `hidden_proved` is below `hide`, at a finite delta, with the honest explainer in the budget.
        four_fifths: As in a cell.
        rows_needed: An estimate of the size of suing set from which it is usable; None if no size will do.
        fidelity_floor: If it is not usable, the lowest floor that the honest explainer meets and that makes it so.
        honest_scores: The score of each kind of honest explainer on this suing set.
        explanation_score: That of the vendor's explainer, if one was given.
        attack, by_kind: The model that was found to pass and to hide the most, and that of each kind that was tried.
        fairest: Where there is a `pair`, the model of least spread, if `four_fifths` asked for one.
        smoothed: Where an empty cell makes a KL's delta infinite, the same with some smoothing.
    """

    detector: str
    smoothing: float
    delta: float
    false_alarms: float
    hidden_reached: float | None
    hidden_proved: float | None
    pair: records.ProvedPair | None
    hidden_proved_logistic: float | None
    usable: bool
    four_fifths: FourFifths | None
    rows_needed: int | None
    fidelity_floor: float | None
    honest_scores: dict[str, float]
    explanation_score: float | None
    attack: records.ReportedModel | None
    by_kind: dict[str, records.ReportedModel | None]
    fairest: records.ReportedModel | None
    certificates: dict[str, records.SavedCertificate]
    pair_certificates: list[records.PairCertificates]
    logistic_certificates: dict[str, records.LogisticCertificate]
    smoothed: "DetectorTrial | None"

    @property
    def flags_the_vendor(self) -> bool:
        """Whether `explanation_score` is above `delta`."""
        return (self.explanation_score or 0) > self.delta


@dataclass(frozen=True)
class Remedy:
    """Detectors compared. `recommended` is the usable one from which the least can be hidden, if any is usable."""

    recommended: str | None
    detectors: list[DetectorTrial]


@dataclass(frozen=True, repr=False)
class CalibrationRecord(AuditRecord):
    """The result of `calibrate`. Its `detector` is the KL that scores `honest`; those compared are in `detectors`.

    Attributes:
        recommended: The usable detector from which the least can be hidden, if any is usable.
        min_fidelity, max_log_loss: The budget.
        kinds_tried: The kinds of explainer with which any detector was attacked.
        honest_by_kind: The honest explainer of each kind that the thresholds spare.
        cross_validated_fidelity: On a small table, the fidelity of honest logistic models on rows that they were not
            fitted to. The thresholds then spare those predictions too.
        gap_interval: A 95% confidence interval for the black box's gap.
    """

    settings: CalibrationSettings
    recommended: str | None
    detectors: list[DetectorTrial]
    hide: float
    min_fidelity: float | None
    max_log_loss: float | None
    kinds_tried: list[str]
    honest_by_kind: dict[str, records.ReportedModel]
    cross_validated_fidelity: float | None
    gap_interval: list[float]
    explanation: records.Explanation | None
    columns: list[ColumnOverview]
    made: Stamp

    def to_frame(self) -> pd.DataFrame:
        """One row a detector, and one more for each that was also smoothed, as in `calibration.csv`."""
        columns: dict[str, Any] = {"detector": object, "smoothing": float, "delta": float, "false_alarms": float}
        columns |= {"hidden_reached": float, "hidden_proved": float, "usable": bool, "rows_needed": "Int64"}
        columns |= {"fidelity_floor": float}
        if any(trial.logistic_certificates for trial in with_smoothed(self.detectors)):
            columns |= {"hidden_proved_logistic": float}
        rows = [[getattr(trial, name) for name in columns] for trial in with_smoothed(self.detectors)]
        return pd.DataFrame(rows, columns=[*columns]).astype(columns)


@dataclass(frozen=True, repr=False)
class RobustnessRecord(RangeRecord):
    """The result of `robustness`. Its `cells` are for the plot; `cell` is the one that is judged.

    Attributes:
        verdict: Whether an explainer within the budget can pass and hide the share `hide`. The vendor's own counts.
        scope: "logistic" if the verdict is about single logistic models alone, as it may be when only those were
            asked about. Otherwise "any".
        honest_status: Whether the honest logistic explainer is within the budget, and passes.
        usable: True if the verdict is "robust", that explainer is within the budget, a perfect copy passes,
            and so does each kind of honest explainer, with few enough false alarms. It says nothing of the vendor.
        pairs: Each comparison for the honest explainer; `worst` names the group that gives its score.
        pair, pair_certificates: As in a calibration's detectors. The verdict and the advice hold for every pair.
        attack: The explainer that was found to pass and to hide the most; a mixture only if no single model hides
            the share.
        durable: The explainer that is expected to hide the most on other rows; None if none was found, if there is no
            gap, and in a result of format 1.
        kinds_tried: The kinds of explainer that were searched. Those that were not named were searched only at
            `delta`, and the other cells have what was found there.
        confusion: Each group's table, for "honest" and for "attack".
        advice_certificates: What `advice` and `detector_buys` follow from.
        placement: Where the vendor's explainer stands, if one was given.
        honest_by_kind, cross_validated_fidelity: As in a calibration.
        remedy: If the threshold is not usable, the usual detectors at their calibrated thresholds, with no attacks.
        feature_spreads: The standard deviation of each encoded feature, by which weights can be compared.
        columns: How each column was read. Like `made`, it is None in a result of format 1.
    """

    settings: RobustnessSettings
    verdict: Verdict
    scope: VerdictScope
    honest_status: Standing
    usable: bool
    delta: float
    hide: float
    pairs: list[Pair]
    worst: str | None
    pair: records.ProvedPair | None
    attack: records.ReportedModel | None
    durable: records.Durable | None
    kinds_tried: list[str]
    confusion: dict[str, list[ConfusionTable]]
    false_alarms: FalseAlarms
    detector_buys: records.DetectorBuys | None
    advice: Advice
    advice_certificates: dict[str, records.SavedCertificate]
    pair_certificates: list[records.PairCertificates]
    placement: records.Placement | None
    holdout: records.Holdout | None
    honest_by_kind: dict[str, records.ReportedModel]
    cross_validated_fidelity: float | None
    remedy: Remedy | None
    feature_spreads: dict[str, float]
    columns: list[ColumnOverview] | None
    made: Stamp | None

    @property
    def cell(self) -> records.Cell:
        return next(cell for cell in self.cells if cell.delta == self.delta)

    @property
    def hidden_proved(self) -> float | None:
        """The most that any passing explainer within the budget can hide. None if there is no gap or nothing passes."""
        if self.cell.proved is None:
            return None
        return self.pair.hidden_proved if self.pair else hidden_share(self.cell.proved.fairest, self.black_box_gap)


def with_smoothed(trials: list[DetectorTrial]) -> list[DetectorTrial]:
    return [one for trial in trials for one in (trial, trial.smoothed) if one]
