"""One list of blocks, and its three renderings."""

import html
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import unwash
from detect.messages import speaking_to
from tests.helpers import ROLES, ROOT, cli, loans
from unwash.reports.blocks import (
    Bullets,
    Details,
    Headline,
    Listing,
    Paragraph,
    Section,
    ShellCommand,
    TextTable,
    every_block,
    in_brief,
)
from unwash.reports.pages import notebook_view, page
from unwash.reports.terminal import show

BLOCKS = [
    Headline("<b>title</b>"),
    Paragraph("[bold]text[/bold] \x1b[31m", "strong"),
    Section("<i>section</i>", [Bullets(["<li>item"]), TextTable([["<th>", "n"], ["=1+1", "2"]])], "boxed"),
    Listing(["if a < 1:", "    </pre>"]),
    ShellCommand("unwash verify '<x>'"),
    Section("only details", [Details([Paragraph("the small print")])]),
]
BRIEF = [
    "<b>title</b>",
    r"[bold]text[/bold] \x1b[31m",
    "<i>section</i>",
    "<li>item",
    "<th>",
    "=1+1",
    "if a < 1:",
    "</pre>",
]
BRIEF += ["unwash verify '<x>'"]


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def test_each_renderer_shows_each_block_as_text_and_only_a_page_has_the_details(capsys):
    show(BLOCKS)
    renderings = {
        "terminal": capsys.readouterr().out,
        "notebook": text_of(notebook_view(BLOCKS)),
        "page": text_of(page(BLOCKS, {})),
    }
    for name, text in renderings.items():
        assert [words for words in BRIEF if words not in text] == [], name
        assert ("the small print" in text, "only details" in text) == (name == "page", name == "page")
        assert "\x1b" not in text


@pytest.mark.parametrize("command", ["robustness --delta 0.1", "calibrate"])
def test_the_terminal_the_notebook_and_the_page_say_the_same(command, loans_csv):
    printed = cli(*command.split(), loans_csv, *ROLES, "--explainer", "logistic", "--out", "out").stdout
    result = unwash.load_result("out")
    with speaking_to("shell"):
        blocks = every_block(in_brief(result.report()))
        sentences = [block.text for block in blocks if isinstance(block, Headline | Paragraph)]
        notebook = text_of(result._repr_html_())
    assert len(sentences) > 8
    for rendering in (printed, notebook, text_of(Path("out/report.html").read_text())):
        assert [sentence for sentence in sentences if sentence not in rendering] == []


@pytest.mark.parametrize("rare", [1, 2, 3])
@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_a_category_that_could_point_to_a_person_is_on_no_page_and_in_no_notebook(rare, kind):
    table = loans(300)
    table.loc[: rare - 1, ["income", "approved"]] = [5000, 1]
    table.loc[: rare - 1, "job"] = [f"SECRET{number}" for number in range(rare)]
    options = {"sensitive_features": "sex", "explainer": kind}
    washed = unwash.fairwash(table, "approved", max_gap=0.9, **options)
    audit = unwash.robustness(table, "approved", delta=0.5, deltas=0.5, **options)
    audit.save("out")
    assert "SECRET" in str(audit.honest.model.to_dict()) and "rare value" in Path("out/report.html").read_text()
    for shown in (washed._repr_html_(), audit._repr_html_(), Path("out/report.html").read_text()):
        assert "SECRET" not in shown
    assert unwash.verify("out", table).faults == []


def test_a_result_whose_fields_disagree_gets_an_error_and_no_page():
    shutil.copytree(ROOT / "tests/samples/format3/robustness", "out")
    content = json.loads(Path("out/result.json").read_text())
    Path("out/result.json").write_text(json.dumps(content | {"groups": []}))
    assert "`verify` will say" in cli("report", "out", "--out", "page.html", status=2).stderr


def test_a_page_warns_of_small_groups_though_its_maker_took_the_notices_out():
    result = unwash.robustness(
        loans(90), "approved", sensitive_features="sex", delta=0.5, deltas=0.5, explainer="logistic"
    )
    assert "small-groups" in result.notice_codes
    replace(result, notices=[], notice_codes=[]).save("out")
    assert "Some groups are so small" in Path("out/report.html").read_text()


def test_a_result_that_does_not_say_which_categories_are_rare_names_only_the_commonest():
    table = loans(300)
    table.loc[0, ["income", "approved", "job"]] = [5000, 1, "SECRET"]
    washed = unwash.fairwash(table, "approved", sensitive_features="sex", max_gap=0.9)
    audit = unwash.robustness(table, "approved", sensitive_features="sex", delta=0.5, deltas=0.5, explainer="logistic")
    replace(audit, rare_categories=None).save("out")
    drawn = Path("out/report.html").read_text()
    assert "SECRET" in str(washed.explainer.model) and "job = " in drawn and "job is unnamed value 1" in drawn
    assert "SECRET" not in drawn + replace(washed, rare_categories=None)._repr_html_()
    assert unwash.load_result(ROOT / "tests/samples/format2/robustness").rare_categories is None
