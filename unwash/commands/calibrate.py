"""`unwash calibrate`: set each detector's threshold for few false alarms, and recommend the test that hides least."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from adversary.audit.calibration import black_box_interval
from adversary.audit.comparison import AuditSetup, Trial, first_scoring_detector
from detect.detectors.base import Detector
from detect.errors import InputError
from detect.messages import Message
from rashomon import Budget, SuingSet
from unwash.commands import steps
from unwash.commands.base import AuditResult
from unwash.commands.progress import showing_progress
from unwash.detectors import distinct_detectors, make_detector
from unwash.notices import Notices
from unwash.options.commands import CalibrateOptions, CalibrationSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    OneOrMoreDetectors,
    OneOrMoreNames,
    OneOrMoreNumbers,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import calibrate as report
from unwash.reports import plots
from unwash.reports.blocks import Block, Invocation
from unwash.results import records
from unwash.results.builder import Builder, describe_input
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import tidy_frame
from unwash.results.trials import (
    DetectorTrial,
    Remedy,
    UnderTruthfulStandard,
    derive_remedy,
    honest_fields,
)
from unwash.tables.audit_table import AuditTable, read_audit
from unwash.tables.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier

# The fields of a trial that `calibration.csv` has, with the type of each column.
TABLE_COLUMNS = {
    "detector": object,
    "smoothing": float,
    "delta": float,
    "false_alarms": float,
    "hidden_reached": float,
    "hidden_proved": float,
    "usable": bool,
    "rows_needed": "Int64",
    "fidelity_floor": float,
}


@dataclass(frozen=True, repr=False, kw_only=True)
class CalibrationResult(AuditResult):
    """The result of `calibrate`, with each detector's threshold and the share of the gap that can be hidden from it.

    It also has the fields of `AuditResult`. Of those, `detector` only says what gives the score of `honest`.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        recommended: The name of the usable detector from which the least can be hidden. None if none is usable.
        detectors: Each detector at its calibrated threshold.
        hide: The share of the gap whose hiding counts as evasion.
        min_fidelity: The budget's floor on fidelity, or None.
        max_log_loss: The budget's cap on logistic loss, or None.
        kinds_tried: The kinds of explainer with which any detector was attacked.
        honest_by_kind: The honest explainer of each kind that a threshold must spare. It is an ordinary fit or, under
            the truthful standard, one that shows the black box's gaps.
        truthful_standard: What goes with the truthful standard. None under the plain one.
        if_truthful: If no test is usable by the plain standard, the calibration by the truthful one. None if the table
            is unfit for that, and before format 3.
        cross_validated_fidelity: On a small table, the fidelity of honest logistic models on rows that they were not
            fitted to. A threshold must then spare those predictions too. Otherwise None.
        gap_interval: A 95% confidence interval for the black box's gap.
        explanation: The figures of the vendor's own explainer. None unless its predictions were given.
        columns: How each column was read.
        made: When it was made, and with which libraries.
    """

    FILES = ("calibration.csv", "calibration.png", "calibration.svg", "report.html")

    settings: CalibrationSettings
    recommended: str | None
    detectors: list[DetectorTrial]
    hide: float
    min_fidelity: float | None
    max_log_loss: float | None
    kinds_tried: list[str]
    honest_by_kind: dict[str, records.ReportedModel]
    truthful_standard: UnderTruthfulStandard | None
    if_truthful: "CalibrationResult | None"
    cross_validated_fidelity: float | None
    gap_interval: list[float]
    explanation: records.Explanation | None
    columns: list[ColumnOverview]
    made: records.Stamp

    @property
    def budget(self) -> Budget:
        """The floor on fidelity and the cap on logistic loss, together."""
        return Budget(self.min_fidelity, self.max_log_loss)

    @property
    def remedy(self) -> Remedy:
        """The comparison of the detectors, in the form that a result of `robustness` has it."""
        return Remedy(self.recommended, self.detectors)

    @property
    def might_do_if_truthful(self) -> bool:
        """Whether no test is usable by the plain standard, and neither the budget nor the lack of a gap is why."""
        is_open = self.recommended is None and self.black_box_gap > 0 and self.honest.is_within(self.budget)
        return is_open and self.settings.standard == "plain"

    def to_frame(self) -> pd.DataFrame:
        """Give the comparison as a frame, with one row for each detector and one more for each that was smoothed.

        Returns:
            A frame with these columns.

            - `detector`, `smoothing`, `standard`: The test, and the standard of honesty by which it was calibrated.
            - `delta`, `false_alarms`: Its threshold, and an estimate of how often that flags an honest explainer.
            - `kind`: The kind of the best attack on it. It is missing if none was found, and so is `hidden`.
            - `status`: "usable" if that is proved, and otherwise "not-usable".
            - `hidden`: The share that the attack hides while it passes.
            - `hidden_proved`: The most that any explainer can hide. It is a bound, which nothing need reach. Under a
              cap on logistic loss, it covers only logistic models and their mixtures. `hidden_proved_logistic`
              follows at the end, if it was sought.
            - `recommended`: Whether this is the test to use.
            - `rows_needed`, `fidelity_floor`: The size of table, or the floor on fidelity, that makes it usable.
        """
        rows = []
        for trial in self.remedy.with_smoothed:
            row = {
                "detector": trial.detector,
                "smoothing": trial.smoothing,
                "standard": self.settings.standard,
                "delta": trial.delta,
                "false_alarms": trial.false_alarms,
                "kind": trial.attack.kind if trial.attack else None,
                "status": "usable" if trial.usable else "not-usable",
                "hidden": trial.hidden_reached,
                "hidden_proved": trial.hidden_proved,
                "recommended": trial is self.remedy.recommended_trial,
                "rows_needed": trial.rows_needed,
                "fidelity_floor": trial.fidelity_floor,
            }
            if self._has_logistic_proofs:
                row["hidden_proved_logistic"] = trial.hidden_proved_logistic
            rows.append(row)
        return tidy_frame(rows)

    @property
    def _has_logistic_proofs(self) -> bool:
        return any(trial.logistic_certificates for trial in self.remedy.with_smoothed)

    def plot(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot the share of the gap that can be hidden from each detector, as reached and as proved.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend. In a grid, give False for all panels but one.

        Returns:
            The axes.
        """
        return plots.plot_calibration(self, ax, legend=legend)

    def csv_table(self, content: dict[str, Any]) -> pd.DataFrame:
        columns = dict(TABLE_COLUMNS)
        if self._has_logistic_proofs:
            columns["hidden_proved_logistic"] = float
        rows = [[getattr(trial, name) for name in columns] for trial in self.remedy.with_smoothed]
        return pd.DataFrame(rows, columns=list(columns)).astype(columns)

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "CalibrationResult":
        from unwash.verification.trials import read_if_truthful, read_spared, read_trials

        settings = self.settings
        evidence = verifier.evidence_of(self, self.explanation)
        (budget,) = settings.budgets(evidence.honest.figures)
        setup = read_spared(evidence, self, settings, budget)
        detectors = list(evidence.table.detectors.values())
        trials = read_trials(evidence, setup, self.detectors, detectors, settings.explainer, "detectors")
        derived = derive(evidence.builder, settings, setup, trials, verifier.makers_word("made", self.made))
        if self.if_truthful and derived.might_do_if_truthful:
            derived = replace(derived, if_truthful=read_if_truthful(verifier, self, self.if_truthful))
        return replace(
            derived,
            gap_interval=verifier.rules.gap_interval(self.gap_interval, derived.gap_interval, setup.suing),
            columns=evidence.table.columns_as_checked(self.columns, derived.columns),
        )


@with_parameters(CalibrateOptions)
@showing_progress()
def calibrate(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    detector: OneOrMoreDetectors | None = None,
    hide: float = 0.5,
    max_false_alarms: float = 0.05,
    standard: Literal["plain", "truthful"] = "plain",
    max_hidden: float = 0.02,
    smoothing: float = 0.0,
    reference: CellValue | None = None,
    min_fidelity: OneOrMoreNumbers | None = None,
    max_log_loss: OneOrMoreNumbers | None = None,
    tolerance: OneOrMoreNumbers | None = None,
    loss: Literal["zero-one", "log"] | None = None,
    explainer: OneOrMoreNames | None = None,
    max_depth: int = 4,
    max_rules: int = 6,
    max_items: int = 8,
    seed: int = 0,
    effort: int = 1,
    prove_logistic: bool = False,
    jobs: int = 1,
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
    explanation: ColumnLike = None,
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
) -> CalibrationResult:
    """Set each detector's threshold for few false alarms, prove how much can then be hidden, and recommend one.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        detector: The detectors to compare. Each is a name, your own function of the confusion counts, or an
            `unwash.ConvexDetector`. By default they are "rates", "joint" and "violation".
        explanation: The vendor's own explainer's predictions. Each test scores them; they do not set the budget.

    Returns:
        Each detector's threshold and the share of the gap that can be hidden from it, in `detectors`, and the name
        of the best usable one, in `recommended`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.calibrate(table, "approved", sensitive_features="group", explainer="logistic")
        >>> result.recommended
        'violation'
    """
    arguments = dict(locals())
    notices = Notices()
    functions_or_names = distinct_detectors(detector)
    settings = CalibrationSettings.checked_from(arguments | {"detector": functions_or_names})
    settings.note_unused_loss(notices)
    table, settings = steps.find_roles(arguments, settings, notices)
    audit = read_audit(table, settings.for_reading())
    detectors = [make_detector(asked, audit.suing.detector) for asked in functions_or_names or settings.detector]
    detectors = _those_that_score(detectors, audit.suing, notices)
    settings = settings.model_copy(update={"detector": [scoring.name for scoring in detectors]})

    run = partial(_run, X, table, audit, detectors, jobs)
    result = run(settings, notices)
    if not result.might_do_if_truthful:
        return result
    try:
        if_truthful = run(settings.model_copy(update={"standard": "truthful"}), Notices(quiet=True))
    except InputError as error:  # the table may be unfit for what was not asked for
        notices.add(Message("truthful-not-tried", "The truthful standard could not be tried. {why}", why=error.message))
        return result.with_notices(notices)
    return replace(result, if_truthful=if_truthful)


def _run(
    X: TableLike,
    table: Table,
    audit: AuditTable,
    detectors: list[Detector],
    jobs: int,
    settings: CalibrationSettings,
    notices: Notices,
) -> CalibrationResult:
    """Compare these detectors by the standard of the settings. `audit` was read from `table`, and that from `X`."""
    from adversary.audit.comparison_search import compare_detectors
    from unwash.searching import note_solver_trouble

    audit, settings = steps.by_the_standard(table, audit, settings, notices)
    audit = audit.under(first_scoring_detector(audit.suing, detectors))
    search = steps.start_search(audit, settings, effort=settings.effort, jobs=jobs)
    setup = steps.fit_honest_explainers(search, settings, notices)
    if settings.prove_logistic and setup.pairs:
        notices.ignored("prove_logistic", "on a calibration with more than two groups or two rates")
    trials = compare_detectors(search, setup, detectors, settings.explainer, prove=settings.prove_logistic)
    note_solver_trouble(search, notices)

    builder = Builder(audit, describe_input(audit, X))
    return derive(builder, settings, setup, trials, records.Stamp.now()).with_notices(notices)


def derive(
    builder: Builder, settings: CalibrationSettings, setup: AuditSetup, trials: Sequence[Trial], made: records.Stamp
) -> CalibrationResult:
    """The result that follows from these trials, whether a search made them or `verify` read them."""
    remedy = derive_remedy(builder, trials)
    return CalibrationResult(
        kind="calibration",
        settings=settings,
        **builder.audit_fields(setup.honest),
        recommended=remedy.recommended,
        detectors=remedy.detectors,
        hide=settings.hide,
        min_fidelity=setup.budget.min_fidelity,
        max_log_loss=setup.budget.max_log_loss,
        kinds_tried=list(dict.fromkeys(kind for trial in remedy.with_smoothed for kind in trial.by_kind)),
        **honest_fields(builder, setup),
        if_truthful=None,
        gap_interval=list(black_box_interval(builder.suing)),
        explanation=builder.explanation(settings.vendor_floor(setup.honest.figures)),
        columns=describe_columns(builder.audit.table, builder.audit.features),
        made=made,
    )


def _those_that_score(detectors: list[Detector], suing: SuingSet, notices: Notices) -> list[Detector]:
    """The detectors whose score is defined on this suing set. Raises InputError if there is none."""
    scoring = [detector for detector in detectors if suing.can_score(detector)]
    if not scoring:
        suing.require_defined_score(detectors[0])
    for detector in detectors:
        if detector not in scoring:
            notices.add(
                Message(
                    "detector-not-compared",
                    "The {detector} score is not compared: it is undefined where a group lacks either decision.",
                    detector=detector.name,
                )
            )
    return scoring
