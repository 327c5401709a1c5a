"""Explainers over a matrix of encoded features, in the user's units."""

from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Tree
from rashomon.problem.mixture import Mixture

Explainer = Logistic | Tree | Mixture
