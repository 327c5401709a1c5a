"""Fairness measures: each says which rates make up a gap. docs/development.md says how to add one."""

from detect.measures.base import Measure
from detect.measures.parity import Parity

MEASURES: dict[str, type[Measure]] = {
    "parity": Parity,
}
DEFAULT_MEASURE = "parity"
