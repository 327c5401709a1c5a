"""The range of gaps over the Rashomon set. Internal to unwash.

This is the package's only door. `__init__.pyi` lists what may pass, and each name is imported on first use, so that
scoring a model or checking a certificate loads no solver.
"""

import lazy_loader

PART_OF_UNWASH = True

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
