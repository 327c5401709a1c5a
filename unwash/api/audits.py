"""`unwash.gap_range` and `unwash.fairwash`. Each command is a thin layer over the function of the same purpose.

Every function takes its table alike. `X` is a frame, an array, a sparse matrix, a list of rows or
the path of a file. `decisions`, `sensitive_features` and `explanation` are one value a row, or names of columns in
`X`; several sensitive columns mean their intersections. Other options are keywords, named as the flags are. Bad
input raises `unwash.InputError`, a `ValueError`. Notices go to the `unwash` logger, and stay in the result.
"""

from collections.abc import Sequence
from typing import Any

from detect.counts import confusion
from unwash.api.loading import load, note_constants, start
from unwash.api.results import FairwashResult, RangeResult
from unwash.notices import Notices
from unwash.results.builder import Builder, describe_input
from unwash.settings import FairwashSettings, RangeSettings

Numbers = float | Sequence[float]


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
    explainer: str | Sequence[str] | None = None,
    jobs: int = 1,
    **options: Any,
) -> RangeResult:
    """For each delta and budget, find how low and how high an explainer's gap can be while it passes.

    Args:
        deltas: The thresholds; by default 0.01, 0.03, 0.05, 0.07, 0.1 and 0.2.
        min_fidelity, max_log_loss: Budgets. Both together mean every pair.
        tolerance: A budget of the honest explainer's loss plus this, in the zero-one loss or with `loss="log"` the
            logistic one. With no budget it is 0.05.
        explainer: The kinds to search, of "logistic" (the default), "tree", "rule-list" and "scorecard". The options
            `max_depth`, `max_rules` and `max_items` limit their size.
        jobs: Processes to use; -1 for one a core. The answer is the same for any number.
        **options: `detector` (a name or a function), `seed`, `effort`, `smoothing`, `reference`, `features`, `drop`,
            `aware`, `as_is`, and the options by which tables are read. `prove_logistic` seeks closer bounds on
            single logistic models, if the features are few. `measure` is "parity", "impact-ratio", "equal-opportunity",
            "predictive-equality" or "equalized-odds". With it go `outcome`, `strata` and `sample_weight`,
            each a column's name or its values, and `outcome_positive` and `min_group_share`.
    """
    from rashomon import mix_kinds, prove_logistic_cells, read_ranges, sweep_kinds
    from unwash.searching import pass_on_notes

    budget = {"min_fidelity": min_fidelity, "max_log_loss": max_log_loss, "tolerance": tolerance}
    settings, notices = RangeSettings.of(deltas=deltas, explainer=explainer, **budget, **options), Notices()
    settings.note_unused(notices)
    settings.note_idle_limits(settings.kinds, notices)
    audit, settings = load(X, decisions, sensitive_features, explanation, settings, notices, options)
    search = start(audit, settings, jobs)
    asked = settings.cells(search.found.honest.figures)
    note_constants(search, [cell.budget for cell in asked], notices)
    sweep_kinds(search, settings.kinds, asked)
    if settings.prove_logistic:
        prove_logistic_cells(search, asked)
    whole = mix_kinds(search, settings.kinds, asked)
    cells = [read_ranges(whole, constraints) for constraints in asked]
    pass_on_notes(search, notices)
    builder = Builder(audit, describe_input(audit, X), notices)
    return RangeResult(**vars(builder.range_record(settings, search.found.honest, cells)))


def fairwash(
    X: Any,
    decisions: Any,
    *,
    sensitive_features: Any,
    max_gap: float,
    explainer: str | Sequence[str] = "logistic",
    delta: float | None = None,
    **options: Any,
) -> FairwashResult:
    """Fairwash with no regard for the detector (the paper's Definition 4), and show what the detector makes of it.

    Args:
        max_gap: The most that the explainer's absolute gap may be; with more than two groups, its spread.
        explainer: "logistic", "tree", "rule-list" or "scorecard". Of several, the most faithful model is returned.
        delta: The threshold at which the result is judged. The search does not know it.
        **options: Those of `gap_range`, but for the budget.
    """
    from adversary.audit.fairwashing import most_faithful
    from unwash.searching import pass_on_notes

    settings, notices = FairwashSettings.of(max_gap=max_gap, explainer=explainer, delta=delta, **options), Notices()
    settings.note_idle_limits(settings.kinds, notices)
    audit, settings = load(X, decisions, sensitive_features, None, settings, notices, options)
    search = start(audit, settings, 1)
    (found,) = most_faithful(search, settings.kinds, [settings.max_gap])
    pass_on_notes(search, notices)
    if not (answers := confusion(found.counts).sum((0, 1))).all():
        notices.add(
            f"The fairwashed explainer is constant: it says {'yes' if answers[1] else 'no'} to everyone, so it has no "
            "gap and explains nothing. Raise --max-gap, or try another --explainer."
        )
    builder = Builder(audit, describe_input(audit, X), notices)
    return FairwashResult(**vars(builder.fairwash_record(settings, search.found.honest, found)))
