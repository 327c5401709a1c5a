"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import sys

from unwash.cli.commands import app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no reason to fail
    app(prog_name="unwash")
