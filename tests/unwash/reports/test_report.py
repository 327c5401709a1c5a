from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import unwash
from tests.helpers import loans

NAMES = ("<script>alert(1)</script>", "$x$", '=1+1 "id="#')


@pytest.fixture
def visit(browser):
    """Opens a page, and checks that it complains of nothing, asks for nothing and runs nothing."""

    def opened(path):
        page, events = browser.new_page(viewport={"width": 1280, "height": 720}), []
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda what: events.append(getattr(what, "url", what)))
        page.goto(Path(path).resolve().as_uri())
        assert events == [Path(path).resolve().as_uri()] and page.locator("script, img").count() == 0
        return page

    return opened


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
    assert (
        page.inner_text("h1") == "Verdict: evadable. This threshold can be evaded."
        and advice["y"] + advice["height"] < 720
    )
    assert page.pdf(prefer_css_page_size=True).startswith(b"%PDF")


def test_the_first_screen_has_the_vendor_and_the_remedy_and_ten_terms_are_shown(visit):
    table = loans(5000).assign(shop=lambda table: table.index % 12, vendor=lambda table: table["ratio"] < 0.5)
    options = {"sensitive_features": "sex", "categorical": "shop", "explanation": "vendor", "tolerance": 0.05}
    result = unwash.robustness(table, "approved", delta=0.5, deltas=0.5, **options)
    result.save("out")
    page = visit("out/report.html")
    assert page.inner_text("h1").startswith("The vendor's explainer") and date.today().isoformat() in page.inner_text(
        ".byline"
    )
    advice = page.locator(".box").bounding_box()
    assert "the violation test is usable" in page.inner_text(".box") and advice["y"] + advice["height"] < 720
    shown, folded = (
        page.locator(f"{within} > table:has(th:text-is('Term')) tbody tr") for within in ("body", "details")
    )
    assert (shown.count(), folded.count()) == (10, 7) and not folded.first.is_visible()
    assert f"numpy {np.__version__}" in page.inner_text("body")


def test_a_calibration_keeps_text_as_text_on_its_page_and_in_a_notebook(visit):
    def detector(counts):
        return 0.0

    detector.__qualname__ = "=<b>$x$"
    result = unwash.calibrate(
        loans(3000, groups=NAMES), "approved", sensitive_features="sex", detector=[detector, "violation"]
    )
    result.save("out")
    Path("view.html").write_text(result._repr_html_())
    assert all("=<b>$x$" in visit(page).inner_text("table") for page in ("out/report.html", "view.html"))
    assert len(result.plot(Figure().subplots()).patches) == 4


def test_an_attack_that_approves_everyone_is_called_that():
    result = unwash.robustness(loans(), "approved", sensitive_features="sex", delta=0.1, deltas=0.1, min_fidelity=0.2)
    everyone = replace(result, attack=replace(result.attack, positive_rate=1.0))
    nearly = replace(result, attack=replace(result.attack, positive_rate=0.02))
    assert "simply approves everyone" in repr(everyone) and "approves nearly no one (2.0%)" in repr(nearly)
    assert result.attack.positive_rate == result.attack.model.predict(loans()).mean()
    assert "simply" not in repr(replace(result, attack=replace(result.attack, positive_rate=0.9)))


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
