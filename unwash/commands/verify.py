"""`unwash verify`: derive a saved result again from its table and its evidence, and compare the two field by field."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rashomon import one_thread
from unwash.commands.base import Result
from unwash.commands.loading import OpenedResult, open_result
from unwash.commands.progress import showing_progress
from unwash.detectors import each_detector
from unwash.earlier_formats import rules_for
from unwash.notices import counted
from unwash.options.commands import VerifyOptions
from unwash.options.declaration import with_parameters
from unwash.options.values import ModelLike, OneOrMoreDetectors, PathLike, TableLike
from unwash.reports import verify as report
from unwash.reports.blocks import Block, Invocation
from unwash.results.frames import TEXT
from unwash.storage.folder import check_finished
from unwash.storage.loading import ResultFolder
from unwash.storage.strict_json import plain
from unwash.verification.drawn_files import check_drawn_files
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """What `verify` found. It is true in an `if` when `ok` is.

    Attributes:
        ok: True if nothing is at fault.
        faults: Each thing that does not hold.
        unchecked: What could not be checked, with a line for each reason.
        caveats: A sentence on each verdict that rests on something unchecked.
    """

    ok: bool
    faults: list[str]
    unchecked: list[str]
    caveats: list[str]

    def __bool__(self) -> bool:
        return self.ok

    def to_frame(self) -> pd.DataFrame:
        """Give the faults and what was left unchecked as a frame, with one row for each.

        Returns:
            A frame with a `status`, which is "fault" or "unchecked", and the `detail`. It is about no one explainer, so
            it has no share hidden.
        """
        rows = [("fault", fault) for fault in self.faults] + [("unchecked", what) for what in self.unchecked]
        return pd.DataFrame(rows, columns=["status", "detail"], dtype=TEXT)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def exit_status(self) -> int:
        return 0 if self.ok else 1

    def __repr__(self) -> str:
        outcome = "verified" if self.ok else f"NOT verified, with {counted(len(self.faults), 'fault')}"
        summary = f"{outcome}; {counted(len(self.unchecked), 'note')} on what is unchecked."
        return f"<verify result: {' '.join([summary, *self.caveats])}>"


@with_parameters(VerifyOptions)
@showing_progress()
def verify(
    folder: PathLike,
    data: TableLike,
    *,
    holdout: TableLike = None,
    detector: OneOrMoreDetectors | None = None,
    explanation_model: ModelLike = None,
    figures_only: bool = False,
) -> Verification:
    """Check a saved result against its table, with no search and no solver.

    The folder may come from an opponent: nothing in it is run, and no path outside it is opened. A file that is
    malformed, too large or of a newer format raises `InputError`, as does a save that was cut short. So does a result
    that cannot be called either true or false: one that rests on a score which has since been replaced, or on a table
    that is now read otherwise, or whose page was worded by another release.

    Args:
        data: The table: its path, or a frame with all its columns.
        detector: If the result used a detector of your own, that function of the confusion counts, that
            `unwash.ConvexDetector`, or its name; a list if it used several. Without it, that detector's scores are
            listed as unchecked.
        explanation_model: The vendor's model that an audit was about; a list if there were several. Without it, all
            that is said of an ONNX file or a fitted object is listed as unchecked.

    Returns:
        Whether all is `ok`, the `faults` that were found, and what was left `unchecked`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> unwash.gap_range(table, "approved", sensitive_features="group", deltas=0.05).save("ranges")
        >>> unwash.verify("ranges", table).faults
        []
    """
    result_folder = ResultFolder(folder)
    check_finished(result_folder.path)
    opened = open_result(result_folder)
    ledger = Ledger(result_folder.contents)
    rules = rules_for(opened.result, ledger)
    rules.refuse_if_superseded()

    functions = [] if detector is None else each_detector(detector)
    verifier = Verifier(result_folder, data, holdout, functions, explanation_model, ledger, rules)
    try:
        with one_thread(), np.errstate(all="ignore"):
            _derive_and_compare(opened, verifier)
    except Unfounded as error:
        ledger.fault(str(error))
    rules.conclude()

    if ledger.faults:
        ledger.leave("all that rests on these faults", "it cannot be checked until they are mended")
    else:
        check_drawn_files(opened.result, opened.content, result_folder.path, ledger, figures_only=figures_only)
    return Verification(not ledger.faults, list(dict.fromkeys(ledger.faults)), ledger.unchecked, ledger.caveats)


def _derive_and_compare(opened: OpenedResult, verifier: Verifier) -> None:
    """Note in the ledger each place where the saved JSON differs from what its evidence gives."""
    derived = opened.result.checked_again(verifier)
    verifier.note_unused_arguments()
    expected = verifier.rules.as_saved(plain(derived, lambda model_or_file: model_or_file))
    _drop_newer_options(expected, opened.content)
    verifier.ledger.compare(opened.content, expected)


def _drop_newer_options(derived: dict[str, Any], saved: dict[str, Any]) -> None:
    """An option that is newer than a result, or than one within it, is not among its settings. It had its default."""
    derived["settings"] = {name: value for name, value in derived["settings"].items() if name in saved["settings"]}
    for key, inner in derived.items():
        if all(isinstance(part, dict) and isinstance(part.get("settings"), dict) for part in (inner, saved.get(key))):
            _drop_newer_options(inner, saved[key])
