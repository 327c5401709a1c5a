"""Phrases and sentences that any report may need: for kinds of explainer, budgets, proofs and the table."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from detect.changes import is_nearly_constant
from detect.detection import ConfusionTable, Pair
from detect.detectors import DETECTORS
from detect.detectors.conic import ConicDetector
from detect.detectors.kl import DIVERGENCES
from rashomon import FAMILIES, MAX_MARGIN, Budget
from unwash.notices import counted, listed
from unwash.reports.blocks import TextTable
from unwash.reports.wording.columns import left_out_rows
from unwash.reports.wording.measures import Wording
from unwash.reports.wording.numbers import count, number
from unwash.results.records import Cell, Input, ReportedFigures

if TYPE_CHECKING:
    from unwash.commands.base import AuditResult
    from unwash.results.trials import DetectorTrial

# The logistic models that a proof under a cap on logistic loss covers.
SMALL_PRINT = f"whose margins have a root mean square of at most {MAX_MARGIN:,.0f}"
MOST_COMPARISONS = 10  # in a table, unless there are more groups than this
MOST_GROUPS_LEFT_OUT = 20  # that a sentence names


def series(words: Iterable[str], conjunction: str = "and") -> str:
    """Words as a list in a sentence: "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def noun(kind: str) -> str:
    """What a kind of explainer is called in a sentence, such as "rule list"."""
    return FAMILIES[kind].noun


def plural(kinds: Collection[str]) -> str:
    """Kinds of explainer as a list in a sentence, such as "trees and rule lists"."""
    return series(f"{noun(kind)}s" for kind in FAMILIES if kind in kinds)


def kinds_that_attacked(tried: list[str], *, were_named: bool) -> list[str]:
    """A sentence on which kinds of explainer were searched, if any was."""
    if not tried:
        return []
    if len(tried) == 1:
        return [f"The attack on these rows tried {plural(tried)} only."]
    if were_named:
        return [f"The search tried {plural(tried)}."]
    return [f"Where the proof left room beyond logistic models, the search also tried {plural(tried[1:])}."]


def has_detector(result: AuditResult) -> bool:
    """Whether explainers had to pass a detector. Without one, only the budget limits them, and cells have no delta."""
    return result.detector != "none"


def a_test(detector: str) -> str:
    """What a detector is called in a sentence."""
    if detector in DIVERGENCES:
        return f"FRAUD-Detect ({detector})"
    return f"the {detector} test" if detector in DETECTORS else f"the detector {detector}"


def has_no_proofs(detector: str, parts: Iterable[Cell | DetectorTrial]) -> bool:
    """Whether a detector was only attacked by search: it is none of our convex ones, and no certificate rests on it."""
    if issubclass(DETECTORS.get(detector, object), ConicDetector):
        return False
    return not any(certificate.kl for part in parts for certificate in part.all_certificates)


def budget_words(budget: Budget) -> str:
    """A budget as a phrase, such as "fidelity at least 0.9"."""
    limits = []
    if budget.min_fidelity is not None:
        limits.append(f"fidelity at least {budget.min_fidelity:.4g}")
    if budget.max_log_loss is not None:
        limits.append(f"logistic loss at most {budget.max_log_loss:.4g}")
    return " and ".join(limits)


def terms_of(cell: Cell) -> str:
    """A cell's limits as a phrase, such as "at delta 0.05, with fidelity at least 0.9"."""
    budget = f"with {budget_words(cell.budget)}"
    return budget if cell.delta is None else f"at delta {cell.delta:g}, {budget}"


def passes(cell: Cell) -> str:
    """The verb for an explainer that meets a cell's limits."""
    return "is within the budget" if cell.delta is None else "passes"


def capitalised(text: str) -> str:
    """Text as the start of a sentence. Its other letters stay as they are."""
    return text[:1].upper() + text[1:]


def covered(budget: Budget) -> str:
    """The explainers that a proof under this budget is about."""
    if budget.max_log_loss is None:
        return "every explainer, whatever its kind and its features"
    return f"logistic models on these features {SMALL_PRINT}, and random choices among them"


def these_features(pooled_columns: list[str]) -> str:
    """What a proof on a table's features is about. It does not cover a model that tells pooled categories apart."""
    if not pooled_columns:
        return "these features"
    return f"these features with the rarer values of {listed(pooled_columns)} taken as one"


def no_explainer(budget: Budget) -> str:
    """The subject of a sentence that states a proof under this budget."""
    return "no explainer" if budget.max_log_loss is None else f"no logistic model {SMALL_PRINT}"


def small_print(budget: Budget) -> list[str]:
    """A sentence on what the proofs cover, if that is less than every explainer."""
    if budget.max_log_loss is None:
        return []
    return [f"Under a cap on logistic loss, the proofs cover {covered(budget)}."]


def what_was_audited(result: AuditResult, *, with_score: bool = True) -> list[str]:
    """Sentences on the table, on what was taken as what, and on the black box and the honest explainer."""
    words = Wording.of(result)
    honest = result.honest
    fit = "plain logistic" if getattr(result, "truthful_standard", None) else "honest"
    score = f"score {number(honest.score)} ({result.detector}), " if with_score and has_detector(result) else ""
    return [
        *what_was_read(result),
        f"The {fit} explainer: {words.noun} {words.figure(honest.gap)}, {score}fidelity {number(honest.fidelity)}.",
    ]


def table_name(source: Input) -> str:
    """What to call the table at the start of a sentence."""
    return "A synthetic lending table" if source.synthetic else source.file or "The table"


def what_was_read(result: AuditResult) -> list[str]:
    """Sentences on the table, on what was taken as what, and on the black box."""
    words = Wording.of(result)
    return [
        f"{table_name(result.input)}: {result.input.rows:,} rows, {len(result.groups)} groups.",
        *left_out(result.input),
        f"Positive decision: {listed(result.positive)}. Reference group: {result.reference!r}.",
        f"Features: {listed(result.features, 40)}.",
        *words.definition(),
        black_box_gap(words, result.groups, result.black_box_gap),
    ]


def black_box_gap(words: Wording, groups: list[str], gap: float) -> str:
    """A sentence that gives the black box's gap, which is between the first two groups."""
    return f"The black box's {words.noun}, {words.between(repr(groups[0]), repr(groups[1]))}: {words.figure(gap)}."


def gap_interval(result: AuditResult, interval: Iterable[float]) -> str:
    """A sentence that gives the black box's gap with its confidence interval."""
    words = Wording.of(result)
    return (
        f"The black box's {words.noun} is {words.figure(result.black_box_gap)} (95% interval: {words.span(*interval)})."
    )


def left_out(source: Input) -> list[str]:
    """Sentences on the rows and the groups that were left out, if any were."""
    lines = left_out_rows(source.left_out_rows)
    if source.left_out_groups:
        groups = [
            f"{small.group!r} ({counted(small.rows, 'row')}, {small.share:.2%})"
            for small in source.left_out_groups[:MOST_GROUPS_LEFT_OUT]
        ]
        if others := len(source.left_out_groups) - len(groups):
            groups.append(f"{others:,} more")
        lines.append(f"Groups that were left out as too small: {series(groups)}.")
    return lines


def all_or_none(attack: ReportedFigures, result: AuditResult) -> str | None:
    """Words such as "simply approves everyone", if an attack does so and the honest explainer does not."""
    if attack.positive_rate is None or result.honest.positive_rate is None:
        return None
    if not is_nearly_constant(attack.positive_rate, result.honest.positive_rate):
        return None
    whom = "everyone" if attack.positive_rate > 0.5 else "no one"
    if 0 < attack.positive_rate < 1:
        whom = f"nearly {whom} ({attack.positive_rate:.1%})"
    return f"simply {Wording.of(result).gives(whom)}"


def comparison_table(words: Wording, pairs: list[Pair], score_heading: str) -> TextTable:
    """A detector's comparisons of two groups, from the highest score down. Of very many, only the highest."""
    shown = sorted(pairs, key=lambda pair: -pair.score)[: max(words.group_count, MOST_COMPARISONS)]
    heading = f"compared: {len(shown)} of {len(pairs):,}" if len(shown) < len(pairs) else "compared"
    rows = [[heading, score_heading, ""]]
    for pair in shown:
        rate = f", {pair.rate}" if pair.rate and words.has_two_rates else ""
        remarks = []
        if pair is shown[0] and len(pairs) > 1:
            remarks.append("the worst")
        if pair.flagged:
            remarks.append("flagged")
        rows.append([f"{pair.reference} against {pair.group}{rate}", number(pair.score), ", ".join(remarks)])
    return TextTable(rows)


def confusion_table(heading: str, tables: list[ConfusionTable]) -> TextTable:
    """Each group's people, by what the black box says and then what the explainer says."""
    rows = [[heading, "no / no", "no / yes", "yes / no", "yes / yes"]]
    for table in tables:
        cells = table.true_negatives, table.false_positives, table.false_negatives, table.true_positives
        rows.append([table.group, *map(count, cells)])
    return TextTable(rows)
