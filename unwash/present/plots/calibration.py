"""The share of the gap that can be hidden from each detector, at its calibrated threshold."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect.measures.base import FOUR_FIFTHS
from unwash.present import remedies
from unwash.present.numbers import percent
from unwash.present.plots.canvas import DARK, LIGHT, MIDDLE, RULE, label, tidy
from unwash.present.sentences import SMALL_PRINT, budget_words
from unwash.results.thresholds import CalibrationRecord, with_smoothed


def calibration_figure(result: CalibrationRecord, figure: Figure | None = None) -> Figure:
    figure = figure or Figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(7.4, 1.9 + 0.55 * len(with_smoothed(result.detectors)))
    _draw(figure.subplots(), result)
    footnote = None if result.max_log_loss is None else f"* {SMALL_PRINT}"
    figure.legend(
        loc="outside lower center",
        ncols=2 if result.detectors[0].four_fifths else 3,
        frameon=False,
        fontsize=8.5,
        title=footnote,
        title_fontsize=8.5,
    )
    figure.suptitle("What can be hidden from each test" + ", on synthetic data" * result.input.synthetic, fontsize=11.5)
    return figure


def plot_calibration(result: CalibrationRecord, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return calibration_figure(result, pyplot.figure()).axes[0]
    _draw(ax, result)
    ax.legend(fontsize=7, title=None if result.max_log_loss is None else f"* {SMALL_PRINT}", title_fontsize=7)
    return ax


def _draw(ax: Axes, result: CalibrationRecord) -> None:
    trials = with_smoothed(result.detectors)
    places = range(len(trials))
    proved, reached = (
        [100 * max(getattr(trial, share) or 0, 0) for trial in trials] for share in ("hidden_proved", "hidden_reached")
    )
    who = "nothing" if result.max_log_loss is None else "no logistic model*"
    ax.barh(places, proved, height=0.7, color=LIGHT, label=f"proved: {who} hides more")
    ax.barh(places, reached, height=0.3, color=MIDDLE, label="reached by one model")
    ax.axvline(100 * result.hide, color=DARK, linewidth=1.1, linestyle="-.", label="evasion")
    if trials[0].four_fifths not in (None, "black-box-complies") and result.favourable and not trials[0].pair:
        share = 1 - (1 - FOUR_FIFTHS) / result.black_box_gap
        ax.axvline(100 * share, **RULE, label=f"the ratio reaches {FOUR_FIFTHS}")
    for at, trial in enumerate(trials):
        words = "-" if trial.hidden_proved is None else percent(max(trial.hidden_proved, 0), up=True)
        words += ", recommended" * (trial is remedies.recommended(result))
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(proved[at] + 1.5, at, words, va="center", size=8.5, bbox=box)
    ax.set_yticks(places, [f"{label(remedies.name(one, result))}\ndelta {remedies.delta(one)}" for one in trials])
    ax.set(xlim=(0, 112), ylim=(len(trials) - 0.4, -0.6), xticks=range(0, 101, 25))
    named = "" if result.measure == "parity" else f"{result.settings.measure} "
    whose = "worst pair's" if trials[0].pair else "black box's"
    ax.set_xlabel(f"share of the {whose} {named}gap that is hidden (%)")
    ax.set_title(
        f"an estimated {100 * result.settings.max_false_alarms:g}% of false alarms, {budget_words(result)}", fontsize=10
    )
    tidy(ax)
