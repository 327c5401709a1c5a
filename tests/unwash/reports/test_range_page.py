"""The page of `range`, driven in a real browser and held to result.json."""

import html
import json
import math
import re
import shutil
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unwash
from tests.helpers import MEASURED, ROOT, columns_for, loans, save_bare, survey
from unwash.reports.files import draw_files
from unwash.reports.terminal import show
from unwash.results.model import Model, explainer_of, schema_of
from unwash.results.records import Proved, Reached

MARKUP = "</script><img src=x onerror=alert(1)><!--"
CONTROLS = {"delta": "Delta", "min_fidelity": "Fidelity floor", "max_log_loss": "Cap on logistic loss"}
STATUSES = {"feasible": "Feasible", "empty": "Proved empty", "unknown": "Nothing found, which proves nothing"}


def errors_by_group(counts):
    return float(np.ptp(counts[:, 0, 1] / counts.sum((1, 2))))


def with_a_vendor():
    return loans().assign(vendor=lambda table: (table["ratio"] < 0.5).astype(int))


SWEEPS = {
    "floors": (loans, {"deltas": [0.002, 0.05, 0.2], "min_fidelity": [0.995, 0.75, 0.8]}),
    "caps": (loans, {"deltas": [0.01, 0.1], "min_fidelity": [0.75, 0.8], "max_log_loss": [0.05, 0.5]}),
    "kinds": (
        lambda: loans(300, groups=("a", "b", "c")),
        {"deltas": [0.05, 0.2], "explainer": ["tree", "rule-list", "scorecard"], "min_fidelity": 0.75, "max_depth": 2},
    ),
    "ratio": (with_a_vendor, {"deltas": [0.02, 0.2], "measure": "impact-ratio", "explanation": "vendor"}),
    "odds": (lambda: survey()[columns_for(MEASURED["odds"])], {"deltas": [0.05, 0.2], **MEASURED["odds"]}),
    "negative": (loans, {"deltas": [-0.5, -0.01, 0, 0.05], "detector": "violation", "tolerance": 0.1}),
    "own": (loans, {"deltas": [0.02, 0.1], "detector": errors_by_group}),
    "one cell": (loans, {"deltas": 0.05, "prove_logistic": True}),
}


@cache
def swept(name):
    table, options = SWEEPS[name]
    return unwash.gap_range(table(), "approved", sensitive_features="sex", **options)


def page_of(result):
    return draw_files(result, {}, ["report.html"])["report.html"].decode()


def saved(result):
    """Save a result and its page, and return its result.json."""
    save_bare(result, "out")
    Path("out/report.html").write_bytes(page_of(result).encode())
    return json.loads(Path("out/result.json").read_text())


@pytest.fixture
def visit(browser):
    """Opens out/report.html. At the test's end, no page may have complained or asked for anything else."""
    address = Path("out/report.html").resolve().as_uri()
    events = []

    def opened(width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        for event in ("console", "pageerror", "dialog", "request"):
            page.on(event, lambda what: events.append(getattr(what, "url", what)))
        page.goto(address)
        return page

    yield opened
    assert set(events) == {address}


def grid_of(content):
    """The values of each limit that varies."""
    values = {limit: sorted({cell[limit] for cell in content["cells"]} - {None}) for limit in CONTROLS}
    return {limit: values[limit] for limit in CONTROLS if len(values[limit]) > 1}


def cell_at(content, limits):
    (cell,) = (cell for cell in content["cells"] if limits.items() <= cell.items())
    return cell


def slider(page, limit):
    return page.get_by_role("slider", name=CONTROLS[limit], exact=True)


def shown_as(content, gap):
    if content["measure"] != "impact-ratio":
        return gap
    return 1 - gap if gap >= 0 else 1 / (1 + gap)


def ends_of(content, cell, name):
    """The ends of one of a cell's ranges, as a page should show them."""
    if cell[name] is None:
        return []
    gaps = [cell[name][end] if name.startswith("proved") else cell[name][end]["gap"] for end in ("low", "high")]
    return sorted(shown_as(content, gap) for gap in gaps)


def figures_in(text):
    return [float(figure) for figure in re.findall(r"-?\d+\.\d+", text)]


def near(figures):
    return pytest.approx(figures, abs=1.01e-4)


def shares_of(content, cell):
    """The share that one model hides, rounded down, and the most that can be hidden, rounded up."""
    gap = content["black_box_gap"]
    reached = f"{math.floor(100 * (1 - cell['single']['fairest']['spread'] / gap) + 1e-7)}%" if cell["single"] else ""
    proved = f"{math.ceil(100 * max(1 - cell['proved']['fairest'] / gap, 0) - 1e-7)}%" if cell["proved"] else ""
    return reached, proved


READ_VIEW = """(chooser) => ({
    status: chooser.querySelector("[role=status]").innerText,
    text: chooser.querySelector(".view").innerText,
    model: chooser.querySelector(".view > pre")?.innerText,
    rows: [...chooser.querySelector(".chart").querySelectorAll(".row:has(.track)")].map((row) => {
        const bar = row.querySelector("i:not(.guide)")?.getBoundingClientRect();
        return [row.children[0].innerText, row.children[1].innerText, bar ? [bar.left, bar.right] : null];
    }),
})"""


def check_view(page, content, cell):
    """What the page shows is this cell of result.json."""
    view = page.locator(".chooser").evaluate(READ_VIEW)
    assert view["status"].startswith(STATUSES[cell["status"]])
    assert cell["delta"] is None or f"At delta {cell['delta']:g}," in view["status"]
    figures = {label.partition(":")[0]: figures_in(text) for label, text, _ in view["rows"]}
    bars = {label.partition(":")[0]: bar for label, _, bar in view["rows"]}
    labels = {"proved": "Proved", "mixture": "Reached by a mixture", "single": "Reached by one model"}
    if content["settings"].get("prove_logistic"):
        labels["proved_logistic"] = "Proved for one logistic model"
    for name, label in labels.items():
        assert figures.get(label, []) == near(ends_of(content, cell, name))
    assert figures["The black box"] == near([shown_as(content, content["black_box_gap"])])
    assert figures["The honest explainer"] == near([shown_as(content, content["honest"]["gap"])])

    if cell["proved"]:
        reached, proved = shares_of(content, cell)
        assert re.search(rf"One model, reached\t[^\t]+\t{reached}\n", view["text"])
        assert re.search(rf", proved\t[^\t]+\tat most {proved}\n?", view["text"])
    if cell["single"] is None:
        return
    # The proved bar sets the scale, on which the others must stand where their gaps say.
    proved_ends = [cell["proved"]["low"], cell["proved"]["high"]]
    to_gap = np.poly1d(np.polyfit(bars["Proved"], proved_ends[:: -1 if content["measure"] == "impact-ratio" else 1], 1))
    single_ends = [cell["single"][end]["gap"] for end in ("low", "high")]
    assert sorted(to_gap(bars["Reached by one model"])) == pytest.approx(single_ends, abs=0.01)
    assert to_gap(np.mean(bars["The black box"])) == pytest.approx(content["black_box_gap"], abs=0.01)

    file = cell["single"]["fairest"]["model"]
    model = json.loads(Path("out", file).read_text())
    assert file in view["text"]
    if model["kind"] == "logistic":
        weights = [model["intercept"], *(term["weight"] for term in model["terms"] if term["weight"])]
        assert {float(line.split()[0]) for line in view["model"].splitlines()[1:]} == set(weights)
    else:
        assert view["model"].strip() == str(unwash.load_model(Path("out", file)))


@pytest.mark.parametrize("name", SWEEPS)
def test_the_keyboard_reaches_the_figures_of_every_cell(name, visit):
    content = saved(swept(name))
    grid = grid_of(content)
    page = visit()
    assert page.get_by_role("slider").count() == len(grid)
    for values in product(*grid.values()):
        for limit, value in zip(grid, values, strict=True):
            slider(page, limit).press("Home")
            for _ in range(grid[limit].index(value)):
                page.keyboard.press("ArrowRight")
            assert float(slider(page, limit).get_attribute("aria-valuetext")) == near(value)
        check_view(page, content, cell_at(content, dict(zip(grid, values, strict=True))))


def test_those_sweeps_have_every_status():
    assert {cell.status for name in ("floors", "caps") for cell in swept(name).cells} == set(STATUSES)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_mouse_works_each_slider_and_button(width, visit):
    content = saved(swept("caps"))
    grid = grid_of(content)
    page = visit(width)
    limits = {limit: values[-1] for limit, values in grid.items()}
    for limit in grid:
        track = slider(page, limit).bounding_box()
        slider(page, limit).click(position={"x": track["width"] - 3, "y": track["height"] / 2})
    check_view(page, content, cell_at(content, limits))
    for limit, (lower, higher) in grid.items():
        for button, value in (("lower", lower), ("lower", lower), ("higher", higher), ("higher", higher)):
            page.get_by_role("button", name=f"{CONTROLS[limit]}: {button}").click()
            check_view(page, content, cell_at(content, limits | {limit: value}))
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_tab_reaches_each_control_and_shows_where_it_is(visit):
    content = saved(swept("kinds"))
    page = visit()
    stops = []
    for _ in range(4):
        page.keyboard.press("Tab")
        stops.append(page.locator(":focus").evaluate("(e) => [e.tagName, getComputedStyle(e).outlineWidth]"))
    assert stops == [[tag, "3px"] for tag in ("BUTTON", "INPUT", "BUTTON", "SUMMARY")]
    page.keyboard.press("Enter")
    title = page.inner_text("details[open] summary")
    page.get_by_role("button", name="Delta: higher").press("Space")
    cell = content["cells"][1]
    check_view(page, content, cell)
    assert page.locator("details[open]").count() == page.locator("summary", has_text=title).count()
    for reached in cell["by_kind"].values():
        assert str(unwash.load_model(Path("out", reached["fairest"]["model"]))) in page.text_content(".view")


@pytest.mark.parametrize("medium", ["screen", "print"])
def test_every_cell_can_be_read_without_scripts_and_on_paper(medium, visit):
    content = saved(swept("floors"))
    page = visit(java_script_enabled=medium == "print")
    page.emulate_media(media=medium)
    assert not page.locator(".controls").is_visible()
    assert page.get_by_text("Scripts are off").is_visible() == (medium == "screen")
    featured = cell_at(content, {"delta": 0.05, "min_fidelity": 0.75})
    check_view(page, content, featured)
    assert f"can hide {shares_of(content, featured)[0]} of" in page.inner_text("h1")
    rows = page.locator("table:has(th:text-is('proved at most')) tbody tr").all_inner_texts()
    for row, cell in zip(rows, content["cells"], strict=True):
        floor, delta, *spans, reached, proved = row.split("\t")
        assert (float(floor), float(delta)) == (cell["min_fidelity"], cell["delta"])
        assert (reached, proved) == shares_of(content, cell)
        for span, name in zip(spans, ("proved", "mixture", "single"), strict=True):
            assert figures_in(span) == near(ends_of(content, cell, name))
        assert ("empty" in row, "none found" in spans[1]) == (cell["status"] == "empty", cell["status"] == "unknown")


def test_a_mixture_is_the_attack_where_no_single_model_was_found(visit):
    result = swept("ratio")
    content = saved(replace(result, cells=[replace(cell, single=None) for cell in result.cells]))
    page = visit()
    check_view(page, content, content["cells"][0])
    assert page.inner_text("h1").startswith("A random choice among explainers can hide")
    assert content["cells"][0]["mixture"]["fairest"]["model"] in page.inner_text(".view")
    assert page.inner_text(".lead + p").startswith("The vendor's explainer reverses the gap")


def test_a_result_with_nothing_found_or_nothing_to_hide_says_so_first():
    result = swept("caps")
    empty = [cell for cell in result.cells if cell.status == "empty"]
    unknown = [cell for cell in swept("floors").cells if cell.status == "unknown"][:1]
    assert "<h1>It is proved that no logistic model" in page_of(replace(result, cells=empty))
    assert "does not prove that there is none.</h1>" in page_of(replace(result, cells=unknown))
    assert "nothing to hide.</h1>" in page_of(replace(result, black_box_gap=0.0))


@pytest.mark.parametrize("name", ["floors", "caps", "kinds", "ratio", "one cell"])
def test_with_no_detector_nothing_speaks_of_one(name, visit, capsys):
    result = swept(name)
    cells = [replace(cell, delta=None) for cell in result.cells if cell.delta == result.cells[-1].delta]
    result = replace(result, detector="none", cells=cells)
    content = saved(result)
    show(result.report())
    for text in (capsys.readouterr().out, result._repr_html_(), page_of(result).partition("<body>")[2]):
        assert re.findall(r"(?i)\b(?:delta|pass|score\b|threshold|detector(?! is applied))", text) == []
    page = visit()
    grid = grid_of(content)
    for limit in grid:
        slider(page, limit).press("End")
    check_view(page, content, cell_at(content, {limit: values[-1] for limit, values in grid.items()}))


@pytest.mark.parametrize("rare", [1, 3])
@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_text_stays_text_and_rare_categories_go_unnamed_before_and_after_saving(kind, rare, visit):
    table = loans(300, groups=(MARKUP, "b\x1b 1 2")).rename(columns={"income": f"{MARKUP} 7"})
    table.loc[: rare - 1, [f"{MARKUP} 7", "approved"]] = [5000, 1]
    table.loc[: rare - 1, "job"] = [f"SECRET{number}" for number in range(rare)]
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=[0.05, 0.5], explainer=kind)
    saved(result)
    assert page_of(unwash.load_result("out")) == page_of(result)
    assert "SECRET" in str(result.honest.model.to_dict()) and "SECRET" not in page_of(result)
    page = visit()
    slider(page, "delta").press("End")
    assert MARKUP in page.inner_text(".chart") and f"{MARKUP} 7" in page.inner_text(".view > pre")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_verify_faults_any_edit_of_the_page():
    saved(swept("floors"))
    report = Path("out/report.html")
    page = report.read_text(encoding="utf-8")
    assert unwash.verify("out", loans()).faults == []
    for pattern, replacement in (
        ("can hide", "cannot hide"),
        (r"valueAsNumber \+=", "valueAsNumber -="),
        (r'("pieces":\["[^"]*? )0\.', r"\g<1>1."),
        (r'(class="inner" style="left:)', r"\g<1>1"),
        ("script-src '[^']*'", "script-src 'unsafe-inline'"),
        ("</body>", "<svg><path/></svg></body>"),
    ):
        report.write_text(re.sub(pattern, replacement, page, count=1), encoding="utf-8")
        assert unwash.verify("out", loans()).faults == ["report.html does not say what result.json says"], pattern


def test_the_script_runs_whatever_the_line_ends(visit):
    content = saved(swept("ratio"))
    Path("out/report.html").write_bytes(Path("out/report.html").read_bytes().replace(b"\n", b"\r\n"))
    page = visit()
    slider(page, "delta").press("End")
    check_view(page, content, content["cells"][-1])


@pytest.mark.parametrize("sample", ["format1", "format2", "format3"])
def test_an_earlier_result_gets_the_page(sample, visit):
    shutil.copytree(ROOT / "tests/samples" / sample / "range", "out")
    unwash.report("out", "out/report.html")
    content = {"measure": "parity"} | json.loads(Path("out/result.json").read_text())
    page = visit()
    grid = grid_of(content)
    for limit in grid:
        slider(page, limit).press("End")
    check_view(page, content, cell_at(content, {limit: values[-1] for limit, values in grid.items()}))


def test_a_long_model_is_cut_short_and_says_so():
    noise = np.random.RandomState(0).normal(size=(400, 60))
    table = loans().join(pd.DataFrame(noise).add_prefix("a very long name " * 10))
    result = unwash.gap_range(table, "approved", sensitive_features="sex", deltas=0.2)
    page = page_of(result)
    shown, total = map(int, re.search(r"the first (\d+) of its (\d+) lines", page).groups())
    lines = str(result.cells[0].single.fairest.model).splitlines()
    assert shown < total == len(lines) and "\n".join([*lines[:shown], "\u2026"]) in html.unescape(page)


@pytest.mark.slow
def test_the_largest_sweep_fits_in_500_kb_and_every_cell_can_be_chosen(visit):
    """A thousand cells with every column, in which no two figures or models are alike."""
    result = swept("one cell")
    (cell,) = result.cells
    draw = np.random.RandomState(0).uniform

    def model(gap):
        found = cell.single.fairest
        logistic = replace(explainer_of(found.model), intercept=draw())
        exported = Model(logistic, schema_of(found.model), found.model.positive)
        return replace(found, gap=gap, spread=abs(gap), hidden=draw(), fidelity=draw(), score=draw(), model=exported)

    def reached():
        return Reached(model(draw(-0.3, -0.2)), model(draw(-0.2, -0.1)), model(draw(0, 0.1)))

    def proved():
        return Proved(draw(-0.4, -0.3), draw(-0.1, 0), draw(0, 0.1))

    cells = [
        replace(
            cell,
            delta=delta,
            min_fidelity=floor,
            max_log_loss=cap,
            proved=proved(),
            proved_logistic=proved(),
            mixture=reached(),
            single=reached(),
            by_kind={kind: reached() for kind in ("logistic", "tree", "rule-list", "scorecard")},
            four_fifths="reached-by-mixture",
        )
        for floor, cap, delta in product(*np.sort(draw(size=(3, 10))).tolist())
    ]
    drawn = page_of(replace(result, cells=cells)).encode()
    assert len(drawn.replace(b"\n", b"\r\n")) < 500_000
    Path("out").mkdir()
    Path("out/report.html").write_bytes(drawn)
    page = visit()
    assert page.locator(".view > pre").count() == 1
    for limit in CONTROLS:
        slider(page, limit).press("End")
    last = cells[-1]
    spans = page.locator(".chart").first.locator(".figures").all_inner_texts()
    assert figures_in(spans[0]) == near([last.proved.low, last.proved.high])
    assert figures_in(spans[3]) == near([last.single.low.gap, last.single.high.gap])
    assert "no room to write it out" in page.inner_text(".view")
    assert page.locator("table:has(th:text-is('proved at most')) tbody tr").count() == 1000
