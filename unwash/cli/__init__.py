"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import sys
import traceback

from unwash.cli import commands  # noqa: F401 (registers them)
from unwash.cli.program import app
from unwash.cli.streams import guarded_streams

CRASHED = 70  # Python's own status for an error is 1, which here means "flagged"


def main() -> None:
    # Imports make half a million objects that live to the end, and to search them for garbage is slow.
    gc.set_threshold(200_000)
    with guarded_streams():
        try:
            app(prog_name="unwash")
        except Exception:
            traceback.print_exc()
            print("This is a bug in unwash; please report it.", file=sys.stderr)
            sys.exit(CRASHED)
        finally:
            gc.freeze()
