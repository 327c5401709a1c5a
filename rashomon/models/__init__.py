"""Explainers over a matrix of encoded features, in the user's units."""

from rashomon.models.logistic import Logistic
from rashomon.models.mixture import Mixture
from rashomon.models.tree import Leaf, Split, Tree

Explainer = Logistic | Tree | Mixture

__all__ = ["Explainer", "Leaf", "Logistic", "Mixture", "Split", "Tree"]
