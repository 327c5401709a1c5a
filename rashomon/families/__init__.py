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
    """Those that are named, or all, but for a budget that only logistic models can meet."""
    return ["logistic"] if constraints.with_log_loss else named or [*FAMILIES]
