"""What the estimators share: they fit by running a command, and predict by its exported model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from detect.arrays import Floats
from detect.errors import InputError
from detect.measures import MEASURES
from detect.messages import Message
from rashomon import Feature
from unwash.commands.base import AuditResult
from unwash.notices import Notices, counted
from unwash.options.groups import FileOptions
from unwash.options.values import CellValue, ColumnLike, OneOrMoreNames, TableLike, ValuesByColumn, as_texts
from unwash.results.logistic import only_if_logistic, require_logistic
from unwash.results.model import Model, chances_for, draw, encode_rows, probabilities_for, weights_of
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
    __metadata_request__predict_proba: ClassVar[dict[str, bool]] = {"sensitive_features": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    # The parameters that every subclass has, and that are read here.
    explainer: OneOrMoreNames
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
        """Find the explainer of a black box's decisions.

        Args:
            X: The rows: a frame, an array, a sparse matrix or a list of rows. Categories and missing values need no
                encoding.
            y: The black box's decision for each row. It must have two values.
            sensitive_features: Each row's group, or the name of a column of `X`. Several columns mean their
                intersections.
            outcome: Each row's true outcome, or the name of a column of `X`, if the `measure` needs one.
            strata: Each row's stratum, or the name of a column of `X`. Groups are then compared within strata.
            sample_weight: Each row's weight, or the name of a column of `X`.

        Returns:
            The fitted estimator.

        Raises:
            InputError: If the input is bad, or no explainer is found.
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
        self._second_is_positive = value_key(spell(classes[1])) in map(value_key, result.positive)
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
        """Predict the black box's decision for each row.

        Args:
            X: The rows, with the columns that `fit` was given, in their order.
            sensitive_features: Each row's group. It is needed only by a model that sees groups which `fit` was given
                beside `X`.

        Returns:
            One of `classes_` for each row, shape (n_rows,).
        """
        encoded = self._encoded(X, sensitive_features)
        answers = self.classes_ if self._second_is_positive else self.classes_[::-1]
        return answers[draw(chances_for(self.model_, encoded), seed=0)]

    @only_if_logistic
    def predict_proba(self, X: TableLike, *, sensitive_features: ColumnLike = None) -> Floats:
        """Give a logistic explainer's probability of each decision. `predict` gives the more probable.

        They are the logistic function of the weighted sum. The search chooses the model for its predictions, so they
        rank the rows but need not be calibrated, least of all within a group.

        Args:
            X: The rows, with the columns that `fit` was given, in their order.
            sensitive_features: Each row's group. It is needed only by a model that sees groups which `fit` was given
                beside `X`.

        Returns:
            The probabilities, with a column for each of `classes_`, shape (n_rows, 2).
        """
        encoded = self._encoded(X, sensitive_features)
        probabilities = probabilities_for(self.model_, encoded)
        return probabilities if self._second_is_positive else probabilities[:, ::-1]

    @property
    def coef_(self) -> Floats:
        """A logistic explainer's weights, shape (1, n_terms). `get_feature_names_out` names each term.

        It predicts `classes_[1]` where the weighted sum of the terms, plus `intercept_`, is above 0. Nothing is
        standardised, so a weight is per unit of its column. A date counts in days since 1970, and "12%" as 0.12.
        """
        self._require_logistic("coef_")
        return self._towards_the_second_class(np.array([list(self._weights().values())], dtype=float))

    @property
    def intercept_(self) -> Floats:
        """A logistic explainer's constant term, shape (1,)."""
        self._require_logistic("intercept_")
        check_is_fitted(self)
        return self._towards_the_second_class(self.model_.intercept_)

    @only_if_logistic
    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Name each entry of a logistic explainer's `coef_`.

        The terms follow the columns of `X`. A column of numbers has one, such as "age", which counts as 0 where the
        number is missing. If `fit` saw missing numbers, "age is missing" follows. A column of categories has a term
        for each, such as "job = clerk", which is 1 or 0. A column that is no feature, such as the sensitive one, has
        one term of weight 0. If the model sees groups that were given beside `X`, their terms come last.

        Args:
            input_features: Names for the columns of `X`, such as a pipeline passes on. By default they are those that
                `fit` saw, or x0, x1 and so on.

        Returns:
            The names, shape (n_terms,).
        """
        terms = self._weights()
        names = self._column_names()
        given = names if input_features is None else [str(name) for name in input_features]
        if len(given) != len(names):
            raise InputError(
                Message(
                    "bad-input-features",
                    "input_features must have {names}, one for each column of X.",
                    names=counted(len(names), "name"),
                )
            )
        renamed = dict(zip(map(fold, names), given, strict=True))
        terms_renamed = [replace(term, column=renamed.get(fold(term.column), term.column)) for term in terms]
        return np.array([term.name for term in terms_renamed], dtype=object)

    def _require_logistic(self, attribute: str) -> None:
        """Raise AttributeError unless the model is logistic or, before `fit`, is sure to be."""
        if hasattr(self, "model_"):
            require_logistic(self.model_.kind, attribute)
        elif set(as_texts(self.explainer)) - {"logistic"}:
            raise AttributeError(
                f"Only a logistic model has `{attribute}`, and explainer={self.explainer!r} may give another kind."
            )

    def _weights(self) -> dict[Feature, float]:
        check_is_fitted(self)
        return weights_of(self.model_, self._column_names())

    def _towards_the_second_class(self, weights: Floats) -> Floats:
        """The model's weights are towards the positive decision, and scikit-learn's towards the second class."""
        return weights if self._second_is_positive else 0.0 - weights  # a minus sign alone would give -0.0

    def _column_names(self) -> list[str]:
        return self._names or [f"x{position}" for position in range(self.n_features_in_)]

    def _encoded(self, X: TableLike, sensitive_features: ColumnLike) -> Floats:
        """New rows as the model's encoded features, once they are checked against those that `fit` saw."""
        check_is_fitted(self)
        _check_array(X)
        X = _as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        if hasattr(X, "columns") and not self._names:
            X = np.asarray(X)
        names = self._column_names()
        as_is = [name for name in split_list(as_texts(self.as_is), names) if name in names]
        options = FileOptions.of(as_is=as_is, date_order=self.date_order)
        groups = self._groups_beside(names, sensitive_features)
        return encode_rows(self.model_, X, names, options, groups)

    def score(
        self, X: TableLike, y: ColumnLike, sample_weight: ColumnLike = None, *, sensitive_features: ColumnLike = None
    ) -> float:
        """Measure the explainer's fidelity to a black box.

        Args:
            X: The rows, with the columns that `fit` was given, in their order.
            y: The black box's decision for each row.
            sample_weight: Each row's weight.
            sensitive_features: Each row's group, as `predict` needs it.

        Returns:
            The share of the rows, or of their weight, on which the explainer gives the decision in `y`.
        """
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
