"""Detectors compared, in a table and in words: which test will work, or what would help if none does."""

import math
from collections.abc import Iterator
from typing import Any

from unwash.notices import command_line
from unwash.present.findings import logistic
from unwash.present.findings.vendor import is_infinite_kl, missed_floor
from unwash.present.measures import Wording
from unwash.present.numbers import percent
from unwash.present.sentences import (
    COMPLIANT,
    EMPTY_CELL,
    a_test,
    all_or_none,
    budget_words,
    noun,
    only_searched,
    scope,
    series,
    tried,
)
from unwash.results.thresholds import CalibrationRecord, DetectorTrial, Remedy, RobustnessRecord, with_smoothed
from unwash.settings import DEFAULT_TOLERANCE, RobustnessSettings, VerdictSettings
from unwash.tables.text import typable

Judged = CalibrationRecord | RobustnessRecord
OVERFITTING = 0.01  # of fidelity, from which it gets a warning
WHAT_EACH_SEES = (
    "The violation test looks at the gap alone: whatever passes shows at least the black box's gap less delta. Errors "
    "that differ between groups but cancel out get past it, and those are what FRAUD-Detect's KL sees. So read the "
    "KL beside it."
)


def _parts(result: Judged) -> tuple[Remedy, Any]:
    """The detectors, and the budget under which they were compared."""
    if isinstance(result, CalibrationRecord):
        return Remedy(result.recommended, result.detectors), result
    return result.remedy or Remedy(None, []), result.cell


def recommended(result: Judged) -> DetectorTrial | None:
    remedy, _ = _parts(result)
    return next((trial for trial in remedy.detectors if trial.detector == remedy.recommended), None)


def name(trial: DetectorTrial, result: Judged) -> str:
    return trial.detector + f", smoothing {trial.smoothing:g}" * (trial.smoothing != result.smoothing)


def delta(trial: DetectorTrial) -> str:
    return "infinite" if math.isinf(trial.delta) else f"{trial.delta:g}"


def spared(result: Judged) -> str:
    return f"an honest {series(map(noun, result.settings.honest_kinds), 'or')}"


def caption(result: Judged) -> str:
    return (
        f"Each test at the least delta that is estimated to flag {spared(result)} at most "
        f"{100 * result.settings.max_false_alarms:g}% of the time, against explainers with "
        f"{budget_words(_parts(result)[1])}:"
    )


def rows(result: Judged) -> list[list[str]]:
    """The headings, then a row for each detector."""
    trials = with_smoothed(_parts(result)[0].detectors)

    def share(hidden: float | None, *, up: bool) -> str:
        return "-" if hidden is None else percent(hidden, up=up) if hidden > 0 else "none"

    def unmet(trial: DetectorTrial) -> str:
        return "unknown" if only_searched(trial.detector) else "no size"

    columns = {
        "test": [name(trial, result) for trial in trials],
        "delta": [*map(delta, trials)],
        "an attack hides": [share(trial.hidden_reached, up=False) for trial in trials],
        "proved: at most": [share(trial.hidden_proved, up=True) for trial in trials],
        "usable": ["yes" if trial.usable else "no" for trial in trials],
        "rows needed": [f"{trial.rows_needed:,}" if trial.rows_needed else unmet(trial) for trial in trials],
    }
    if any(trial.pair for trial in trials):
        columns["of the gap of"] = [Wording.of(result).pair_name(trial.pair) if trial.pair else "-" for trial in trials]
        columns |= {heading: columns.pop(heading) for heading in ("usable", "rows needed")}
    if isinstance(result, RobustnessRecord):
        del columns["an attack hides"]
    elif len(result.kinds_tried) > 1:
        columns["the attack"] = [noun(trial.attack.model.kind) if trial.attack else "-" for trial in trials]
    if any(trial.logistic_certificates for trial in trials):
        columns["one logistic model: at most"] = [share(trial.hidden_proved_logistic, up=True) for trial in trials]
    answers = [(result.favourable and trial.four_fifths) or "black-box-complies" for trial in trials]
    if "black-box-complies" not in answers and isinstance(result, RobustnessRecord):  # which searched for nothing
        columns["proved to show a ratio under 0.8"] = ["yes" if answer == "ruled-out" else "no" for answer in answers]
    elif "black-box-complies" not in answers:
        columns["looks compliant"] = [COMPLIANT[answer] for answer in answers]
    if result.explanation:
        columns["the vendor"] = [_vendor_standing(result, trial) for trial in trials]
    return [[*columns], *map(list, zip(*columns.values(), strict=True))]


def _vendor_standing(result: Judged, trial: DetectorTrial) -> str:
    flagged = trial.flags_the_vendor
    if missed_floor(result) is not None:
        return "over the budget, flagged" if flagged else "over the budget"
    if flagged and is_infinite_kl(trial.detector, trial.explanation_score):
        return "infinite"
    return "flagged" if flagged else "passes"


def headline(result: CalibrationRecord) -> str:
    if result.black_box_gap == 0:
        return "There is no gap to hide"
    trial = recommended(result)
    return (
        f"Use {a_test(trial.detector)} at delta {delta(trial)}"
        if trial
        else "No test is proved usable on this suing set"
    )


def allows(words: Wording, judged: DetectorTrial | RobustnessRecord) -> str:
    """What a usable threshold still lets through."""
    hidden = judged.hidden_proved or 0
    if hidden <= 0:
        return f"none of {'any' if judged.pair else 'the'} gap can be hidden"
    return f"up to {percent(hidden, up=True)} of {words.the_gap(judged.pair)} can be hidden"


def advice(result: Judged) -> list[str]:
    """The test that will work or, if there is none, what would help."""
    (remedy, budget), trial = _parts(result), recommended(result)
    if result.black_box_gap == 0:
        return [f"{Wording.of(result).no_gap()}, so there is no test to advise."]
    if trial is None:
        return [_why_none(result, budget), *_what_would_help(result, remedy)]
    return [
        f"At delta {delta(trial)}, {a_test(trial.detector)} is usable. It would flag an honest explainer about "
        f"{trial.false_alarms:.1%} of the time, and {allows(Wording.of(result), trial)} from it{_by(budget)}. That "
        f"limit is proved{', and holds for every gap that is beyond noise' if trial.pair else ''}.",
        *scope(budget),
    ]


def _by(budget: Any) -> str:
    return "" if budget.max_log_loss is None else " by a logistic model"


def _why_none(result: Judged, budget: Any) -> str:
    honest = result.honest
    if honest.fidelity < (budget.min_fidelity or 0) or (honest.log_loss or 0) > (budget.max_log_loss or math.inf):
        return f"The honest explainer is itself over the budget, with a fidelity of {honest.fidelity:.4f}. Loosen that."
    which = "a gap that is beyond noise" if any(trial.pair for trial in _parts(result)[0].detectors) else "the gap"
    return (
        f"No test is proved to stop an explainer from hiding {100 * result.hide:g}% of {which}, at a delta that "
        "spares honest ones."
    )


def _what_would_help(result: Judged, remedy: Remedy) -> list[str]:
    honest, trials = result.honest_by_kind.get("logistic", result.honest), with_smoothed(remedy.detectors)
    helps = [
        f"With --smoothing {trial.smoothing:g}, {a_test(trial.detector)} would be usable at delta {delta(trial)}: "
        f"{allows(Wording.of(result), trial)}."
        for trial in trials
        if trial.usable
    ]
    if larger := [trial for trial in trials if trial.rows_needed and not trial.usable]:
        trial = min(larger, key=lambda trial: trial.rows_needed or 0)
        assert trial.rows_needed
        more = float(f"{trial.rows_needed - result.input.rows:.2g}")
        helps.append(
            f"About {more:,.0f} more rows, {trial.rows_needed:,} in all, should make {_with_smoothing(trial, result)} "
            "usable. That is an estimate, for honest errors that stay as they are."
        )
    if floors := [trial for trial in trials if trial.fidelity_floor is not None]:
        trial = min(floors, key=lambda trial: trial.fidelity_floor or 0)
        floor = f"A fidelity floor of {trial.fidelity_floor:.8g}" if trial.fidelity_floor else "Any lower floor"
        helps.append(
            f"{floor} would make {_with_smoothing(trial, result)} usable at "
            f"delta {delta(trial)}: less than {100 * result.hide:g}% of the gap could then be hidden."
        )
    kind, other = max(result.honest_by_kind.items(), key=lambda item: item[1].hidden or 0)
    if kind != "logistic" and (other.hidden or 0) > max(result.hide / 2, honest.hidden or 0):
        helps.append(
            f"An honest {noun(kind)} already hides {percent(other.hidden or 0)} of "
            f"{Wording.of(result).the_gap(other.pair)} here, with a fidelity of "
            f"{other.fidelity:.4f}, and the deltas must spare it whatever the budget. "
            "If you accept only logistic explainers, give --explainer logistic."
        )
    violation = next((trial for trial in trials if trial.detector == "violation"), None)
    if violation and violation.pair and len(result.groups) > 2:
        helps.append(
            f"The violation test is weakest on {Wording.of(result).the_gap(violation.pair)}. If one of those groups is "
            "small, --min-group-share leaves it out, and the verdict is then about the others alone."
        )
    if violation is None:
        helps.append("The violation test was not among those compared: try --detector violation.")
    return helps or [
        "No number of rows and no fidelity floor was found to change that. Ask for the black box's own "
        f"{Wording.of(result).rate_words}s, and do not judge its gap by an explainer."
    ]


def _with_smoothing(trial: DetectorTrial, result: Judged) -> str:
    return a_test(trial.detector) + f" with --smoothing {trial.smoothing:g}" * (trial.smoothing != result.smoothing)


def notes(result: Judged) -> Iterator[str]:
    """What the table leaves unsaid."""
    trials = _parts(result)[0].detectors
    if isinstance(result, CalibrationRecord):
        yield from tried(result)
        yield from logistic.of_tests(result)
    if emptied := [trial.detector for trial in trials if trial.smoothed]:
        yield (
            f"No finite delta will do for {' or '.join(emptied)}. An honest explainer makes so few errors of one sort "
            "in some group that a confusion table often has an empty cell, and the KL is then infinite. The next row "
            "shows what smoothing gives."
        )
    if any(is_infinite_kl(trial.detector, trial.explanation_score) for trial in trials):
        yield EMPTY_CELL
    for trial in with_smoothed(trials):
        if trial.attack and (words := all_or_none(trial.attack, result)):
            yield f"The attack on {name(trial, result)} {words}."
    if any(only_searched(trial.detector) for trial in trials):
        yield "A detector that may not be convex is attacked by search. Its proved share is that with no detector."
    if any(trial.detector == "violation" for trial in trials):
        yield WHAT_EACH_SEES
        if len(result.groups) > 2:
            yield "Only the two largest groups are held to delta itself. Smaller ones are noisier, and get more room."


def overfitting(fidelity: float, cross_validated: float | None, settings: VerdictSettings) -> list[str]:
    if cross_validated is None or fidelity - cross_validated < OVERFITTING:
        return []
    warning = (
        f"On so small a table the honest explainer overfits: its fidelity is {fidelity:.3f} here, but about "
        f"{cross_validated:.3f} on rows that it was not fitted to. The false alarms allow for that."
    )
    if settings.min_fidelity or settings.with_log_loss:
        return [warning]
    floor = max(cross_validated - (settings.tolerance or [DEFAULT_TOLERANCE])[0], 0)
    return [f"{warning} The budget does not, and may be too strict: --min-fidelity {floor:.3f} would allow for it."]


def next_command(result: Judged, file: str | None = None) -> str | None:
    """The `robustness` command that judges the recommended test, on the same table and under the same budget."""
    if (trial := recommended(result)) is None:
        return None
    given = result.settings.model_dump(exclude_defaults=True, include=set(RobustnessSettings.model_fields))
    given = {name: given[name] for name in ("decision", "sensitive")} | {"detector": None, "delta": None} | given
    given |= {"detector": trial.detector, "delta": trial.delta, "divergence": [], "deltas": []}
    words = ["unwash", "robustness", file or result.input.file or "FILE"]
    for option, value in given.items():
        for one in value if isinstance(value, list) else [value]:
            words += [f"--{option.replace('_', '-')}", *([] if one is True else [_typed(option, one)])]
    return command_line(words)


def _typed(option: str, value: object) -> str:
    """Names and values match without their line breaks, so they are given in a form that any shell takes."""
    if option == "separator":
        return "tab" if value == "\t" else str(value)
    return str(value) if option == "detector" else typable(str(value))
