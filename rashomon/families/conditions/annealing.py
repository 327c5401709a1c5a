"""The compiled search over layouts: simulated annealing in which a condition is set against all others at once.

With the rest of a model fixed, its prediction is one thing where a condition holds and another where it does not. The
histogram of the rows on which those two differ gives the model's figures under every condition of the grid.

The figures here only steer: whatever the search proposes is exported and scored by the detector.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from detect.arrays import Floats, Ints
from rashomon.compiling import callable_when_compiled
from rashomon.families.conditions.grid import ALWAYS, NEVER, ONE_BIT, Bits, KernelGrid, tally
from rashomon.families.kernel import UNDEFINED, KernelScore, steering_lead, steering_score, steering_violation
from rashomon.problem.goal import ERROR, SCORE, SPREAD, Goal
from rashomon.problem.suing_set import SuingSet

BLOCK = 25  # steps between adjustments of the prices
ROUNDING = 1e-12  # the detector may put a model that is this near to a cap on either side of it
TIE_BREAK = 1e-7  # the error's weight in the objective, so that of equal models the most faithful wins

# Given a layout, the grid's bits and room to work in, writes the cohorts that get a 1 into the last argument.
Predict = Callable[[Ints, Bits, Bits, Bits], None]
# Changes a layout at random, given the number of choices. Returns two places whose choices to make anew, or -1.
Shake = Callable[[Ints, int, np.random.Generator], tuple[int, int]]


class Aim(NamedTuple):
    """A goal as a function of the positives in each class.

    Attributes:
        lines: [3, class], what one positive adds to the objective, to the error and to the gap. Under a `ratio`
            the first is for the sum of two groups' rates and the last for their difference, and the gap has `sign`.
        errors: The error with no positives.
        shares: [part, class], what one positive adds to its group's rate.
        on_spread, on_error: The weight of each in the objective, beside its line.
        caps: On the spread, the score and the error.
    """

    lines: Floats
    errors: float
    shares: Floats
    score: KernelScore
    on_spread: float
    on_error: float
    caps: Floats
    ratio: bool
    sign: float

    @classmethod
    def of(cls, suing: SuingSet, goal: Goal) -> "Aim":
        (errors, error_slope), caps = suing.error_line, goal.constraints.caps()[:3].copy()
        ratio, group_lines = suing.measure.ratio and goal.objective != "nothing", suing.group_lines
        first = group_lines[[*suing.gap_positions]].sum(0) if ratio else goal.sign * suing.gap_line
        lines = np.array([first, error_slope, suing.gap_line]) / suing.class_sizes
        shares = group_lines.reshape(-1, len(suing.names), suing.sizes.size).sum(1) / suing.class_sizes
        weights = float(goal.minimised == SPREAD), 1.0 if goal.minimised == ERROR else TIE_BREAK
        return cls(lines, float(errors), shares, KernelScore.of(suing), *weights, caps, ratio, float(goal.sign))


class Anneal(NamedTuple):
    """One run of `steps` steps, from the temperature `heat` down to `chill`. The arrays are updated in place.

    Attributes:
        layout: Where the run is.
        prices: On the excess over each cap. One rises while its cap is broken and falls while it is kept.
        best, records: The best layout within the caps and its value: first with `ROUNDING` allowed, then with it spare.
        figures: The spread, score, error and value of `layout`.
        noise, room: Gumbel variates to draw by, and sets of cohorts to work in.
    """

    steps: int
    heat: float
    chill: float
    noise: Floats
    layout: Ints
    prices: Floats
    best: Ints
    records: Floats
    figures: Floats
    room: Bits


@callable_when_compiled
def anneal(predict: Predict, shake: Shake, grid: KernelGrid, aim: Aim, run: Anneal, rng: np.random.Generator) -> None:
    layout, prices, now, room = run.layout, run.prices, run.figures, run.room
    held, if_so, if_not = room[0], room[1], room[2]  # cohorts with a 1: before the step, and under each truth
    trial, figures, broken = layout.copy(), np.zeros(4), np.zeros(3)
    count, pooled, classes = len(grid.bins), len(aim.score.form.per_row), aim.shares.shape[1]
    positives, histogram = np.zeros((1, classes)), np.zeros((grid.bin_count, classes))
    by_condition = np.zeros((classes + 1, count)), np.zeros((2, 3, count)), np.zeros((2, 2, count))
    work = (*by_condition, np.zeros(pooled), np.zeros(len(aim.shares) * pooled // 2))
    held[:] = 0
    for step in range(run.steps):
        heat = run.heat * (run.chill / run.heat) ** (step / run.steps)
        temperature = heat * (1 + (prices[ERROR] / 2 if aim.caps[ERROR] < 1 else 0.0))
        copy(layout, trial)
        places = shake(trial, 2 * len(grid.bits), rng) if step else (-2, -1)  # the first step only judges the start
        for place in places:
            if place == -1:
                continue
            first = trial[place] if place >= 0 else NEVER
            if place >= 0:
                trial[place] = ALWAYS
            predict(trial, grid.bits, room[3:], if_so)
            if place >= 0:
                trial[place] = NEVER
            predict(trial, grid.bits, room[3:], if_not)
            tally(if_not, held, grid.codes, 1, grid.classes, grid.rows, positives)
            copy(if_not, held)
            histogram[:] = 0
            tally(if_so, if_not, grid.codes, grid.codes.shape[1], grid.classes, grid.rows, histogram)
            start = int(rng.random() * (len(run.noise) - 2 * len(grid.bits)))
            _choose(grid, aim, run, trial, place, positives[0], histogram, first, temperature, start, work, figures)
        allowed = _energy(now, aim.caps, prices) - temperature * math.log(1 - rng.random())
        if not step or _energy(figures, aim.caps, prices) <= allowed:
            copy(trial, layout)
            copy(figures, now)
        for limit in range(3):
            broken[limit] += now[limit] > aim.caps[limit] + ROUNDING
            if step % BLOCK == BLOCK - 1:
                prices[limit] = min(max(prices[limit] * math.exp(0.3 * (broken[limit] / BLOCK - 0.5)), 0.02), 100.0)
                broken[limit] = 0


@callable_when_compiled
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Numba takes seconds to compile the assignment of one array to another."""
    for at in range(len(source)):
        target[at] = source[at]


@callable_when_compiled
def _energy(figures: Floats, caps: Floats, prices: Floats) -> float:
    energy = figures[3]
    for limit in range(3):
        energy += prices[limit] * max(figures[limit] - caps[limit], 0.0)
    return energy


@callable_when_compiled
def _choose(
    grid: KernelGrid,
    aim: Aim,
    run: Anneal,
    layout: Ints,
    place: int,
    base: Floats,
    histogram: Floats,
    first: int,
    heat: float,
    noise_start: int,
    work: tuple[Floats, ...],
    figures: Floats,
) -> None:
    """Draw the choice in one place by its energy, and leave its figures in `figures`. Any other may set a record.

    `base` are the positives if it never holds, and `histogram` what each bin adds where it does. `first` is the
    choice that was there. With no place, the layout is judged as it stands.
    """
    caps, prices, records, count = aim.caps, run.prices, run.records, len(grid.bins) if place >= 0 else 1
    (sums, lines, bounds, pooled, rates), (form, pairs, ahead, behind, narrowed) = work, aim.score
    _sum_by_condition(grid, aim, base, histogram, count, sums, lines)
    # A first pass, without the score, gives a floor under each choice's energy and one under its claim to a record.
    on_spread, on_error, spread_price, error_price = aim.on_spread, aim.on_error, prices[SPREAD], prices[ERROR]
    most_spread, most_error, luck = caps[SPREAD], caps[ERROR], run.noise[noise_start:]
    for way in range(2):
        values, errors, gaps = lines[way, 0], lines[way, 1], lines[way, 2]
        energies, claims, own_luck, moved = bounds[way, 0], bounds[way, 1], luck[way * count :], sums[-1]
        for one in range(count):
            spread_excess, error_excess = max(abs(gaps[one]) - most_spread, 0.0), max(errors[one] - most_error, 0.0)
            value = values[one] + on_error * errors[one] + on_spread * abs(gaps[one]) if moved[one] else math.inf
            energies[one] = value + spread_price * spread_excess + error_price * error_excess - heat * own_luck[one]
            claims[one] = value if spread_excess + error_excess <= ROUNDING else math.inf

    least, drawn, record = math.inf, np.int64(NEVER), records[1]
    for turn in range(-1, 2 * count):
        choice = np.uint64(turn if turn >= 0 else first)  # a good one first lets most others be passed over
        at, negated = choice >> ONE_BIT, choice & ONE_BIT
        if bounds[negated, 0, at] >= least and bounds[negated, 1, at] >= record:
            continue
        spread, groups = 0.0, len(pooled) >> 1
        for sort in range(len(aim.shares)):
            start = sort * groups
            for part in range(len(pooled)):
                pooled[part], rates[start + (part >> 1)] = 0.0, 0.0
            for event in range(0, len(base), len(pooled)):
                for part in range(len(pooled)):
                    own = np.uint64(event + part)
                    positives = base[own] + (histogram[0, own] - sums[own, at] if negated else sums[own, at])
                    pooled[part] += positives
                    rates[start + (part >> 1)] += aim.shares[sort, own] * positives
            highest, lowest = 0.0, 1.0
            for group in range(start, start + groups):
                highest, lowest = max(highest, rates[group]), min(lowest, rates[group])
            spread = max(spread, steering_lead(highest, lowest, aim.ratio, UNDEFINED))
        if narrowed:
            spread = abs(steering_lead(rates[ahead], rates[behind], aim.ratio, UNDEFINED))
        score = steering_violation(pairs, rates, aim.ratio) if len(pairs) else steering_score(form, pooled, caps[SCORE])
        error = lines[negated, 1, at]
        value = lines[negated, 0, at] + on_error * error + on_spread * spread
        over = max(spread - most_spread, score - caps[SCORE], error - most_error)
        for side in range(2):
            if over <= (-ROUNDING if side else ROUNDING) and value < records[side]:
                records[side] = value
                copy(layout, run.best[side])
                if place >= 0:
                    run.best[side, place] = choice
        record = records[1]
        energy = value + error_price * max(error - most_error, 0.0) + spread_price * max(spread - most_spread, 0.0)
        energy += prices[SCORE] * max(score - caps[SCORE], 0.0) - heat * luck[np.int64(negated) * count + np.int64(at)]
        if energy < least:
            least, drawn = energy, np.int64(choice)
            figures[SPREAD], figures[SCORE], figures[ERROR], figures[3] = spread, score, error, value
    if place >= 0:
        layout[place] = drawn


@callable_when_compiled
def _sum_by_condition(
    grid: KernelGrid, aim: Aim, base: Floats, histogram: Floats, count: int, sums: Floats, lines: Floats
) -> None:
    """Fill `sums`, [class, condition], with what each adds, and `lines`, [negated, line, condition], with the totals.

    A last row of `sums` is 0 for a condition that adds nothing here to the one that it extends.
    """
    bins, extends, moved = grid.bins, grid.extends, sums[-1]
    for at in range(count):
        moved[at] = not extends[at]
    for part in range(len(base)):
        own, total = sums[part], 0.0
        for at in range(1, count):
            added = histogram[bins[at], part]
            own[at] = total = added + (total if extends[at] else 0.0)
            moved[at] += abs(added)
    for line in range(3):
        plain, negated, constant, everything = lines[0, line], lines[1, line], aim.errors * (line == 1), 0.0
        plain[:] = 0.0
        for part in range(len(base)):
            own, slope = sums[part], aim.lines[line, part]
            constant, everything = constant + slope * base[part], everything + slope * histogram[0, part]
            for at in range(count):
                plain[at] += slope * own[at]
        for at in range(count):
            negated[at] = constant + everything - plain[at]
            plain[at] += constant
    for way in range(2 * aim.ratio):
        values, gaps = lines[way, 0], lines[way, 2]
        for at in range(count):
            gap = steering_lead((values[at] + gaps[at]) / 2, (values[at] - gaps[at]) / 2, True, UNDEFINED)
            values[at], gaps[at] = aim.sign * gap if gap < UNDEFINED else UNDEFINED, gap
