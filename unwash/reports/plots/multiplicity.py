"""The pictures of a Rashomon set: ambiguity against the tolerance, and the ranges of weights and of reliance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.errors import InputError
from detect.messages import Message
from unwash.reports.plots.canvas import DARK, LIGHT, MIDDLE, RULE, label, tidy
from unwash.reports.wording.multiplicity import named_terms, shown_groups

if TYPE_CHECKING:
    from unwash.commands.explore import ExplorationResult

MOST_GROUPS = 6
MOST_BARS = 30
GROUP_STYLES = [*zip(("#000000", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#8f8f8f"), "os^Dv*", strict=True)]
HONEST: dict[str, Any] = {"color": DARK, "markersize": 4, "label": "honest model", "zorder": 4}
Draw = Callable[[Axes, "ExplorationResult"], None]


def ambiguity_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_ambiguity, "Rows whose prediction can change", 3.9)


def coefficient_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_coefficients, "The range of each weight", _height(len(named_terms(result))))


def reliance_figure(result: ExplorationResult, figure: Figure | None = None) -> Figure:
    return _figure(result, figure, _draw_reliance, "Reliance on each column", _height(len(result.reliance)))


def plot_ambiguity(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    return _plot(result, ax, _draw_ambiguity, ambiguity_figure)


def plot_coefficients(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    if not named_terms(result):
        raise InputError(Message("nothing-to-plot", "The result has no logistic member, so it has no weights to plot."))
    return _plot(result, ax, _draw_coefficients, coefficient_figure)


def plot_reliance(result: ExplorationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    return _plot(result, ax, _draw_reliance, reliance_figure)


def _plot(result: ExplorationResult, ax: Axes | None, draw: Draw, in_figure: Callable[..., Figure]) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if result.status != "feasible":
        raise InputError(Message("nothing-to-plot", "No model is known to be in the set, so there is nothing to plot."))
    if ax is None:
        from matplotlib import pyplot

        return in_figure(result, pyplot.figure()).axes[0]
    draw(ax, result)
    ax.legend(fontsize=7)
    return ax


def _figure(result: ExplorationResult, figure: Figure | None, draw: Draw, title: str, height: float) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7.4, height)
    draw(figure.subplots(), result)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8.5)
    figure.suptitle(title + (", on synthetic data" if result.input.synthetic else ""), fontsize=11.5)
    return figure


def _height(bar_count: int) -> float:
    return 1.6 + 0.23 * min(bar_count, MOST_BARS)


def _draw_ambiguity(ax: Axes, result: ExplorationResult) -> None:
    """A solid line for what each of the largest groups reaches, and a dotted one for what is proved, if anything is."""
    levels = result.by_tolerance
    tolerances = [level.tolerance for level in levels]
    groups = shown_groups(result.ambiguity)[:MOST_GROUPS]
    curves: dict[str, Sequence[Any]] = {name: [level.by_group[name] for level in levels] for name in groups}
    has_bounds = any(level.proved < 1 for level in levels)
    for (name, shares), (colour, marker) in zip((curves or {"all rows": levels}).items(), GROUP_STYLES, strict=False):
        reached = [100 * share.reached for share in shares]
        # Matplotlib leaves a label out of the legend if it starts with an underscore.
        ax.plot(tolerances, reached, marker=marker, color=colour, markersize=5, label=f" {label(name)}")
        if has_bounds:
            proved = [100 * share.proved for share in shares]
            ax.plot(tolerances, proved, ":", marker="_", color=colour, linewidth=1.2)
    ax.plot([], [], color=MIDDLE, label="reached by saved models")
    if has_bounds:
        ax.plot([], [], ":", color=MIDDLE, label="proved: no more")
    ax.set_xlabel(f"tolerance, in {'fidelity' if result.max_log_loss is None else 'logistic loss'}")
    ax.set_ylabel("ambiguity (% of the group)" if groups else "ambiguity (%)")
    ax.set_ylim(bottom=0)
    if tolerances[0] > 0:
        ax.set_xlim(left=0)
    tidy(ax)


def _draw_coefficients(ax: Axes, result: ExplorationResult) -> None:
    """Each range times its feature's standard deviation. One that leaves the picture ends in an arrow."""
    terms = dict(list(named_terms(result).items())[:MOST_BARS])
    honest, low, high, proved_low, proved_high = np.array(
        [
            term.spread * np.array([term.honest, term.low, term.high, term.proved_low, term.proved_high], dtype=float)
            for term in terms.values()
        ]
    ).T
    ends = np.abs(np.concatenate([honest, low, high]))
    ends = ends[np.isfinite(ends)]
    edge = 1.1 * max(min(ends.max(), 3 * np.quantile(ends, 0.8)), np.abs(honest).max()) or 1
    places = _label_bars(ax, list(terms), len(named_terms(result)))

    def bars(left: np.ndarray, right: np.ndarray, **style: Any) -> None:
        left, right = np.clip([left, right], -edge, edge)
        ax.barh(places, right - left, left=left, **style)

    bars(proved_low, proved_high, height=0.8, color=LIGHT, label="not ruled out by proof")
    bars(low, high, height=0.45, color=MIDDLE, label="reached by saved models")
    ax.plot(honest, places, "o", **HONEST)
    for beyond, side, marker in ((low < -edge, -edge, "<"), (high > edge, edge, ">")):
        ax.plot(np.full(beyond.sum(), side), places[beyond], marker, color=MIDDLE, markersize=9)
    ax.axvline(0, **RULE, label="zero", zorder=3)
    ax.set_xlim(-1.04 * edge, 1.04 * edge)
    ax.set_xlabel("weight, in log-odds for one standard deviation")


def _draw_reliance(ax: Axes, result: ExplorationResult) -> None:
    entries = sorted(result.reliance, key=lambda entry: -(entry.most or 0))[:MOST_BARS]
    honest, least, most = 100 * np.array([(entry.honest, entry.least, entry.most) for entry in entries], dtype=float).T
    places = _label_bars(ax, [entry.column for entry in entries], len(result.reliance))
    ax.barh(places, most - least, left=least, height=0.45, color=MIDDLE, label="reached by saved models")
    ax.plot(honest, places, "o", **HONEST)
    ax.axvline(0, color=MIDDLE, linewidth=0.6)
    spared = places[[bool(entry.can_do_without) for entry in entries]]
    if len(spared):
        ax.plot(0 * spared, spared, "D", color=RULE["color"], markersize=5, label="a model does without it", zorder=3)
    ax.use_sticky_edges = False
    ax.set_xlabel("fall in fidelity when the column is shuffled (points)")


def _label_bars(ax: Axes, names: list[str], total: int) -> np.ndarray:
    """Name a bar on each line, from the top down, and return their places."""
    places = np.arange(len(names))
    ax.set_yticks(places, [label(name, 36) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    if total > len(names):
        ax.set_title(f"the first {len(names)} of {total:,}", fontsize=9)
    tidy(ax)
    return places
