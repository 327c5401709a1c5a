"""The kinds of explainer. A new one is a file here and a line in `FAMILIES`."""

from rashomon.families.base import Family
from rashomon.families.logistic.family import LogisticFamily
from rashomon.families.rule_list.family import RuleListFamily
from rashomon.families.scorecard.family import ScorecardFamily
from rashomon.families.tree.family import TreeFamily

FAMILIES: dict[str, type[Family]] = {
    "logistic": LogisticFamily,
    "tree": TreeFamily,
    "rule-list": RuleListFamily,
    "scorecard": ScorecardFamily,
}
