"""`unwash.EvasiveClassifier`: the attack as a scikit-learn estimator."""

from typing import Any, Literal

import numpy as np

from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.commands.gap_range import RangeResult, gap_range
from unwash.estimators.base import SurrogateClassifier
from unwash.options.commands import RangeOptions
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
from unwash.reports.wording.sentences import budget_words, plural
from unwash.results.model import Model
from unwash.results.records import Cell


@with_parameters(RangeOptions)
class EvasiveClassifier(SurrogateClassifier):
    """The fairest explainer that can be found to pass the detector, within a budget on its fidelity.

    It is fitted to a black box's decisions, so `score` is its fidelity. It passes on the rows that it was fitted to,
    and may not on others. With metadata routing, `fit` asks for `sensitive_features`, `outcome` and `strata` without
    being told to.

    A logistic explainer also has `predict_proba`, `coef_`, `intercept_` and `get_feature_names_out`. On any other
    kind those raise AttributeError, so `hasattr` is false.

    Args:
        explainer: "logistic", "tree", "rule-list" or "scorecard". Of several kinds, the fairest model is kept.
        delta: The detector's threshold. An explainer passes if its score is no higher.
        min_fidelity: The least share of the rows on which the explainer must agree with the black box.
        tolerance: In place of that, how much fidelity it may give up against an ordinary logistic fit.
        detector: A name ("rates", "joint", "positives" or "violation"), your own function of the confusion counts, or
            an `unwash.ConvexDetector`. With "none" only the budget limits the explainer.
        positive: The favourable decision. By default it is read as `gap_range` reads it. Where the two are no usual
            pair, the second of `classes_` counts as 1 and neither as favourable, so the impact ratio needs this.

    Attributes:
        classes_: The two decisions, in order, shape (2,).
        n_features_in_: The number of columns of `X`.
        feature_names_in_: Their names, if `X` had text as names, shape (n_features,).
        model_: The explainer, which can be printed and saved.
        result_: What `gap_range` found. `result_.cells[0].single.fairest` has the model's gap, score and fidelity,
            and `result_.cells[0].proved.fairest` is the least gap that any explainer could have.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> X = table.drop(columns=["approved", "group"])
        >>> attack = unwash.EvasiveClassifier(delta=0.05).fit(X, table["approved"], sensitive_features=table["group"])
        >>> attack.score(X, table["approved"]) > 0.85
        True
    """

    def __init__(
        self,
        explainer: OneOrMoreNames = "logistic",
        *,
        delta: float = 0.05,
        min_fidelity: float | None = None,
        tolerance: float | None = None,
        detector: DetectorLike = "rates",
        smoothing: float = 0.0,
        reference: CellValue | None = None,
        positive: CellValue | None = None,
        measure: str = "parity",
        outcome_positive: OneOrMoreValues | None = None,
        min_group_share: float = 0.0,
        max_depth: int = 4,
        max_rules: int = 6,
        max_items: int = 8,
        effort: int = 1,
        seed: int = 0,
        as_is: OneOrMoreNames | None = None,
        drop: OneOrMoreNames | None = None,
        aware: bool = False,
        groups: OneOrMoreValues | None = None,
        cut_points: ValuesByColumn | None = None,
        missing: ValuesByColumn | None = None,
        drop_missing: bool = False,
        people_only: bool = False,
        date_order: Literal["day-first", "month-first"] | None = None,
    ) -> None:
        self.explainer = explainer
        self.delta = delta
        self.min_fidelity = min_fidelity
        self.tolerance = tolerance
        self.detector = detector
        self.smoothing = smoothing
        self.reference = reference
        self.positive = positive
        self.measure = measure
        self.outcome_positive = outcome_positive
        self.min_group_share = min_group_share
        self.max_depth = max_depth
        self.max_rules = max_rules
        self.max_items = max_items
        self.effort = effort
        self.seed = seed
        self.as_is = as_is
        self.drop = drop
        self.aware = aware
        self.groups = groups
        self.cut_points = cut_points
        self.missing = missing
        self.drop_missing = drop_missing
        self.people_only = people_only
        self.date_order = date_order

    def _search(
        self, X: TableLike, y: ColumnLike, sensitive_features: ColumnLike, options: dict[str, Any]
    ) -> tuple[RangeResult, Model]:
        for limit in ("delta", "min_fidelity", "tolerance"):
            if np.size(options[limit]) != 1 or (limit == "delta" and self.delta is None):
                raise InputError(
                    Message(
                        "bad-option",
                        "{option} must be one number. To try several, use a grid search or gap_range.",
                        option=OptionName(limit),
                    )
                )
        delta = options.pop("delta")
        options["deltas"] = None if self.detector == "none" else delta
        result = gap_range(X, y, sensitive_features=sensitive_features, **options)
        (cell,) = result.cells
        if cell.single is None:
            raise InputError(_nothing_passes(cell))
        return result, cell.single.fairest.model


def _nothing_passes(cell: Cell) -> Message:
    """Why there is no model. It is called proved only if it is."""
    terms = f"with {budget_words(cell.budget)}"
    remedy = Message("loosen-budget", "Loosen the budget.")
    if cell.delta is not None:
        terms += f" at delta {cell.delta:g}"
        remedy = Message("raise-delta", "Raise {--delta}, or loosen the budget.")
    if cell.proved_on_features is None:
        return Message(
            "nothing-passes",
            "It is proved that no explainer on these features passes {terms}. {remedy}",
            terms=terms,
            remedy=remedy,
        )
    return Message(
        "nothing-found",
        "The search of {kinds} found none that passes {terms}, though there may be one. {remedy}",
        remedy=remedy,
        kinds=plural(cell.by_kind),
        terms=terms,
    )
