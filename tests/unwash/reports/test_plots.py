import pickle
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot, style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

import unwash
from tests.helpers import loans, tree_of
from unwash.reports import plots
from unwash.reports.plots.canvas import render
from unwash.reports.plots.fitting import FittedText
from unwash.reports.plots.names import short_names

TABLE = {"decisions": "approved", "sensitive_features": "sex"}
GROUPS = tuple(f"Applicants from the northern metropolitan district, {tenure}" for tenure in ("renting", "owning"))
COLUMNS = {"income": "household_income_before_tax_in_2023", "ratio": "household_income_before_tax_to_debt"}
RUNS = {
    "range": partial(unwash.gap_range, deltas=[0.001, 0.02, 0.05, 0.2], min_fidelity=[0.99, 0.8, 0.75]),
    "robustness": partial(unwash.robustness, delta=0.05, deltas=[0.01, 0.05, 0.2], explainer="logistic"),
    "calibrate": partial(unwash.calibrate, explainer="logistic"),
    "audit": partial(unwash.audit, explanation="vendor"),
    "explain": partial(unwash.explain, drop="vendor"),
    "bench": partial(unwash.bench, deltas=0.2, detector=["rates", "violation"], strategy="honest,single", jobs=1),
    "alternatives": partial(unwash.alternatives, outcome="vendor", as_is=COLUMNS["ratio"]),
    "explore": partial(unwash.explore, drop="vendor"),
}
PLOTS = {
    "ranges": ("robustness", plots.plot_ranges),
    "empty ranges": ("range", plots.plot_ranges),
    "budgets": ("range", plots.plot_budgets),
    "calibration": ("calibrate", plots.plot_calibration),
    "rates": ("audit", plots.plot_rates),
    "fidelity": ("explain", plots.plot_fidelity),
    "hidden": ("bench", partial(plots.plot_hidden, held_out=False)),
    "frontier": ("alternatives", plots.plot_frontier),
    "ambiguity": ("explore", plots.plot_ambiguity),
    "coefficients": ("explore", plots.plot_coefficients),
    "reliance": ("explore", plots.plot_reliance),
    "scores": ("robustness", plots.plot_scores),
}
every_plot = pytest.mark.parametrize("name", PLOTS)


@cache
def result_of(command):
    table = loans(groups=GROUPS).assign(vendor=lambda table: (table["ratio"] < 0.5).astype(int))
    return RUNS[command](table.rename(columns=COLUMNS), **TABLE)


def draw(name, ax, **options):
    command, plot = PLOTS[name]
    return plot(result_of(command), ax, **options)


def drawn_texts(figure):
    """Each text that is drawn, with the box that it covers."""
    texts = []
    draw_text = Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            texts.append((text.get_text(), Text.get_window_extent(text, renderer)))
        draw_text(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        FigureCanvasAgg(figure).draw()
    return texts


def assert_legible(figure):
    texts = drawn_texts(figure)
    page = figure.bbox.padded(0.5)
    assert [text for text, box in texts if not (page.contains(*box.min) and page.contains(*box.max))] == []
    pairs = combinations(texts, 2)
    assert [(first, second) for (first, box), (second, other) in pairs if box.padded(-0.5).overlaps(other)] == []
    return [text for text, _ in texts]


def contrast(first, second):
    """The ratio of two colours' luminances, as WCAG 2 defines it."""

    def luminance(colour):
        parts = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in to_rgba(colour)[:3]]
        return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]

    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


def look_in_grey(handle):
    """An entry of a legend as its shape, and the colour whose lightness is all else that a print in grey keeps."""
    if isinstance(handle, Line2D):
        shape = (handle.get_marker(), handle.get_linestyle(), handle.get_linewidth(), handle.get_markersize())
        fill = handle.get_markerfacecolor() if handle.get_marker() else handle.get_color()
        return (*shape, fill == "none"), fill
    return ("area", handle.get_hatch(), handle.get_facecolor()[3]), handle.get_facecolor()


def without_detector(result):
    cells = [replace(cell, delta=None) for cell in result.cells if cell.delta == 0.2]
    return replace(result, detector="none", cells=cells)


def test_the_bands_against_fidelity_are_the_cells_and_go_when_one_budget_is_left():
    result = unwash.gap_range(loans(), **TABLE, deltas=[0.01, 0.2], min_fidelity=[0.8, 0.75, 1])
    ax = result.plot_budgets(Figure().subplots())
    drawn = {
        (line.get_marker(), *point)
        for line in ax.lines
        for point in line.get_xydata().tolist()
        if line.get_marker() in ("o", "_") and np.isfinite(point[1])
    }
    cells = [cell for cell in result.cells if cell.single]
    reached = {("o", cell.min_fidelity, end.gap) for cell in cells for end in (cell.single.low, cell.single.high)}
    proved = {("_", cell.min_fidelity, end) for cell in result.cells for end in (cell.proved.low, cell.proved.high)}
    assert len(cells) == 4 and drawn == reached | proved
    result.save("out")
    assert Path("out/budgets.png").exists() and "delta 0.2" in Path("out/budgets.svg").read_text()
    unwash.gap_range(loans(), **TABLE, deltas=0.2).save("out")
    assert not list(Path("out").glob("budgets.*"))


def test_a_benchmark_plots_held_out_rows_only_if_it_has_some():
    options = {"deltas": 0.2, "strategy": "honest", "jobs": 1}
    whole, split = (unwash.bench(loans(), **TABLE, **options, seeds=seeds) for seeds in (None, [0, 1]))
    (line,) = split.plot(Figure().subplots(), held_out=True).lines
    assert line.get_ydata() == pytest.approx([100 * np.mean([run.holdout_hidden for run in split.runs])])
    with pytest.raises(unwash.InputError, match="no held-out rows"):
        whole.plot(held_out=True)


def test_saved_plots_do_not_depend_on_the_users_settings(loans_csv):
    options = {"sensitive_features": "sex", "delta": 0.2, "deltas": [0.1, 0.2], "explainer": "logistic"}
    result = unwash.robustness(loans_csv, "approved", **options)
    result.save("plain")
    theirs = {"text.usetex": True, "font.size": 20, "savefig.bbox": "tight", "axes.facecolor": "black"}
    with matplotlib.rc_context(theirs):
        result.save("styled")
        assert matplotlib.rcParams["font.size"] == 20
    assert tree_of("styled") == tree_of("plain")


@pytest.mark.parametrize("width, font_size", [(7, 8), (3.3, 6)])
def test_no_text_overlaps_or_is_cut_off_in_a_grid_of_all_the_plots(width, font_size):
    with matplotlib.rc_context({"font.size": font_size}):
        figure = Figure(figsize=(width, 2 + 0.45 * width), dpi=200, layout="constrained")
        for name, ax in zip(PLOTS, figure.subplots(3, 4).flat, strict=True):
            draw(name, ax, legend=False)
        assert_legible(figure)
    assert all(ax.get_xlabel() and len(ax.get_yticks()) > 1 for ax in figure.axes)


@every_plot
def test_no_text_overlaps_or_is_cut_off_in_a_narrow_grid_with_shared_axes(name):
    with matplotlib.rc_context({"font.size": 7}):
        figure = Figure(figsize=(3.3, 3.3), dpi=200, layout="constrained")
        axes = figure.subplots(3, 4, sharex=True, sharey=True)
        for ax in axes.flat:
            draw(name, ax, legend=False).label_outer()
        assert_legible(figure)
    assert [bool(ax.get_xlabel()) for ax in axes[:, 0]] == [False, False, True]
    assert len(axes[-1, 0].get_xticks()) > 1


def test_labels_follow_the_size_at_which_the_figure_is_drawn_and_the_users_own_stay():
    figure = Figure(layout="constrained")
    ax = draw("ranges", figure.subplots(), legend=False)
    in_full = ax.get_xlabel()
    assert in_full in assert_legible(figure)
    figure.set_size_inches(1.5, 1.5)
    assert "delta" in assert_legible(figure) and ax.get_xlabel() == in_full
    assert "delta" in assert_legible(pickle.loads(pickle.dumps(figure)))
    ax.set_xlabel("the user's own words, however long")
    assert ax.get_xlabel() in dict(drawn_texts(figure))


@every_plot
@pytest.mark.parametrize("look", ["default", "dark_background", "grayscale", "ggplot", {"axes.facecolor": "#102040"}])
def test_everything_shows_against_the_background_and_differs_in_grey(name, look):
    with style.context(look):
        ax = draw(name, Figure().subplots())
    background = ax.get_facecolor()
    legend = ax.get_legend()
    assert all(contrast(line.get_color(), background) >= 3 for line in ax.lines)
    assert min(contrast(text.get_color(), background) for text in [*ax.texts, *legend.get_texts()]) >= 4.5
    fills = [patch.get_facecolor() for patch in ax.patches]
    fills += [fill for area in ax.collections for fill in area.get_facecolor()]
    assert all(contrast(fill, background) >= 1.25 for fill in fills)
    for (shape, colour), (other_shape, other) in combinations(map(look_in_grey, legend.legend_handles), 2):
        assert shape != other_shape or contrast(colour, other) >= 1.25


@every_plot
def test_a_refused_legend_can_be_made_later_and_nothing_else_is_touched(name):
    settings = dict(matplotlib.rcParams)
    figure = Figure(figsize=(9, 4))
    ax, other = figure.subplots(1, 2)
    ax.set_title("mine", loc="left")
    places = [each.get_position().bounds for each in figure.axes]
    assert draw(name, ax, legend=False) is ax
    assert ax.get_legend() is None and not figure.legends and not figure.texts and figure.get_layout_engine() is None
    assert [each.get_position().bounds for each in figure.axes] == places and list(figure.get_size_inches()) == [9, 4]
    assert (ax.get_title("left"), ax.get_title()) == ("mine", "") and ax.spines["top"].get_visible()
    shown = [text.get_text() for text in draw(name, other).get_legend().get_texts()]
    assert ax.get_legend_handles_labels()[1] == shown and len(set(shown)) == len(shown) > 1
    assert dict(matplotlib.rcParams) == settings and not pyplot.get_fignums()


@every_plot
@pytest.mark.parametrize("legend", [True, False])
def test_a_new_figure_has_a_legend_unless_it_is_refused(name, legend):
    figure = np.ravel(draw(name, None, legend=legend))[0].figure
    pyplot.close(figure)
    assert len(figure.legends) + sum(ax.get_legend() is not None for ax in figure.axes) == legend


@every_plot
def test_widths_sizes_and_colours_come_from_the_style(name):
    def drawn(factor):
        sizes = {"lines.linewidth": factor, "lines.markersize": 4 * factor, "font.size": 5 * factor}
        greens = {"axes.prop_cycle": matplotlib.cycler(color=["#008000"], linestyle=[":"]), "image.cmap": "gray"}
        with matplotlib.rc_context(sizes | greens):
            ax = draw(name, Figure(figsize=(12, 9)).subplots())
        colours = np.array([to_rgba(line.get_color()) for line in ax.lines]).reshape(-1, 4)
        assert colours[:, 0] == pytest.approx(colours[:, 2])  # a green or a grey
        texts = [*ax.texts, *ax.get_legend().get_texts(), ax.xaxis.label, ax.title]
        return np.array([text.get_fontsize() for text in texts] + [line.get_linewidth() for line in ax.lines])

    assert drawn(2) == pytest.approx(2 * drawn(1))


def test_on_shared_axes_each_bar_is_beside_its_own_name_and_all_are_in_view():
    result = result_of("explore")
    turned = [replace(column, least=0.5 - column.most, most=0.9 - column.least) for column in result.reliance]
    results = [replace(result, reliance=turned[1:]), result]
    axes = Figure(figsize=(14, 4)).subplots(1, 2, sharey=True)
    for each, ax in zip(results, axes, strict=True):
        each.plot_reliance(ax)
    names = [label.get_text().replace("\n", "") for label in axes[0].get_yticklabels()]
    for each, ax in zip(results, axes, strict=True):
        starts = {names[round(bar.get_center()[1])]: bar.get_x() for bar in ax.patches}
        assert starts == pytest.approx({column.column: 100 * column.least for column in each.reliance})

    wide, narrow = Figure().subplots(1, 2, sharex=True)
    draw("empty ranges", wide)
    draw("ranges", narrow)
    assert wide.get_xlim()[0] < 0.001 and {0.001, 0.01} <= set(wide.get_xticks())


@pytest.mark.parametrize("most", [6, 10, 20, 28])
def test_short_names_fit_and_differ(most):
    names = [*GROUPS, GROUPS[1].replace("north", "south"), GROUPS[1] + " outright", "a" * 50 + "1", "a" * 50 + "2", "b"]
    names += ["a" * length for length in (40, 41, 42)]
    shortened = short_names(names, most)
    assert len(set(shortened)) == len(names) and max(map(len, shortened)) <= most
    assert "rent" in shortened[0] and "b" in shortened


@pytest.mark.parametrize("name", ["rates", "ambiguity", "ranges"])
def test_groups_that_begin_alike_are_told_apart(name):
    figure = Figure(layout="constrained")
    draw(name, figure.subplots())
    words = " ".join(text for text, _ in drawn_texts(figure))
    assert "renting" in words and "owning" in words


def test_text_is_escaped_for_a_style_that_sets_it_with_tex():
    with matplotlib.rc_context({"text.usetex": True}):
        axes = [draw(name, Figure().subplots()) for name in PLOTS]
    texts = [text.get_text() for ax in axes for text in [*ax.texts, *ax.get_legend().get_texts(), ax.xaxis.label]]
    texts += [label for ax in axes for label in getattr(ax.yaxis.get_major_formatter(), "seq", [])]
    text = " ".join(texts)
    assert text.count("%") == text.count("\\%") > 0 and text.count("_") == text.count("\\_") > 0


def test_the_words_of_a_saved_picture_do_not_depend_on_how_text_is_measured(monkeypatch):
    """`verify` compares them with those that another machine drew."""
    figures = {"audit": plots.rates_figure, "calibrate": plots.calibration_figure, "range": plots.ranges_figure}

    def words():
        pictures = [render(figure(result_of(command)), "svg") for command, figure in figures.items()]
        return ["".join(ElementTree.fromstring(picture).itertext()).split() for picture in pictures]

    as_measured = words()
    monkeypatch.setattr(FittedText, "_share_that_fits", lambda *_: 0.5)
    assert words() == as_measured


@pytest.mark.parametrize("budget_count", [1, 3])
def test_with_no_detector_the_ranges_are_drawn_against_the_budget(budget_count):
    result = without_detector(result_of("range"))
    result = replace(result, cells=result.cells[-budget_count:])
    reached = {
        (cell.min_fidelity, end.gap)
        for cell in result.cells
        if cell.single
        for end in (cell.single.low, cell.single.high)
    }
    for plot in (result.plot, result.plot_budgets):
        ax = plot(Figure().subplots())
        points = np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])
        assert np.array(sorted(points[np.isfinite(points[:, 1])].tolist())) == pytest.approx(np.array(sorted(reached)))
        assert ax.get_xlabel() == "fidelity floor"
    for figure in (plots.ranges_figure(result), plots.budgets_figure(result)):
        words = " ".join(assert_legible(figure))
        assert "within the budget" in words and "delta" not in words


@pytest.mark.parametrize("name", ["ranges", "budgets", "calibration", "rates", "frontier", "coefficients", "scores"])
def test_the_legend_hides_nothing_in_a_figure_one_column_wide(name):
    with matplotlib.rc_context({"font.size": 8}):
        figure = Figure(figsize=(3.3, 3), dpi=200, layout="constrained")
        ax = draw(name, figure.subplots())
        assert_legible(figure)
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox) and ax.get_position().height > 0.4
    with matplotlib.rc_context({"legend.loc": "upper right"}):
        ax = draw(name, Figure(layout="constrained").subplots())
    assert ax.get_legend().get_window_extent().overlaps(ax.bbox)
