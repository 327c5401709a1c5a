import gc
import os
import shutil
from pathlib import Path

import pytest

from adversary.durable import search as durable
from benchmarks.common import REFERENCE
from rashomon import allowed_kinds, effort
from tests.helpers import loans

gc.set_threshold(1_000_000)  # as the command line does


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


@pytest.fixture
def browser(chromium):
    from playwright.sync_api import sync_playwright

    offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=offline) as opened:
        yield opened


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
def _shortened_searches(request, monkeypatch):
    """Most tests are not about how good the durable attack or the branch and bound is, which any audit may run."""
    if request.node.get_closest_marker("full_effort"):
        return
    monkeypatch.setattr(durable, "allowed_kinds", lambda *arguments: allowed_kinds(*arguments)[:1])
    monkeypatch.setattr(durable, "ROUNDS", 2)
    monkeypatch.setattr(effort, "NODES", 100)
    monkeypatch.setattr(effort, "NODES_UNDER_A_CAP", 100)
