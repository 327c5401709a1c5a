"""The share of the gap that can be hidden from each detector, at its calibrated threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.measures.base import FOUR_FIFTHS
from unwash.reports.plots.canvas import DARK, LIGHT, MIDDLE, RULE, label, tidy
from unwash.reports.wording.numbers import percent, setting_as_percent
from unwash.reports.wording.sentences import SMALL_PRINT, budget_words
from unwash.reports.wording.trials import trial_delta, trial_name

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult


def calibration_figure(result: CalibrationResult, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7.4, 1.9 + 0.55 * len(result.remedy.with_smoothed))
    _draw(figure.subplots(), result)
    figure.legend(
        loc="outside lower center",
        ncols=2 if result.detectors[0].four_fifths else 3,
        frameon=False,
        fontsize=8.5,
        title=_footnote(result),
        title_fontsize=8.5,
    )
    source = ", on synthetic data" if result.input.synthetic else ""
    figure.suptitle(f"What can be hidden from each test{source}", fontsize=11.5)
    return figure


def plot_calibration(result: CalibrationResult, ax: Axes | None, *, legend: bool = True) -> Axes:
    """Draw on these axes or, given None, in a new figure."""
    if ax is None:
        from matplotlib import pyplot

        return calibration_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7, title=_footnote(result), title_fontsize=7)
    return ax


def _footnote(result: CalibrationResult) -> str | None:
    return None if result.max_log_loss is None else f"* {SMALL_PRINT}"


def _draw(ax: Axes, result: CalibrationResult) -> None:
    """For each test, a wide bar for the share that is proved the most, and a narrow one for the share reached."""
    trials = result.remedy.with_smoothed
    rows = range(len(trials))
    proved = [100 * max(trial.hidden_proved or 0, 0) for trial in trials]
    reached = [100 * max(trial.hidden_reached or 0, 0) for trial in trials]
    who = "nothing" if result.max_log_loss is None else "no logistic model*"
    ax.barh(rows, proved, height=0.7, color=LIGHT, label=f"proved: {who} hides more")
    ax.barh(rows, reached, height=0.3, color=MIDDLE, label="reached by one model")
    ax.axvline(100 * result.hide, color=DARK, linewidth=1.1, linestyle="-.", label="evasion")
    if trials[0].four_fifths not in (None, "black-box-complies") and result.favourable and not trials[0].pair:
        share_to_comply = 1 - (1 - FOUR_FIFTHS) / result.black_box_gap
        ax.axvline(100 * share_to_comply, **RULE, label=f"the ratio reaches {FOUR_FIFTHS}")
    for row, trial in enumerate(trials):
        text = "-" if trial.hidden_proved is None else percent(max(trial.hidden_proved, 0), up=True)
        if trial is result.remedy.recommended_trial:
            text += ", recommended"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(proved[row] + 1.5, row, text, va="center", size=8.5, bbox=box)
    ax.set_yticks(rows, [f"{label(trial_name(trial, result))}\ndelta {trial_delta(trial)}" for trial in trials])
    ax.set(xlim=(0, 112), ylim=(len(trials) - 0.4, -0.6), xticks=range(0, 101, 25))
    measure = "" if result.measure == "parity" else f"{result.settings.measure} "
    whose = "worst pair's" if trials[0].pair else "black box's"
    ax.set_xlabel(f"share of the {whose} {measure}gap that is hidden (%)")
    false_alarms = setting_as_percent(result.settings.max_false_alarms)
    ax.set_title(f"an estimated {false_alarms} of false alarms, {budget_words(result.budget)}", fontsize=10)
    tidy(ax)
