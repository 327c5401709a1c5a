"""Standard streams that cannot stop a command. What they refuse is dropped, and the work goes on to its own status."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

READER_GONE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second for a closed pipe


class _ForgivingFile(io.FileIO):
    """A file that keeps its first error in writing, and drops all output from then on."""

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
    """Keep an error in writing from stopping the block.

    Output that nobody reads is no fault. Output that is lost otherwise, as on a full disk, gives status 2.
    """
    output = _guard("stdout")
    _guard("stderr")
    try:
        yield
    finally:
        sys.stdout.flush()
        if output and output.error and output.error.errno not in READER_GONE:
            print(f"Error: Cannot print the output: {output.error.strerror}. Any result is saved.", file=sys.stderr)
            sys.exit(2)


def _guard(name: str) -> _ForgivingFile | None:
    """Replace `sys.stdout` or `sys.stderr`, if it is a file or a pipe, and return the file that now lies beneath it."""
    stream = getattr(sys, name)
    if stream is None:  # it was closed before we started
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
        return None
    if stream is not getattr(sys, f"__{name}__"):
        return None
    # A name that the terminal cannot show is no reason to fail.
    stream.reconfigure(errors="backslashreplace")
    if stream.isatty():
        return None
    file = _ForgivingFile(stream.fileno(), "w", closefd=False)
    text = io.TextIOWrapper(io.BufferedWriter(file), stream.encoding, stream.errors, line_buffering=name == "stderr")
    setattr(sys, name, text)
    return file
