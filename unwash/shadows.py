"""Detect a file or package that shadows one of our other top-level packages, which have common names."""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("detect", "rashomon", "adversary")


def check_shadows() -> None:
    """Raise ImportError if one of `PACKAGES` is hidden by another module, or has been overwritten by one.

    Nothing is imported, since a stranger's `detect.py` may be a script that does things when it is run.
    """
    install_folder = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        expected = install_folder / name / "__init__.py"
        origin = _origin_of(name)
        if origin is not None and origin.resolve() != expected.resolve():
            shadow = origin.parent if origin.name == "__init__.py" else origin
            raise ImportError(f"{shadow} hides unwash's own package `{name}`. Rename or remove it.{_hint(name)}")
        if not (expected.is_file() and b"PART_OF_UNWASH" in expected.read_bytes()):
            raise ImportError(
                f"{expected} is missing or has been overwritten by another package. "
                f"Remove that package, then install unwash again.{_hint(name)}"
            )


def _origin_of(name: str) -> Path | None:
    """The file that `import name` has loaded, or would load. None if there is no such file."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        spec = find_spec(name)
        origin = spec.origin if spec else None
    return None if origin is None else Path(origin)


def _hint(name: str) -> str:
    """A sentence to add to the error, where a package on PyPI is known to install this name."""
    return " (If it comes from rashomon-py: pip uninstall rashomon-py.)" if name == "rashomon" else ""
