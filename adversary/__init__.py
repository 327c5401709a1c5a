"""Attacks on a detector, and the verdicts on its threshold that follow from them. Internal to unwash."""

PART_OF_UNWASH = True  # `unwash.shadows` looks for this, to tell us from another package of the same name
