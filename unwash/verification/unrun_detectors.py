"""A user's detector that the verifier has not named. It is never run, so its saved scores are taken on trust."""

import math
from collections.abc import Sequence

from adversary.audit.calibration import Calibration, FalseAlarms
from detect.arrays import Floats
from detect.counts import confusion
from detect.detectors import DETECTORS
from detect.detectors.base import Detector
from detect.detectors.convex import TracedDetector
from detect.detectors.users import UserDetector
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.detectors import make_detector
from unwash.notices import listed, quoted
from unwash.options.values import DetectorLike, detector_name
from unwash.verification.ledger import Ledger


def why_unrun() -> str:
    return f"a user's detector is run only if you name it, with {OptionName('detector')}"


class _SavedScores:
    """Gives back the score that was saved with these counts. Any other explainer counts as flagged."""

    def __init__(self) -> None:
        self.scores: dict[bytes, float] = {}

    def __call__(self, counts: Floats) -> float:
        return self.scores.get(counts.tobytes(), math.inf)


def detectors_for(
    names: Sequence[str], offered: Sequence[DetectorLike], like: Detector, ledger: Ledger
) -> dict[str, Detector]:
    """Each detector that a result names, in its order, with the reference and the smoothing of `like`.

    The functions that the caller of `verify` has `offered` stand for the users' ones, in the same order.
    """
    try:
        functions = [detector for detector in offered if detector_name(detector) not in DETECTORS]
    except ValueError as error:
        raise InputError(Message("bad-option", "{--detector}: {cause}.", cause=str(error))) from None
    users_names = [name for name in names if name not in DETECTORS]
    if functions and not users_names:
        ledger.leave(str(OptionName("detector")), "the result has no detector of a user's")
    elif functions and len(functions) != len(users_names):
        raise InputError(
            Message(
                "detectors-do-not-match",
                "{--detector} must name one function for each of these, in their order: {names}.",
                names=listed(users_names),
            )
        )
    function_by_name = dict(zip(users_names, functions, strict=False))
    detectors = {}
    for name in names:
        if name in DETECTORS:
            detectors[name] = make_detector(name, like)
        elif name in function_by_name:
            detectors[name] = make_detector(function_by_name[name], like, name)
        else:
            unchecked = f"the scores of {quoted(name)}, and so what passes it and how often it raises a false alarm"
            ledger.leave(unchecked, why_unrun())
            detectors[name] = UserDetector(like.reference, like.smoothing, label=name, function=_SavedScores())
    return detectors


def is_unrun(detector: Detector) -> bool:
    """Whether this stands in for a user's detector, and knows only the scores that were saved."""
    return isinstance(getattr(detector, "function", None), _SavedScores)


def has_no_tangents(detector: Detector) -> bool:
    """Whether this is a user's detector that is not run, or is run as a plain function."""
    return isinstance(detector, UserDetector) and not isinstance(detector, TracedDetector)


def needed_for_proofs(detector: Detector) -> InputError:
    """The refusal to check a certificate that rests on a convex detector which is not run."""
    return InputError(
        Message(
            "detector-needed",
            "The proofs rest on the convex detector {name}, and cannot be checked without it. If you trust its code, "
            "name its class with {--detector}.",
            name=quoted(detector.name),
        )
    )


def vouch(detector: Detector, counts: Floats, score: float | None) -> None:
    """Tell a detector that is not run what score was saved for these counts. Any other has no use for it."""
    function = getattr(detector, "function", None)
    if isinstance(function, _SavedScores) and score is not None:
        function.scores.setdefault(confusion(counts).tobytes(), score)


class SavedCalibration(Calibration):
    """A calibration that draws no resamples, and answers with the figures that the result gives."""

    def __init__(
        self, like: Calibration, delta: float | None, alarms: FalseAlarms | float, rows_needed: int | None = None
    ) -> None:
        super().__init__(like.suing, like.honest, like.seed)
        self._delta = delta
        self._alarms = alarms
        self._rows_needed = rows_needed

    def false_alarms(self, delta: float) -> FalseAlarms:
        assert isinstance(self._alarms, FalseAlarms)
        return self._alarms

    def rate(self, delta: float) -> float:
        return self._alarms.rate if isinstance(self._alarms, FalseAlarms) else self._alarms

    def smallest_delta(self, max_rate: float) -> float | None:
        return self._delta if self._delta is not None and math.isfinite(self._delta) else None

    def rows_needed(self, delta: float, max_rate: float, *, enough: bool) -> int | None:
        return self._rows_needed
