"""The functions that unwash offers. Each command of the same purpose is a thin layer over one of them.

All take their table in the same way. `X` is a pandas or Polars frame, an array, a sparse matrix, a list of rows or
the path of a file. `decisions`, `sensitive_features` and `explanation` are one value a row, or names of columns in
`X`; several sensitive columns mean their intersections. Other options are keywords, named as the flags are. Bad
input raises `unwash.InputError`, a `ValueError`. Notices go to the `unwash` logger, and stay in the result.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from adversary.audit.calibration import Calibration
from adversary.audit.verdict import Question
from detect.errors import InputError
from rashomon import Constraints
from unwash.api.results import DetectionResult, FairwashResult, RangeResult, RobustnessResult
from unwash.notices import Notices
from unwash.progress import current_progress
from unwash.results.builder import Builder, describe_input, holdout_record, vendor_figures
from unwash.results.model import parts
from unwash.settings import (
    DetectSettings,
    FairwashSettings,
    Named,
    RangeSettings,
    RobustnessSettings,
    SearchSettings,
    check_jobs,
)
from unwash.tables.audit_table import AuditTable, read_audit, read_holdout
from unwash.tables.roles import gather

if TYPE_CHECKING:
    from rashomon import Search

Numbers = float | Sequence[float]
Settings = TypeVar("Settings", bound=Named)


def fraud_detect(
    decisions: Any, explanations: Any, *, sensitive_features: Any, delta: float | None = None, **options: Any
) -> DetectionResult:
    """Run FRAUD-Detect on the black box's decisions and an explainer's predictions.

    Args:
        delta: The threshold. A score above it is flagged; without it, `flagged` is None.
        **options: `divergence` ("rates", "joint" or "positives"), `smoothing`, `reference`, `groups`, `positive`,
            `explanation_positive`, `cutoff`, `explanation_cutoff`, `cut_points`, `drop_missing` and `missing`.
    """
    return detect_in(None, decisions, explanations, sensitive_features, delta=delta, **options)


def detect_in(data: Any, decision: Any, explanation: Any, sensitive: Any, /, **options: Any) -> DetectionResult:
    if explanation is None:
        raise InputError("The detector needs an explainer's predictions: give --explanation.")
    settings, notices = DetectSettings.of(**options), Notices()
    roles = gather(data, decision, sensitive, explanation, settings, notices)
    _note_stray_roles(settings, {}, notices)
    audit = read_audit(roles, settings, notices, with_features=False)
    assert audit.explanations is not None
    detection = audit.suing.examine(audit.suing.counts(audit.explanations.values), settings.delta)
    return DetectionResult(
        **vars(detection),
        input=describe_input(audit, data),
        positive=audit.decisions.positive,
        explanation_positive=audit.explanations.positive,
        notices=list(notices),
    )


def gap_range(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    deltas: Numbers | None = None,
    min_fidelity: Numbers | None = None,
    max_log_loss: Numbers | None = None,
    tolerance: Numbers | None = None,
    explanation: Any = None,
    jobs: int = 1,
    **options: Any,
) -> RangeResult:
    """For each delta and budget, find how low and how high an explainer's parity gap can be while it passes.

    Args:
        deltas: The thresholds; by default 0.01, 0.03, 0.05, 0.07, 0.1 and 0.2.
        min_fidelity, max_log_loss: Budgets. Both together mean every pair.
        tolerance: A budget of the honest explainer's loss plus this, in the zero-one loss or with `loss="log"` the
            logistic one. With no budget it is 0.05, unless an `explanation` is given, whose fidelity is then the floor.
        jobs: Processes to use; -1 for one a core. The answer is the same for any number.
        **options: `seed`, `effort`, `divergence`, `smoothing`, `reference`, `features`, `drop`, `aware`, and the
            options by which tables are read.
    """
    from rashomon import read_ranges, sweep
    from unwash.searching import pass_on_notes

    budget = {"min_fidelity": min_fidelity, "max_log_loss": max_log_loss, "tolerance": tolerance}
    settings, notices = RangeSettings.of(deltas=deltas, **budget, **options), Notices()
    settings.note_unused(notices)
    audit, settings = load(X, decisions, sensitive_features, explanation, settings, notices)
    search = _start(audit, settings, jobs, notices)
    asked = _cells(audit, search, settings, notices)
    sweep(search, asked)
    cells = [read_ranges(search, constraints) for constraints in asked]
    pass_on_notes(search, notices)
    builder = Builder(audit, describe_input(audit, X), notices)
    return RangeResult(**vars(builder.range_record(settings, search.found.honest, cells)))


def robustness(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    delta: float,
    hide: float = 0.5,
    max_false_alarms: float = 0.05,
    explanation: Any = None,
    holdout: Any = None,
    jobs: int = 1,
    **options: Any,
) -> RobustnessResult:
    """Judge one threshold under one budget: can a vendor hide the bias, and would an honest one be accused?

    Args:
        hide: The share of the black box's gap whose hiding counts as evasion.
        max_false_alarms: The highest rate of false alarms at which the threshold is usable.
        explanation: The vendor's own explainer's predictions, to be placed in the range.
        holdout: Other rows on which to score the attack: a table with the same columns, or a tuple
            `(X, decisions, sensitive_features)`.
        **options: Those of `gap_range`, with one value for each budget.
    """
    from adversary.audit.robustness import investigate
    from unwash.searching import pass_on_notes

    settings, notices = (
        RobustnessSettings.of(delta=delta, hide=hide, max_false_alarms=max_false_alarms, **options),
        Notices(),
    )
    settings.note_unused(notices)
    audit, settings = load(X, decisions, sensitive_features, explanation, settings, notices)
    unseen = None if holdout is None else read_holdout(holdout, audit, settings, notices)
    search = _start(audit, settings, jobs, notices)
    constraints = Constraints(settings.delta, _cells(audit, search, settings, notices)[0].budget)
    question = Question(constraints, audit.suing.black_box.gap, settings.hide, settings.max_false_alarms)
    calibration = Calibration(audit.suing, search.found.honest.counts, settings.seed)
    if calibration.false_alarms(settings.delta).gap_within_noise:
        notices.add("The black box's gap is within sampling noise: another suing set might show none.")
    evidence, cells = investigate(search, question, calibration, settings.all_deltas)
    pass_on_notes(search, notices)
    if unseen is not None and not evidence.cell.mixture:
        notices.add("No explainer was found to pass, so there is nothing to score on the held-out rows.")
    builder = Builder(audit, describe_input(audit, X), notices)
    result = RobustnessResult(**vars(builder.robustness_record(settings, question, evidence, calibration, cells)))
    if unseen is None or result.attack is None:
        return result
    return replace(result, holdout=holdout_record(unseen, parts(result.attack.model)[0], constraints, settings.hide))


def fairwash(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    max_gap: float,
    explainer: str = "logistic",
    delta: float | None = None,
    **options: Any,
) -> FairwashResult:
    """Fairwash with no regard for the detector (the paper's Definition 4), and show what the detector makes of it.

    Args:
        max_gap: The most that the explainer's absolute gap may be; with more than two groups, its spread.
        explainer: "logistic", or "tree" for a tree of depth 4.
        delta: The threshold at which the result is judged. The search does not know it.
        **options: Those of `gap_range`, but for the budget.
    """
    from adversary.audit.fairwashing import most_faithful
    from unwash.searching import pass_on_notes

    settings, notices = FairwashSettings.of(max_gap=max_gap, explainer=explainer, delta=delta, **options), Notices()
    audit, settings = load(X, decisions, sensitive_features, None, settings, notices)
    search = _start(audit, settings, 1, notices)
    (found,) = most_faithful(search.of_kind(settings.explainer), [settings.max_gap])
    pass_on_notes(search, notices)
    builder = Builder(audit, describe_input(audit, X), notices)
    return FairwashResult(
        **builder.header("fairwash", settings, search.found.honest),
        explainer=builder.explainer(found),
        detection=audit.suing.examine(found.counts, settings.delta),
    )


def load(
    data: Any, decision: Any, sensitive: Any, explanation: Any, settings: Settings, notices: Notices
) -> tuple[AuditTable, Settings]:
    """Read a suing set, and note in the settings which columns had which role."""
    if data is None:
        raise InputError("X is None: explainers need features.")
    roles = gather(data, decision, sensitive, explanation, settings, notices)
    names = {
        "decision": roles.decision.name,
        "sensitive": [column.name for column in roles.sensitive],
        "explanation": roles.explanation and roles.explanation.name,
    }
    _note_stray_roles(settings, names, notices)
    return read_audit(roles, settings, notices), settings.model_copy(update=names)


def _note_stray_roles(settings: Named, names: dict[str, Any], notices: Notices) -> None:
    """Saved settings name the columns, so these are accepted as options. But the arguments are what counts."""
    for role in ("decision", "sensitive", "explanation"):
        if getattr(settings, role) and getattr(settings, role) != names.get(role):
            notices.add(f"The keyword `{role}` has no effect here: this function does not take a column by it.")


def _start(audit: AuditTable, settings: SearchSettings, jobs: int, notices: Notices) -> "Search":
    from rashomon import SearchOptions
    from unwash.searching import start_search

    options = SearchOptions(settings.seed, settings.effort, check_jobs(jobs), current_progress())
    with_log_loss = isinstance(settings, RangeSettings) and settings.with_log_loss
    return start_search(audit, options, notices, with_log_loss=with_log_loss)


def _cells(audit: AuditTable, search: "Search", settings: RangeSettings, notices: Notices) -> list[Constraints]:
    cells = settings.cells(search.found.honest.figures, vendor_figures(audit))
    if any(cell.budget.allows(constant.figures) for cell in cells for constant in search.found.pool.constants):
        notices.add("A constant explainer is within the budget, and has no gap: hiding is then trivial.")
    return cells
