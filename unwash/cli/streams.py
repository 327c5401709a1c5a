"""Standard streams that cannot stop a command. What they refuse is dropped, and the work goes on to its own status."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

READER_GONE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second for a closed pipe


class _Outlet(io.FileIO):
    error: OSError | None = None

    def write(self, content: Any) -> int:
        try:
            if self.error is None:
                return super().write(content)
        except OSError as error:
            self.error = error
        return len(content)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Output that nobody reads is no fault. Output that is lost otherwise, as on a full disk, gives status 2."""
    output, _ = _guard("stdout"), _guard("stderr")
    try:
        yield
    finally:
        sys.stdout.flush()
        if output and output.error and output.error.errno not in READER_GONE:
            print(f"Error: Cannot print the output: {output.error.strerror}. Any result is saved.", file=sys.stderr)
            sys.exit(2)


def _guard(name: str) -> _Outlet | None:
    stream, outlet = getattr(sys, name), None
    if stream is None:  # it was closed before we started
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    elif stream is getattr(sys, f"__{name}__"):
        # A name that the terminal cannot show is no reason to fail.
        stream.reconfigure(errors="backslashreplace")
        if not stream.isatty():
            outlet = _Outlet(stream.fileno(), "w", closefd=False)
            text = io.TextIOWrapper(io.BufferedWriter(outlet), stream.encoding, stream.errors)
            text.reconfigure(line_buffering=name == "stderr")
            setattr(sys, name, text)
    return outlet
