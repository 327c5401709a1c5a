"""The report of `unwash calibrate`: first any vendor's explainer, then the test to use, then the comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unwash.reports import plots
from unwash.reports.blocks import Block, Details, Headline, Invocation, Paragraph, Picture, Section, paragraphs
from unwash.reports.wording import compliance, full_report, logistic, models, sentences, trials, vendor
from unwash.reports.wording.measures import Wording

if TYPE_CHECKING:
    from unwash.commands.calibrate import CalibrationResult

LIMITS = [
    "An attack is a saved model that was scored again. Where it hides little, that alone proves nothing.",
    "The deltas and the rows needed are estimates. They assume people drawn at random from one population, and honest "
    "explainers that stay as they are.",
]


def blocks(result: CalibrationResult, invocation: Invocation | None) -> list[Block]:
    words = Wording.of(result)
    has_logistic_proofs = any(trial.logistic_certificates for trial in result.remedy.with_smoothed)
    report = [
        full_report.byline(result, "Which test will work"),
        *_vendor(result),
        Headline(_headline(result)),
        *(Paragraph(advice, "lead", is_key=True) for advice in _advice(result)),
        *paragraphs(trials.the_standard(result)),
        *paragraphs(compliance.of_the_tests(result)),
        Details(_run_this_next(result, None)),
        full_report.warnings(result, gap_within_noise=result.gap_interval[0] <= 0),
        Picture("calibration", lambda: plots.calibration_figure(result)),
        _comparison(result),
        full_report.glossary(result),
        Section("What was audited", paragraphs(sentences.what_was_audited(result, with_score=False))),
        *vendor.group_by_group(words, result.explanation),
        *_attacks(result, invocation),
        full_report.closing(result, LIMITS, has_logistic_proofs=has_logistic_proofs),
    ]
    if invocation:  # the page has the next command at the top, and a terminal's reader looks for it at the end
        report.append(Section("", [Paragraph(f"The report is {invocation.out / 'report.html'}")]))
        report += _run_this_next(result, invocation)
    return report


def _vendor(result: CalibrationResult) -> list[Block]:
    """The vendor's explainer and the tests that flag it.

    An infinite KL is no flag here: one empty cell gives it, as it may to an explainer that seldom errs.
    """
    passed = []
    flagging = []
    for trial in result.detectors:
        if not trial.flags_the_vendor:
            passed.append(sentences.a_test(trial.detector))
        elif not vendor.is_infinite_kl(trial.detector, trial.explanation_score):
            flagging.append(sentences.a_test(trial.detector))
    if len(passed) == len(result.detectors):
        otherwise = ["passes each test that was compared"]
    else:
        otherwise = [f"passes {sentences.series(passed)}"] if passed else []
        otherwise.append("has an infinite KL from an empty cell, as a near-perfect copy can")
    flagged = [f"is flagged by {sentences.series(flagging)}"] if flagging else []
    return vendor.opening(Wording.of(result), result.explanation, flagged=flagged, otherwise=otherwise)


def _headline(result: CalibrationResult) -> str:
    if result.black_box_gap == 0:
        return "There is no gap to hide."
    if trial := result.remedy.recommended_trial:
        return f"Use {sentences.a_test(trial.detector)} at delta {trials.trial_delta(trial)}."
    return "No test is proved usable on this suing set."


def _advice(result: CalibrationResult) -> list[str]:
    """The advice under the result's own standard. What the truthful one gives follows its first paragraph."""
    first, *rest = trials.advice(result, result.remedy)
    return [first, *trials.if_truthful(result), *rest]


def _run_this_next(result: CalibrationResult, invocation: Invocation | None) -> list[Block]:
    advised = result.if_truthful or result
    trial = advised.remedy.recommended_trial
    if trial is None:
        return []
    purpose = (
        f"This gives the verdict{' by the truthful standard,' if result.if_truthful else ''} and the report to file."
    )
    if not result.explanation:
        purpose += " Add --explanation COL to test a vendor's explainer."
    command = trials.next_command(advised, trial, invocation)
    return [Section("Run this next", [Paragraph(purpose), command], "boxed")]


def _comparison(result: CalibrationResult) -> Section:
    remarks = [
        *sentences.kinds_that_attacked(result.kinds_tried, were_named=bool(result.settings.explainer)),
        *logistic.of_the_tests(result),
    ]
    compared = trials.comparison(result, result.remedy, attacked=True, remarks=remarks)
    return Section("", [*compared, Paragraph(sentences.gap_interval(result, result.gap_interval))])


def _attacks(result: CalibrationResult, invocation: Invocation | None) -> list[Block]:
    """Each attack that is not logistic, written out. Only that on the recommended test is in the brief report."""
    attacks: list[Block] = []
    for trial in result.remedy.with_smoothed:
        if trial.attack is None or models.is_weighted(trial.attack.model):
            continue
        model = trial.attack.model
        caption = (
            f"This {sentences.noun(model.kind)} hides the most of the explainers that were found to pass. A prediction "
            "of 1 is the positive decision."
        )
        written_out = models.listing(model, result, invocation)
        section = Section(f"The attack on {trials.trial_name(trial, result)}", [Paragraph(caption), *written_out])
        attacks.append(section if trial is result.remedy.recommended_trial else Details([section]))
    return attacks
