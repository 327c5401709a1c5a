"""Attacks on the detector, and what they say of a threshold. Internal to unwash."""

PART_OF_UNWASH = True
