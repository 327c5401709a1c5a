"""The search for rule lists."""

import numpy as np

from detect.arrays import Ints
from rashomon.families.conditions.annealing import RULE_LIST
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import ALWAYS, NEVER
from rashomon.families.rule_list.model import RuleList, SavedRuleList
from rashomon.problem.scored import Scored


class RuleListFamily(ConditionFamily):
    """Lists of a limited number of rules, each with one condition or two."""

    saved_form = SavedRuleList
    noun = "rule list"
    layout_kind = RULE_LIST
    n_spare_sets = 0

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(RuleList((), prediction))

    def constant_layout(self, prediction: int) -> Ints:
        idle_rule = [NEVER, ALWAYS, 1 - prediction]
        return np.array([*idle_rule * self.size_limits.max_rules, prediction], dtype=np.int64)

    def model(self, layout: Ints) -> RuleList:
        rules = [
            ([self.grid.condition(first), self.grid.condition(second)], prediction)
            for first, second, prediction in layout[:-1].reshape(-1, 3).tolist()
        ]
        return RuleList.of(rules, int(layout[-1]))
