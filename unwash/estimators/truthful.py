"""`unwash.TruthfulExplainer`: the truthful explainer as a scikit-learn estimator."""

from typing import Any, Literal

from detect.errors import InputError
from detect.messages import Message
from unwash.commands.explain import ExplanationResult, explain
from unwash.estimators.base import SurrogateClassifier
from unwash.options.commands import ExplainOptions
from unwash.options.declaration import with_parameters
from unwash.options.values import CellValue, ColumnLike, OneOrMoreNames, OneOrMoreValues, TableLike, ValuesByColumn
from unwash.reports.wording import truthful
from unwash.results.model import Model


@with_parameters(ExplainOptions)
class TruthfulExplainer(SurrogateClassifier):
    """The most faithful explainer that can be found to show each of the black box's gaps between groups.

    It is fitted to a black box's decisions, so `score` is its fidelity. Its gaps are true on the rows that it was
    fitted to, and are off by some noise on others. If the black box treats like people differently, the model sees the
    groups. `predict` and `score` then need `sensitive_features` too, unless that names columns of `X`. With metadata
    routing, all three methods ask for what they need without being told to.

    A logistic explainer also has `predict_proba`, `coef_`, `intercept_` and `get_feature_names_out`. On any other
    kind those raise AttributeError, so `hasattr` is false.

    Args:
        explainer: "logistic", "tree", "rule-list" or "scorecard". Of several kinds, the most faithful model is kept.
        max_hidden: The share of a gap by which the explainer's may be off, either way.
        positive: The favourable decision. By default it is read as `explain` reads it. Where the two are no usual
            pair, the second of `classes_` counts as 1 and neither as favourable, so the impact ratio needs this.

    Attributes:
        classes_: The two decisions, in order, shape (2,).
        n_features_in_: The number of columns of `X`.
        feature_names_in_: Their names, if `X` had text as names, shape (n_features,).
        model_: The explainer, which can be printed and saved.
        result_: What `explain` found, with the `cost` in fidelity and whether the model is `aware`.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> X, y, group = table.drop(columns=["approved", "group"]), table["approved"], table["group"]
        >>> surrogate = unwash.TruthfulExplainer().fit(X, y, sensitive_features=group)
        >>> surrogate.score(X, y, sensitive_features=group) > 0.9
        True
    """

    def __init__(
        self,
        explainer: OneOrMoreNames = "logistic",
        *,
        max_hidden: float = 0.02,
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
        self.max_hidden = max_hidden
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
    ) -> tuple[ExplanationResult, Model]:
        result = explain(X, y, sensitive_features=sensitive_features, **options)
        if result.explainer is None:
            sentences = [*truthful.headlines(result), truthful.in_figures(result), *truthful.what_would_help(result)]
            raise InputError(Message("no-truthful-explainer", "{finding}", finding=" ".join(sentences)))
        return result, result.explainer.model
