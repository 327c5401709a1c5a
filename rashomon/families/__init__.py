"""The kinds of explainer. A new one is a file here and a line in `FAMILIES`."""

from collections.abc import Sequence

from rashomon.families.base import Family
from rashomon.families.logistic.family import LogisticFamily
from rashomon.families.rule_list.family import RuleListFamily
from rashomon.families.scorecard.family import ScorecardFamily
from rashomon.families.tree.family import TreeFamily
from rashomon.problem.goal import Constraints

FAMILIES: dict[str, type[Family]] = {
    "logistic": LogisticFamily,
    "tree": TreeFamily,
    "rule-list": RuleListFamily,
    "scorecard": ScorecardFamily,
}


def allowed_kinds(constraints: Constraints, named: Sequence[str] | None) -> Sequence[str]:
    """The kinds of explainer to search: those named, or else all. Only logistic models can meet a cap on log loss."""
    if constraints.with_log_loss:
        return ["logistic"]
    return named or list(FAMILIES)
