"""Build a result again from its table, its settings and its evidence, and compare the two field by field."""

import os
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from adversary.audit.verdict import Evidence, Question
from detect.errors import InputError
from rashomon import ENDS, Budget, Constraints, Objective, Proof, Ranges, Scored, one_thread
from unwash import size_limits
from unwash.notices import Notices
from unwash.results import records
from unwash.results.audits import RangeRecord, RobustnessRecord, Verification
from unwash.results.builder import Builder, holdout_record, vendor_figures
from unwash.results.model import parts
from unwash.storage.folder import RESULT_FILE, check_finished, inside
from unwash.storage.loading import Reader, result_folder
from unwash.tables.audit_table import read_holdout
from unwash.verification import first_release
from unwash.verification.companions import check_companions
from unwash.verification.consistency import Witnesses, cell_faults, idle_faults, scope_faults
from unwash.verification.evidence import Examiner
from unwash.verification.ledger import OUR_NAME, ROUNDING, Ledger, Unfounded
from unwash.verification.table import read_again, with_hash

MOST_UNNAMED = 10_000  # models in the folder that the result does not name
FREE_TEXT = "these are the maker's own words"


def verify(folder: str | os.PathLike[str], data: Any, *, holdout: Any = None) -> Verification:
    """Check a saved `gap_range` or `robustness` result against its table, a path or a frame with all its columns.

    The folder may come from an opponent: nothing in it is run, and no path outside it is opened. A file that is
    malformed, too large or of a newer format raises `InputError`, as does a save that was cut short.
    """
    reader = Reader(result_folder(folder))
    check_finished(reader.folder)
    saved = reader.result()
    if not isinstance(saved, RangeRecord):
        raise InputError(f"Only `range` and `robustness` results can be verified, and this is a `{saved.kind}` result.")
    size_limits.enforce(len(saved.cells), size_limits.CELLS + 1, "The result has too many cells", "")
    ledger = Ledger(reader.contents)
    try:
        with one_thread(), np.errstate(all="ignore"):
            ledger.compare(reader.contents[RESULT_FILE], _Derivation(saved, data, reader, ledger).result(holdout))
    except Unfounded as error:
        ledger.faults.append(str(error))
    if ledger.faults:
        ledger.leave("all that rests on these faults", "it cannot be checked until they are mended")
    else:
        check_companions(saved, reader.folder, ledger)
    return Verification(not ledger.faults, list(dict.fromkeys(ledger.faults)), ledger.unchecked)


class _Derivation:
    def __init__(self, saved: RangeRecord, data: Any, reader: Reader, ledger: Ledger) -> None:
        self.saved, self.reader, self.ledger = saved, reader, ledger
        chosen = saved.settings.model_dump(exclude_defaults=True).keys() | {"seed", "effort"}
        why = "the rest was checked under them, but nothing shows that they are fair, or that the search had them"
        ledger.leave(f"settings ({', '.join(f'settings.{name}' for name in sorted(chosen))} and the defaults)", why)
        why = f"models and certificates count by the figures that they give, which are compared to within {ROUNDING:g}"
        ledger.leave("the choice of models, multipliers, ratios and scopes", why)
        self.audit, source = read_again(saved, data, ledger)
        self.version = ledger.trust("version", saved.version, FREE_TEXT)
        self.builder = Builder(self.audit, source, ledger.trust("notices", saved.notices, FREE_TEXT))
        examiner = first_release.FirstReleaseExaminer if self.version == first_release.VERSION else Examiner
        self.examiner = examiner(self.audit, saved.honest, ledger)

    def result(self, holdout: Any) -> RangeRecord:
        saved, examiner = self.saved, self.examiner
        cells = self._cells()
        attacks = self._attacks()
        if vendor := vendor_figures(self.audit):
            examiner.witnesses.append(("the vendor's explainer", "vendor", vendor))
        self._add_unnamed_models()
        witnesses = Witnesses(examiner.witnesses)
        for at, cell in enumerate(cells):
            self.ledger.faults += cell_faults(cell, witnesses, f"cells[{at}]")
        if holdout is not None and getattr(saved, "holdout", None) is None:
            self.ledger.leave("the --holdout table", "the result has no held-out figures to check")
        if not isinstance(saved, RobustnessRecord):
            return replace(self.builder.range_record(saved.settings, examiner.honest, cells), version=self.version)
        derived = self._robustness(saved, cells, attacks, witnesses)
        return replace(derived, version=self.version, holdout=self._holdout(saved, derived, holdout))

    def _cells(self) -> list[Ranges]:
        """Each is judged by the limits that the settings give, whatever it says that they are."""
        asked = self.saved.settings.cells(self.examiner.honest.figures, vendor_figures(self.audit))
        if len(asked) != len(self.saved.cells):
            raise Unfounded(f"the settings ask for {len(asked)} cells, and the result has {len(self.saved.cells)}")
        return [self._cell(self.saved.cells[at], constraints, f"cells[{at}]") for at, constraints in enumerate(asked)]

    def _cell(self, saved: records.Cell, constraints: Constraints, where: str) -> Ranges:
        def proof(name: str) -> Proof:
            certificates: dict[str, records.SavedCertificate] = getattr(saved, name)
            if set(certificates) not in ({"empty"}, set(ENDS[:2]), set(ENDS)):
                raise Unfounded(f"{where}.{name} has neither a certificate for each end nor one for `empty`")
            return Proof(
                {
                    end: self.examiner.evaluate(one, constraints, f"{where}.{name}.{end}")
                    for end, one in certificates.items()
                }
            )

        def reached(kind: str) -> dict[Objective, Scored]:
            found = getattr(saved, kind)
            return {
                end: self.examiner.score(getattr(found, end), f"{where}.{kind}.{end}", single=kind == "single")
                for end in (ENDS if found else ())
            }

        notes = self.ledger.trust("cells.notes", saved.notes, FREE_TEXT)
        proofs = proof("certificates"), proof("feature_certificates")
        return Ranges(constraints, *proofs, reached("mixture"), reached("single"), notes)

    def _attacks(self) -> dict[str, Scored]:
        buys = getattr(self.saved, "detector_buys", None)
        return {
            name: self.examiner.score(highest.attack, f"detector_buys.{name}.attack", single=True)
            for name, highest in (vars(buys) if buys else {}).items()
            if highest.attack is not None
        }

    def _add_unnamed_models(self) -> None:
        files = list(
            islice(inside(self.reader.folder, "models").glob("*.json"), len(self.reader.contents) + MOST_UNNAMED)
        )
        unnamed = sorted({f"models/{file.name}" for file in files} - self.reader.contents.keys())
        size_limits.enforce(len(unnamed), MOST_UNNAMED - 1, "The folder has too many other models", "Move them out.")
        for name in unnamed:
            try:
                self.examiner.add_unnamed(self.reader.model(name), name, ours=bool(OUR_NAME.fullmatch(name)))
            except (InputError, Unfounded):
                self.ledger.leave(name, "it is no part of the result, and no logistic model on its features")

    def _robustness(
        self, saved: RobustnessRecord, cells: list[Ranges], attacks: dict[str, Scored], witnesses: Witnesses
    ) -> RobustnessRecord:
        settings, faults = saved.settings, self.ledger.faults
        cell = cells[settings.all_deltas.index(settings.delta)]
        question = Question(cell.constraints, self.audit.suing.black_box.gap, settings.hide, settings.max_false_alarms)
        calibration = self.examiner.calibration(saved)
        goals = question.goals(calibration.smallest_delta(settings.max_false_alarms))
        if goals.keys() != saved.advice_certificates.keys():
            raise Unfounded(f"advice_certificates must be exactly: {', '.join(goals)}")
        certificates = {}
        for name, goal in goals.items():
            where = f"advice_certificates.{name}"
            certificates[name] = self.examiner.evaluate(saved.advice_certificates[name], goal.constraints, where)
            faults += scope_faults({name: certificates[name]}, goal.constraints, "any", "advice_certificates")
            faults += idle_faults(certificates[name], goal, where)
            faults += witnesses.proof_faults(certificates[name], goal, where)
            if hasattr(saved.detector_buys, name):
                where = f"detector_buys.{name}.attack"
                faults += witnesses.order_faults(attacks.get(name), goal, where, "single")
                if name in attacks and not goal.constraints.admit(attacks[name].figures):
                    faults.append(f"{where} breaks a constraint")
        evidence = Evidence(self.examiner.honest, cell, certificates, attacks)
        return self.builder.robustness_record(settings, question, evidence, calibration, cells)

    def _holdout(self, saved: RobustnessRecord, derived: RobustnessRecord, holdout: Any) -> records.Holdout | None:
        if saved.holdout is None or derived.attack is None:
            return None
        if holdout is None:
            return self.ledger.trust("holdout", saved.holdout, "give --holdout FILE to check the held-out figures")
        unseen = read_holdout(holdout, self.audit, saved.settings, Notices(quiet=True))
        if unseen.sha256 != saved.holdout.sha256 and len(unseen.suing.y) == saved.holdout.rows:
            unseen = with_hash(unseen, saved.holdout.sha256)
        constraints = Constraints(derived.cell.delta, Budget(derived.cell.min_fidelity, derived.cell.max_log_loss))
        record = holdout_record(unseen, parts(derived.attack.model)[0], constraints, saved.settings.hide)
        # Held-out rows that were given in Python are known by the hash of their numbers, and not by a file's.
        return (
            replace(record, sha256=unseen.content_sha256) if unseen.content_sha256 == saved.holdout.sha256 else record
        )
