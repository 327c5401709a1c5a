"""Change process-wide settings, such as the warning filters, briefly and from one thread at a time."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Hold this while a setting is changed. Two threads that each saved and restored it could leave it changed for good.
LOCK = threading.RLock()


@contextmanager
def ignore_warnings(category: type[Warning], message: str = "") -> Iterator[None]:
    """Hide a library's warnings of this category whose text starts with a match of `message`."""
    with LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message, category)
        yield
