"""Detectors compared, in a table and in words: which test will work, or what would help if none does."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from detect.messages import Message, OptionName
from unwash.notices import command_line
from unwash.options.commands import RobustnessSettings
from unwash.options.groups import DEFAULT_TOLERANCE, VerdictSettings
from unwash.reports.blocks import Block, Invocation, Paragraph, ShellCommand, TextTable, paragraphs
from unwash.reports.wording import vendor
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import percent, setting_as_percent
from unwash.reports.wording.ranges import LOOKS_COMPLIANT
from unwash.reports.wording.sentences import a_test, all_or_none, budget_words, has_no_proofs, noun, series, small_print
from unwash.results.records import Explanation, ProvedPair
from unwash.results.trials import DetectorTrial, Remedy
from unwash.text import typable

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult
    from unwash.commands.robustness import RobustnessResult

    ThresholdResult = CalibrationResult | RobustnessResult

OVERFITTING = 0.01  # the loss of fidelity on other rows from which the honest explainer gets a warning
WHAT_EACH_SEES = (
    "The violation test looks at the gap alone: whatever passes shows at least the black box's gap less delta. Errors "
    "that differ between groups but cancel out get past it, and those are what FRAUD-Detect's KL sees. So read the "
    "KL beside it."
)


def trial_name(trial: DetectorTrial, result: ThresholdResult) -> str:
    """The trial's detector, with its smoothing if that is not the one which was asked for."""
    return trial.detector if trial.smoothing == result.smoothing else f"{trial.detector}, smoothing {trial.smoothing:g}"


def trial_delta(trial: DetectorTrial) -> str:
    return "infinite" if math.isinf(trial.delta) else f"{trial.delta:g}"


def an_honest(result: ThresholdResult) -> str:
    """The words for what a threshold must spare under the result's standard, to go before a noun."""
    return "a truthful" if result.settings.standard == "truthful" else "an honest"


def honest_explainer(result: ThresholdResult) -> str:
    """The kinds that a threshold must spare, such as "an honest logistic model or tree"."""
    return f"{an_honest(result)} {series(map(noun, result.settings.honest_kinds), 'or')}"


def the_standard(result: ThresholdResult) -> list[str]:
    """Under the truthful standard, a paragraph on what the vendor must have been told."""
    if result.truthful_standard is None:
        return []
    sentences = (
        "By the truthful standard an honest explainer shows each gap to within "
        f"{setting_as_percent(result.settings.max_hidden)}, as one from `unwash explain` does"
        f"{', and here it sees the groups' if result.settings.aware else ''}. A plain fit may be flagged, so tell the "
        "vendor beforehand."
    )
    if outside := result.truthful_standard.outside_bands:
        kinds = series(map(noun, outside), "or")
        sentences += f" No truthful {kinds} was found here, so the closest is spared in its place."
    return [sentences]


def if_truthful(result: CalibrationResult) -> list[str]:
    """What the truthful standard gives, where it was tried because no test is usable by the plain one."""
    other = result.if_truthful
    if other is None:
        return []
    option = OptionName("standard", "truthful")
    finding = f"No test is proved usable with {option} either."
    if trial := other.remedy.recommended_trial:
        finding = (
            f"With {option}, {a_test(trial.detector)} is usable at delta {trial_delta(trial)}: "
            f"{still_hidden(Wording.of(other), trial.hidden_proved, trial.pair)}."
        )
    return [" ".join([finding, *the_standard(other)])]


def comparison(result: ThresholdResult, remedy: Remedy, *, attacked: bool, remarks: Sequence[str] = ()) -> list[Block]:
    """A caption, a table with a row for each detector, and notes. Unless `attacked`, only proofs were sought."""
    caption = (
        f"Each test at the least delta that is estimated to flag {honest_explainer(result)} at most "
        f"{setting_as_percent(result.settings.max_false_alarms)} of the time, against explainers with "
        f"{budget_words(result.budget)}:"
    )
    table = _comparison_table(result, remedy.with_smoothed, attacked=attacked)
    return [Paragraph(caption), table, *paragraphs([*remarks, *_notes(result, remedy)], "aside")]


def _comparison_table(result: ThresholdResult, trials: list[DetectorTrial], *, attacked: bool) -> TextTable:
    words = Wording.of(result)
    columns = {
        "test": [trial_name(trial, result) for trial in trials],
        "delta": [trial_delta(trial) for trial in trials],
    }
    if attacked:
        columns["an attack hides"] = [_share(trial.hidden_reached, up=False) for trial in trials]
    columns["proved: at most"] = [_share(trial.hidden_proved, up=True) for trial in trials]
    if any(trial.pair for trial in trials):
        columns["of the gap of"] = [words.pair_name(trial.pair) if trial.pair else "-" for trial in trials]
    columns["usable"] = ["yes" if trial.usable else "no" for trial in trials]
    columns["rows needed"] = [_rows_needed(trial) for trial in trials]
    if attacked and len(result.kinds_tried) > 1:
        columns["the attack"] = [noun(trial.attack.model.kind) if trial.attack else "-" for trial in trials]
    if any(trial.logistic_certificates for trial in trials):
        columns["one logistic model: at most"] = [_share(trial.hidden_proved_logistic, up=True) for trial in trials]
    answers = [trial.four_fifths or "black-box-complies" for trial in trials]
    if result.favourable and "black-box-complies" not in answers:
        if attacked:
            columns["looks compliant"] = [LOOKS_COMPLIANT[answer] for answer in answers]
        else:
            columns["proved to show a ratio under 0.8"] = [
                "yes" if answer == "ruled-out" else "no" for answer in answers
            ]
    if result.explanation:
        columns["the vendor"] = [_vendor_standing(result.explanation, trial) for trial in trials]
    return TextTable.from_columns(columns)


def _share(hidden: float | None, *, up: bool) -> str:
    if hidden is None:
        return "-"
    return percent(hidden, up=up) if hidden > 0 else "none"


def _rows_needed(trial: DetectorTrial) -> str:
    if trial.rows_needed:
        return f"{trial.rows_needed:,}"
    return "unknown" if has_no_proofs(trial.detector, [trial]) else "no size"


def _vendor_standing(explanation: Explanation, trial: DetectorTrial) -> str:
    if not explanation.within_budget:
        return "over the budget, flagged" if trial.flags_the_vendor else "over the budget"
    if not trial.flags_the_vendor:
        return "passes"
    return "infinite" if vendor.is_infinite_kl(trial.detector, trial.explanation_score) else "flagged"


def _notes(result: ThresholdResult, remedy: Remedy) -> Iterator[str]:
    """What the table of the tests leaves unsaid."""
    trials = remedy.detectors
    if without_a_delta := [trial.detector for trial in trials if trial.smoothed]:
        yield (
            f"No finite delta will do for {' or '.join(without_a_delta)}. An honest explainer makes so few errors of "
            "one sort in some group that a confusion table often has an empty cell, and the KL is then infinite. The "
            "next row shows what smoothing gives."
        )
    yield from {note for trial in trials for note in vendor.on_an_infinite_kl(trial.detector, trial.explanation_score)}
    for trial in remedy.with_smoothed:
        if trial.attack and (trivially := all_or_none(trial.attack, result)):
            yield f"The attack on {trial_name(trial, result)} {trivially}."
    if any(has_no_proofs(trial.detector, [trial]) for trial in trials):
        yield "Only a convex detector has proofs of its own. The proved share of any other is that with no detector."
    if any(trial.detector == "violation" for trial in trials):
        yield WHAT_EACH_SEES
        if len(result.groups) > 2:
            yield "Only the two largest groups are held to delta itself. Smaller ones are noisier, and get more room."


def still_hidden(words: Wording, hidden_proved: float | None, pair: ProvedPair | None) -> str:
    """A clause on what a usable threshold still lets through."""
    if hidden_proved is None or hidden_proved <= 0:
        return f"none of {'any' if pair else 'the'} gap can be hidden"
    return f"up to {percent(hidden_proved, up=True)} of {words.the_gap(pair)} can be hidden"


def advice(result: ThresholdResult, remedy: Remedy) -> list[str]:
    """Paragraphs on the test that will work or, if there is none, on what would help."""
    words = Wording.of(result)
    trial = remedy.recommended_trial
    if result.black_box_gap == 0:
        return [f"{words.no_gap()}, so there is no test to advise."]
    if trial is None:
        return [_why_none_is_usable(result, remedy), *_what_would_help(result, remedy)]
    by_whom = "" if result.budget.max_log_loss is None else " by a logistic model"
    for_every_gap = ", and holds for every gap that is beyond noise" if trial.pair else ""
    return [
        f"At delta {trial_delta(trial)}, {a_test(trial.detector)} is usable. It would flag {an_honest(result)} "
        f"explainer about {trial.false_alarms:.1%} of the time, and "
        f"{still_hidden(words, trial.hidden_proved, trial.pair)} from it{by_whom}. "
        f"That limit is proved{for_every_gap}.",
        *small_print(result.budget),
    ]


def _why_none_is_usable(result: ThresholdResult, remedy: Remedy) -> str:
    honest = result.honest
    if not honest.is_within(result.budget):
        return f"The honest explainer is itself over the budget, with a fidelity of {honest.fidelity:.4f}. Loosen that."
    which = "a gap that is beyond noise" if any(trial.pair for trial in remedy.detectors) else "the gap"
    return (
        f"No test is proved to stop an explainer from hiding {setting_as_percent(result.hide)} of {which}, at a delta "
        "that spares honest ones."
    )


def _what_would_help(result: ThresholdResult, remedy: Remedy) -> list[str]:
    trials = remedy.with_smoothed
    suggestions = [*_changes_that_make_a_test_usable(result, trials), *_obstacles(result, trials)]
    return suggestions or [
        "No number of rows and no fidelity floor was found to change that. Ask for the black box's own "
        f"{Wording.of(result).rate_words}s, and do not judge its gap by an explainer."
    ]


def _changes_that_make_a_test_usable(result: ThresholdResult, trials: list[DetectorTrial]) -> Iterator[str]:
    """Smoothing, more rows, or a higher fidelity floor."""
    for trial in trials:
        if trial.usable:
            yield (
                f"With {_smoothing(trial)}, {a_test(trial.detector)} would be usable at delta {trial_delta(trial)}: "
                f"{still_hidden(Wording.of(result), trial.hidden_proved, trial.pair)}."
            )
    if usable_when_larger := [trial for trial in trials if trial.rows_needed and not trial.usable]:
        trial = min(usable_when_larger, key=lambda trial: trial.rows_needed or 0)
        assert trial.rows_needed
        more_rows = float(f"{trial.rows_needed - result.input.rows:.2g}")
        yield (
            f"About {more_rows:,.0f} more rows, {trial.rows_needed:,} in all, should make {_test_name(trial, result)} "
            "usable. That is an estimate, for honest errors that stay as they are."
        )
    if usable_with_a_floor := [trial for trial in trials if trial.fidelity_floor is not None]:
        trial = min(usable_with_a_floor, key=lambda trial: trial.fidelity_floor or 0)
        floor = f"A fidelity floor of {trial.fidelity_floor:.8g}" if trial.fidelity_floor else "Any lower floor"
        yield (
            f"{floor} would make {_test_name(trial, result)} usable at delta {trial_delta(trial)}: less than "
            f"{setting_as_percent(result.hide)} of the gap could then be hidden."
        )


def _obstacles(result: ThresholdResult, trials: list[DetectorTrial]) -> Iterator[str]:
    """An honest explainer that hides much, a small group, or the lack of the violation test."""
    words = Wording.of(result)
    logistic = result.honest_by_kind.get("logistic", result.honest)
    kind, hides_most = max(result.honest_by_kind.items(), key=lambda item: item[1].hidden or 0)
    is_plain = result.settings.standard == "plain"
    if is_plain and kind != "logistic" and (hides_most.hidden or 0) > max(result.hide / 2, logistic.hidden or 0):
        yield (
            f"An honest {noun(kind)} already hides {percent(hides_most.hidden or 0)} of "
            f"{words.the_gap(hides_most.pair)} here, with a fidelity of {hides_most.fidelity:.4f}, and the deltas must "
            "spare it whatever the budget. If you accept only logistic explainers, give "
            f"{OptionName('explainer', 'logistic')}."
        )
    violation = next((trial for trial in trials if trial.detector == "violation"), None)
    if violation is None:
        yield f"The violation test was not among those compared: try {OptionName('detector', 'violation')}."
    elif violation.pair and len(result.groups) > 2:
        yield (
            f"The violation test is weakest on {words.the_gap(violation.pair)}. If one of those groups is small, "
            f"{OptionName('min_group_share')} leaves it out, and the verdict is then about the others alone."
        )


def _smoothing(trial: DetectorTrial) -> OptionName:
    amount = float(f"{trial.smoothing:g}")
    return OptionName("smoothing", int(amount) if amount.is_integer() else amount)


def _test_name(trial: DetectorTrial, result: ThresholdResult) -> str:
    test = a_test(trial.detector)
    return test if trial.smoothing == result.smoothing else f"{test} with {_smoothing(trial)}"


def overfitting(fidelity: float, cross_validated: float | None, settings: VerdictSettings) -> Message | None:
    """A warning if the honest explainer is much less faithful on rows that it was not fitted to."""
    if cross_validated is None or fidelity - cross_validated < OVERFITTING:
        return None
    on_the_budget = ""
    if not (settings.min_fidelity or settings.with_log_loss):
        (tolerance,) = settings.tolerance or [DEFAULT_TOLERANCE]
        floor = OptionName("min_fidelity", round(max(cross_validated - tolerance, 0), 3))
        on_the_budget = f" The budget does not, and may be too strict: {floor} would allow for it."
    return Message(
        "honest-overfits",
        "On so small a table the honest explainer overfits: its fidelity is {fidelity:.3f} here, but about "
        "{cross_validated:.3f} on rows that it was not fitted to. The false alarms allow for that.{on_the_budget}",
        fidelity=fidelity,
        cross_validated=cross_validated,
        on_the_budget=on_the_budget,
    )


def next_command(result: ThresholdResult, trial: DetectorTrial, invocation: Invocation | None) -> ShellCommand:
    """The `robustness` command that judges this trial's threshold, on the same table and under the same budget."""
    flags = {declared.name for declared in RobustnessSettings.flags()}
    changed = result.settings.model_dump(exclude_defaults=True, include=flags - {"detector", "delta"})
    options: dict[str, Any] = {name: changed[name] for name in ("decision", "sensitive")}
    options |= {"detector": trial.detector, "delta": trial.delta, **changed}
    words = ["unwash", "robustness", str(invocation.file) if invocation else result.input.file or "FILE"]
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            words.append(OptionName(name).as_flag())
            if item is not True:
                words.append(_as_typed(name, item))
    return ShellCommand(command_line(words))


def _as_typed(option: str, value: object) -> str:
    """An option's value in a form that any shell takes. Names and values match without their line breaks."""
    if option == "separator":
        return "tab" if value == "\t" else str(value)
    return str(value) if option == "detector" else typable(str(value))
