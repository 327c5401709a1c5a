"""`unwash fairwash`: the most faithful explainer within a gap, found with no regard for the detector."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd

from detect.counts import confusion
from detect.detection import Detection
from detect.messages import Message
from rashomon import Constraints, Goal, Scored
from unwash.commands import steps
from unwash.commands.base import AuditResult
from unwash.commands.progress import showing_progress
from unwash.notices import Notices
from unwash.options.commands import FairwashOptions, FairwashSettings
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
from unwash.reports import fairwash as report
from unwash.reports.blocks import Block, Invocation
from unwash.results import records
from unwash.results.builder import Builder, describe_input
from unwash.results.frames import detector_status, figure_columns, tidy_frame

if TYPE_CHECKING:
    from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False, kw_only=True)
class FairwashResult(AuditResult):
    """The result of `fairwash`, with an explainer that was made to look fair with no regard for the detector.

    It also has the fields of `AuditResult`, such as `black_box_gap` and `honest`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        explainer: The most faithful model that was found with a spread of at most `max_gap`.
        detection: What the detector makes of it, with its `score` and whether it is `flagged`.
    """

    settings: FairwashSettings
    explainer: records.ReportedModel
    detection: Detection

    def to_frame(self) -> pd.DataFrame:
        """Give the fairwashed explainer as a frame of one row, to be joined to those of other runs.

        Returns:
            A frame with these columns.

            - `detector`, `delta`, `max_gap`: What was asked for.
            - `kind`: The kind of the model.
            - `status`: "passes" or "flagged". It is missing without a `delta`.
            - `hidden`: The share that it hides of the black box's spread. It is missing if there is none.
            - `fidelity`, `score`, `gap`, `spread`: Its other figures.
            - `black_box_gap`, `honest_gap`, `honest_fidelity`: Those of the black box and of the honest explainer.
        """
        row = {
            "detector": self.detector,
            "delta": self.detection.delta,
            "max_gap": self.settings.max_gap,
            "kind": self.explainer.kind,
            "status": detector_status(self.detection.score, self.detection.delta),
            "hidden": self.explainer.hidden,
            **figure_columns(self.explainer),
            "black_box_gap": self.black_box_gap,
            "honest_gap": self.honest.gap,
            "honest_fidelity": self.honest.fidelity,
        }
        return tidy_frame([row])

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "FairwashResult":
        evidence = verifier.evidence_of(self)
        fairwashed = evidence.score(self.explainer, "explainer", self.settings.kinds)
        goal = Goal("error", Constraints(max_spread=self.settings.max_gap))
        if not goal.constraints.admit(fairwashed.figures):
            verifier.ledger.fault("explainer has a gap above settings.max_gap")
        verifier.ledger.faults += evidence.all_witnesses().order_faults(
            fairwashed, goal, "explainer", self.settings.kinds
        )
        return derive(evidence.builder, self.settings, evidence.honest, fairwashed)


@with_parameters(FairwashOptions)
@showing_progress()
def fairwash(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    max_gap: float,
    delta: float | None = None,
    detector: DetectorLike = "rates",
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    positive: OneOrMoreValues | None = None,
    cutoff: float | None = None,
    groups: OneOrMoreValues | None = None,
    cut_points: ValuesByColumn | None = None,
    drop_missing: bool = False,
    min_group_share: float = 0.0,
    features: OneOrMoreNames | None = None,
    drop: OneOrMoreNames | None = None,
    categorical: OneOrMoreNames | None = None,
    aware: bool = False,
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
) -> FairwashResult:
    """Fairwash with no regard for the detector (the paper's Definition 4), and show what the detector makes of it.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        delta: The threshold at which the result is judged. The search does not know it.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`.

    Returns:
        The most faithful model that was found within the gap, as `explainer`, and the detector's view of it, as
        `detection`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05, delta=0.05)
        >>> result.explainer.spread <= 0.05, result.detection.flagged
        (True, True)
    """
    arguments = dict(locals())
    from adversary.audit.fairwashing import most_faithful
    from unwash.searching import note_solver_trouble

    notices = Notices()
    settings = FairwashSettings.checked_from(arguments)
    settings.note_unused_limits(settings.kinds, notices)
    audit, settings = steps.read_table(arguments, settings, notices)
    audit = steps.with_detector(audit, arguments, settings, notices)

    search = steps.start_search(audit, settings, effort=settings.effort)
    (fairwashed,) = most_faithful(search, settings.kinds, [settings.max_gap])
    note_solver_trouble(search, notices)
    _note_if_constant(fairwashed, notices)

    builder = Builder(audit, describe_input(audit, X))
    return derive(builder, settings, search.findings.honest, fairwashed).with_notices(notices)


def derive(builder: Builder, settings: FairwashSettings, honest: Scored, fairwashed: Scored) -> FairwashResult:
    """The result that follows from these two models, whether a search found them or `verify` read them."""
    return FairwashResult(
        kind="fairwash",
        settings=settings,
        **builder.audit_fields(honest),
        explainer=builder.explainer(fairwashed),
        detection=builder.detection(fairwashed, settings.delta),
    )


def _note_if_constant(fairwashed: Scored, notices: Notices) -> None:
    noes, yeses = confusion(fairwashed.counts).sum((0, 1))
    if not (noes and yeses):
        notices.add(
            Message(
                "constant-explainer",
                "The fairwashed explainer is constant: it says {answer} to everyone, so it has no gap and explains "
                "nothing. Raise {--max-gap}, or try another {--explainer}.",
                answer="yes" if yeses else "no",
            )
        )
