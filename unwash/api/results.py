"""Results as users hold them: the records of `unwash.results`, with ways to save, to draw and to show themselves."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detect.errors import InputError
from unwash.files import dumps
from unwash.present.companions import draw_companions
from unwash.present.sentences import warnings_on_age
from unwash.present.summary import conclusion, notebook_view, vendor_lines
from unwash.results.audits import ComparisonRecord, DetectionRecord, FairwashRecord, RangeRecord, Record
from unwash.results.bench import BenchRecord
from unwash.results.overview import InspectionRecord
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord
from unwash.storage import strict_json
from unwash.storage.folder import RESULT_FILE, write_folder
from unwash.storage.loading import Reader, result_folder
from unwash.storage.saving import as_files

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Shown:
    def _repr_html_(self) -> str:
        return notebook_view(self)


class _Saving(_Shown, Record):
    def to_dict(self) -> dict[str, Any]:
        """The content of `result.json`."""
        return as_files(self)[0]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what the command writes. An earlier result there is replaced whole, or not at all."""
        write_folder(Path(folder), all_files(self))


class _Audit(_Saving):
    def __repr__(self) -> str:
        return f"<{self.kind} result: {' '.join([*warnings_on_age(self), *vendor_lines(self), conclusion(self)])}>"


class _Printed(_Shown):
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return strict_json.plain(self)


class RangeResult(_Audit, RangeRecord):
    __doc__ = RangeRecord.__doc__

    def plot(self, ax: "Axes | list[Axes] | None" = None) -> Any:
        """Plot the ranges against delta, one panel a budget, and return the axes.

        Given fewer axes than there are budgets, it draws the first budgets.
        """
        from unwash.present.plots.ranges import plot_ranges

        return plot_ranges(self, ax)

    def plot_budgets(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the ranges against the budget, with a band for each delta, as the paper's Figure 3 does.

        Given several floors and several caps, it draws the first cap.
        """
        from unwash.present.plots.budgets import plot_budgets

        return plot_budgets(self, ax)


class RobustnessResult(RangeResult, RobustnessRecord):
    __doc__ = RobustnessRecord.__doc__


class CalibrationResult(_Audit, CalibrationRecord):
    __doc__ = CalibrationRecord.__doc__

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the share of the gap that can be hidden from each detector, as reached and as proved."""
        from unwash.present.plots.calibration import plot_calibration

        return plot_calibration(self, ax)


class FairwashResult(_Audit, FairwashRecord):
    __doc__ = FairwashRecord.__doc__


class BenchResult(_Saving, BenchRecord):
    __doc__ = BenchRecord.__doc__

    def plot(self, ax: "Axes | None" = None, *, held_out: bool = False) -> "Axes":
        """Plot the share that each strategy hides: on the suing set, with the proved ceiling, or on held-out rows."""
        from unwash.present.plots.hidden import plot_hidden

        if held_out and not self.held_out:
            raise InputError("This benchmark has no held-out rows. Run it with `holdout` or with `seeds`.")
        return plot_hidden(self, ax, held_out=held_out)


class DetectionResult(_Printed, DetectionRecord):
    __doc__ = DetectionRecord.__doc__


class ComparisonResult(_Printed, ComparisonRecord):
    __doc__ = ComparisonRecord.__doc__


class InspectionResult(_Printed, InspectionRecord):
    __doc__ = InspectionRecord.__doc__


KINDS = {
    "range": RangeResult,
    "robustness": RobustnessResult,
    "calibration": CalibrationResult,
    "fairwash": FairwashResult,
    "bench": BenchResult,
}


def load_result(folder: str | os.PathLike[str]) -> Any:
    """Read a result that was saved. Only `verify` checks the numbers."""
    record = Reader(result_folder(folder)).result()
    return KINDS[record.kind](**vars(record))


def all_files(result: Record) -> dict[str, bytes]:
    """Everything that a result's folder holds, by name."""
    content, files = as_files(result)
    return {**files, **draw_companions(result, content), RESULT_FILE: dumps(content).encode()}
