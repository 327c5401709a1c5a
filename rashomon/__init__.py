"""The range of parity gaps over the Rashomon set. Internal to unwash."""

PART_OF_UNWASH = True
