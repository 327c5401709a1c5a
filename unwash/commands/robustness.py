"""`unwash robustness`: judge one threshold. Can a vendor who knows it hide the gap, and would it accuse an honest one?

`robustness` searches for the evidence, `derive` turns evidence into the verdict and the rest of the result, and
`derive_again` reads the same evidence back from a saved result for `verify`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from adversary.audit.calibration import Calibration, FalseAlarms
from adversary.audit.comparison import AuditSetup, Trial, fallback_detectors
from adversary.audit.question import GapProof, Question, weakest, weakest_first
from adversary.audit.verdict import (
    FIDELITY_GOALS,
    Advice,
    Evidence,
    Verdict,
    VerdictScope,
    advice_goals,
    judge,
    proved_fidelity,
)
from adversary.durable.forecast import Forecast
from detect.detection import ConfusionTable, Pair
from detect.detectors.base import Detector
from detect.messages import Message
from detect.pairs import locate_pair, pair_gaps
from rashomon import Budget, Constraints, Ranges, Standing, SuingSet
from unwash.commands import steps
from unwash.commands.gap_range import RangeResult
from unwash.commands.progress import showing_progress
from unwash.notices import Notices
from unwash.options.commands import RobustnessOptions, RobustnessSettings
from unwash.options.declaration import with_parameters
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreNumbers,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
)
from unwash.reports import plots
from unwash.reports import robustness as report
from unwash.reports.blocks import Block, Invocation
from unwash.reports.wording.ranges import JudgedCell
from unwash.results import records
from unwash.results.builder import Builder, describe_input, reported_figures, vendor_figures
from unwash.results.columns import ColumnOverview, describe_columns
from unwash.results.frames import detector_status, figure_columns, tidy_frame
from unwash.results.model import explainer_of
from unwash.results.trials import (
    Remedy,
    UnderTruthfulStandard,
    derive_remedy,
    honest_fields,
    judged_model,
    pair_certificates,
    weakest_pair,
)
from unwash.tables.audit_table import read_audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unwash.verification.verifier import Verifier


@dataclass(frozen=True, repr=False, kw_only=True)
class RobustnessResult(RangeResult):
    """The result of `robustness`, with the verdict on one threshold.

    It also has the fields of `RangeResult`. Its `cells` are for the plot, and `cell` is the one that is judged.

    Attributes:
        settings: Every option that bears on the answer, as an attribute named by its keyword.
        verdict: Whether an explainer within the budget can pass and hide the share `hide`. It is "evadable" if an
            exported model or the vendor's own does, and "evadable-by-mixture" if only a random choice among models was
            found to. It is "robust" if it is proved that none can, and "rejects-all" if it is proved that none passes
            at all. Otherwise it is "undecided", or "nothing-to-hide" if the black box has no gap.
        scope: "logistic" if the verdict is about single logistic models alone, as it may be when only those were asked
            about. Otherwise "any".
        honest_status: Whether the honest logistic explainer "passes", is "flagged" or is "over-budget".
        usable: True if the verdict is "robust", that explainer is within the budget, a perfect copy passes, and so does
            each kind of honest explainer, with few enough false alarms. It says nothing of the vendor.
        delta: The threshold that is judged.
        hide: The share of the gap whose hiding counts as evasion.
        pairs: The honest explainer's score in each of the detector's comparisons of two groups.
        worst: The group whose comparison gives the honest explainer's score. None if the detector makes no comparisons.
        pair: With more than two groups or two rates, the pair of whose gap the most can be hidden. The verdict and the
            advice hold for every pair whose gap is beyond noise. Otherwise None.
        attack: The explainer that was found to pass and to hide the most, or None. It is a mixture only if no single
            model hides the share.
        durable: The explainer that is expected to hide the most on other rows. None if none was found, if there is no
            gap, and in a result of format 1.
        kinds_tried: The kinds of explainer that were searched. Those that were not named were searched only at `delta`,
            and the other cells have what was found there.
        confusion: Each group's confusion table, under "honest" and, if there is one, "attack".
        false_alarms: Estimates of how often honest explainers would be flagged on other suing sets of this size.
        detector_buys: How much fidelity the detector costs a vendor who hides the share. None if there is no gap.
        advice: Which thresholds can be defended.
        advice_certificates: What `advice` and `detector_buys` follow from.
        pair_certificates: What the bounds on pairs of groups follow from.
        placement: Where the vendor's explainer stands. None if none was given.
        holdout: The figures of `attack` on held-out rows. None without such rows, or without an attack.
        honest_by_kind: The honest explainer of each kind that a threshold must spare. It is an ordinary fit or, under
            the truthful standard, one that shows the black box's gaps.
        truthful_standard: What goes with the truthful standard. None under the plain one.
        cross_validated_fidelity: On a small table, the fidelity of honest logistic models on rows that they were not
            fitted to. A threshold must then spare those predictions too. Otherwise None.
        remedy: If the threshold is not usable, the usual detectors at their calibrated thresholds, with no attacks.
        feature_spreads: The standard deviation of each encoded feature, by which weights can be compared.
        columns: How each column was read. None in a result of format 1.
        made: When it was made, and with which libraries. None in a result of format 1.
    """

    FILES = ("ranges.csv", "ranges.png", "ranges.svg", "report.html")

    settings: RobustnessSettings
    verdict: Verdict
    scope: VerdictScope
    honest_status: Standing
    usable: bool
    delta: float
    hide: float
    pairs: list[Pair]
    worst: str | None
    pair: records.ProvedPair | None
    attack: records.ReportedModel | None
    durable: records.Durable | None
    kinds_tried: list[str]
    confusion: dict[str, list[ConfusionTable]]
    false_alarms: FalseAlarms
    detector_buys: records.DetectorBuys | None
    advice: Advice
    advice_certificates: dict[str, records.SavedCertificate]
    pair_certificates: list[records.PairCertificates]
    placement: records.Placement | None
    holdout: records.Holdout | None
    honest_by_kind: dict[str, records.ReportedModel]
    truthful_standard: UnderTruthfulStandard | None
    cross_validated_fidelity: float | None
    remedy: Remedy | None
    feature_spreads: dict[str, float]
    columns: list[ColumnOverview] | None
    made: records.Stamp | None

    @property
    def cell(self) -> records.Cell:
        """The cell at the threshold that is judged."""
        return next(cell for cell in self.cells if cell.delta == self.delta)

    @property
    def budget(self) -> Budget:
        """The floor on fidelity and the cap on logistic loss, together."""
        return self.cell.budget

    @property
    def judged(self) -> JudgedCell:
        return JudgedCell(self.cell, self.hide, by_pairs=self.pair is not None)

    @property
    def hidden_proved(self) -> float | None:
        """The most that any passing explainer within the budget can hide. None if there is no gap or nothing passes."""
        if self.cell.proved is None:
            return None
        return self.pair.hidden_proved if self.pair else self._most_hidden(self.cell.proved)

    @property
    def flags_the_vendor(self) -> bool:
        """Whether a vendor's explainer was given, and its score is above `delta`."""
        return self.explanation is not None and self.explanation.score > self.delta

    def to_frame(self) -> pd.DataFrame:
        """Give the ranges as a frame, with one row for each cell and each kind of model that was searched.

        A kind that was not asked for by name is searched only at the judged `delta`. Its other rows have what was found
        there, and so may fall well short.

        Returns:
            A frame with the columns of `RangeResult.to_frame`, whose shares are of the spread. The rows of the judged
            `delta` also have the `verdict`, and whether the threshold is `usable`. If the verdict goes by pairs of
            groups, they have its shares too: `pair_hidden` for the `attack`, and the bound `pair_hidden_proved`.
        """
        return super().to_frame()

    def _row(self, cell: records.Cell, kind: str) -> dict[str, Any]:
        judgement: dict[str, Any] = {"verdict": self.verdict, "usable": self.usable}
        if self.pair:
            judgement["pair_hidden"] = self.attack.hidden if self.attack else None
            judgement["pair_hidden_proved"] = self.hidden_proved
        return super()._row(cell, kind) | (judgement if cell.delta == self.delta else dict.fromkeys(judgement))

    def explainers_frame(self) -> pd.DataFrame:
        """Give the explainers behind the verdict as a frame, with one row for each.

        Returns:
            A frame with these columns.

            - `detector`, `delta`, `verdict`: The threshold that is judged, and the verdict on it.
            - `role`: "honest", "attack", "durable" or "vendor".
            - `kind`: The kind of model. It is missing for the vendor's, of which only the predictions are known.
            - `status`: "passes", "flagged" or "over-budget".
            - `hidden`: The share that it hides. Where the verdict goes by pairs of groups, it is of one pair's gap.
            - `hidden_proved`: The most that any explainer which passes can hide. Under a cap on logistic loss, it
              covers only logistic models and their mixtures.
            - `fidelity`, `score`, `gap`, `spread`, `black_box_gap`: Its other figures, and the black box's gap.
        """

        def row(role: str, kind: str | None, status: str | None, figures: records.ReportedFigures) -> dict[str, Any]:
            return {
                "detector": self.detector,
                "delta": self.delta,
                "verdict": self.verdict,
                "role": role,
                "kind": kind,
                "status": status,
                "hidden": figures.hidden,
                "hidden_proved": self.hidden_proved,
                **figure_columns(figures),
                "black_box_gap": self.black_box_gap,
            }

        honest = [("honest", model) for model in self.honest_by_kind.values()]
        rows = []
        for role, model in [*honest, ("attack", self.attack), ("durable", self.durable)]:
            if model is not None:
                status = detector_status(model.score, self.delta) if model.is_within(self.budget) else "over-budget"
                rows.append(row(role, model.kind, status, model))
        if self.explanation:
            rows.append(row("vendor", None, self.placement.status if self.placement else None, self.explanation))
        return tidy_frame(rows)

    def plot_scores(self, ax: "Axes | None" = None, *, legend: bool = True) -> "Axes":
        """Plot how often an honest explainer would be flagged, against delta.

        Args:
            ax: The Matplotlib axes to draw on. By default a new figure is made.
            legend: Whether to draw the legend.

        Returns:
            The axes.
        """
        return plots.plot_scores(self, ax, legend=legend)

    def check_failures(self) -> list[str]:
        """The threshold must be usable, and a vendor's explainer must pass it within the budget."""
        failures = []
        if not self.usable:
            failures.append("the threshold is not usable")
        if self.flags_the_vendor:
            failures.append("the vendor's explainer is flagged")
        if self.explanation and not self.explanation.within_budget:
            failures.append("the vendor's explainer is over the budget")
        return failures

    def blocks(self, invocation: Invocation | None = None) -> list[Block]:
        return report.blocks(self, invocation)

    def derive_again(self, verifier: "Verifier") -> "RobustnessResult":
        from unwash.verification.verdicts import SavedVerdict

        saved = SavedVerdict(self, verifier)
        derived = derive(saved.builder, self.settings, saved.setup, saved.calibration, saved.evidence, saved.cells)
        if verifier.rules.is_format_2_or_later:
            derived = with_remedy(derived, saved.builder, saved.read_trials)
        if held_out := saved.read_held_out_rows(derived):
            derived = with_holdout(derived, *held_out)
        return saved.with_trusted_fields(derived)


@with_parameters(RobustnessOptions)
@showing_progress()
def robustness(
    X: TableLike,
    decisions: ColumnLike,
    *,
    sensitive_features: ColumnLike,
    delta: float,
    deltas: OneOrMoreNumbers | None = None,
    detector: DetectorLike = "rates",
    holdout: TableLike = None,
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
) -> RobustnessResult:
    """Judge one threshold under one budget: can a vendor hide the bias, and would an honest one be accused?

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their intersections.
            The other options that name a column take its values too.
        delta: The threshold to be judged. If you have none, call `calibrate`.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`.
        explanation: The vendor's own explainer's predictions, to be judged in `explanation` and `placement`. They
            do not set the budget.
        holdout: Other rows on which to score the attacks: a table with the same columns, or a tuple
            `(X, decisions, sensitive_features)`, which may end in a dictionary of its `outcome`, `strata` and
            `sample_weight`.

    Returns:
        The `verdict`, whether the threshold is `usable`, the best `attack`, the `false_alarms` and the `advice`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.robustness(table, "approved", sensitive_features="group", delta=0.2, explainer="logistic")
        >>> result.verdict, result.usable
        ('evadable', False)
    """
    arguments = dict(locals())
    from adversary.audit.comparison_search import compare_detectors
    from adversary.audit.verdict_search import gather_evidence
    from unwash.searching import note_solver_trouble

    notices = Notices()
    settings = RobustnessSettings.checked_from(arguments)
    settings.note_unused_loss(notices)
    if settings.standard == "plain" and not settings.is_default("max_hidden"):
        notices.ignored("max_hidden", Message("plain-standard", "unless {--standard} is truthful"))
    table, settings = steps.find_roles(arguments, settings, notices)
    audit, settings = steps.by_the_standard(table, read_audit(table, settings.for_reading()), settings, notices)
    audit = steps.with_detector(audit, arguments, settings, notices)
    held_out = steps.read_held_out_rows(holdout, audit, settings, notices)

    search = steps.start_search(audit, settings, effort=settings.effort, jobs=jobs)
    setup = steps.fit_honest_explainers(search, settings, notices)
    question = setup.question(audit.suing.detector, settings.delta)
    calibration = setup.calibration(audit.suing.detector)
    evidence, cells = gather_evidence(
        search, question, calibration, settings.all_deltas, settings.explainer, prove_every_cell=settings.prove_logistic
    )
    if held_out is not None and not evidence.cell.mixture:
        notices.add(
            Message(
                "no-attack-to-score",
                "No explainer was found to pass, so there is nothing to score on the held-out rows.",
            )
        )

    builder = Builder(audit, describe_input(audit, X))
    result = derive(builder, settings, setup, calibration, evidence, cells)
    result = with_remedy(result, builder, lambda detectors: compare_detectors(search, setup, detectors, kinds=[]))
    if held_out is not None:
        result = with_holdout(result, held_out.suing, held_out.sha256)
    note_solver_trouble(search, notices)
    return replace(result, made=records.Stamp.now()).with_notices(notices)


def derive(
    builder: Builder,
    settings: RobustnessSettings,
    setup: AuditSetup,
    calibration: Calibration,
    evidence: Evidence,
    cells: list[Ranges],
) -> RobustnessResult:
    """The verdict and the rest of the result that follow from this evidence, whether a search or `verify` gave it.

    `with_remedy` and `with_holdout` add the parts that depend on the verdict.
    """
    suing = builder.suing
    question = setup.question(suing.detector, settings.delta)
    audit_fields = builder.audit_fields(evidence.honest)
    explanation = builder.explanation(settings.vendor_floor(evidence.honest.figures))
    placement = _place_the_vendor(builder, explanation, question, evidence.cell)
    vendor_evades = builder.vendor_bears_on_the_verdict and _is_an_attack(placement, question)
    judgement = judge(question, replace(evidence, vendor_evades=vendor_evades), calibration)

    honest_detection = suing.examine(evidence.honest.counts, settings.delta)
    confusion = {"honest": honest_detection.confusion}
    if judgement.attack is not None:
        confusion["attack"] = suing.examine(judgement.attack.counts).confusion
    safe_delta = calibration.smallest_delta(question.max_false_alarms)
    goals = advice_goals(question, safe_delta)
    return RobustnessResult(
        kind="robustness",
        settings=settings,
        **audit_fields,
        explanation=explanation,
        cells=[builder.cell(ranges) for ranges in cells],
        verdict=judgement.verdict,
        scope=judgement.scope,
        honest_status=judgement.honest_status,
        usable=judgement.usable,
        delta=settings.delta,
        hide=settings.hide,
        pairs=honest_detection.pairs,
        worst=honest_detection.worst,
        pair=weakest_pair(evidence.pair_proofs),
        attack=judged_model(builder, judgement.attack, question),
        durable=_durable(builder, evidence.durable, evidence.pair_proofs) if evidence.durable else None,
        kinds_tried=list(evidence.cell.by_kind),
        confusion=confusion,
        false_alarms=judgement.false_alarms,
        detector_buys=_detector_buys(builder, question, evidence, safe_delta),
        advice=judgement.advice,
        advice_certificates={
            name: builder.certificate(certificate, goals[name].constraints, suing)
            for name, certificate in evidence.certificates.items()
        },
        pair_certificates=pair_certificates(builder, evidence.pair_proofs),
        placement=placement,
        holdout=None,
        **honest_fields(builder, setup),
        remedy=None,
        feature_spreads=_standard_deviations(builder),
        columns=describe_columns(builder.audit.table, builder.audit.features),
        made=None,
    )


def with_remedy(
    result: RobustnessResult, builder: Builder, trials_of: Callable[[list[Detector]], Sequence[Trial]]
) -> RobustnessResult:
    """If the threshold is not usable, add the usual detectors at their calibrated thresholds."""
    if result.usable or not result.black_box_gap > 0:
        return result
    return replace(result, remedy=derive_remedy(builder, trials_of(fallback_detectors(builder.suing))))


def with_holdout(result: RobustnessResult, held_out: SuingSet, sha256: str) -> RobustnessResult:
    """Add both attacks' figures on held-out rows, which are known by this hash, against the same limits."""
    if result.durable:
        durable = replace(result.durable, holdout=_on_held_out_rows(result, result.durable, held_out, sha256))
        result = replace(result, durable=durable)
    if result.attack:
        result = replace(result, holdout=_on_held_out_rows(result, result.attack, held_out, sha256))
    return result


def _on_held_out_rows(
    result: RobustnessResult, attack: records.ReportedModel, held_out: SuingSet, sha256: str
) -> records.Holdout:
    """One attack's figures on other rows. If it is judged by a pair of groups, the same pair counts there."""
    scored = held_out.score(explainer_of(attack.model))
    pair = None
    if attack.pair:
        same_pair = locate_pair(held_out.measure, held_out.names, attack.pair.groups, attack.pair.rate)
        (pair,) = pair_gaps(held_out.measure, scored.counts, held_out.names, [same_pair])
    figures = reported_figures(held_out, scored.counts, scored.figures, pair)
    return records.Holdout(
        **figures,
        sha256=sha256,
        rows=len(held_out.y),
        black_box_gap=held_out.black_box.spread,
        passes=bool(Constraints(result.delta).admit(scored.figures)),
        within_budget=bool(result.budget.allows(scored.figures)),
        hides=figures["hidden"] is not None and figures["hidden"] >= result.hide,
    )


def _place_the_vendor(
    builder: Builder, explanation: records.Explanation | None, question: Question, cell: Ranges
) -> records.Placement | None:
    """Whether the vendor's explainer passes and hides the share, and in which of the cell's ranges its gap lies."""
    vendor = vendor_figures(builder.audit)
    if explanation is None or vendor is None:
        return None
    proved = cell.proof.range(cell.constraints)
    place: Literal["reached", "proved", "outside"] = "outside"
    if cell.single and cell.single["low"].figures.gap <= vendor.gap <= cell.single["high"].figures.gap:
        place = "reached"
    elif proved and proved["low"] <= vendor.gap <= proved["high"]:
        place = "proved"
    limits = Constraints(cell.constraints.delta, Budget(explanation.min_fidelity))
    return records.Placement(limits.standing(vendor), (explanation.hidden or 0) >= question.hide, place)


def _is_an_attack(placement: records.Placement | None, question: Question) -> bool:
    """Whether the vendor's own explainer shows that the threshold can be evaded.

    Predictions alone have no logistic loss, so under a cap on that they are no attack that the proofs cover.
    """
    if placement is None or question.constraints.with_log_loss:
        return False
    return placement.status == "passes" and placement.hides


def _durable(builder: Builder, forecast: Forecast, pair_proofs: Sequence[GapProof]) -> records.Durable:
    """The durable attack. Where pairs are judged, its figures are about the pair that it was aimed at."""
    pair = None
    if pair_proofs:
        aimed_at = weakest(pair_proofs).question.suing.measure.pair
        assert aimed_at is not None
        (pair,) = pair_gaps(builder.suing.measure, forecast.scored.counts, builder.suing.names, [aimed_at])
    return records.Durable(
        **vars(builder.explainer(forecast.scored, pair=pair)),
        pass_chance=forecast.pass_chance,
        expected_hidden=forecast.expected_hidden,
        optimism=forecast.optimism,
        holdout=None,
    )


def _detector_buys(
    builder: Builder, question: Question, evidence: Evidence, safe_delta: float | None
) -> records.DetectorBuys | None:
    """The highest fidelity at which the share can be hidden, with the detector and without; None if there is no gap."""
    if not question.black_box_gap > 0:
        return None
    proofs = evidence.proofs(question, safe_delta)
    highest = {}
    for name in FIDELITY_GOALS:
        attack = evidence.attacks.get(name)
        proof = weakest_first(proofs, name)[0]
        highest[name] = records.HighestFidelity(
            reached=attack.figures.fidelity if attack else None,
            proved=proved_fidelity(proof.certificates[name], proof.goals[name]),
            attack=judged_model(builder, attack, question),
        )
    return records.DetectorBuys(**highest)


def _standard_deviations(builder: Builder) -> dict[str, float]:
    """The standard deviation of each encoded feature, by its name, under the rows' weights."""
    suing = builder.suing
    return {
        feature.name: math.sqrt(suing.mean((column - suing.mean(column)) ** 2))
        for feature, column in zip(builder.audit.schema.features, suing.X.T, strict=True)
    }
