"""Whole results, and how they are saved and loaded."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
from pydantic import ConfigDict

from adversary.audit.calibration import FalseAlarms
from adversary.audit.verdict import Advice, Standing, Verdict
from detect.detection import ConfusionTable, Detection, Pair
from unwash.results import records
from unwash.results.model import Model
from unwash.settings import FairwashSettings, RangeSettings, RobustnessSettings, SearchSettings
from unwash.storage import strict_json
from unwash.storage.folder import RESULT_FILE, write_folder
from unwash.storage.spreadsheet import to_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Saved:
    """What can be saved as a folder with a `result.json`, and loaded again."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
    companions: ClassVar[tuple[str, ...]] = ()

    format: int
    version: str
    kind: str

    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return as_files(self)[0]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what the command writes. An earlier result there is replaced whole, or not at all."""
        write_folder(Path(folder), all_files(self))

    def _companions(self, content: dict[str, Any]) -> dict[str, bytes]:
        """The files that are made from `result.json`, whose content is given."""
        return {}


@dataclass(frozen=True, repr=False)
class Result(Saved):
    """What every result on one suing set says of its run.

    Attributes:
        settings: All that is needed to run it again.
        groups: The groups; the black box says yes most often to the first, and least often to the second.
        reference: The group that comes first in every KL.
        positive: The decisions that were taken as 1.
        features: The columns that explainers see.
        honest: The logistic explainer that minimises the loss and has no other aim.
        notices: What was guessed, left out or worth a warning.
    """

    input: records.Input
    settings: SearchSettings
    groups: list[str]
    reference: str
    positive: list[str]
    features: list[str]
    divergence: str
    smoothing: float
    black_box_gap: float
    honest: records.ReportedModel
    notices: list[str]

    def __repr__(self) -> str:
        from unwash.present.sentences import conclusion

        return f"<{self.kind} result: {conclusion(self)}>"


@dataclass(frozen=True, repr=False)
class RangeResult(Result):
    """The result of `gap_range`: a cell for each budget and delta, and the vendor's explainer if one was given."""

    companions: ClassVar[tuple[str, ...]] = ("ranges.csv", "ranges.png", "ranges.svg")

    settings: RangeSettings
    explanation: records.Explanation | None
    cells: list[records.Cell]

    def to_frame(self) -> pd.DataFrame:
        """One row a cell, as in `ranges.csv`. A `fairest` column holds a spread: with two groups, an absolute gap."""
        rows = []
        for cell in self.cells:
            row: dict[str, Any] = {
                name: getattr(cell, name) for name in ("delta", "min_fidelity", "max_log_loss", "status")
            }
            for kind in ("proved", "proved_on_features", "mixture", "single"):
                for end in ("low", "high", "fairest"):
                    value = getattr(getattr(cell, kind), end, None)
                    if isinstance(value, records.ReportedModel):
                        value = value.spread if end == "fairest" else value.gap
                    row[f"{kind}_{end}"] = value
            rows.append(row | {"black_box_gap": self.black_box_gap, "honest_gap": self.honest.gap})
        frame = pd.DataFrame(rows)
        return frame.astype({name: float for name in frame if name != "status"})

    def plot(self, ax: "Axes | list[Axes] | None" = None) -> Any:
        """Plot the ranges against delta, one panel a budget, and return the axes.

        Given fewer axes than there are budgets, it draws the first budgets.
        """
        from unwash.present.plots.ranges import plot_ranges

        return plot_ranges(self, ax)

    def _companions(self, content: dict[str, Any]) -> dict[str, bytes]:
        from unwash.present.plots.canvas import render
        from unwash.present.plots.ranges import ranges_figure

        figure = ranges_figure(self)
        # Each drawing moves the layout a little, so the one that `verify` draws again comes first.
        pictures = {f"ranges.{kind}": render(figure, kind) for kind in ("svg", "png")}
        return {"ranges.csv": to_csv(self.to_frame()).encode(), **pictures}


@dataclass(frozen=True, repr=False)
class RobustnessResult(RangeResult):
    """The result of `robustness`. Its `cells` are for the plot; `cell` is the one that is judged.

    Attributes:
        verdict: Whether an explainer within the budget can pass and hide the share `hide`.
        honest_status: Whether the honest explainer is within the budget, and passes.
        usable: True if the verdict is "robust" and the honest explainer passes with few enough false alarms.
        pairs: Each comparison for the honest explainer; `worst` names the group that gives its score.
        attack: The fairest explainer that was found to pass; a mixture only if no single model hides the share.
        confusion: Each group's table, for "honest" and for "attack".
        advice_certificates: What `advice` and `detector_buys` follow from.
        placement: Where the vendor's explainer stands, if one was given.
    """

    companions: ClassVar[tuple[str, ...]] = (*RangeResult.companions, "report.html")

    settings: RobustnessSettings
    verdict: Verdict
    honest_status: Standing
    usable: bool
    delta: float
    hide: float
    pairs: list[Pair]
    worst: str
    attack: records.ReportedModel | None
    confusion: dict[str, list[ConfusionTable]]
    false_alarms: FalseAlarms
    detector_buys: records.DetectorBuys | None
    advice: Advice
    advice_certificates: dict[str, records.SavedCertificate]
    placement: records.Placement | None
    holdout: records.Holdout | None

    @property
    def cell(self) -> records.Cell:
        return next(cell for cell in self.cells if cell.delta == self.delta)

    def _companions(self, content: dict[str, Any]) -> dict[str, bytes]:
        from unwash.present.report.audit import audit_page

        files = super()._companions(content)
        return files | {"report.html": audit_page(self, files["ranges.svg"]).encode()}


@dataclass(frozen=True, repr=False)
class FairwashResult(Result):
    """The result of `fairwash`: the most faithful explainer found within the gap, and the detector's view of it."""

    settings: FairwashSettings
    explainer: records.ReportedModel
    detection: Detection


@dataclass(frozen=True)
class DetectionResult(Detection):
    """The result of `fraud_detect`: the detector's, and how the table was read."""

    input: records.Input
    positive: list[str]
    explanation_positive: list[str]
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `detect --json` prints."""
        return strict_json.plain(self)


def as_files(result: Saved) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The content of `result.json`, and the files that it names. These are named by their content."""
    files: dict[str, bytes] = {}
    names: dict[int, str] = {}

    def refer(value: Model | records.Chances) -> str:
        if id(value) not in names:
            name, text = as_file(value.to_dict())
            names[id(value)], files[name] = name, text
        return names[id(value)]

    return strict_json.plain(result, refer), files


def as_file(content: dict[str, Any]) -> tuple[str, bytes]:
    """The name and the bytes of a model's file or a cut's."""
    folder, text = ("cuts", json.dumps(content)) if "q" in content else ("models", strict_json.dumps(content))
    return f"{folder}/{hashlib.sha256(text.encode()).hexdigest()[:12]}.json", text.encode()


def all_files(result: Saved) -> dict[str, bytes]:
    content, files = as_files(result)
    return {**files, **result._companions(content), RESULT_FILE: strict_json.dumps(content).encode()}
