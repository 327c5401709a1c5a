"""The page of an audit: what a client reads, in a real browser and on paper."""

import html
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import unwash
from tests.vendors import ROLES, applicants, gap, washed


def page_of(table, **options):
    result = unwash.audit(table, **ROLES | options)
    result.save("out")
    assert unwash.verify("out", table).faults == []
    return result, Path("out/report.html").read_text()


def words_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def first_sheet(page):
    return re.search(r'<section class="sheet">(.*?)</section>', page, re.DOTALL)[1]


def test_the_first_sheet_is_for_a_lawyer():
    table, score = applicants()
    predictions = washed(table, score)
    result, page = page_of(table.assign(vendor=predictions), explanation="vendor")
    sheet = first_sheet(page)
    text = words_of(sheet)
    hidden = 1 - gap(table, predictions) / gap(table, table["approved"])
    assert "The explainer is misleading." in text and f"hides {hidden:.0%} of the gap" in text
    assert "What to ask of the vendor" in text and "evidence of intent, and not proof" in text
    assert sheet.count("<svg") == 1 and f"{predictions[table['group'] == 'g1'].mean():.1%}" in text
    assert not re.search("suing|delta|certificate|fidelity|threshold|FRAUD|KL|interval", text)
    assert not re.search(r"https?:|<script| src=", page)
    widths = [bar.get_width() for bar in result.plot(Figure().subplots()).patches]
    by_group = table.assign(vendor=predictions).groupby("group")[["approved", "vendor"]].mean()
    assert widths == pytest.approx(by_group.to_numpy().T.ravel())


def test_no_figure_is_about_a_few_people_and_users_text_stays_text():
    table, score = applicants((800, 600, 3))
    table = table.assign(vendor=washed(table, score)).replace({"g0": "<b>$x$</b>", "g2": "trio"})
    table.loc[table["group"] == "trio", ["approved", "vendor"]] = [1, 0]
    table.loc[:1, "region"] = "Rockall"
    for options in ({"explanation": "vendor", "explainer": "logistic"}, {"drop": "vendor"}):
        _, page = page_of(table, **options)
        assert "<b>" not in page and "Rockall" not in page and "trio" not in Path("out/rates.csv").read_text()
        assert re.findall("trio.{0,18}", words_of(page)) == ["trio under 5 - - - - -"]


@pytest.mark.slow
def test_the_first_sheet_fits_one_page_and_a_phone(chromium):
    from playwright.sync_api import sync_playwright

    table, score = applicants((900, 900, *[120] * 10), penalty=0.8)
    table["vendor"] = washed(table, score, 1.6)
    table["group"] = table["group"] + " and a rather long name for a group"
    Path("card.txt").write_text("if debt < 0.5: approve\nelse: decline")
    page_of(table, explanation="vendor", explanation_model="card.txt", explainer="logistic")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("out/report.html").resolve().as_uri())
        assert len(requests) == 1 and page.evaluate("document.documentElement.scrollWidth") <= 390
        pixels_per_millimetre = 96 / 25.4  # the sheet is A4, less its margins
        page.set_viewport_size({"width": round(174 * pixels_per_millimetre), "height": 800})
        page.emulate_media(media="print")
        assert page.locator(".sheet").bounding_box()["height"] < 261 * pixels_per_millimetre
