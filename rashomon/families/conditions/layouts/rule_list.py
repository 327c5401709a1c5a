"""The layout of a rule list: two literals and a prediction for each rule, and then the default."""

from detect.arrays import Floats, Ints
from rashomon.compiling import large_when_compiled
from rashomon.families.conditions.grid import ALWAYS, NO_SLOT, Bits, low_bit_mask


@large_when_compiled
def predict(layout: Ints, slot: int, bits: Bits, if_true: Bits, if_false: Bits) -> None:
    """Write the cohorts that get a 1 if the slot's literal always holds, and if it never does.

    The rules are applied from last to first, so that an earlier one prevails.
    """
    default = low_bit_mask(layout[-1])
    for word in range(len(if_true)):
        if_true[word] = default
        if_false[word] = default
    for rule in range(len(layout) - 4, -1, -3):
        first = ALWAYS if slot == rule else layout[rule]
        second = ALWAYS if slot == rule + 1 else layout[rule + 1]
        first_holds = bits[first >> 1]
        second_holds = bits[second >> 1]
        first_negation = low_bit_mask(first)
        second_negation = low_bit_mask(second)
        prediction = low_bit_mask(layout[rule + 2])
        fires_if_false = low_bit_mask(0 if rule <= slot <= rule + 1 else 1)
        for word in range(len(if_true)):
            fires = (first_holds[word] ^ first_negation) & (second_holds[word] ^ second_negation)
            if_true[word] ^= fires & (if_true[word] ^ prediction)
            if_false[word] ^= fires & fires_if_false & (if_false[word] ^ prediction)


@large_when_compiled
def mutate(layout: Ints, n_literals: int, draws: Floats) -> tuple[int, int]:
    """Make one random move, and return the slots whose literals to draw again."""
    n_rules = len(layout) // 3
    move = draws[0]
    side = int(draws[1] * 2)  # which of a rule's two literals
    rule = 3 * int(draws[2] * n_rules)  # its first slot
    random_literal = int(draws[3] * n_literals)
    if move < 0.4:  # only draw one literal again
        return rule + side, NO_SLOT
    if move < 0.5:  # a random literal, to which its partner adapts
        layout[rule + side] = random_literal
        return rule + 1 - side, rule + side

    # The other moves first take the rule to another place in the list.
    destination = 3 * int(draws[4] * n_rules)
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
    if move < 0.72:
        layout[rule] = ALWAYS
    elif move < 0.86:
        layout[rule] = random_literal
    else:
        layout[rule] = layout[3 * int(draws[5] * n_rules) + side] ^ int(draws[6] * 2)
    layout[rule + 2] = int(draws[7] * 2)
    return rule + 1, rule
