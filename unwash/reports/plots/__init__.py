"""Pictures. They follow the user's style and read in greyscale, and users' text stays text in them.

Matplotlib is slow to import, so each function that `__init__.pyi` names is imported only when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
