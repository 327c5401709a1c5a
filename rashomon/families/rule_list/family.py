"""Rule lists, as the search sees them. A layout has two choices and a prediction for each rule, then the default."""

import numpy as np

from detect.arrays import Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.conditions.annealing import Aim, Anneal, anneal
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import ALWAYS, NEVER, Bits, KernelGrid, negation
from rashomon.families.rule_list.model import RuleList, SavedRuleList
from rashomon.problem.suing_set import Scored


class RuleListFamily(ConditionFamily):
    saved_form = SavedRuleList
    noun = "rule list"
    room = 0

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(RuleList((), prediction))

    def blank(self, prediction: int) -> Ints:
        return np.array([*[NEVER, ALWAYS, 1 - prediction] * self.size_limits.max_rules, prediction], dtype=np.int64)

    def model(self, layout: Ints) -> RuleList:
        rules = layout[:-1].reshape(-1, 3).tolist()
        return RuleList.of((([*map(self.grid.condition, rule[:2])], rule[2]) for rule in rules), int(layout[-1]))

    def anneal(self, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
        _anneal(grid, aim, run, rng)


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, room: Bits, ones: Bits) -> None:
    ones[:] = negation(layout[-1])
    for at in range(len(layout) - 4, -1, -3):
        first, second, said = bits[layout[at] >> 1], bits[layout[at + 1] >> 1], negation(layout[at + 2])
        flip_first, flip_second = negation(layout[at]), negation(layout[at + 1])
        for word in range(len(ones)):
            ones[word] ^= (first[word] ^ flip_first) & (second[word] ^ flip_second) & (ones[word] ^ said)


@callable_when_compiled
def _shake(layout: Ints, choices: int, rng: np.random.Generator) -> tuple[int, int]:
    rules, what, side = len(layout) // 3, rng.random(), int(rng.random() * 2)
    at = 3 * int(rng.random() * rules)
    if what < 0.4:
        return at + side, -1
    if what < 0.5:  # a new partner for one condition
        layout[at + side] = int(rng.random() * choices)
        return at + 1 - side, at + side
    # The rule goes to another place in the list.
    end = 3 * int(rng.random() * rules)
    while at != end:
        step = 3 if end > at else -3
        for part in range(at, at + 3):
            layout[part], layout[part + step] = layout[part + step], layout[part]
        at += step
    if what < 0.6:
        return at + side, -1
    if what < 0.65:  # the last rule and the default change sides
        at = len(layout) - 4
        layout[at], layout[at + 1] = layout[at + side] ^ 1, ALWAYS
        layout[at + 2], layout[-1] = layout[-1], 1 - layout[-1]
        return at + 1, at
    # It becomes a new rule, which starts from no condition, from any, or from one that is in use.
    used = layout[3 * int(rng.random() * rules) + side] ^ int(rng.random() * 2)
    layout[at] = ALWAYS if what < 0.72 else int(rng.random() * choices) if what < 0.86 else used
    layout[at + 2] = int(rng.random() * 2)
    return at + 1, at


@compiled
def _anneal(grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
    anneal(_predict, _shake, grid, aim, run, rng)
