"""An exported model: an explainer together with the rules by which it reads a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from detect.arrays import Floats, Ints
from rashomon import MAX_SIZE_LIMITS, Explainer, Feature, Mixture
from unwash.files import dumps, write_file
from unwash.notices import Notices, printable
from unwash.options.commands import PredictOptions
from unwash.options.declaration import with_parameters
from unwash.options.groups import FileOptions, SeedOptions
from unwash.options.values import OneOrMoreNames, PathLike, TableLike, ValuesByColumn
from unwash.tables.meaning.new_rows import GroupsBeside, read_new_rows
from unwash.tables.reading import Reading, name_keys
from unwash.tables.schema import Schema


class Model:
    """An explainer that can be saved, and run on any table. Get one from a result, or from `load_model`.

    Attributes:
        kind: "logistic", "tree", "rule-list", "scorecard", or "mixture" for a random choice among those.
        columns: The columns that it reads.
        positive: The black box's values for which a prediction of 1 stands.
    """

    def __init__(self, explainer: Explainer, schema: Schema, positive: list[str]) -> None:
        self._explainer = explainer
        self._schema = schema
        self.kind = explainer.kind
        self.columns = schema.columns
        self.positive = positive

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
        return draw(_chances(self, X, dict(locals())), seed)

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
        return _chances(self, X, dict(locals()))

    def save(self, path: PathLike) -> None:
        """Write the model as one JSON file that stands alone."""
        write_file(Path(path), dumps(self.to_dict()).encode())

    def to_dict(self) -> dict[str, Any]:
        """The content of the model's file, in the oldest format that means just this model."""
        body = self._explainer.to_json(self._schema.vocabulary)
        rules = [rule.model_dump(exclude_defaults=True) for rule in self._schema.rules]
        formats_needed = [_format_of(member) for member in Mixture.of(self._explainer).members]
        file_format = max([*formats_needed, self._schema.format])
        return {"format": file_format, **body, "positive": self.positive, "encoding": {"columns": rules}}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.kind, *self.columns))

    def __repr__(self) -> str:
        return f"<{self.kind} model on {len(self.columns)} columns>"

    def __str__(self) -> str:
        lines = lines_of(self)
        for rule in self._schema.rules:
            if rule.missing and Feature(rule.column, (None,)) in self._schema.features:
                lines.append(printable(f"{rule.column} is missing if it is {' or '.join(rule.missing)}"))
        return "\n".join(lines)


def _format_of(explainer: Explainer) -> int:
    """The oldest format that can hold an explainer. Format 2 has only such lists and scorecards as a search makes."""
    return 3 if explainer.format == 2 and explainer.oversize(MAX_SIZE_LIMITS) else explainer.format


def _chances(model: Model, X: TableLike, arguments: Mapping[str, Any]) -> Floats:
    positions = [f"x{position}" for position in range(len(model.columns))]
    was_fitted_to_an_array = set(positions) == set(model.columns)
    return chances_for(
        model, X, positions if was_fitted_to_an_array else model.columns, FileOptions.checked_from(arguments)
    )


def chances_for(
    model: Model, X: TableLike, names: Sequence[str], options: FileOptions, groups: GroupsBeside | None = None
) -> Floats:
    """The chance of a 1 for each row. The columns of an array get these `names`, if it has as many."""
    schema = schema_of(model)
    reading = Reading(options, Notices(), before_format_3=schema.before_format_3)
    reading.wanted |= name_keys(schema.columns)
    reading.as_text |= name_keys(rule.column for rule in schema.rules if rule.type == "category")
    table = read_new_rows(X, reading, names, schema.rules, groups)
    columns = schema.read(table)
    reading.raise_faults()
    return Mixture.of(explainer_of(model)).predict(schema.encode(columns, len(table.rows)))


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
