"""`unwash.EvasiveClassifier`: the attack as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from detect.errors import InputError
from detect.measures import MEASURES
from unwash.api.audits import gap_range
from unwash.present.sentences import budget_words, plural
from unwash.tables.columns.decisions import usual_positive
from unwash.tables.text import spell


class EvasiveClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no types
    """The fairest explainer that can be found to pass the detector, within a budget on its fidelity.

    It is fitted to a black box's decisions, so `score` is its fidelity. It passes on the rows that it was fitted to,
    and may not on others. With metadata routing, `fit` asks for `sensitive_features`, `outcome` and `strata` without
    being told to.

    Args:
        explainer: "logistic", "tree", "rule-list" or "scorecard". Of several kinds, the fairest model is kept.
        delta: The detector's threshold.
        positive: The favourable decision. By default it is read as `gap_range` reads it. Where the two are no usual
            pair, the second of `classes_` counts as 1 and neither as favourable, so the impact ratio needs this.
        Others: As in `gap_range`, with one value for the budget.

    Attributes:
        classes_: The two decisions, in order.
        model_: The explainer, which can be printed and saved.
        result_: What `gap_range` found. `result_.cells[0].single.fairest` has the model's gap, score and fidelity,
            and `result_.cells[0].proved.fairest` is the least gap that any explainer could have.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ("sensitive_features", "outcome", "strata"), True
    )

    def __init__(
        self,
        explainer: str | Sequence[str] = "logistic",
        *,
        delta: float = 0.05,
        min_fidelity: float | None = None,
        tolerance: float | None = None,
        detector: Any = "rates",
        smoothing: float = 0.0,
        reference: Any = None,
        positive: Any = None,
        measure: str = "parity",
        outcome_positive: Any = None,
        min_group_share: float = 0.0,
        max_depth: int = 4,
        max_rules: int = 6,
        max_items: int = 8,
        effort: int = 1,
        seed: int = 0,
        as_is: str | Sequence[str] | None = None,
    ) -> None:
        self.explainer, self.delta, self.min_fidelity, self.tolerance = explainer, delta, min_fidelity, tolerance
        self.detector, self.smoothing, self.reference, self.positive = detector, smoothing, reference, positive
        self.max_depth, self.max_rules, self.max_items = max_depth, max_rules, max_items
        self.measure, self.outcome_positive, self.min_group_share = measure, outcome_positive, min_group_share
        self.effort, self.seed, self.as_is = effort, seed, as_is

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        outcome: Any = None,
        strata: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Each keyword is one value a row, or names columns of `X`. Raises InputError if nothing is found."""
        if sensitive_features is None:
            raise InputError(
                "fit needs sensitive_features. In a Pipeline or a search, first call "
                "sklearn.set_config(enable_metadata_routing=True), which passes them on."
            )
        options = self.get_params(deep=False)
        for limit in ("delta", "min_fidelity", "tolerance"):
            if np.size(options[limit]) != 1 or (limit == "delta" and self.delta is None):
                raise InputError(f"`{limit}` must be one number. To try several, use a grid search or gap_range.")
        name = _name_of(y)
        X, y = _as_table(X), column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise InputError("y has missing values. Leave those rows out.")
        if len(classes := unique_labels(y)) != 2:
            raise InputError(f"y must hold the black box's two decisions, and it has {len(classes):,} values.")
        labels = [*map(spell, classes.tolist())]
        usual = usual_positive(labels)
        arbitrary = self.positive is None and usual is None
        if arbitrary and self.measure in MEASURES and MEASURES[self.measure].ratio:
            raise InputError(
                f"The {self.measure} needs the favourable decision: give `positive`, one of {classes.tolist()}."
            )
        positive = classes[labels.index(usual or labels[1])] if self.positive is None else self.positive
        if positive not in classes.tolist():
            raise InputError(f"`positive` is {positive!r}, and must be one of {classes.tolist()}.")
        options |= {"deltas": options.pop("delta"), "positive": positive if arbitrary else self.positive}
        options |= {"outcome": outcome, "strata": strata, "sample_weight": sample_weight}
        result = gap_range(X, y if name is None else {name: y}, sensitive_features=sensitive_features, **options)
        result = replace(result, favourable=False) if arbitrary else result
        (cell,) = result.cells
        if cell.single is None:
            terms = f"with {budget_words(cell)} at delta {cell.delta:g}"
            why = f"The search of {plural(cell.by_kind)} found none that passes {terms}, though there may be one"
            if cell.proved_on_features is None:
                why = f"It is proved that no explainer on these features passes {terms}"
            raise InputError(f"{why}. Raise `delta`, or loosen the budget.")
        validate_data(self, X, skip_check_array=True)
        self.classes_, self.model_, self.result_ = classes, cell.single.fairest.model, result
        self._answers = classes if positive == classes[1] else classes[::-1]
        self._by_name = hasattr(X, "columns")
        return self

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row."""
        check_is_fitted(self)
        validate_data(self, X := _as_table(X), skip_check_array=True, reset=False)
        by_position = hasattr(X, "columns") and not self._by_name
        return self._answers[self.model_.predict(np.asarray(X) if by_position else X)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _as_table(X: Any) -> Any:
    """scikit-learn cannot count the columns of a mapping."""
    return pd.DataFrame(X) if isinstance(X, Mapping) else X


def _name_of(y: Any) -> str | None:
    """That of a series, or of a frame's one column. It may say which decision is favourable."""
    name = next(iter(getattr(y, "columns", ())), getattr(y, "name", None))
    return name if isinstance(name, str) and name else None
