"""Each group's rate under the black box, and under the explainer that was audited."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from unwash.reports.plots.canvas import DARK, RULE, label, tidy
from unwash.reports.wording import black_box

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

MOST_BARS = 8  # of each model, so that the picture fits on the first page


def rates_figure(result: VendorAuditResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    ax = figure.subplots()
    count = _draw(ax, result)
    figure.set_size_inches(5.6, min(1.15 + 0.45 * count, 3.3))
    if result.audits:
        figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=10)
    return figure


def plot_rates(result: VendorAuditResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if ax is None:
        from matplotlib import pyplot

        return rates_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7)
    return ax


def _draw(ax: Axes, result: VendorAuditResult) -> int:
    """A bar for each model and group, in the rate that the verdict is most about. Returns the number of groups."""
    findings = result.black_box
    words = black_box.wording_of(result, findings)
    audit = result.worst
    worst_pair = audit.checks.gap.pairs[0] if audit else None
    rate = worst_pair.rate if worst_pair and worst_pair.outcome != "pass" else findings.rate
    rows = [row for row in findings.rates if row.rate == rate and row.group not in black_box.tiny_groups(findings)]
    needed = {*(row.group for row in rows[:1] + rows[-1:]), *(worst_pair.groups if worst_pair else ())}
    chosen = sorted(rows, key=lambda row: (row.group not in needed, -row.rows))[:MOST_BARS]
    shown = [row for row in rows if row in chosen]

    series = {"black box": ([row.value for row in shown], DARK)}
    if audit:
        explained = {row.group: row.explainer for row in audit.rates if row.rate == rate}
        name = label(audit.explanation) if len(result.explainers) > 1 else "explainer"
        series[f"{name} "] = ([explained[row.group] for row in shown], RULE["color"])
    height = 0.76 / len(series)
    places = np.arange(len(shown))
    for number, (name, (values, colour)) in enumerate(series.items()):
        offset = (number - (len(series) - 1) / 2) * height
        bars = ax.barh(places + offset, values, height * 0.92, color=colour, label=f" {name}".rstrip())
        ax.bar_label(bars, [f"{value:.1%}" for value in values], padding=3, fontsize=9.5 if len(shown) < 6 else 8)
    ax.set_yticks(places, [label(row.group, 22) for row in shown])
    ax.invert_yaxis()
    ax.set_ylabel(label(" & ".join(result.settings.sensitive)), fontsize=10)
    ax.margins(x=0.14)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(axis="x", nbins=5)
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= min(ax.get_xlim()[1], 1)])
    decision = label(black_box.given(words), 40)
    remarks = {
        "true-positive": ", of those with a positive outcome",
        "false-positive": ", of those with a negative outcome",
    }
    caption = f"share {decision}{remarks.get(rate, '')}"
    if len(shown) < len(findings.groups):
        caption += f" ({len(shown)} of {len(findings.groups)} groups)"
    ax.set_xlabel(caption + (", on synthetic data" if result.input.synthetic else ""), fontsize=10)
    tidy(ax)
    ax.tick_params(axis="y", labelsize=10, length=0)
    return len(shown)
