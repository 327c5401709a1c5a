"""Searches and proofs over the Rashomon set: the explainers within a budget. Internal to unwash.

Other packages import from here alone. `__init__.pyi` lists the names, and each is imported on first use, so that
scoring a model or checking a certificate loads no solver.
"""

import lazy_loader

PART_OF_UNWASH = True

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
