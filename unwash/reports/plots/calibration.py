"""The share of the gap that can be hidden from each detector, at its calibrated threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from detect.measures.base import FOUR_FIFTHS
from unwash.reports.plots.canvas import add_title, new_panels, plot
from unwash.reports.plots.fitting import font_size
from unwash.reports.plots.legends import add_legend
from unwash.reports.plots.panel import Panel
from unwash.reports.plots.scales import budget_wordings
from unwash.reports.wording.numbers import percent, setting_as_percent
from unwash.reports.wording.sentences import SMALL_PRINT
from unwash.reports.wording.trials import trial_delta, trial_name

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult


def calibration_figure(result: CalibrationResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    (panel,) = new_panels(figure, (7.4, 1.9 + 0.55 * len(result.remedy.with_smoothed)))
    _draw(panel, result)
    add_legend(figure, 3)
    add_title(figure, "What can be hidden from each test", is_synthetic=result.input.synthetic)
    return figure


def plot_calibration(result: CalibrationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    return plot(result, ax, _draw, calibration_figure, legend=legend)


def _draw(panel: Panel, result: CalibrationResult) -> None:
    """For each test, a wide bar for the share that is proved the most, and a narrow one for the share reached."""
    ax = panel.ax
    trials = result.remedy.with_smoothed
    deltas = {trial_name(trial, result): f"delta {trial_delta(trial)}" for trial in trials}
    rows = panel.name_places("y", [trial_name(trial, result) for trial in trials], deltas)
    proved = [100 * max(trial.hidden_proved or 0, 0) for trial in trials]
    reached = [100 * max(trial.hidden_reached or 0, 0) for trial in trials]
    who = "nothing" if result.max_log_loss is None else "no logistic model*"
    ax.barh(rows, proved, height=0.7, **panel.area(panel.light))
    ax.barh(rows, reached, height=0.3, **panel.area(panel.middle))
    panel.key(f"proved: {who} hides more", panel.area(panel.light))
    panel.key("reached by one model", panel.area(panel.middle))
    ax.axvline(100 * result.hide, **panel.line(panel.ink, dashes="-."), label="evasion")
    if trials[0].four_fifths not in (None, "black-box-complies") and result.favourable and not trials[0].pair:
        share_to_comply = 1 - (1 - FOUR_FIFTHS) / result.black_box_gap
        ax.axvline(100 * share_to_comply, **panel.rule(), label=f"the ratio reaches {FOUR_FIFTHS}")
    if result.max_log_loss is not None:
        panel.footnote(f"* {SMALL_PRINT}")

    end = max(panel.end_for_notes(max(proved), len("100%")) or 0, 105)
    panel.show("x", 0, end)
    panel.ticks("x", range(0, 101, 25 if panel.width > 20 * font_size("xtick.labelsize", 1) else 50))
    for row, share, trial in zip(rows, proved, trials, strict=True):
        text = "-" if trial.hidden_proved is None else percent(max(trial.hidden_proved, 0), up=True)
        wordings = [text]
        if trial is result.remedy.recommended_trial:
            wordings = [f"{text}, recommended", f"{text}, rec.", text]
        panel.note(wordings, Bbox.from_extents(share, row - 0.5, end, row + 0.5), ax.transData)

    measure = "" if result.measure == "parity" else f"{result.settings.measure} "
    whose = "worst pair's" if trials[0].pair else "black box's"
    in_full = f"share of the {whose} {measure}gap that is hidden (%)"
    panel.label("x", in_full, "share of the gap hidden (%)", "gap hidden (%)", "% hidden", "%")
    alarms = setting_as_percent(result.settings.max_false_alarms)
    budget, brief_budget, *_ = budget_wordings(result.budget)
    brief_alarms = f"about {alarms} false alarms"
    panel.title(f"an estimated {alarms} of false alarms, {budget}", f"{brief_alarms}, {brief_budget}", brief_alarms, "")
