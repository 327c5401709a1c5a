import gc
import os
import shutil
from pathlib import Path

import pytest

from adversary.durable import search as durable
from benchmarks.common import REFERENCE
from rashomon import allowed_kinds, effort
from tests.helpers import loans

gc.set_threshold(200_000)  # as the command line does


@pytest.fixture(scope="session")
def reference():
    if not (REFERENCE / "reference").is_dir():
        pytest.skip("the reference folder is not there")
    return REFERENCE


@pytest.fixture(scope="session")
def chromium():
    if not (browser := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not there")
    return browser


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """No test writes to the checkout or to the user's cache."""
    monkeypatch.setenv("UNWASH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def loans_csv():
    loans().to_csv("loans.csv", index=False)
    return Path("loans.csv")


@pytest.fixture(autouse=True)
def _short_durable_search(request, monkeypatch):
    """Every audit has a durable attack, but only that attack's own tests are about how good it is."""
    if request.path.name != "test_durable.py":
        monkeypatch.setattr(durable, "allowed_kinds", lambda *given: allowed_kinds(*given)[:1])
        monkeypatch.setattr(durable, "ROUNDS", 2)


@pytest.fixture(autouse=True)
def _short_branch_and_bound(monkeypatch):
    """Any audit may turn to it. Its own tests ask for more nodes."""
    monkeypatch.setattr(effort, "NODES", 100)
    monkeypatch.setattr(effort, "NODES_UNDER_A_CAP", 100)
