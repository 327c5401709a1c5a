"""Fairness measures: each says which rates make up a gap. A new one is a file here and a line in `MEASURES`."""

from detect.measures.base import Measure
from detect.measures.parity import Parity

MEASURES: dict[str, type[Measure]] = {
    "parity": Parity,
}
DEFAULT_MEASURE = "parity"
