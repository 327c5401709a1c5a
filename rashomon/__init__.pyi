"""All that other packages may use of this one."""

from .families import FAMILIES, allowed_kinds
from .families.base import SavedForm, StrictModel
from .families.codec import describe_validation_error, parse_model
from .families.conditions.condition import Condition
from .families.conditions.model import roundest
from .families.logistic.digits import with_few_digits
from .families.logistic.honest import cross_validated, honest_gradient, honest_gradient_norm, loss_rounding
from .families.logistic.model import Logistic
from .families.logistic.overlooked import overlooked_features
from .families.logistic.steering import Steering
from .families.pool import best_of
from .families.tree.cart import cross_validated_tree
from .families.tree.imported import from_scikit_learn
from .master.prices import Prices
from .multiplicity.evidence import SetEvidence, TangentProof, WeightEnd, levels_of, sets_of
from .multiplicity.members import Members
from .multiplicity.reliance import fall_when_shuffled, rounding_in_fall, without_column
from .multiplicity.search import explore_set
from .problem.distinct_rows import DistinctRows, every_row_repeats, merge_rows
from .problem.explainer import MAX_SIZE_LIMITS, Explainer, Mixture, SizeLimits, is_distribution
from .problem.goal import ENDS, Budget, Constraints, Goal, Objective, Standing
from .problem.linear import (
    Band,
    LinearFunction,
    changed_predictions,
    group_rate_sum,
    linear_function,
    pair_gap,
    positive_share,
)
from .problem.loss import row_losses
from .problem.scored import Figures, Scored
from .problem.suing_set import SuingSet, summable
from .problem.vocabulary import DATE, UNSEEN, Feature, Vocabulary, shortest_repr
from .problem.whitening import WhitenedRows, whiten
from .proofs.branches import MAX_NODES, MAX_PAIRS, MAX_PRICES, Branches, BranchProof, check_branches
from .proofs.certificates import MAX_MARGIN, Certificate, Cut, Scope, certify, covered_by_cuts, covers
from .proofs.enclosure import NO_TANGENT, Ellipsoid, Enclosure
from .proofs.frame import Frame, OutOfReach, frame_of
from .proofs.labellings import least_error
from .proofs.pairs import evident_certificates, is_about_the_pair
from .proofs.span import IllConditioned, Span, find_span
from .search.delta_path import Step
from .search.findings import PROOF_TOLERANCE, Findings
from .search.logistic_proofs import goal_for_the_fairest, prove_logistic
from .search.ranges import CLAIM_MARGIN, LogisticBound, Optimum, Proof, ProvedBound, Ranges
from .search.stages import Search, SearchOptions
from .search.sweep import (
    best_models,
    logistic_bounds,
    mix_kinds,
    optimise,
    prove_logistic_cells,
    read_optimum,
    read_ranges,
    sweep,
    sweep_kinds,
)
from .threads import one_thread

__all__ = [
    "CLAIM_MARGIN",
    "DATE",
    "ENDS",
    "FAMILIES",
    "MAX_MARGIN",
    "MAX_NODES",
    "MAX_PAIRS",
    "MAX_PRICES",
    "MAX_SIZE_LIMITS",
    "NO_TANGENT",
    "PROOF_TOLERANCE",
    "UNSEEN",
    "Band",
    "BranchProof",
    "Branches",
    "Budget",
    "Certificate",
    "Condition",
    "Constraints",
    "Cut",
    "DistinctRows",
    "Ellipsoid",
    "Enclosure",
    "Explainer",
    "Feature",
    "Figures",
    "Findings",
    "Frame",
    "Goal",
    "IllConditioned",
    "LinearFunction",
    "Logistic",
    "LogisticBound",
    "Members",
    "Mixture",
    "Objective",
    "Optimum",
    "OutOfReach",
    "Prices",
    "Proof",
    "ProvedBound",
    "Ranges",
    "SavedForm",
    "Scope",
    "Scored",
    "Search",
    "SearchOptions",
    "SetEvidence",
    "SizeLimits",
    "Span",
    "Standing",
    "Steering",
    "Step",
    "StrictModel",
    "SuingSet",
    "TangentProof",
    "Vocabulary",
    "WeightEnd",
    "WhitenedRows",
    "allowed_kinds",
    "best_models",
    "best_of",
    "certify",
    "changed_predictions",
    "check_branches",
    "covered_by_cuts",
    "covers",
    "cross_validated",
    "cross_validated_tree",
    "describe_validation_error",
    "every_row_repeats",
    "evident_certificates",
    "explore_set",
    "fall_when_shuffled",
    "find_span",
    "frame_of",
    "from_scikit_learn",
    "goal_for_the_fairest",
    "group_rate_sum",
    "honest_gradient",
    "honest_gradient_norm",
    "is_about_the_pair",
    "is_distribution",
    "least_error",
    "levels_of",
    "linear_function",
    "logistic_bounds",
    "loss_rounding",
    "merge_rows",
    "mix_kinds",
    "one_thread",
    "optimise",
    "overlooked_features",
    "pair_gap",
    "parse_model",
    "positive_share",
    "prove_logistic",
    "prove_logistic_cells",
    "read_optimum",
    "read_ranges",
    "roundest",
    "rounding_in_fall",
    "row_losses",
    "sets_of",
    "shortest_repr",
    "summable",
    "sweep",
    "sweep_kinds",
    "whiten",
    "with_few_digits",
    "without_column",
]
