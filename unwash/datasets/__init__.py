"""The paper's three public data sets with black boxes trained on them, and a synthetic table for trying things out."""

from unwash.datasets.catalogue import credit, load
from unwash.datasets.splits import split
from unwash.datasets.synthetic import synthetic_lending

__all__ = ["credit", "load", "split", "synthetic_lending"]
