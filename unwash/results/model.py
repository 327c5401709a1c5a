"""An exported model: an explainer together with the rules by which it reads a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import MAX_SIZE_LIMITS, Explainer, Feature, Logistic, Mixture
from unwash.files import dumps, write_file
from unwash.notices import Notices, counted, printable
from unwash.options.commands import PredictOptions
from unwash.options.declaration import with_parameters
from unwash.options.groups import FileOptions, SeedOptions
from unwash.options.values import OneOrMoreNames, PathLike, TableLike, ValuesByColumn
from unwash.results.logistic import only_if_logistic, probabilities, require_logistic, term_weights
from unwash.tables.meaning.new_rows import GroupsBeside, read_new_rows
from unwash.tables.reading import Reading, name_keys
from unwash.tables.schema import Schema
from unwash.text import fold


class Model:
    """An explainer that can be saved, and run on any table. Get one from a result, or from `load_model`.

    Printing it shows its weights or its rules. A logistic model also has `predict_proba`, `coef_`, `intercept_` and
    `get_feature_names_out`, as in scikit-learn. On any other kind those raise AttributeError, so `hasattr` is false.

    Attributes:
        kind: "logistic", "tree", "rule-list", "scorecard", or "mixture" for a random choice among those.
        columns: The names of the columns that it reads.
        positive: The black box's decisions for which a prediction of 1 stands.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> model = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05).explainer.model
        >>> weights = dict(zip(model.get_feature_names_out(), model.coef_[0]))
        >>> bool(weights["debt_ratio"] < 0), model.predict_proba(table).shape
        (True, (4000, 2))
    """

    def __init__(self, explainer: Explainer, schema: Schema, positive: list[str]) -> None:
        self._explainer = explainer
        self._schema = schema
        self.kind = explainer.kind
        self.columns = schema.columns
        self.positive = positive

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns that it reads, in the order that an array must have, shape (n_features,)."""
        return np.array(_names_by_position(self), dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that it reads."""
        return len(self.columns)

    @property
    def classes_(self) -> Ints:
        """The two predictions, 0 and 1, in the order of the columns of `predict_proba`."""
        return np.array([0, 1])

    @property
    def coef_(self) -> Floats:
        """A logistic model's weights, shape (1, n_terms). `get_feature_names_out` names each term.

        The model predicts 1 where the weighted sum of the terms, plus `intercept_`, is above 0. Nothing is
        standardised, so a weight is per unit of its column. A date counts in days since 1970, and "12%" as 0.12.
        """
        self._require_logistic("coef_")
        return np.array([list(weights_of(self).values())], dtype=float)

    @property
    def intercept_(self) -> Floats:
        """A logistic model's constant term, shape (1,)."""
        return np.array([self._require_logistic("intercept_").intercept], dtype=float)

    @only_if_logistic
    def get_feature_names_out(self) -> np.ndarray:
        """Name each entry of a logistic model's `coef_`.

        A column of numbers has one term, such as "age", which counts as 0 where the number is missing. If the model
        was fitted to missing numbers, "age is missing" follows. A column of categories has a term for each, such as
        "job = clerk", which is 1 or 0. The first is the baseline, and its weight is 0. So if all columns hold numbers
        and none was missing, the terms are `feature_names_in_`.

        Returns:
            The names, shape (n_terms,).
        """
        return np.array([term.name for term in weights_of(self)], dtype=object)

    @with_parameters(PredictOptions)
    def predict(
        self,
        X: TableLike,
        *,
        seed: int = 0,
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
    ) -> Ints:
        """Predict 0 or 1 for each row. Unless rows are filtered, each gets an answer or InputError is raised.

        Args:
            X: A frame, an array or the path of a file, with the model's columns.
            seed: The seed from which a mixture draws one of its members for each row.

        Returns:
            The predictions, shape (n_rows,).

        Example:
            >>> table = unwash.datasets.synthetic_lending()
            >>> result = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05)
            >>> result.explainer.model.predict(table).shape
            (4000,)
        """
        return draw(chances_for(self, _encoded(self, X, dict(locals()))), seed)

    @only_if_logistic
    @with_parameters(PredictOptions)
    def predict_proba(
        self,
        X: TableLike,
        *,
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
    ) -> Floats:
        """Give a logistic model's probabilities of 0 and of 1. `predict` gives the more probable.

        They are the logistic function of the weighted sum, and a result's `log_loss` is measured on them. Only those
        of an ordinary fit, such as a result's `honest`, estimate how likely each decision is. Any other model was
        chosen for its predictions, which stay the same if all its weights are multiplied by a positive number. Its
        probabilities then rank the rows, but need not be calibrated, least of all within a group.

        Args:
            X: A frame, an array or the path of a file, with the model's columns.

        Returns:
            The probabilities, shape (n_rows, 2).

        Example:
            >>> table = unwash.datasets.synthetic_lending()
            >>> model = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05).explainer.model
            >>> bool((model.predict_proba(table).argmax(axis=1) == model.predict(table)).all())
            True
        """
        return probabilities_for(self, _encoded(self, X, dict(locals())))

    @with_parameters(PredictOptions)
    def chance_of_positive(
        self,
        X: TableLike,
        *,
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
    ) -> Floats:
        """Give the chance that `predict` says 1. For any model but a mixture, that is 0 or 1.

        Args:
            X: A frame, an array or the path of a file, with the model's columns.

        Returns:
            The chances, shape (n_rows,).

        Example:
            >>> table = unwash.datasets.synthetic_lending()
            >>> result = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05)
            >>> sorted(set(result.explainer.model.chance_of_positive(table).tolist()))
            [0.0, 1.0]
        """
        return chances_for(self, _encoded(self, X, dict(locals())))

    def save(self, path: PathLike) -> None:
        """Write the model as one JSON file that stands alone, and that `load_model` reads.

        Args:
            path: The file to write.
        """
        write_file(Path(path), dumps(self.to_dict()).encode())

    def to_dict(self) -> dict[str, Any]:
        """The content of the model's file, in the oldest format that means just this model."""
        body = self._explainer.to_json(self._schema.vocabulary)
        rules = [rule.model_dump(exclude_defaults=True) for rule in self._schema.rules]
        formats_needed = [_format_of(member) for member in Mixture.of(self._explainer).members]
        file_format = max([*formats_needed, self._schema.format])
        return {"format": file_format, **body, "positive": self.positive, "encoding": {"columns": rules}}

    def _require_logistic(self, attribute: str) -> Logistic:
        require_logistic(self.kind, attribute)
        assert isinstance(self._explainer, Logistic)
        return self._explainer

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.kind, *self.columns))

    def __repr__(self) -> str:
        size = _size(self._explainer.to_json(self._schema.vocabulary))
        return f"<{self.kind} model on {counted(len(self.columns), 'column')}{size}>"

    def __str__(self) -> str:
        lines = lines_of(self)
        for rule in self._schema.rules:
            if rule.missing and Feature(rule.column, (None,)) in self._schema.features:
                lines.append(printable(f"{rule.column} is missing if it is {' or '.join(rule.missing)}"))
        return "\n".join(lines)


def _format_of(explainer: Explainer) -> int:
    """The oldest format that can hold an explainer. Format 2 has only such lists and scorecards as a search makes."""
    return 3 if explainer.format == 2 and explainer.oversize(MAX_SIZE_LIMITS) else explainer.format


def _size(body: dict[str, Any]) -> str:
    """A clause on the size of the model that has this JSON. A logistic model's follows from its columns."""
    if "root" in body:
        return f", of depth {_depth(body['root'])}"
    for noun in ("rule", "item", "member"):
        if f"{noun}s" in body:
            return f", with {counted(len(body[f'{noun}s']), noun)}"
    return ""


def _depth(node: dict[str, Any]) -> int:
    return 0 if "predict" in node else 1 + max(_depth(node["yes"]), _depth(node["no"]))


def _names_by_position(model: Model) -> list[str]:
    """The names that the columns of an array are given."""
    positions = [f"x{position}" for position in range(len(model.columns))]
    was_fitted_to_an_array = set(positions) == set(model.columns)
    return positions if was_fitted_to_an_array else model.columns


def _encoded(model: Model, X: TableLike, arguments: Mapping[str, Any]) -> Floats:
    return encode_rows(model, X, _names_by_position(model), FileOptions.checked_from(arguments))


def encode_rows(
    model: Model, X: TableLike, names: Sequence[str], options: FileOptions, groups: GroupsBeside | None = None
) -> Floats:
    """New rows as the model's encoded features. The columns of an array get these `names`, if it has as many."""
    schema = schema_of(model)
    reading = Reading(options, Notices(), before_format_3=schema.before_format_3)
    reading.wanted |= name_keys(schema.columns)
    reading.as_text |= name_keys(rule.column for rule in schema.rules if rule.type == "category")
    table = read_new_rows(X, reading, names, schema.rules, groups)
    columns = schema.read(table)
    reading.raise_faults()
    return schema.encode(columns, len(table.rows))


def chances_for(model: Model, encoded: Floats) -> Floats:
    """The chance of a 1 for each encoded row."""
    return Mixture.of(explainer_of(model)).predict(encoded)


def probabilities_for(model: Model, encoded: Floats) -> Floats:
    """A logistic model's probabilities of 0 and of 1 for each encoded row, shape (n_rows, 2)."""
    return probabilities(model._require_logistic("predict_proba").margins(encoded))


def weights_of(model: Model, columns: Sequence[str] | None = None) -> dict[Feature, float]:
    """The weight of each of a logistic model's terms, in the order of these columns or else of its own.

    A column that it does not read has one term, of weight 0. The terms of any that is not among them come last.
    """
    by_column: dict[str, dict[Feature, float]] = {}
    for term, weight in term_weights(model._require_logistic("coef_"), schema_of(model)).items():
        by_column.setdefault(fold(term.column), {})[term] = weight
    weights: dict[Feature, float] = {}
    for name in columns or _names_by_position(model):
        weights |= by_column.pop(fold(name), {Feature(name): 0.0})
    for others in by_column.values():
        weights |= others
    return weights


def explainer_of(model: Model) -> Explainer:
    """The model over encoded features that an exported one holds. It is no part of the public interface."""
    return model._explainer


def schema_of(model: Model) -> Schema:
    """The rules by which an exported model encodes a table. They are no part of the public interface."""
    return model._schema


def lines_of(model: Model, unnamed: frozenset[Feature] = frozenset()) -> list[str]:
    """A model as a person would write it, without naming the categories in `unnamed`."""
    return list(explainer_of(model).describe(replace(schema_of(model).vocabulary, unnamed=unnamed)))


def draw(chances: Floats, seed: int) -> Ints:
    """A prediction for each row, which is 1 with that row's chance."""
    generator = np.random.RandomState(SeedOptions.of(seed=seed).seed)
    return (generator.random_sample(len(chances)) < chances).astype(int)
