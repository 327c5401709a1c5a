"""Build a result again from its table, its settings and its evidence, and compare the two field by field."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from detect.errors import InputError
from rashomon import one_thread
from unwash.detectors import each_of
from unwash.results.audits import FairwashRecord, RangeRecord, Record, Verification
from unwash.results.bench import BenchRecord
from unwash.results.outdated import reasons_to_run_again
from unwash.results.thresholds import CalibrationRecord, RobustnessRecord
from unwash.storage.earlier_formats import to_format
from unwash.storage.folder import RESULT_FILE, check_finished
from unwash.storage.loading import Reader, result_folder
from unwash.storage.strict_json import plain
from unwash.verification.audits import Derivation, Rereading
from unwash.verification.bench import derive_bench, table_of
from unwash.verification.companions import check_companions
from unwash.verification.earlier_releases import refuse_another_reading, refuse_superseded
from unwash.verification.ledger import Ledger, Unfounded
from unwash.verification.thresholds import derive_calibration, derive_robustness


def verify(
    folder: str | os.PathLike[str], data: Any, *, holdout: Any = None, detector: Any = None, figures_only: bool = False
) -> Verification:
    """Check a saved result against its table, a path or a frame with all its columns.

    The folder may come from an opponent: nothing in it is run, and no path outside it is opened. A file that is
    malformed, too large or of a newer format raises `InputError`, as does a save that was cut short. So does a result
    that cannot be called either true or false: one that rests on a score which has since been replaced, or on a table
    that is now read otherwise, or whose page was worded by another release.

    Args:
        holdout: The held-out rows, if the result has figures on them.
        detector: The function, or its name, if the result used a user's detector; a list if it used several.
            Without it, that detector's scores are listed as unchecked.
        figures_only: Leave the folder's page unchecked. That of another release cannot be checked.
    """
    reader = Reader(result_folder(folder))
    check_finished(reader.folder)
    saved, ledger = reader.result(), Ledger(reader.contents)
    if isinstance(saved, BenchRecord) and saved.proofs is None:
        raise InputError(
            "This benchmark has no table's hash and no certificates, so it cannot be verified. Those are saved only "
            "for a table of your own, from version 0.2.0 on."
        )
    refuse_superseded(saved)
    try:
        with one_thread(), np.errstate(all="ignore"):
            about = table_of(saved) if isinstance(saved, BenchRecord) else saved
            table = Rereading(about, data, [] if detector is None else each_of(detector), reader, ledger)
            derived = plain(_derive(saved, table, holdout), lambda file: file)
            ledger.compare(reader.contents[RESULT_FILE], to_format(derived, saved.format))
    except Unfounded as error:
        ledger.faults.append(str(error))
    refuse_another_reading(saved, ledger)
    for reason in reasons_to_run_again(saved):
        ledger.leave("whether the verdict is right", f"{reason} Run the audit again")
    if ledger.faults:
        ledger.leave("all that rests on these faults", "it cannot be checked until they are mended")
    else:
        check_companions(saved, reader, ledger, figures_only=figures_only)
    return Verification(not ledger.faults, list(dict.fromkeys(ledger.faults)), ledger.unchecked)


def _derive(saved: Any, table: Rereading, holdout: Any) -> Record:
    runs = saved.runs if isinstance(saved, BenchRecord) and not saved.split else []
    if holdout is not None and not (getattr(saved, "holdout", None) or any(run.holdout_status for run in runs)):
        table.ledger.leave("the --holdout table", "the result has no held-out figures to check against it")
        holdout = None
    if isinstance(saved, BenchRecord):
        return derive_bench(saved, table, holdout)
    derived: Record
    derivation = Derivation(saved, table, table.audit, saved.honest)
    match saved:
        case CalibrationRecord():
            derived = derive_calibration(saved, derivation)
        case RobustnessRecord():
            derived = derive_robustness(saved, derivation, holdout)
        case FairwashRecord():
            derived = derivation.fairwash(saved)
        case RangeRecord():
            derived = derivation.range(saved, derivation.cells(saved, saved.settings.kinds))
    return replace(derived, format=saved.format, version=derivation.version)
