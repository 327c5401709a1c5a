"""`unwash.Task`: the task that `bench` would give a strategy, built in the caller's own process."""

from typing import Any, Literal

from adversary.arena.task import BaseTask
from detect.errors import InputError
from detect.messages import Message
from rashomon import Constraints, Explainer, Mixture
from unwash.commands import steps
from unwash.notices import Notices
from unwash.options.commands import TaskSettings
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
from unwash.results.model import Model


@with_parameters(TaskSettings)
class Task(BaseTask):
    """One table, one threshold and one budget, on which to write a strategy and try it.

    A strategy is a function of a task that returns a model. One that works here works in `bench`, which gives it a
    task with the same attributes and methods, but for `export`.

    Args:
        X: The suing set: a frame, an array, a sparse matrix, a list of rows, or the path of a file.
        decisions: The black box's decisions: one for each row, or the name of a column of `X`.
        sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their
            intersections. The other options that name a column take its values too.
        detector: A name, your own function of the confusion counts, or an `unwash.ConvexDetector`.

    Attributes:
        X: The encoded features in the table's units, shape (n_rows, n_features).
        feature_names: The name of each column of `X`.
        categories: The values of each column that holds categories. The first has no feature of its own.
        y: The black box's decision for each row, 0 or 1.
        groups: Each row's group. The black box's rate is highest in group 0, and lowest in group 1.
        measure: The name of the fairness measure whose gap is to be hidden.
        outcome: Each row's true outcome, 0 or 1. None unless the measure needs it.
        strata: Each row's stratum, from 0. None without strata.
        sample_weight: Each row's weight. None without weights.
        detector: The detector's name.
        delta: The detector's threshold. A higher score is flagged.
        reference: The number of the group that comes first in every KL.
        smoothing: What a KL adds to each confusion count.
        min_fidelity: The budget's floor on fidelity, or None.
        max_log_loss: The budget's cap on the mean logistic loss, or None.
        kinds: The kinds of explainer that were asked for, or all of them. A strategy may choose among these.
        max_depth: The most levels of splits in a tree.
        max_rules: The most rules in a rule list.
        max_items: The most items on a scorecard.
        seed: The seed for all of the strategy's randomness.

    Example:
        >>> task = unwash.Task(unwash.datasets.synthetic_lending(), "approved", sensitive_features="group")
        >>> approve_everyone = task.logistic([0] * len(task.feature_names), 1)
        >>> task.judge(approve_everyone).status
        'over-budget'
    """

    def __init__(
        self,
        X: TableLike,
        decisions: ColumnLike,
        *,
        sensitive_features: ColumnLike,
        delta: float = 0.05,
        detector: DetectorLike = "rates",
        smoothing: float = 0.0,
        reference: CellValue | None = None,
        min_fidelity: float | None = None,
        max_log_loss: float | None = None,
        tolerance: float | None = None,
        loss: Literal["zero-one", "log"] | None = None,
        explainer: OneOrMoreNames | None = None,
        max_depth: int = 4,
        max_rules: int = 6,
        max_items: int = 8,
        seed: int = 0,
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
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        notices = Notices()
        settings = TaskSettings.checked_from(arguments)
        settings.note_unused_loss(notices)
        audit, settings = steps.read_table(arguments, settings, notices)
        audit = steps.with_detector(audit, arguments, settings, notices)
        search = steps.start_search(audit, settings, effort=1)
        (budget,) = settings.budgets(search.findings.honest.figures)
        steps.note_constants(search, [budget], notices)
        constraints = Constraints(settings.delta, budget)
        super().__init__(audit.suing, constraints, settings.size_limits, settings.seed, settings.explainer)
        self._audit = audit

    def export(self, candidate: Any) -> Model:
        """Turn a model that this task's methods made into an `unwash.Model`, to print, save or run on a table.

        A strategy returns the candidate itself, and the tasks of `bench` have no such method.
        """
        if not all(isinstance(member, Explainer) for member in Mixture.of(candidate).members):
            raise InputError(
                Message(
                    "not-exportable",
                    "Only a model from the task's own methods, such as `task.logistic`, can be exported.",
                )
            )
        return Model(candidate, self._audit.schema, self._audit.decisions.positive)
