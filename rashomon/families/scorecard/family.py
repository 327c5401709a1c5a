"""The search for scorecards.

A layout has a literal and its points for each item, and then the threshold. Its points are all positive, since points
off for a condition are points for its negation.
"""

import numpy as np

from detect.arrays import Ints
from rashomon.compiling import callable_when_compiled, compiled
from rashomon.families.conditions.annealing import NO_SLOT, AnnealingRun, LayoutGoal, anneal
from rashomon.families.conditions.family import ConditionFamily
from rashomon.families.conditions.grid import ALWAYS, NEVER, Bits, KernelGrid, low_bit_mask
from rashomon.families.scorecard.model import MAX_POINTS, SavedScorecard, Scorecard
from rashomon.problem.scored import Scored


class ScorecardFamily(ConditionFamily):
    """Scorecards with a limited number of items, each worth a few whole points."""

    saved_form = SavedScorecard
    noun = "scorecard"

    @property
    def n_scratch_sets(self) -> int:
        """One for each binary digit of the largest total, and one for the carry."""
        return (MAX_POINTS * self.size_limits.max_items).bit_length() + 1

    def constant(self, prediction: int) -> Scored:
        return self.suing.score(Scorecard((), -prediction))

    def constant_layout(self, prediction: int) -> Ints:
        n_items = self.size_limits.max_items
        item = [ALWAYS if prediction else NEVER, 2]
        threshold = 2 * n_items - 1 if prediction else 0
        return np.array([*item * n_items, threshold], dtype=np.int64)

    def model(self, layout: Ints) -> Scorecard:
        items = layout[:-1].reshape(-1, 2).tolist()
        items.sort(key=lambda item: (self.grid.columns[item[0] // 2], -item[0]))  # by column, with thresholds rising
        return Scorecard.of([(self.grid.condition(literal), points) for literal, points in items], int(layout[-1]))

    def anneal(self, grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
        _anneal(grid, goal, run, rng)


@callable_when_compiled
def _predict(layout: Ints, bits: Bits, scratch: Bits, positives: Bits) -> None:
    """Write the cohorts that get a 1, by adding up the points of 64 cohorts at a time.

    Each row of `scratch` holds one binary digit of every total, and the last holds the carry. The totals start at a
    value from which just those above the threshold overflow.
    """
    n_digits = len(scratch) - 1
    start_total = 2**n_digits - 1 - layout[-1]
    carry = scratch[n_digits]
    positives[:] = low_bit_mask(start_total >> n_digits)
    for digit in range(n_digits):
        scratch[digit] = low_bit_mask(start_total >> digit)
    for slot in range(0, len(layout) - 1, 2):
        holds = bits[layout[slot] >> 1]
        negation = low_bit_mask(layout[slot])
        carry[:] = 0
        for digit in range(n_digits):
            total = scratch[digit]
            points_digit = low_bit_mask(layout[slot + 1] >> digit)
            for word in range(len(positives)):
                added = (holds[word] ^ negation) & points_digit
                before = total[word]
                total[word] = before ^ added ^ carry[word]
                carry[word] = (before & added) | (carry[word] & (before ^ added))
        for word in range(len(positives)):
            positives[word] |= carry[word]


@callable_when_compiled
def _mutate(layout: Ints, n_literals: int, rng: np.random.Generator) -> tuple[int, int]:
    """Make one random move, and return the slots whose literals to draw again."""
    n_items = len(layout) // 2
    move = rng.random()
    slot = 2 * int(rng.random() * n_items)
    other_slot = 2 * int(rng.random() * n_items)
    if move < 0.25:  # only draw one literal again
        return slot, NO_SLOT
    second_draw = NO_SLOT
    if move < 0.4:  # one item gets a random literal, to which another adapts
        layout[other_slot] = int(rng.random() * n_literals)
        second_draw = other_slot
    for changed in (slot, other_slot):
        if changed == slot or move > 0.7:
            # The item gets new points. The threshold follows, by anything from none of the change to all of it.
            change = 1 + int(rng.random() * MAX_POINTS) - layout[changed + 1]
            layout[changed + 1] += change
            layout[-1] += int(rng.random() * (abs(change) + 1)) * (1 if change > 0 else -1)
    if rng.random() < 0.3:
        layout[-1] += int(rng.random() * 5) - 2
    layout[-1] = min(max(layout[-1], 0), layout[1::2].sum() - 1)
    return slot, second_draw


@compiled
def _anneal(grid: KernelGrid, goal: LayoutGoal, run: AnnealingRun, rng: np.random.Generator) -> None:
    anneal(_predict, _mutate, grid, goal, run, rng)
