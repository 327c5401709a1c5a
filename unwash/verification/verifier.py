"""Build a result again from its saved evidence, and compare the two figure by figure."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adversary.calibration import Calibration
from adversary.verdict import Evidence, Question
from detect.errors import InputError
from rashomon.budget import ENDS, Limits, Objective
from rashomon.cell import Cell, Proof
from rashomon.models import Logistic
from rashomon.newton import honest_gradient
from rashomon.pool import Scored
from rashomon.threads import one_thread
from unwash import limits as size_limits
from unwash.formats import records
from unwash.formats.builder import Builder, describe_input, holdout_record, vendor_measures
from unwash.formats.folder import inside
from unwash.formats.loading import load_result, result_folder
from unwash.formats.models import parts
from unwash.formats.results import RangeResult, RobustnessResult
from unwash.formats.spreadsheet import to_csv
from unwash.formats.strict_json import plain
from unwash.notices import Notices
from unwash.settings import all_deltas
from unwash.tables.audit import Audit, gather, read_audit, read_holdout
from unwash.tables.source import open_source
from unwash.verification.consistency import cell_faults, idle_faults, order_faults, scope_faults, within
from unwash.verification.evidence import Examiner, Unfounded

HONEST_GRADIENT = 1e-8


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    Attributes:
        ok: True if nothing is at fault.
        faults: Each thing that does not hold.
        unchecked: What could not be checked.
    """

    ok: bool
    faults: list[str]
    unchecked: list[str]

    def __bool__(self) -> bool:
        return self.ok


def verify(folder: str | os.PathLike[str], data: Any, *, holdout: Any = None) -> Verification:
    """Check a saved `gap_range` or `robustness` result against its table, a path or a frame with all its columns.

    The folder may come from an opponent: nothing in it is run, and no path outside it is opened. A file that is
    malformed, too large or of a newer format raises `InputError`.
    """
    saved = load_result(folder)
    if not isinstance(saved, RangeResult):
        raise InputError(f"Only `range` and `robustness` results can be verified, and this is a `{saved.kind}` result.")
    size_limits.enforce(len(saved.cells), size_limits.CELLS + 1, "The result has too many cells", "")
    checker = _Checker(saved, holdout)
    try:
        with one_thread(), np.errstate(all="ignore"):
            checker.check(data)
    except Unfounded as error:
        checker.faults.append(str(error))
    checker.check_csv(inside(result_folder(folder), "ranges.csv"))
    return Verification(not checker.faults, list(dict.fromkeys(checker.faults)), checker.unchecked)


class _Checker:
    def __init__(self, saved: RangeResult, holdout: Any) -> None:
        self.saved, self.holdout = saved, holdout
        self.faults: list[str] = []
        self.unchecked = ["the plots and any report, which are drawn from result.json"]

    def check(self, data: Any) -> None:
        saved, settings = self.saved, self.saved.settings
        audit = self._read(data)
        examiner = Examiner(audit, same_spelling=saved.input.file is not None)
        honest = self._honest(examiner)
        asked = [
            replace(budget, delta=delta)
            for budget in settings.budgets(honest.measures, vendor_measures(audit))
            for delta in all_deltas(settings)
        ]
        given = [Limits(cell.delta, cell.min_fidelity, cell.max_log_loss) for cell in saved.cells]
        if wrong := next(differences(plain(given), plain(asked), "cells"), None):
            raise Unfounded(f"the cells are not those that the settings ask for: {wrong}")
        cells = [
            self._cell(examiner, cell, limits, f"cells[{at}]")
            for at, (cell, limits) in enumerate(zip(saved.cells, given, strict=True))
        ]
        self.faults += order_faults(cells)

        source = saved.input
        if source.file is not None:
            source = replace(describe_input(audit, data), file=source.file, synthetic=source.synthetic)
        source = replace(source, rows=len(audit.suing.y), dropped_rows=audit.dropped_rows)
        builder = Builder(audit, source, saved.notices)
        if isinstance(saved, RobustnessResult):
            derived: RangeResult = self._robustness(saved, builder, examiner, honest, cells)
        else:
            derived = builder.range_result(settings, honest, cells)
        derived = replace(derived, version=saved.version)
        if source.file is None:
            # The hash shows that the numbers are the same. Their names are the maker's own.
            derived = replace(derived, positive=saved.positive, features=saved.features)
        self.faults += differences(plain(saved, lambda _: None), plain(derived, lambda _: None), "")

    def check_csv(self, path: Path) -> None:
        if path.is_file() and not self.faults:
            expected = to_csv(self.saved.to_frame())
            if (
                path.stat().st_size > 2 * len(expected)
                or path.read_bytes().splitlines() != expected.encode().splitlines()
            ):
                self.faults.append("ranges.csv does not say what result.json says")

    def _read(self, data: Any) -> Audit:
        source, settings = self.saved.input, self.saved.settings
        if source.file is not None:
            if not isinstance(data, str | os.PathLike):
                raise InputError(f"This result was made from the file {source.file!r}. Give its path.")
            if (found := open_source(Path(data)).sha256()) != source.sha256:
                raise Unfounded(f"the input's hash is {found}, but the result is about {source.sha256}")
        else:
            settings = settings.model_copy(update={"features": self.saved.features, "drop": []})
        notices = Notices(quiet=True)
        try:
            roles = gather(data, settings.decision, settings.sensitive, settings.explanation, settings, notices)
            audit = read_audit(roles, settings, notices)
        except InputError as error:
            if source.file is None:
                named = "This result was made in Python: the table needs its columns, under the names in its settings."
                raise InputError(f"{error} {named}") from None
            raise Unfounded(f"the table cannot be read with the saved settings: {error}") from None
        if source.file is None and audit.content_sha256 != source.sha256:
            raise Unfounded(f"the input's hash is {audit.content_sha256}, but the result is about {source.sha256}")
        return audit

    def _honest(self, examiner: Examiner) -> Scored:
        honest = examiner.score(self.saved.honest.model, "honest", single=True)
        assert isinstance(honest.model, Logistic)
        space = examiner.space
        theta = space.locate(honest.model)
        gradient = honest_gradient(space, theta)
        if not gradient <= HONEST_GRADIENT + min(4 * space.rounding(space.export(theta)), 1e-3):
            self.faults.append(f"the honest model does not minimise the loss: its gradient is {gradient:.2g}, not 0")
        return honest

    def _cell(self, examiner: Examiner, saved: records.Cell, limits: Limits, where: str) -> Cell:
        def proof(name: str) -> Proof:
            certificates: dict[str, records.Certificate] = getattr(saved, name)
            if set(certificates) not in ({"empty"}, set(ENDS[:2]), set(ENDS)):
                raise Unfounded(f"{where}.{name} has neither a certificate for each end nor one for `empty`")
            return Proof({end: examiner.evaluate(one, f"{where}.{name}.{end}") for end, one in certificates.items()})

        def reached(kind: str) -> dict[Objective, Scored]:
            found = getattr(saved, kind)
            return {
                end: examiner.score(getattr(found, end).model, f"{where}.{kind}.{end}", single=kind == "single")
                for end in (ENDS if found else ())
            }

        cell = Cell(
            limits,
            proof("certificates"),
            proof("feature_certificates"),
            reached("mixture"),
            reached("single"),
            saved.notes,
        )
        self.faults += cell_faults(cell, where)
        return cell

    def _robustness(
        self, saved: RobustnessResult, builder: Builder, examiner: Examiner, honest: Scored, cells: list[Cell]
    ) -> RobustnessResult:
        settings, suing = saved.settings, examiner.audit.suing
        cell = cells[all_deltas(settings).index(settings.delta)]
        question = Question(cell.limits, suing.black_box_gap, settings.hide, settings.max_false_alarms)
        calibration = Calibration(suing, honest.counts, settings.seed)
        goals = question.goals(calibration.smallest_delta(settings.max_false_alarms))
        if goals.keys() != saved.advice_certificates.keys():
            raise Unfounded(f"advice_certificates must be exactly: {', '.join(goals)}")
        certificates, attacks = {}, {}
        for name, goal in goals.items():
            certificates[name] = examiner.evaluate(saved.advice_certificates[name], f"advice_certificates.{name}")
            self.faults += scope_faults({name: certificates[name]}, goal.limits, "any", "advice_certificates")
            self.faults += idle_faults(certificates[name], goal, f"advice_certificates.{name}")
            if attack := getattr(getattr(saved.detector_buys, name, None), "attack", None):
                attacks[name] = examiner.score(attack.model, f"detector_buys.{name}.attack", single=True)
                if not within(goal.limits, attacks[name]):
                    self.faults.append(f"detector_buys.{name}.attack breaks a constraint")
        evidence = Evidence(honest, cell, dict(certificates), dict(attacks))
        derived = builder.robustness_result(settings, question, evidence, calibration, cells)
        if saved.attack and derived.attack:
            named = examiner.score(saved.attack.model, "attack", single=False)
            if builder.explainer(named).model != derived.attack.model:
                self.faults.append("attack.model is not the cell's fairest explainer")
        return replace(derived, holdout=self._holdout(saved, derived, examiner.audit, cell.limits))

    def _holdout(
        self, saved: RobustnessResult, derived: RobustnessResult, audit: Audit, limits: Limits
    ) -> records.Holdout | None:
        if saved.holdout is None or derived.attack is None:
            return None
        if self.holdout is None:
            self.unchecked.append("the held-out figures: give --holdout FILE to check them")
            return saved.holdout
        unseen = read_holdout(self.holdout, audit, saved.settings, Notices(quiet=True))
        record = holdout_record(unseen, parts(derived.attack.model)[0], limits, saved.settings.hide)
        return replace(record, sha256=saved.holdout.sha256) if unseen.content_sha256 == saved.holdout.sha256 else record


def differences(saved: Any, derived: Any, where: str) -> Iterator[str]:
    """Each place where two JSON values differ by more than rounding."""
    if isinstance(saved, dict) and isinstance(derived, dict) and saved.keys() == derived.keys():
        for key in saved:
            yield from differences(saved[key], derived[key], f"{where}.{key}".lstrip("."))
    elif isinstance(saved, list) and isinstance(derived, list) and len(saved) == len(derived):
        for at, pair in enumerate(zip(saved, derived, strict=True)):
            yield from differences(*pair, f"{where}[{at}]")
    elif isinstance(saved, float) and isinstance(derived, float):
        if not math.isclose(saved, derived, rel_tol=1e-9, abs_tol=1e-9):
            yield f"{where} is given as {saved!r}, but is {derived!r}"
    elif saved != derived:
        yield f"{where} is given as {repr(saved)[:80]}, but is {repr(derived)[:80]}"
