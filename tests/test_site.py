"""Build the manual's site as `make docs` does, and use it as a reader would."""

import dataclasses
import inspect
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright
from sphinx.util.inventory import InventoryFile

import unwash
from tests.helpers import ROOT
from unwash.commands import COMMANDS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder of the built site. It is built from a copy, since a build writes pages beside the others."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "docs", folder / "docs", ignore=shutil.ignore_patterns("generated"))
    shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    shutil.copy(ROOT / "CHANGELOG.md", folder)
    command = [sys.executable, "-m", "sphinx", "--fail-on-warning", "--quiet", folder / "docs", folder / "html"]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return folder / "html"


@pytest.fixture(scope="module")
def documented(site):
    """The full name of everything that has an entry in the reference."""
    inventory = InventoryFile.loads((site / "objects.inv").read_bytes(), uri="").data
    return {name for kind, entries in inventory.items() if kind.startswith("py:") for name in entries}


def test_every_page_is_on_the_site(site):
    # Sphinx gives no warning if a page of its own, such as search.html, overwrites one of ours.
    for page in ROOT.glob("docs/*.md"):
        title = page.read_text().splitlines()[0].removeprefix("# ")
        assert f"<h1>{title}<" in (site / f"{page.stem}.html").read_text()


def test_every_public_name_is_in_the_reference(site, documented):
    public = {f"{module.__name__}.{name}" for module in (unwash, unwash.datasets) for name in module.__all__}
    # A module and a string have no entry of their own, so the reference's first page describes them.
    assert public - documented == {"unwash.datasets", "unwash.__version__"}
    introduction = (site / "api.html").read_text()
    assert ">unwash.datasets<" in introduction and ">unwash.__version__<" in introduction


def test_every_method_of_a_public_class_is_in_the_reference(documented):
    methods = {
        f"unwash.{name}.{attribute}"
        for name in unwash.__all__
        if inspect.isclass(cls := getattr(unwash, name))
        for attribute, member in inspect.getmembers(cls, inspect.isfunction)
        if not attribute.startswith("_") and not member.__module__.startswith("sklearn")
    }
    assert "unwash.Model.predict" in methods and methods - documented == set()


def test_every_field_of_a_result_is_in_the_reference(documented):
    cell = unwash.load_result(ROOT / "tests/samples/format2/range").cells[0]
    results = [command.result_class for command in COMMANDS if command.kind]
    for cls in [*results, type(cell), type(cell.proved), type(cell.single.low)]:
        fields = {f"{cls.__module__}.{cls.__name__}.{field.name}" for field in dataclasses.fields(cls)}
        assert fields - documented == set()


def test_an_entry_has_what_is_added_at_run_time_and_what_is_inherited(site):
    function = (site / "generated/api/unwash.gap_range.html").read_text()
    assert "The most levels of splits in a tree." in function
    result = (site / "generated/api/unwash.commands.gap_range.RangeResult.html").read_text()
    assert "The version of unwash that made it." in result and "RangeResult.save" in result


def test_the_search_finds_pages_and_functions_without_a_network(site, chromium):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_context(offline=True).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for query, target in [("spread", "glossary.html"), ("gap_range", "unwash.gap_range.html")]:
            page.goto((site / "index.html").as_uri())
            page.get_by_placeholder("Search").fill(query)
            page.keyboard.press("Enter")
            first_result = page.locator("#search-results a").first
            expect(first_result).to_have_attribute("href", re.compile(re.escape(target)), timeout=60_000)
    assert [url for url in requests if not url.startswith(site.as_uri())] == []
