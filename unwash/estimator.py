"""`unwash.EvasiveClassifier`: the attack as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from detect.errors import InputError
from detect.measures import MEASURES
from detect.messages import Message, OptionName
from unwash.commands.gap_range import RangeResult, gap_range
from unwash.notices import Notices
from unwash.options.groups import FileOptions
from unwash.options.values import (
    CellValue,
    ColumnLike,
    DetectorLike,
    OneOrMoreNames,
    OneOrMoreValues,
    TableLike,
    ValuesByColumn,
    as_texts,
)
from unwash.reports.wording.sentences import budget_words, plural
from unwash.results.model import chances_for, draw
from unwash.results.records import Cell
from unwash.tables.columns.decisions import is_usual, missing_decisions, read_answers
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.reading import Reading
from unwash.tables.sources.frames import from_python
from unwash.text import spell, split_list, value_key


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

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> X = table.drop(columns=["approved", "group"])
        >>> attack = unwash.EvasiveClassifier(delta=0.05).fit(X, table["approved"], sensitive_features=table["group"])
        >>> attack.score(X, table["approved"]) > 0.85
        True
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ("sensitive_features", "outcome", "strata"), True
    )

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

    def fit(
        self,
        X: TableLike,
        y: ColumnLike,
        *,
        sensitive_features: ColumnLike = None,
        outcome: ColumnLike = None,
        strata: ColumnLike = None,
        sample_weight: ColumnLike = None,
    ) -> Self:
        """Find the explainer of the black box's decisions `y`. Raises InputError if none is found.

        Each keyword is one value a row, or names columns of `X`.
        """
        if sensitive_features is None:
            raise InputError(
                Message(
                    "no-sensitive-features",
                    "fit needs sensitive_features. In a Pipeline or a search, first call "
                    "sklearn.set_config(enable_metadata_routing=True), which passes them on.",
                )
            )
        options = self.get_params(deep=False)
        for limit in ("delta", "min_fidelity", "tolerance"):
            if np.size(options[limit]) != 1 or (limit == "delta" and self.delta is None):
                raise InputError(
                    Message(
                        "bad-option",
                        "{option} must be one number. To try several, use a grid search or gap_range.",
                        option=OptionName(limit),
                    )
                )
        classes, options["positive"], is_arbitrary = self._classes(y)
        options["deltas"] = options.pop("delta")
        measured = {"outcome": outcome, "strata": strata, "sample_weight": sample_weight}
        result: RangeResult = gap_range(X, y, sensitive_features=sensitive_features, **measured, **options)
        if is_arbitrary:
            result = replace(result, favourable=False)
        (cell,) = result.cells
        if cell.single is None:
            raise InputError(_nothing_passes(cell))

        X = _as_table(X)
        validate_data(self, X, skip_check_array=True)
        self.classes_ = classes
        self.model_ = cell.single.fairest.model
        self.result_ = result
        second_is_positive = value_key(spell(classes[1])) in map(value_key, result.positive)
        self._answers = classes if second_is_positive else classes[::-1]
        self._names = [spell(name) for name in X.columns] if _has_names(X) else []
        return self

    def _classes(self, y: ColumnLike) -> tuple[np.ndarray, Any, bool]:
        """The two decisions in `y`, the one to name as positive, and whether that is an arbitrary choice."""
        classes, is_usual_pair = _two_decisions(y, self.missing)
        if self.positive is not None:
            if self.positive not in classes.tolist():
                raise InputError(
                    Message(
                        "bad-option",
                        "{--positive} is {positive!r}, and must be one of {classes}.",
                        positive=self.positive,
                        classes=classes.tolist(),
                    )
                )
            return classes, self.positive, False
        if is_usual_pair:
            return classes, None, False
        if self.measure in MEASURES and MEASURES[self.measure].ratio:
            raise InputError(
                Message(
                    "favourable-decision-needed",
                    "The {measure} needs the favourable decision: give {--positive}, one of {classes}.",
                    measure=self.measure,
                    classes=classes.tolist(),
                )
            )
        return classes, classes[1], True

    def predict(self, X: TableLike) -> np.ndarray:
        """One of `classes_` for each row. An array has the columns that `fit` was given, in their order."""
        check_is_fitted(self)
        X = _as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        if hasattr(X, "columns") and not self._names:
            X = np.asarray(X)
        names = self._names or [f"x{position}" for position in range(self.n_features_in_)]
        as_is = [name for name in split_list(as_texts(self.as_is), names) if name in names]
        chances = chances_for(self.model_, X, names, FileOptions.of(as_is=as_is, date_order=self.date_order))
        return self._answers[draw(chances, seed=0)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


def _nothing_passes(cell: Cell) -> Message:
    """Why there is no model. It is called proved only if it is."""
    terms = f"with {budget_words(cell.budget)} at delta {cell.delta:g}"
    if cell.proved_on_features is None:
        return Message(
            "nothing-passes",
            "It is proved that no explainer on these features passes {terms}. Raise {--delta}, or loosen the budget.",
            terms=terms,
        )
    return Message(
        "nothing-found",
        "The search of {kinds} found none that passes {terms}, though there may be one. Raise {--delta}, or loosen the "
        "budget.",
        kinds=plural(cell.by_kind),
        terms=terms,
    )


def _as_table(X: Any) -> Any:
    """A frame in place of mappings, whose columns scikit-learn cannot count. A sparse mapping is left as it is."""
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X, dtype=object)
    return pd.DataFrame(X) if isinstance(X, Mapping) and not hasattr(X, "toarray") else X


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and list(X.columns) != list(range(len(X.columns)))


def _two_decisions(y: Any, missing: Any) -> tuple[np.ndarray, bool]:
    """The two decisions in order, each in its commonest spelling, and whether they are a usual pair."""
    table = from_python(y, "decision", Reading(FileOptions.of(missing=missing), Notices(quiet=True)))
    if len(table.columns) != 1:
        raise InputError(Message("not-one-column", "y must be one column, not {count}.", count=len(table.columns)))
    column = table.columns[0].take(~missing_decisions(declare_missing(table).columns[0], []))
    is_usual_pair = is_usual(column)
    sides = read_answers(column, [], None).values if is_usual_pair else column.levels.codes
    value_count = len(np.unique(sides))
    if value_count != 2:
        raise InputError(
            Message(
                "not-two-decisions",
                "y must hold the black box's two decisions, and it has {count:,} values.",
                count=value_count,
            )
        )
    commonest = [column.values[sides == side].value_counts().index[0] for side in (0, 1)]
    return np.sort(pd.Series(commonest).to_numpy()), is_usual_pair
