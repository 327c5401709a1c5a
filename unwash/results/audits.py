"""Whole results on one suing set. `unwash.api.results` gives them their `save` and `plot`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
from pydantic import ConfigDict

from detect.detection import Detection
from detect.finding import Finding
from unwash.results import records
from unwash.settings import FairwashSettings, RangeSettings, SearchSettings


@dataclass(frozen=True, repr=False)
class Record:
    """What can be saved as a folder with a `result.json`, and loaded again."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid", arbitrary_types_allowed=True)

    format: int
    version: str
    kind: str


@dataclass(frozen=True, repr=False)
class AuditRecord(Record):
    """What every result on one suing set says of its run.

    Attributes:
        settings: All that is needed to run it again.
        groups: The groups; the black box's rate is highest in the first, and lowest in the second.
        measure, rate: The fairness measure, and the rate that each gap follows, such as "true-positive".
        reference: The group that comes first in every KL.
        detector: The detector that gives each `score`. `divergence` is the form of each `kl`.
        positive: The decisions that were taken as 1.
        favourable: Whether those are known to be the decisions that people want. If not, nothing is called an approval.
        ratio_interval: A 95% interval for the black box's lowest rate over its highest. None before format 3.
        features: The columns that explainers see.
        honest: The logistic explainer that minimises the loss and has no other aim.
        notices: What was guessed, left out or worth a warning.
    """

    input: records.Input
    settings: SearchSettings
    groups: list[str]
    reference: str
    positive: list[str]
    favourable: bool
    features: list[str]
    measure: str
    rate: str
    detector: str
    divergence: str
    smoothing: float
    black_box_gap: float
    ratio_interval: list[float] | None
    honest: records.ReportedModel
    notices: list[str]


@dataclass(frozen=True, repr=False)
class RangeRecord(AuditRecord):
    """The result of `gap_range`: a cell for each budget and delta, and the vendor's explainer if one was given."""

    settings: RangeSettings
    explanation: records.Explanation | None
    cells: list[records.Cell]

    @property
    def proves_logistic(self) -> bool:
        return self.settings.prove_logistic or any(cell.logistic_certificates for cell in self.cells)

    def to_frame(self) -> pd.DataFrame:
        """One row a cell, as in `ranges.csv`. A `fairest` column holds a spread: with two groups, an absolute gap.

        If several kinds were searched, each has its own columns at the end. So has `proved_logistic`, if it was sought.
        """

        def ends(name: str, found: records.Proved | records.Reached | None) -> dict[str, float | None]:
            if isinstance(found, records.Reached):
                found = records.Proved(found.low.gap, found.high.gap, found.fairest.spread)
            return {f"{name}_{end}": getattr(found, end, None) for end in ("low", "high", "fairest")}

        rows = []
        for cell in self.cells:
            row: dict[str, Any] = {
                name: getattr(cell, name) for name in ("delta", "min_fidelity", "max_log_loss", "status")
            }
            for name in ("proved", "proved_on_features", "mixture", "single"):
                row |= ends(name, getattr(cell, name))
            row |= {"black_box_gap": self.black_box_gap, "honest_gap": self.honest.gap}
            for kind, found in cell.by_kind.items() if len(cell.by_kind) > 1 else ():
                row |= ends(kind.replace("-", "_"), found)
            rows.append(row | (ends("proved_logistic", cell.proved_logistic) if self.proves_logistic else {}))
        frame = pd.DataFrame(rows)
        return frame.astype({name: float for name in frame if name != "status"})


@dataclass(frozen=True, repr=False)
class FairwashRecord(AuditRecord):
    """The result of `fairwash`: the most faithful explainer found within the gap, and the detector's view of it."""

    settings: FairwashSettings
    explainer: records.ReportedModel
    detection: Detection


@dataclass(frozen=True)
class DetectionRecord(Detection):
    """The result of `fraud_detect`: the detector's, what the explainer does, the columns, and how they were read."""

    explanation: str
    outcome: str | None
    strata: str | None
    sample_weight: str | None
    finding: Finding
    input: records.Input
    positive: list[str]
    favourable: bool
    explanation_positive: list[str]
    notices: list[str]


@dataclass(frozen=True)
class ComparisonRecord:
    """The result of `fraud_detect` on several explainers. `flagged` says whether any of them is."""

    explanations: Sequence[DetectionRecord]
    flagged: bool | None

    def to_frame(self) -> pd.DataFrame:
        """One row an explainer."""
        names = ("explanation", "score", "flagged", "kl", "fidelity", "black_box_gap", "explainer_gap", "hidden")
        return pd.DataFrame({name: [getattr(one, name) for one in self.explanations] for name in names})


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    Attributes:
        ok: True if nothing is at fault.
        faults: Each thing that does not hold.
        unchecked: What could not be checked, as "fields: why".
    """

    ok: bool
    faults: list[str]
    unchecked: list[str]

    def __bool__(self) -> bool:
        return self.ok
