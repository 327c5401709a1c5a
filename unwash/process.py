"""Settings that belong to the whole process, changed for a moment by one thread at a time."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# Two threads that each saved a setting and put it back could leave the other's in place for good.
LOCK = threading.RLock()


@contextmanager
def ignoring(category: type[Warning], message: str = "") -> Iterator[None]:
    """Hide a library's warnings of this category whose text starts with a match of `message`."""
    with LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message, category)
        yield
