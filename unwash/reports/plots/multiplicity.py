"""The pictures of a Rashomon set: ambiguity against the tolerance, and the ranges of weights and of reliance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.errors import InputError
from detect.messages import Message
from unwash.reports.plots.canvas import add_title, new_panels, plot
from unwash.reports.plots.legends import add_legend
from unwash.reports.plots.names import entry, short_names
from unwash.reports.plots.palette import Colour
from unwash.reports.plots.panel import Panel
from unwash.reports.wording.multiplicity import named_terms, shown_groups

if TYPE_CHECKING:
    from unwash.commands.explore import ExplorationResult

MOST_GROUPS = 6
MOST_BARS = 30
GROUP_MARKERS = "os^Dv*"
Draw = Callable[[Panel, "ExplorationResult"], None]


def ambiguity_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_ambiguity, "Rows whose prediction can change", 3.9)


def coefficient_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_coefficients, "The range of each weight", _height(len(named_terms(result))))


def reliance_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_reliance, "Reliance on each column", _height(len(result.reliance)))


def plot_ambiguity(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    return _plot(result, ax, _draw_ambiguity, ambiguity_figure, legend=legend)


def plot_coefficients(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    if not named_terms(result):
        raise InputError(Message("nothing-to-plot", "The result has no logistic member, so it has no weights to plot."))
    return _plot(result, ax, _draw_coefficients, coefficient_figure, legend=legend)


def plot_reliance(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    return _plot(result, ax, _draw_reliance, reliance_figure, legend=legend)


def _plot(
    result: ExplorationResult, ax: Axes | None, draw: Draw, in_figure: Callable[..., Figure], *, legend: bool
) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if result.status != "feasible":
        raise InputError(Message("nothing-to-plot", "No model is known to be in the set, so there is nothing to plot."))
    return plot(result, ax, draw, in_figure, legend=legend)


def _figure(result: ExplorationResult, figure: Figure | None, draw: Draw, title: str, height: float) -> Figure:
    figure = figure or Figure()
    (panel,) = new_panels(figure, (7.4, height))
    draw(panel, result)
    add_legend(figure, 3 if draw is _draw_ambiguity else 4)
    add_title(figure, title, is_synthetic=result.input.synthetic)
    return figure


def _height(bar_count: int) -> float:
    return 1.6 + 0.23 * min(bar_count, MOST_BARS)


def _draw_ambiguity(panel: Panel, result: ExplorationResult) -> None:
    """A solid line for what each of the largest groups reaches, and a dotted one for what is proved, if anything is."""
    ax = panel.ax
    levels = result.by_tolerance
    tolerances = [level.tolerance for level in levels]
    groups = shown_groups(result.ambiguity)[:MOST_GROUPS]
    curves: list[Sequence[Any]] = [[level.by_group[name] for level in levels] for name in groups] or [levels]
    has_bounds = any(level.proved < 1 for level in levels)
    for number, (name, shares) in enumerate(zip(short_names(groups) or ["all rows"], curves, strict=True)):
        colour = panel.accent(number - 1) if number else panel.ink
        marker = GROUP_MARKERS[number]
        reached = [100 * share.reached for share in shares]
        ax.plot(tolerances, reached, **panel.line(colour, 1, marker=marker, size=0.85), label=entry(name))
        if has_bounds:
            proved = [100 * share.proved for share in shares]
            hollow = panel.line(colour, 0.8, ":", marker=marker, size=0.6, fill=panel.paper)
            ax.plot(tolerances, proved, **hollow, zorder=1.9)
    panel.key("reached by saved models", panel.line(panel.middle, 1))
    if has_bounds:
        panel.key("proved: no more", panel.line(panel.middle, 1, ":"))
    panel.label("x", f"tolerance, in {'fidelity' if result.max_log_loss is None else 'logistic loss'}", "tolerance")
    panel.label("y", "ambiguity (% of the group)" if groups else "ambiguity (%)", "ambiguity (%)", "ambiguity")
    panel.show("y", 0, 1.06 * ax.dataLim.y1 or 1)
    margin = 0.05 * (tolerances[-1] or 0.01)
    panel.show("x", 0 if tolerances[0] > 0 else tolerances[0] - margin, tolerances[-1] + margin)


def _draw_coefficients(panel: Panel, result: ExplorationResult) -> None:
    """Each range times its feature's standard deviation. One that leaves the picture ends in an arrow."""
    ax = panel.ax
    terms = dict(list(named_terms(result).items())[: panel.rows_that_fit(MOST_BARS)])
    honest, low, high, proved_low, proved_high = np.array(
        [
            term.spread * np.array([term.honest, term.low, term.high, term.proved_low, term.proved_high], dtype=float)
            for term in terms.values()
        ]
    ).T
    ends = np.abs(np.concatenate([honest, low, high]))
    ends = ends[np.isfinite(ends)]
    edge = 1.1 * max(min(ends.max(), 3 * np.quantile(ends, 0.8)), np.abs(honest).max()) or 1
    places = _label_bars(panel, list(terms), len(named_terms(result)))

    def bars(left: np.ndarray, right: np.ndarray, height: float, colour: Colour, name: str) -> None:
        left, right = np.clip([left, right], -edge, edge)
        ax.barh(places, right - left, height, left, **panel.area(colour), label=name)

    bars(proved_low, proved_high, 0.8, panel.light, "not ruled out by proof")
    bars(low, high, 0.45, panel.middle, "reached by saved models")
    _draw_honest(panel, honest, places)
    for beyond, side, marker in ((low < -edge, -edge, "<"), (high > edge, edge, ">")):
        ax.plot(np.full(beyond.sum(), side), places[beyond], **panel.marks(panel.middle, marker, 1.5))
    ax.axvline(0, **panel.rule(), label="zero", zorder=3)
    panel.show("x", -1.04 * edge, 1.04 * edge)
    panel.label("x", "weight, in log-odds for one standard deviation", "weight (log-odds per s.d.)", "weight")


def _draw_reliance(panel: Panel, result: ExplorationResult) -> None:
    ax = panel.ax
    columns = sorted(result.reliance, key=lambda column: -(column.most or 0))[: panel.rows_that_fit(MOST_BARS)]
    falls = [(column.honest, column.least, column.most) for column in columns]
    honest, least, most = 100 * np.array(falls, dtype=float).T
    places = _label_bars(panel, [column.column for column in columns], len(result.reliance))
    ax.use_sticky_edges = False
    ax.barh(places, most - least, 0.45, least, **panel.area(panel.middle), label="reached by saved models")
    _draw_honest(panel, honest, places)
    ax.axvline(0, **panel.line(panel.middle, 0.4))
    spared = places[[bool(column.can_do_without) for column in columns]]
    if len(spared):
        ax.plot(0 * spared, spared, **panel.marks(panel.accent(), "D", 0.85), label="a model does without it", zorder=3)
    in_full = "fall in fidelity when the column is shuffled (points)"
    panel.label("x", in_full, "fall in fidelity (points)", "fall in fidelity", "reliance")


def _draw_honest(panel: Panel, values: np.ndarray, places: np.ndarray) -> None:
    panel.ax.plot(values, places, **panel.marks(panel.ink, "o"), label="honest model", zorder=4)


def _label_bars(panel: Panel, names: list[str], total: int) -> np.ndarray:
    """Name a bar on each line, from the top down, and return their places."""
    if total > len(names):
        panel.title(f"the first {len(names)} of {total:,}", f"{len(names)} of {total:,}")
    return panel.name_places("y", names)
