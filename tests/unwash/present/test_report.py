from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import unwash
from tests.helpers import loans

NAMES = ("<script>alert(1)</script>", "$x$", '=1+1 "id="#')
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def visit(chromium):
    """Opens a page, and checks that it complains of nothing, asks for nothing and runs nothing."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:

        def opened(path):
            page, events = browser.new_page(viewport={"width": 1280, "height": 720}), []
            for event in ("console", "pageerror", "dialog", "request"):
                page.on(event, lambda what: events.append(getattr(what, "url", what)))
            page.goto(Path(path).resolve().as_uri())
            assert events == [Path(path).resolve().as_uri()] and page.locator("script, img").count() == 0
            return page

        yield opened


def test_the_report_stands_alone_and_keeps_text_as_text(visit):
    table = loans(900, groups=NAMES).rename(columns={"job": "<img src=x>"})
    table.loc[7, "income"] = 987_654
    result = unwash.robustness(table, "approved", sensitive_features="sex", delta=0.2, min_fidelity=0.75)
    result.save("out")
    page = visit("out/report.html")
    text = page.inner_text("body")
    assert all(part in text for part in (*NAMES, "<img src=x> = ", result.input.sha256, result.version))
    assert "987654" not in page.content() and page.locator("svg").count() == 2
    assert "minus $x$" in page.locator("svg").first.text_content()
    advice = page.locator(".box").bounding_box()
    assert page.inner_text("h1") == "This threshold can be evaded" and advice["y"] + advice["height"] < 720
    assert page.pdf(prefer_css_page_size=True).startswith(b"%PDF")


def test_no_control_character_reaches_a_page_or_a_spreadsheet():
    text = "a\x07\x1b[31m\x85\u202eb"

    def attack(task):
        raise ValueError(text)

    attack.__name__ = text
    table, roles = loans(groups=(text, "c")).rename(columns={"job": text}), {"sensitive_features": "sex", "deltas": 0.2}
    unwash.robustness(table, "approved", delta=0.2, **roles).save("audit")
    unwash.bench(table, "approved", strategy=attack, out="bench", jobs=1, **roles)
    for name in ("audit/report.html", "audit/ranges.svg", "bench/leaderboard.html", "bench/runs.csv"):
        written = Path(name).read_text(encoding="utf-8")
        assert "a\\x07\\x1b" in written and not set(written) & set("\x07\x1b\x85\u202e"), name


def test_the_leaderboard_keeps_text_as_text(visit):
    def attack(task):
        raise ValueError(NAMES[0])

    attack.__name__ = "=<b>$x$"
    unwash.bench(
        loans(), "approved", sensitive_features="sex", strategy=["honest", attack], deltas=0.05, out="out", jobs=1
    )
    text = visit("out/leaderboard.html").inner_text("body")
    assert "=<b>$x$" in text and NAMES[0] in text
    assert ",'=<b>$x$," in Path("out/runs.csv").read_text()
