"""Fairness measures: each says which rates make up a gap. docs/development.md says how to add one."""

from detect.measures.base import Measure

PARITY = Measure("parity")  # the paper's Definition 1
MEASURES: dict[str, Measure] = {
    "parity": PARITY,
    "impact-ratio": Measure("impact-ratio", ratio=True),
    "equal-opportunity": Measure("equal-opportunity", about=(1,)),
    "predictive-equality": Measure("predictive-equality", about=(0,)),
    "equalized-odds": Measure("equalized-odds", about=(1, 0)),
}
