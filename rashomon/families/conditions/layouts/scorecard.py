"""The layout of a scorecard: a literal and its points for each item, and then the threshold.

The points are all positive, since points off for a condition are points for its negation.
"""

from detect.arrays import Floats, Ints
from rashomon.compiling import large_when_compiled
from rashomon.families.conditions.grid import NO_SLOT, Bits, low_bit_mask

MAX_POINTS = 5  # of an item that a search or a strategy proposes. One that is typed by hand may have any.


@large_when_compiled
def predict(layout: Ints, slot: int, bits: Bits, digits: Bits, if_true: Bits, if_false: Bits) -> None:
    """Write the cohorts that get a 1 if the slot's literal always holds, and if it never does.

    It adds up the points of 64 cohorts at a time. Each row of `digits` holds one binary digit of every total, without
    the slot's points. The last holds the carry.
    """
    carry = digits[len(digits) - 1]
    most_points = 0
    n_digits = 0
    for item in range(0, len(layout) - 1, 2):
        if item == slot:
            continue
        most_points += layout[item + 1]
        old_digits = n_digits
        while most_points >> n_digits:
            n_digits += 1
        holds = bits[layout[item] >> 1]
        negation = low_bit_mask(layout[item])
        for digit in range(n_digits):
            total = digits[digit]
            points_digit = low_bit_mask(layout[item + 1] >> digit)
            has_digit = low_bit_mask(1 if digit < old_digits else 0)
            has_carry = low_bit_mask(1 if digit else 0)
            for word in range(len(if_true)):
                added = (holds[word] ^ negation) & points_digit
                before = total[word] & has_digit
                carried = carry[word] & has_carry
                total[word] = before ^ added ^ carried
                carry[word] = (before & added) | (carried & (before ^ added))
    _mark_totals_above(digits, n_digits, min(layout[-1] - layout[slot + 1], most_points), if_true)
    _mark_totals_above(digits, n_digits, min(layout[-1], most_points), if_false)


@large_when_compiled
def _mark_totals_above(digits: Bits, n_digits: int, threshold: int, above: Bits) -> None:
    """Write the cohorts whose total is above the threshold. The highest digit in which the two differ decides."""
    is_negative = low_bit_mask(1 if threshold < 0 else 0)
    for word in range(len(above)):
        above[word] = is_negative
    for digit in range(n_digits if threshold >= 0 else 0):
        total = digits[digit]
        is_zero_in_threshold = ~low_bit_mask(threshold >> digit)
        for word in range(len(above)):
            above[word] = (total[word] & above[word]) | (is_zero_in_threshold & (total[word] | above[word]))


@large_when_compiled
def mutate(layout: Ints, n_literals: int, draws: Floats) -> tuple[int, int]:
    """Make one random move, and return the slots whose literals to draw again."""
    n_items = len(layout) >> 1
    move = draws[0]
    slot = 2 * int(draws[1] * n_items)
    other_slot = 2 * int(draws[2] * n_items)
    if move < 0.25:  # only draw one literal again
        return slot, NO_SLOT
    second_draw = NO_SLOT
    if move < 0.4:  # one item gets a random literal, to which another adapts
        layout[other_slot] = int(draws[3] * n_literals)
        second_draw = other_slot
    for turn in range(2 if move > 0.7 else 1):
        # An item gets new points. The threshold follows, by anything from none of the change to all of it.
        points_slot = 1 + (other_slot if turn else slot)
        change = 1 + int(draws[4 + turn] * MAX_POINTS) - layout[points_slot]
        layout[points_slot] += change
        layout[-1] += int(draws[6 + turn] * (abs(change) + 1)) * (1 if change > 0 else -1)
    if draws[8] < 0.3:
        layout[-1] += int(draws[9] * 5) - 2
    most_points = 0
    for item in range(n_items):
        most_points += layout[2 * item + 1]
    layout[-1] = min(max(layout[-1], 0), most_points - 1)
    return slot, second_draw
