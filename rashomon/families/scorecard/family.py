"""Scorecards, as the search sees them. A layout has a choice and its points for each item, and then the threshold.

Its points are all positive, since points off for a condition are points for its negation.
"""

import numpy as np

from detect.arrays import Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.conditions.annealing import Aim, Anneal, anneal
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import NEVER, Bits, KernelGrid, negation
from rashomon.families.scorecard.model import MOST_POINTS, SavedScorecard, Scorecard
from rashomon.problem.suing_set import Scored


class ScorecardFamily(ConditionFamily):
    saved_form = SavedScorecard
    noun = "scorecard"

    @property
    def room(self) -> int:
        return (MOST_POINTS * self.size_limits.max_items).bit_length() + 1

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(Scorecard((), -prediction))

    def blank(self, prediction: int) -> Ints:
        items = self.size_limits.max_items
        return np.array([*[NEVER + prediction, 2] * items, (2 * items - 1) * prediction], dtype=np.int64)

    def model(self, layout: Ints) -> Scorecard:
        items = sorted(
            layout[:-1].reshape(-1, 2).tolist(), key=lambda item: (self.grid.columns[item[0] // 2], -item[0])
        )
        return Scorecard.of(((self.grid.condition(choice), points) for choice, points in items), int(layout[-1]))

    def anneal(self, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
        _anneal(grid, aim, run, rng)


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, room: Bits, ones: Bits) -> None:
    """Each row of `room` is one binary digit of the totals. They start so that one above the threshold overflows."""
    digits, start = len(room) - 1, 2 ** (len(room) - 1) - 1 - layout[-1]
    carry = room[digits]
    ones[:] = negation(start >> digits)
    for digit in range(digits):
        room[digit] = negation(start >> digit)
    for at in range(0, len(layout) - 1, 2):
        holds, flip = bits[layout[at] >> 1], negation(layout[at])
        carry[:] = 0
        for digit in range(digits):
            total, wanted = room[digit], negation(layout[at + 1] >> digit)
            for word in range(len(ones)):
                added, before = (holds[word] ^ flip) & wanted, total[word]
                total[word] = before ^ added ^ carry[word]
                carry[word] = (before & added) | (carry[word] & (before ^ added))
        for word in range(len(ones)):
            ones[word] |= carry[word]


@callable_when_compiled
def _shake(layout: Ints, choices: int, rng: np.random.Generator) -> tuple[int, int]:
    items, what = len(layout) // 2, rng.random()
    at, other, second = 2 * int(rng.random() * items), 2 * int(rng.random() * items), -1
    if what < 0.25:
        return at, -1
    if what < 0.4:  # one item starts again, and another answers it
        layout[other], second = int(rng.random() * choices), other
    for item in (at, other):
        if item == at or what > 0.7:
            # The threshold moves with the points, by anything from none of the change to all of it.
            change = 1 + int(rng.random() * MOST_POINTS) - layout[item + 1]
            layout[item + 1] += change
            layout[-1] += int(rng.random() * (abs(change) + 1)) * (1 if change > 0 else -1)
    if rng.random() < 0.3:
        layout[-1] += int(rng.random() * 5) - 2
    layout[-1] = min(max(layout[-1], 0), layout[1::2].sum() - 1)
    return at, second


@compiled
def _anneal(grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
    anneal(_predict, _shake, grid, aim, run, rng)
