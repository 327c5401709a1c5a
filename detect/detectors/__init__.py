"""Detectors: each turns confusion counts into a score. A new one is a file here and a line in `DETECTORS`."""

from detect.detectors.base import Detector
from detect.detectors.kl import JointKL, PositivesKL, RatesKL
from detect.detectors.none import NoDetector
from detect.detectors.violation import ViolationTest

DETECTORS: dict[str, type[Detector]] = {
    "rates": RatesKL,
    "joint": JointKL,
    "positives": PositivesKL,
    "violation": ViolationTest,
    "none": NoDetector,
}
