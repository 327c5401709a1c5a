"""A compiled kernel is never that of other source, and a damaged cache is replaced."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, python

KERNEL = """
from rashomon.compiling import compiled
from rashomon.helper import step

@compiled
def kernel(value):
    return step(value)
"""
HELPER = """
from rashomon.compiling import callable_when_compiled

@callable_when_compiled
def step(value):
    return value + {}
"""


@pytest.fixture(autouse=True)
def _small_package(monkeypatch):
    """A package with one kernel, which calls a function in another file."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    Path("rashomon").mkdir()
    shutil.copy(ROOT / "rashomon/compiling.py", "rashomon")
    for name, code in {"__init__": "", "kernel": KERNEL, "helper": HELPER.format(1)}.items():
        Path(f"rashomon/{name}.py").write_text(code)


def answer():
    """What the kernel makes of 10 in a new process, and whether it came from the cache."""
    output = python("-B", "-c", "from rashomon.kernel import kernel; print(kernel(10))", check=True).stdout
    return int(output.splitlines()[-1]), "data loaded" in output


def test_a_change_in_another_file_is_compiled_and_the_old_cache_goes():
    assert [answer(), answer()] == [(11, False), (11, True)]
    Path("rashomon/helper.py").write_text(HELPER.format(2))
    assert [answer(), answer()] == [(12, False), (12, True)]
    assert len([*Path("rashomon").rglob("*.nbi")]) == 1


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced(pattern):
    answer()
    (file,) = Path("rashomon").rglob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert [answer()[0], answer()] == [11, (11, True)]
