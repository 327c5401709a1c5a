"""`unwash detect`: run a detector on the black box's decisions and on predictions that are given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from detect.detection import Detection
from detect.errors import InputError
from detect.finding import Finding, find
from detect.messages import Message, OptionName
from detect.reprs import brief
from unwash.commands import steps
from unwash.commands.base import Result
from unwash.commands.progress import showing_progress
from unwash.notices import Notices, counted, listed
from unwash.options.commands import DetectOptions, DetectSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import fraud_detect as report
from unwash.reports.blocks import Block, Invocation
from unwash.results import records
from unwash.results.builder import describe_input
from unwash.results.frames import detector_status, tidy_frame
from unwash.tables.audit_table import AuditTable, encode
from unwash.tables.meaning.interpret import interpret
from unwash.tables.meaning.roles import read_with_roles
from unwash.tables.reading import Reading


@brief("explanation", "detector", "score", "flagged", "hidden", "fidelity")
@dataclass(frozen=True)
class DetectionResult(Detection, Result):
    """The result of `fraud_detect` on one explainer.

    It also has the fields of `Detection`, such as `score`, `flagged`, `black_box_gap`, `explainer_gap` and `hidden`.

    Attributes:
        explanation: The name of the column of predictions.
        outcome: The name of the column of true outcomes, or None.
        strata: The name of the column of strata, or None.
        sample_weight: The name of the column of weights, or None.
        finding: What the explainer does to each gap, whether or not it is flagged.
        input: The table, with its hash and its number of rows.
        positive: The decisions that were taken as 1.
        favourable: Whether those are known to be the decisions that people want.
        explanation_positive: The predictions that were taken as 1.
        notices: What was guessed, left out or worth a warning.
        notice_codes: The code of each notice, for programs.
    """

    explanation: str
    outcome: str | None
    strata: str | None
    sample_weight: str | None
    finding: Finding
    input: records.Input
    positive: list[str]
    favourable: bool
    explanation_positive: list[str]
    notices: list[str]
    notice_codes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """Give the explainer as a frame of one row, to be joined to those of other runs.

        Returns:
            A frame with these columns.

            - `explanation`, `detector`, `delta`: The explainer's name, and the test that it was put to.
            - `kind`: Always missing, since predictions do not say what kind of model made them.
            - `status`: "passes" or "flagged". It is missing without a `delta`, and so is `flagged`.
            - `hidden`: The share that it hides of the gap of `pair`. It is missing if the black box has no gap.
            - `score`, `flagged`, `kl`, `fidelity`, `black_box_gap`, `explainer_gap`: The fields of those names.
        """
        names = ("hidden", "score", "flagged", "kl", "fidelity", "black_box_gap", "explainer_gap")
        row = {
            "explanation": self.explanation,
            "detector": self.detector,
            "delta": self.delta,
            "kind": None,
            "status": detector_status(self.score, self.delta),
            **{name: getattr(self, name) for name in names},
        }
        return tidy_frame([row])

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self)

    def check_failures(self) -> list[str]:
        return [f"the explainer {self.explanation!r} is flagged"] if self.flagged else []


@dataclass(frozen=True, repr=False)
class ComparisonResult(Result):
    """The result of `fraud_detect` on several explainers.

    Attributes:
        explanations: The result for each, in the order in which they were given.
        flagged: Whether any of them is flagged. None without a `delta`.
    """

    explanations: Sequence[DetectionResult]
    flagged: bool | None

    def to_frame(self) -> pd.DataFrame:
        """Give a frame with one row for each explainer, and the columns of `DetectionResult.to_frame`."""
        return pd.concat([result.to_frame() for result in self.explanations], ignore_index=True)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.comparison_blocks(self.explanations)

    def check_failures(self) -> list[str]:
        return [failure for result in self.explanations for failure in result.check_failures()]

    def __repr__(self) -> str:
        flagged = sum(bool(result.flagged) for result in self.explanations)
        outcome = "no delta" if self.flagged is None else f"{flagged} flagged"
        names = listed((result.explanation for result in self.explanations), 3)
        return f"<comparison of {counted(len(self.explanations), 'explainer')}, with {outcome}: {names}>"


@with_parameters(DetectOptions)
@showing_progress()
def fraud_detect(
    decisions: ColumnLike,
    explanations: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    data: TableLike = None,
    delta: float | None = None,
    detector: DetectorLike = "rates",
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    positive: OneOrMoreValues | None = None,
    cutoff: float | None = None,
    groups: OneOrMoreValues | None = None,
    cut_points: ValuesByColumn | None = None,
    drop_missing: bool = False,
    min_group_share: float = 0.0,
    explanation_positive: OneOrMoreValues | None = None,
    explanation_cutoff: float | None = None,
    measure: str = "parity",
    outcome: ColumnLike = None,
    outcome_positive: OneOrMoreValues | None = None,
    strata: ColumnLike = None,
    sample_weight: ColumnLike = None,
    sheet: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    columns: OneOrMoreNames | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    missing: ValuesByColumn | None = None,
    where: ValuesByColumn | None = None,
    people_only: bool = False,
    as_is: OneOrMoreNames | None = None,
) -> DetectionResult | ComparisonResult:
    """Run a detector on the black box's decisions and an explainer's predictions.

    Args:
        decisions: The black box's decisions, one for each row.
        explanations: The explainer's predictions, one for each row. A frame or a dictionary of several such columns
            compares several explainers.
        sensitive_features: Each row's group. Several columns mean their intersections.
        data: A frame or the path of a file. With it, each column may be given by its name.
        delta: The threshold. A score above it is flagged; without it, `flagged` is None.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`.

    Returns:
        The `score`, whether it is `flagged`, both gaps, and the share that is `hidden`. For several explainers it is
        a comparison, whose `explanations` has the result for each.

    Example:
        >>> groups = ["a"] * 100 + ["b"] * 100
        >>> decisions = [1] * 60 + [0] * 40 + [1] * 30 + [0] * 70
        >>> predictions = [1] * 50 + [0] * 50 + [1] * 40 + [0] * 60
        >>> result = unwash.fraud_detect(
        ...     decisions, predictions, sensitive_features=groups, detector="violation", delta=0.1
        ... )
        >>> round(result.black_box_gap, 2), round(result.explainer_gap, 2), result.flagged
        (0.3, 0.1, True)
    """
    arguments = dict(locals())
    if explanations is None:
        option = OptionName("explanation", keyword="explanations")
        raise InputError(
            Message("no-explanation", "The detector needs an explainer's predictions: give {option}.", option=option)
        )
    if data is None and any(isinstance(column, str) for column in (decisions, explanations, sensitive_features)):
        raise InputError(Message("no-table", "A column is given by its name, so give its table as `data`."))
    notices = Notices()
    settings = DetectSettings.checked_from(arguments)
    results = []
    for audit in _read_each_explanation(arguments, settings, notices):
        under_the_detector = steps.with_detector(audit, arguments, settings, notices)
        results.append(derive(under_the_detector, describe_input(audit, data), settings.delta, notices))
    if len(results) == 1:
        return results[0]
    return ComparisonResult(results, None if settings.delta is None else any(result.flagged for result in results))


def _read_each_explanation(
    arguments: Mapping[str, Any], settings: DetectSettings, notices: Notices
) -> Iterator[AuditTable]:
    """A suing set with no features for each column of predictions."""
    options = settings.for_reading()
    columns = steps.columns_by_role(arguments) | {"explanation": arguments["explanations"]}
    table = read_with_roles(arguments["data"], columns, options, Reading(options, notices), several=True)
    # All are interpreted before any is encoded, so that one message has the questions about them all.
    meanings = []
    for explanation in table.roles["explanation"]:
        with_this_one = replace(table, roles={**table.roles, "explanation": [explanation]})
        meanings.append(interpret(with_this_one, options, with_features=False))
    for meaning in meanings:
        yield encode(meaning, options, with_features=False)


def derive(audit: AuditTable, source: records.Input, delta: float | None, notices: Notices) -> DetectionResult:
    """What the suing set's detector makes of its vendor's explainer."""
    assert audit.explanations is not None
    suing = audit.suing
    counts = suing.counts(audit.explanations.values)
    names = audit.table.role_names
    return DetectionResult(
        **vars(suing.examine(counts, delta)),
        explanation=names["explanation"],
        outcome=names["outcome"],
        strata=names["strata"],
        sample_weight=names["sample_weight"],
        finding=find(counts, suing.names, suing.sampling),
        input=source,
        positive=audit.decisions.positive,
        favourable=audit.decisions.favourable,
        explanation_positive=audit.explanations.positive,
        notices=notices.worded(),
        notice_codes=notices.codes(),
    )
