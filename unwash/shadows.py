"""Our other top-level packages have common names. Say so when something else has taken one."""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("detect", "rashomon", "adversary")


def check_shadows() -> None:
    """Look without importing: a stranger's `detect.py` may be a script that does things when run."""
    home = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = spec.origin if (spec := find_spec(name)) else None
        ours = home / name / "__init__.py"
        if origin is not None and Path(origin).resolve() != ours.resolve():
            found = Path(origin).parent if Path(origin).name == "__init__.py" else Path(origin)
            raise ImportError(f"{found} hides unwash's own package `{name}`. Rename or remove it.{_hint(name)}")
        if not (ours.is_file() and b"PART_OF_UNWASH" in ours.read_bytes()):
            raise ImportError(
                f"{ours} is missing or has been overwritten by another package. "
                f"Remove that package, then install unwash again.{_hint(name)}"
            )


def _hint(name: str) -> str:
    return " (If it comes from rashomon-py: pip uninstall rashomon-py.)" if name == "rashomon" else ""
