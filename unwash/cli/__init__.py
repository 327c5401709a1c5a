"""The command line. `app.py` makes the flags from the declared options, and `running.py` runs any command."""

import gc
import sys
import traceback

from unwash.cli.app import app
from unwash.cli.streams import guarded_streams

CRASHED = 70  # Python's own status for an error is 1, which here means "flagged"


def main() -> None:
    # Imports make half a million objects that live to the end, and to search them for garbage is slow.
    gc.set_threshold(1_000_000)
    with guarded_streams():
        try:
            app(prog_name="unwash")
        except Exception:
            traceback.print_exc()
            print("This is a bug in unwash; please report it.", file=sys.stderr)
            sys.exit(CRASHED)
        finally:
            gc.freeze()
