"""What `verify` allows a result of version 0.1.0, which worked some things out in other ways.

Anyone can write that version into a result. So each allowance that could hide a fault is listed as unchecked.
"""

VERSION = "0.1.0"
FAINTEST = 1e-9  # its honest model left out directions with up to this share of the largest spread
BOUND_ROUNDING = 1e-6  # it measured a cut's imbalance in floating point, and the limit on margins magnified the error

FAINT_DIRECTIONS = f"version {VERSION} left directions with under {FAINTEST:g} of the largest spread out of its fit"
ROUNDED_CUTS = f"version {VERSION} did not bound the rounding in its cuts"
