"""One list of blocks, and its three renderings."""

import html
import re
from pathlib import Path

import pytest

import unwash
from detect.messages import speaking_to
from tests.helpers import ROLES, cli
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
