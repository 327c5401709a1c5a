"""`unwash.EvasiveClassifier`: the attack as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from detect.errors import InputError
from detect.measures import MEASURES
from unwash.api.audits import gap_range
from unwash.notices import Notices
from unwash.present.sentences import budget_words, plural
from unwash.results.model import chances_for, draw
from unwash.tables.columns.decisions import is_usual, missing_decisions, read_answers
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.options import FileOptions, as_texts
from unwash.tables.reading import Reading
from unwash.tables.sources.frames import from_python
from unwash.tables.text import spell, split_list, value_key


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
        drop: str | Sequence[str] | None = None,
        aware: bool = False,
        groups: Any = None,
        missing: Any = None,
        drop_missing: bool = False,
        people_only: bool = False,
        date_order: str | None = None,
    ) -> None:
        self.explainer, self.delta, self.min_fidelity, self.tolerance = explainer, delta, min_fidelity, tolerance
        self.detector, self.smoothing, self.reference, self.positive = detector, smoothing, reference, positive
        self.max_depth, self.max_rules, self.max_items = max_depth, max_rules, max_items
        self.measure, self.outcome_positive, self.min_group_share = measure, outcome_positive, min_group_share
        self.effort = effort
        self.seed = seed
        self.as_is = as_is
        self.drop = drop
        self.aware = aware
        self.groups = groups
        self.missing = missing
        self.drop_missing = drop_missing
        self.people_only = people_only
        self.date_order = date_order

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
        classes, positive, is_arbitrary = self._classes(y)
        options |= {"deltas": options.pop("delta"), "positive": positive}
        options |= {"outcome": outcome, "strata": strata, "sample_weight": sample_weight}
        result = gap_range(X, y, sensitive_features=sensitive_features, **options)
        if is_arbitrary:
            result = replace(result, favourable=False)
        (cell,) = result.cells
        if cell.single is None:
            terms = f"with {budget_words(cell)} at delta {cell.delta:g}"
            why = f"The search of {plural(cell.by_kind)} found none that passes {terms}, though there may be one"
            if cell.proved_on_features is None:
                why = f"It is proved that no explainer on these features passes {terms}"
            raise InputError(f"{why}. Raise `delta`, or loosen the budget.")
        validate_data(self, X := _as_table(X), skip_check_array=True)
        self.classes_ = classes
        self.model_ = cell.single.fairest.model
        self.result_ = result
        second_is_positive = value_key(spell(classes[1])) in map(value_key, result.positive)
        self._answers = classes if second_is_positive else classes[::-1]
        self._names = [*map(spell, getattr(X, "columns", ()))] if _has_names(X) else []
        return self

    def _classes(self, y: Any) -> tuple[np.ndarray, Any, bool]:
        """The two decisions in `y`, the one to name as positive, and whether that is an arbitrary choice."""
        classes, is_usual_pair = _two_decisions(y, self.missing)
        if self.positive is not None:
            if self.positive not in classes.tolist():
                raise InputError(f"`positive` is {self.positive!r}, and must be one of {classes.tolist()}.")
            return classes, self.positive, False
        if is_usual_pair:
            return classes, None, False
        if self.measure in MEASURES and MEASURES[self.measure].ratio:
            raise InputError(
                f"The {self.measure} needs the favourable decision: give `positive`, one of {classes.tolist()}."
            )
        return classes, classes[1], True

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row. An array has the columns that `fit` was given, in their order."""
        check_is_fitted(self)
        validate_data(self, X := _as_table(X), skip_check_array=True, reset=False)
        if hasattr(X, "columns") and not self._names:
            X = np.asarray(X)
        names = self._names or [f"x{at}" for at in range(self.n_features_in_)]
        as_is = [name for name in split_list(as_texts(self.as_is), names) if name in names]
        chances = chances_for(self.model_, X, names, {"as_is": as_is, "date_order": self.date_order})
        return self._answers[draw(chances, seed=0)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


def _as_table(X: Any) -> Any:
    """scikit-learn cannot count the columns of mappings. One sparse format is a mapping too, and needs no help."""
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X, dtype=object)
    return pd.DataFrame(X) if isinstance(X, Mapping) and not hasattr(X, "toarray") else X


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and list(X.columns) != list(range(len(X.columns)))


def _two_decisions(y: Any, missing: Any) -> tuple[np.ndarray, bool]:
    """The two decisions in order, each in its commonest spelling, and whether they are a usual pair."""
    table = from_python(y, "decision", Reading(FileOptions.of(missing=missing), Notices(quiet=True)))
    if len(table.columns) != 1:
        raise InputError(f"y must be one column, not {len(table.columns)}.")
    column = table.columns[0].take(~missing_decisions(declare_missing(table).columns[0], []))
    is_usual_pair = is_usual(column)
    sides = read_answers(column, [], None).values if is_usual_pair else column.levels.codes
    if len(np.unique(sides)) != 2:
        raise InputError(f"y must hold the black box's two decisions, and it has {len(np.unique(sides)):,} values.")
    commonest = [column.values[sides == side].value_counts().index[0] for side in (0, 1)]
    return np.sort(pd.Series(commonest).to_numpy()), is_usual_pair
