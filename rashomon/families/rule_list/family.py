"""The search for rule lists. A layout has two literals and a prediction for each rule, and then the default."""

import numpy as np

from detect.arrays import Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.conditions.annealing import NO_SLOT, AnnealingRun, LayoutGoal, anneal
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import ALWAYS, NEVER, Bits, KernelGrid, low_bit_mask
from rashomon.families.rule_list.model import RuleList, SavedRuleList
from rashomon.problem.scored import Scored


class RuleListFamily(ConditionFamily):
    """Lists of a limited number of rules, each with one condition or two."""

    saved_form = SavedRuleList
    noun = "rule list"
    n_scratch_sets = 0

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

    def anneal(self, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
        _anneal(grid, goal, run, rng)


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, scratch: Bits, positives: Bits) -> None:
    """Write the cohorts that get a 1. The rules are applied from last to first, so that an earlier one prevails."""
    positives[:] = low_bit_mask(layout[-1])
    for rule in range(len(layout) - 4, -1, -3):
        first = bits[layout[rule] >> 1]
        second = bits[layout[rule + 1] >> 1]
        first_negation = low_bit_mask(layout[rule])
        second_negation = low_bit_mask(layout[rule + 1])
        prediction = low_bit_mask(layout[rule + 2])
        for word in range(len(positives)):
            fires = (first[word] ^ first_negation) & (second[word] ^ second_negation)
            positives[word] ^= fires & (positives[word] ^ prediction)


@callable_when_compiled
def _mutate(layout: Ints, n_literals: int, rng: np.random.Generator) -> tuple[int, int]:
    """Make one random move, and return the slots whose literals to draw again."""
    n_rules = len(layout) // 3
    move = rng.random()
    side = int(rng.random() * 2)  # which of a rule's two literals
    rule = 3 * int(rng.random() * n_rules)  # its first slot
    if move < 0.4:  # only draw one literal again
        return rule + side, NO_SLOT
    if move < 0.5:  # a random literal, to which its partner adapts
        layout[rule + side] = int(rng.random() * n_literals)
        return rule + 1 - side, rule + side

    # The other moves first take the rule to another place in the list.
    destination = 3 * int(rng.random() * n_rules)
    while rule != destination:
        step = 3 if destination > rule else -3
        for slot in range(rule, rule + 3):
            layout[slot], layout[slot + step] = layout[slot + step], layout[slot]
        rule += step
    if move < 0.6:
        return rule + side, NO_SLOT
    if move < 0.65:  # the last rule and the default change sides
        rule = len(layout) - 4
        layout[rule] = layout[rule + side] ^ 1
        layout[rule + 1] = ALWAYS
        layout[rule + 2] = layout[-1]
        layout[-1] = 1 - layout[-1]
        return rule + 1, rule

    # It becomes a new rule, which starts from no condition, from a random one, or from one that is in use.
    literal_in_use = layout[3 * int(rng.random() * n_rules) + side] ^ int(rng.random() * 2)
    if move < 0.72:
        layout[rule] = ALWAYS
    elif move < 0.86:
        layout[rule] = int(rng.random() * n_literals)
    else:
        layout[rule] = literal_in_use
    layout[rule + 2] = int(rng.random() * 2)
    return rule + 1, rule


@compiled
def _anneal(grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
    anneal(_predict, _mutate, grid, goal, run, rng)
