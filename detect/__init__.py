"""FRAUD-Detect: arrays in, frozen results out. Internal to unwash."""

PART_OF_UNWASH = True  # `unwash.shadows` looks for this, to tell us from another package of the same name
