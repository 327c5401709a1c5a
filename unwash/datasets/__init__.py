"""The paper's three public data sets, and black boxes trained on them."""

from unwash.datasets.catalogue import credit, load
from unwash.datasets.splits import split

__all__ = ["credit", "load", "split"]
