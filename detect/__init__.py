"""FRAUD-Detect: arrays in, frozen results out. Internal to unwash."""

PART_OF_UNWASH = True
