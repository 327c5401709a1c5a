"""A user's detector that the verifier has not named. It is never run, so its saved scores are taken on trust."""

import math
from collections.abc import Sequence
from typing import Any

from adversary.audit.calibration import Calibration, FalseAlarms
from detect.arrays import Floats
from detect.counts import confusion
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.users import UsersDetector
from detect.errors import InputError
from unwash.detectors import make_detector, name_of
from unwash.notices import listed, quoted
from unwash.verification.ledger import Ledger

WHY = "a user's detector is run only if you name it, with --detector"


class _SavedScores:
    """Gives back the score that was saved with these counts. Any other explainer counts as flagged."""

    def __init__(self) -> None:
        self.scores: dict[bytes, float] = {}

    def __call__(self, counts: Floats) -> float:
        return self.scores.get(counts.tobytes(), math.inf)


def detectors_for(names: Sequence[str], given: Sequence[Any], like: Detector, ledger: Ledger) -> dict[str, Detector]:
    """Each detector that a result names, in its order. The verifier's functions stand for the users' ones."""
    try:
        functions = [one for one in given if name_of(one) not in DETECTORS]
    except ValueError as error:
        raise InputError(f"--detector: {error}.") from None
    users = [name for name in names if name not in DETECTORS]
    if functions and not users:
        ledger.leave("--detector", "the result has no detector of a user's")
    elif functions and len(functions) != len(users):
        raise InputError(f"--detector must name one function for each of these, in their order: {listed(users)}.")
    found = {name: make_detector(name, like) for name in names if name in DETECTORS}
    found |= {name: make_detector(one, like, name) for name, one in zip(users, functions, strict=False)}
    for name in users[len(functions) :]:
        ledger.leave(f"the scores of {quoted(name)}, and so what passes it and how often it raises a false alarm", WHY)
        found[name] = UsersDetector(like.reference, like.smoothing, label=name, function=_SavedScores())
    return {name: found[name] for name in names}


def is_unrun(detector: Detector) -> bool:
    return isinstance(getattr(detector, "function", None), _SavedScores)


def vouch(detector: Detector, counts: Floats, score: float | None) -> None:
    """Tell a detector that is not run what score was saved for these counts. Any other has no use for it."""
    if isinstance(saved := getattr(detector, "function", None), _SavedScores) and score is not None:
        saved.scores.setdefault(confusion(counts).tobytes(), score)


class SavedCalibration(Calibration):
    """All that would need the detector's scores on resamples, as the result gives it."""

    def __init__(
        self, like: Calibration, delta: float | None, alarms: FalseAlarms | float, rows_needed: int | None = None
    ) -> None:
        super().__init__(like.suing, like.honest, like.seed)
        self._delta, self._alarms, self._rows_needed = delta, alarms, rows_needed

    def false_alarms(self, delta: float) -> FalseAlarms:
        assert isinstance(self._alarms, FalseAlarms)
        return self._alarms

    def rate(self, delta: float) -> float:
        return self._alarms.rate if isinstance(self._alarms, FalseAlarms) else self._alarms

    def smallest_delta(self, max_rate: float) -> float | None:
        return self._delta if self._delta is not None and math.isfinite(self._delta) else None

    def rows_needed(self, delta: float, max_rate: float, *, enough: bool) -> int | None:
        return self._rows_needed
