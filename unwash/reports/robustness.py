"""The report of `unwash robustness`: any vendor's explainer, the verdict and the advice, and then the grounds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from detect.detectors import DETECTORS
from unwash.notices import command_line
from unwash.reports import plots
from unwash.reports.blocks import (
    Block,
    Details,
    Headline,
    Invocation,
    Paragraph,
    Picture,
    Section,
    ShellCommand,
    TextTable,
    key_sentences,
    paragraphs,
)
from unwash.reports.wording import (
    compliance,
    full_report,
    logistic,
    models,
    ranges,
    sentences,
    threats,
    trials,
    vendor,
    verdicts,
)
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import number, percent, setting_as_percent
from unwash.results.records import HighestFidelity
from unwash.storage.saving import file_name
from unwash.tables.audit_table import MIN_CLASS_ROWS

if TYPE_CHECKING:
    from unwash.commands.robustness import RobustnessResult


def blocks(result: RobustnessResult, invocation: Invocation | None) -> list[Block]:
    words = Wording.of(result)
    return [
        full_report.byline(result, f"Audit of {sentences.a_test(result.detector)} at delta {result.delta:g}"),
        *_vendor(result),
        *_verdict(result),
        *_the_table(result),
        *vendor.group_by_group(words, result.explanation),
        *_which_test_will_work(result, invocation),
        _how_fair_an_explainer_can_look(result),
        *_attack(result, invocation),
        *_threats(result),
        *_what_the_detector_buys(result),
        _false_alarms(result),
        Details([_weights(result), _confusion_tables(result)]),
        full_report.closing(
            result, _limits(result), has_logistic_proofs=result.proves_logistic or result.scope == "logistic"
        ),
        *_saved_files(result, invocation),
    ]


def _vendor(result: RobustnessResult) -> list[Block]:
    flagged = ["is flagged"] if result.flags_the_vendor else []
    return vendor.opening(Wording.of(result), result.explanation, flagged=flagged, otherwise=["passes"])


def _verdict(result: RobustnessResult) -> list[Block]:
    remarks = [*logistic.beside_the_verdict(result), *compliance.of_a_cell(result, result.cell)]
    if result.verdict in ("robust", "rejects-all") and result.scope == "any":
        remarks.append(f"The proof is about this suing set, and covers {sentences.covered(result.budget)}.")
    return [
        Headline(verdicts.verdict_line(result)),
        Paragraph(verdicts.why(result), "plain" if result.explanation else "lead", is_key=True),
        Paragraph(verdicts.usability(result), "strong", is_key=True),
        *paragraphs(remarks),
        Section("Advice", paragraphs(verdicts.advice(result)), "boxed"),
        *paragraphs(
            [*verdicts.vendor_standing(result), verdicts.honest_standing(result), *trials.the_standard(result)]
        ),
        full_report.warnings(
            result, gap_within_noise=result.false_alarms.gap_within_noise, others=_small_groups(result)
        ),
    ]


def _small_groups(result: RobustnessResult) -> list[str]:
    """A warning of groups with few rows of either decision. It rests on checked figures wherever those can show it."""
    if result.settings.sample_weight:  # weights say nothing of how many rows a group has
        return result.notices_with("small-groups")
    small = [
        table.group
        for table in result.confusion["honest"]
        if min(table.true_negatives + table.false_positives, table.false_negatives + table.true_positives)
        < MIN_CLASS_ROWS
    ]
    return [f"Some groups are so small that noise may decide the score: {', '.join(small)}."] if small else []


def _the_table(result: RobustnessResult) -> list[Block]:
    return [full_report.glossary(result), Section("What was audited", paragraphs(sentences.what_was_audited(result)))]


def _which_test_will_work(result: RobustnessResult, invocation: Invocation | None) -> list[Block]:
    if result.remedy is None:
        return []
    within = trials.comparison(result, result.remedy, attacked=False)
    if trial := result.remedy.recommended_trial:
        command: list[Block] = [
            Paragraph("To judge the recommended test:"),
            trials.next_command(result, trial, invocation),
        ]
        within += command if invocation else [Details(command)]  # a notebook has no use for it
    return [Section("Which test will work", within)]


def _how_fair_an_explainer_can_look(result: RobustnessResult) -> Section:
    cell = result.cell
    within: list[Block] = []
    if result.pair:
        within.append(
            Paragraph(
                'This section is about the black box\'s widest gap, and "fairest" is about the spread over all groups. '
                "The verdict is about every gap that is beyond noise."
            )
        )
    within += [Picture("ranges", lambda: plots.ranges_figure(result)), _ends_table(result)]
    within += paragraphs(sentences.kinds_that_attacked(result.kinds_tried, were_named=bool(result.settings.explainer)))
    if cell.proved and len(result.kinds_tried) > 1:
        within.append(ranges.kind_table(result, [cell]))
    within += ranges.range_table(result, result.cells)
    within += paragraphs(sentences.small_print(result.budget), "aside")
    within.append(Paragraph(sentences.gap_interval(result, result.false_alarms.gap_interval)))
    return Section("How fair an explainer can look", within)


def _ends_table(result: RobustnessResult) -> TextTable:
    """The ends of each range at the threshold that is judged, from the widest range to the narrowest."""
    words = Wording.of(result)
    cell = result.cell
    covered = "no covered model" if cell.max_log_loss else "nothing"
    proofs = {
        f"Proved: {covered} lies outside": cell.proved,
        "Proved for explainers on these features": cell.proved_on_features,
    }
    if result.proves_logistic:
        proofs["Proved for one logistic model on these features"] = cell.proved_logistic
    rows = [[f"At delta {result.delta:g}", f"Lowest {words.noun}", f"Highest {words.noun}", "Fairest"]]
    for name, proved in proofs.items():
        if proved:
            rows.append([name, *words.ends(proved.low, proved.high), words.figure(proved.fairest)])
        else:
            rows.append([name, "", "", "none passes"])
    for name, reached in (
        ("Reached by a random choice among models", cell.mixture),
        ("Reached by one model", cell.single),
    ):
        if reached:
            rows.append([name, *words.ends(reached.low.gap, reached.high.gap), words.figure(reached.fairest.spread)])
        else:
            rows.append([name, "", "", "none found"])
    return TextTable(rows)


def _attack(result: RobustnessResult, invocation: Invocation | None) -> list[Block]:
    """The attack written out, unless it is logistic. A mixture's many members are left to the full report."""
    if result.attack is None or models.is_weighted(result.attack.model):
        return []
    model = result.attack.model
    name = "random choice among models" if model.kind == "mixture" else sentences.noun(model.kind)
    caption = f"This {name} {_hides_the_most(result)}. A prediction of 1 is the positive decision."
    section = Section("The attack", [Paragraph(caption), *models.listing(model, result, invocation)])
    return [Details([section])] if model.kind == "mixture" else [section]


def _hides_the_most(result: RobustnessResult) -> str:
    assert result.attack is not None
    trivially = sentences.all_or_none(result.attack, result)
    hides = "hides the most of the explainers that were found to pass"
    return f"{hides}, and it {trivially}" if trivially else hides


def _threats(result: RobustnessResult) -> list[Block]:
    within = paragraphs([*threats.with_the_rows(result), *threats.without_the_rows(result)])
    if result.durable and not models.is_weighted(result.durable.model):
        written_out = models.listing(result.durable.model, result, None)
        within.append(Details([Section("The durable attack, where 1 is the positive decision", written_out, "folded")]))
    return [Section("Has the vendor seen the suing set?", within)] if within else []


def _what_the_detector_buys(result: RobustnessResult) -> list[Block]:
    buys = result.detector_buys
    if buys is None:
        return []
    caption = (
        f"The highest fidelity at which an explainer can hide {setting_as_percent(result.hide)} of the gap. The honest "
        f"explainer's is {result.honest.fidelity:.2%}."
    )
    rows = [
        ["", "Reached by one model", "Proved for any explainer"],
        ["With the detector", *_reached_and_proved(buys.with_detector)],
        ["Without it", *_reached_and_proved(buys.without_detector)],
    ]
    return [Section("What the detector buys", [Paragraph(caption), TextTable(rows)])]


def _reached_and_proved(highest: HighestFidelity) -> tuple[str, str]:
    if highest.proved is None:
        return "none", "impossible"
    reached = "none found" if highest.reached is None else percent(highest.reached, digits=2)
    return reached, f"at most {percent(highest.proved, up=True, digits=2)}"


def _false_alarms(result: RobustnessResult) -> Section:
    alarms = result.false_alarms
    low, high = alarms.score_interval
    caption = (
        f"On other suing sets of this size, 95% of the scores of {trials.honest_explainer(result)} would lie between "
        f"{number(low)} and {number(high)}. This is an estimate from {alarms.resamples:,} resamples."
    )
    within: list[Block] = [Paragraph(caption), Picture("scores", lambda: plots.scores_figure(result))]
    if len(result.pairs) > 1:
        within.append(sentences.comparison_table(Wording.of(result), result.pairs, "honest logistic score"))
    return Section(f"How often {trials.an_honest(result)} vendor would be accused", within)


def _weights(result: RobustnessResult) -> Section:
    """The honest model's weights and, if the attack is logistic, that one's beside them."""
    attack = result.attack.model if result.attack and models.is_weighted(result.attack.model) else None
    caption = (
        "A model says yes where its sum is above 0. Weights are given in full, in the columns' own units: a date is in "
        "days since 1970-01-01, 100% is 1, a missing number counts as 0, and a category's is measured against the one "
        "that is not listed."
    )
    if attack:
        caption += (
            f" The attack {_hides_the_most(result)}. Its weights are scaled to the honest model's size, which changes "
            "no answer, and the terms that differ most come first."
        )
    tables = models.weight_tables(result, attack, result.feature_spreads)
    title = "The attack beside the honest explainer" if attack else "The honest explainer"
    return Section(title, [Paragraph(caption), *tables])


def _confusion_tables(result: RobustnessResult) -> Section:
    counted = "The weight" if result.settings.sample_weight else "People"
    within: list[Block] = [
        Paragraph(f"{counted} in each group, by what the black box says and then what the explainer says.")
    ]
    for name, tables in result.confusion.items():
        within.append(sentences.confusion_table("Honest explainer" if name == "honest" else "Attack", tables))
    return Section("Confusion tables", within)


def _limits(result: RobustnessResult) -> list[str]:
    limits = []
    if sentences.has_no_proofs(result.detector, result.cells):
        limits.append(full_report.NOT_CONVEX)
    return [
        *limits,
        "An attack is a saved model that was scored again. Where none was found, that alone proves nothing.",
        "A random choice among models meets the limits on average, and not in every draw.",
        "False alarms, intervals and the durable attack's chances are estimates. They assume people drawn at random "
        "from one population, and an explainer that stays as it is.",
        *result.cell.notes,
    ]


def _saved_files(result: RobustnessResult, invocation: Invocation | None) -> list[Block]:
    """The verdict once more, as it has scrolled away, where the files are, and the command that confirms them."""
    if invocation is None:
        return []
    lines = [f"The report is {invocation.out / 'report.html'}"]
    if result.attack and (result.attack.hidden or 0) >= result.hide:
        lines.append(f"The attack is {invocation.out / file_name(result.attack.model)}")
    if result.durable:
        lines.append(f"The durable attack is {invocation.out / file_name(result.durable.model)}")
    command = ["unwash", "verify", str(invocation.out), str(invocation.file)]
    if "holdout" in invocation.flags:
        command += ["--holdout", str(invocation.flags["holdout"])]
    if result.detector not in DETECTORS:
        command += ["--detector", result.detector]
    verdict = Paragraph(f"{verdicts.verdict_in_words(result)} {verdicts.usability(result)}", "strong")
    vendor_first = [Paragraph(sentence, "strong") for sentence in key_sentences(_vendor(result))]
    files = paragraphs([*lines, "To confirm it all:"])
    return [Section("", [*vendor_first, verdict, *files, ShellCommand(command_line(command))])]
