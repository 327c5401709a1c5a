"""Each group's rate under the black box, and under the explainer that was audited."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from unwash.reports.plots.canvas import new_panels, plot
from unwash.reports.plots.fitting import SpacedAutoLocator
from unwash.reports.plots.legends import add_legend
from unwash.reports.plots.names import entry, short_name
from unwash.reports.plots.panel import Panel
from unwash.reports.wording import black_box

if TYPE_CHECKING:
    from unwash.commands.audit import VendorAuditResult

MOST_BARS = 8  # of each model, so that the picture fits on the first page
REMARKS = {
    "true-positive": ", of those with a positive outcome",
    "false-positive": ", of those with a negative outcome",
}


class _Shares(SpacedAutoLocator):
    """Ticks up to 100%, on an axis that may run further to hold the figures beside the bars."""

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        self.set_params(nbins=5, steps=[1, 2, 5, 10])
        return [tick for tick in super().tick_values(vmin, vmax) if tick <= 1]


def rates_figure(result: VendorAuditResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    _, shown = _rates_to_show(result, MOST_BARS)
    (panel,) = new_panels(figure, (5.6, min(1.15 + 0.45 * len(shown), 3.3)))
    _draw(panel, result)
    if result.audits:
        add_legend(figure, 2, "upper")
    return figure


def plot_rates(result: VendorAuditResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    return plot(result, ax, _draw, rates_figure, legend=legend)


def _rates_to_show(result: VendorAuditResult, most: int) -> tuple[Any, list[Any]]:
    """The rate that the verdict is most about, and its rows for the groups that the verdict needs and the largest."""
    findings = result.black_box
    worst_pair = result.worst.checks.gap.pairs[0] if result.worst else None
    rate = worst_pair.rate if worst_pair and worst_pair.outcome != "pass" else findings.rate
    rows = [row for row in findings.rates if row.rate == rate and row.group not in black_box.tiny_groups(findings)]
    needed = {*(row.group for row in rows[:1] + rows[-1:]), *(worst_pair.groups if worst_pair else ())}
    chosen = sorted(rows, key=lambda row: (row.group not in needed, -row.rows))[: max(most, len(needed))]
    return rate, [row for row in rows if row in chosen]


def _draw(panel: Panel, result: VendorAuditResult) -> None:
    """A bar for each model and group."""
    ax = panel.ax
    rate, shown = _rates_to_show(result, panel.rows_that_fit(MOST_BARS))
    series = [("black box", [row.value for row in shown], panel.ink)]
    if audit := result.worst:
        explained = {row.group: row.explainer for row in audit.rates if row.rate == rate}
        name = short_name(audit.explanation) if len(result.explainers) > 1 else "explainer"
        series.append((name, [explained[row.group] for row in shown], panel.accent()))

    places = panel.name_places("y", [row.group for row in shown])
    longest = max((value for _, values, _ in series for value in values if value > 0), default=1)
    end = panel.end_for_notes(longest, len("10.0%"))
    height = 0.8 / len(series)
    for number, (name, values, colour) in enumerate(series):
        middles = places + (number - (len(series) - 1) / 2) * height
        ax.barh(middles, values, 0.92 * height, **panel.area(colour), label=entry(name))
        if end is None:
            continue
        for middle, value in zip(middles, values, strict=True):
            room = Bbox.from_extents(value, middle - height / 2, end, middle + height / 2)
            panel.note([f"{value:.1%}"], room, ax.transData)
    panel.show("x", 0, end or 1.05 * longest)
    ax.xaxis.set_major_locator(_Shares())
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(axis="y", length=0)

    columns = " & ".join(result.settings.sensitive)
    panel.label("y", short_name(columns, 40), short_name(columns, 20), "group")
    findings = result.black_box
    share = f"share {short_name(black_box.given(black_box.wording_of(result, findings)), 40)}"
    count = f" ({len(shown)} of {len(findings.groups)} groups)" if len(shown) < len(findings.groups) else ""
    caption = f"{share}{REMARKS.get(rate, '')}{count}"
    source = ", on synthetic data" if result.input.synthetic else ""
    brief = f"{rate} rate" if rate in REMARKS else share
    panel.label("x", caption + source, caption, brief + count, brief, "rate")
