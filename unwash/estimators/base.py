"""What the estimators share: they fit by running a command, and predict by its exported model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from detect.errors import InputError
from detect.measures import MEASURES
from detect.messages import Message
from unwash.commands.base import AuditResult
from unwash.notices import Notices, counted
from unwash.options.groups import FileOptions
from unwash.options.values import CellValue, ColumnLike, OneOrMoreNames, TableLike, ValuesByColumn, as_texts
from unwash.results.model import Model, chances_for, draw
from unwash.tables.columns.decisions import is_usual, missing_decisions, read_answers
from unwash.tables.meaning.missing import declare_missing
from unwash.tables.meaning.new_rows import GroupsBeside
from unwash.tables.reading import Reading
from unwash.tables.sources.frames import from_python
from unwash.text import fold, spell, split_list, value_key


class SurrogateClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no types
    """An explainer that is fitted to a black box's decisions. A subclass has the parameters, and runs the command."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ("sensitive_features", "outcome", "strata"), True
    )
    __metadata_request__predict: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    # The parameters that every subclass has, and that are read here.
    positive: CellValue | None
    measure: str
    missing: ValuesByColumn | None
    as_is: OneOrMoreNames | None
    date_order: Literal["day-first", "month-first"] | None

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
        _check_array(X)
        y = _as_one_column(y)
        options = self.get_params(deep=False)
        classes, options["positive"], is_arbitrary = self._classes(y)
        options |= {"outcome": outcome, "strata": strata, "sample_weight": sample_weight}
        result, model = self._search(X, y, sensitive_features, options)

        X = _as_table(X)
        validate_data(self, X, skip_check_array=True)
        self.classes_ = classes
        self.model_ = model
        self.result_: Any = replace(result, favourable=False) if is_arbitrary else result
        second_is_positive = value_key(spell(classes[1])) in map(value_key, result.positive)
        self._answers = classes if second_is_positive else classes[::-1]
        self._names = [spell(name) for name in X.columns] if _has_names(X) else []
        return self

    def _search(
        self, X: TableLike, y: ColumnLike, sensitive_features: ColumnLike, options: dict[str, Any]
    ) -> tuple[AuditResult, Model]:
        """Run the command with these options, and give its result and its model. Raises InputError if it has none."""
        raise NotImplementedError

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

    def predict(self, X: TableLike, *, sensitive_features: ColumnLike = None) -> np.ndarray:
        """One of `classes_` for each row. An array has the columns that `fit` was given, in their order.

        `sensitive_features` is needed only by a model that sees groups which `fit` was given beside `X`.
        """
        check_is_fitted(self)
        _check_array(X)
        X = _as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        if hasattr(X, "columns") and not self._names:
            X = np.asarray(X)
        names = self._names or [f"x{position}" for position in range(self.n_features_in_)]
        as_is = [name for name in split_list(as_texts(self.as_is), names) if name in names]
        options = FileOptions.of(as_is=as_is, date_order=self.date_order)
        groups = self._groups_beside(names, sensitive_features)
        return self._answers[draw(chances_for(self.model_, X, names, options, groups), seed=0)]

    def score(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None, *, sensitive_features: ColumnLike = None
    ) -> float:
        """The fidelity: the share of rows, or of their weight, on which the explainer gives the decision in `y`."""
        predictions = self.predict(X, sensitive_features=sensitive_features)
        return float(accuracy_score(y, predictions, sample_weight=sample_weight))

    def _groups_beside(self, names: list[str], sensitive_features: ColumnLike) -> GroupsBeside | None:
        """The groups, if the model reads them and they are not among the columns of `X`, which have these names."""
        sensitive = self.result_.settings.sensitive
        if not any(name in self.model_.columns and fold(name) not in map(fold, names) for name in sensitive):
            return None
        if sensitive_features is None:
            raise InputError(
                Message(
                    "no-sensitive-features",
                    "This explainer sees the groups, so it needs sensitive_features here too. A named scorer and "
                    "cross_val_predict cannot pass them on: for those, keep the groups in X, and give fit that "
                    "column's name.",
                )
            )
        return GroupsBeside(sensitive, sensitive_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags


def _check_array(X: Any) -> None:
    """Refuse an array that is empty, complex or not two-dimensional, in the words that scikit-learn's users know."""
    if isinstance(X, np.ndarray) and not X.dtype.names:
        try:
            check_array(X, dtype=None, ensure_all_finite=False)
        except ValueError as error:
            # The middle of the message may quote rows.
            first_line, *others = str(error).splitlines()
            advice = [line for line in others if line.startswith("Reshape your data")]
            raise InputError(Message("bad-array", "X: {cause}", cause=" ".join([first_line, *advice]))) from None


def _as_one_column(y: Any) -> Any:
    """The decisions, flattened with scikit-learn's warning if they are an array of shape (n_rows, 1)."""
    if y is None:
        raise InputError(Message("role-needed", "fit requires y to be passed, but the target y is None."))
    return column_or_1d(y, warn=True) if isinstance(y, np.ndarray) and y.shape[1:] == (1,) else y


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
                "y must hold the black box's two decisions, and it has {values}. Only binary classification is "
                "supported.{hint}",
                values=counted(value_count, "value"),
                hint={0: "", 1: " It has one class."}.get(value_count, " Make yes or no of a continuous score."),
            )
        )
    commonest = [column.values[sides == side].value_counts().index[0] for side in (0, 1)]
    return np.sort(pd.Series(commonest).to_numpy()), is_usual_pair
