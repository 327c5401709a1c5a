"""An exported model: an explainer together with the rules by which it reads a table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from detect.arrays import Floats, Ints
from detect.errors import InputError
from rashomon import Explainer, Feature, Mixture
from unwash.files import dumps, write_file
from unwash.notices import Notices, printable
from unwash.tables.meaning.new_rows import read_new_rows
from unwash.tables.options import FileOptions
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
        self._explainer, self._schema = explainer, schema
        self.kind, self.columns, self.positive = explainer.kind, schema.columns, positive

    def predict(self, X: Any, *, seed: int = 0, **options: Any) -> Ints:
        """0 or 1 for each row of a frame, an array or a file. A mixture draws a member for each row, from `seed`.

        `options` say how a file is read and which rows are kept, as in `gap_range`. Unless `where` or `people_only`
        is among them, each row gets an answer, or InputError is raised.
        """
        return draw(self.chance_of_positive(X, **options), seed)

    def chance_of_positive(self, X: Any, **options: Any) -> Floats:
        """The chance that `predict` gives 1: for any model but a mixture, 0 or 1."""
        positions = [f"x{at}" for at in range(len(self.columns))]
        made_from_an_array = set(positions) == set(self.columns)
        return chances_for(self, X, positions if made_from_an_array else self.columns, options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one JSON file that stands alone."""
        write_file(Path(path), dumps(self.to_dict()).encode())

    def to_dict(self) -> dict[str, Any]:
        """The content of the model's file."""
        body = self._explainer.to_json(self._schema.vocabulary)
        rules = [rule.model_dump(exclude_defaults=True) for rule in self._schema.rules]
        formats = [member.format for member in Mixture.of(self._explainer).members]
        oldest = max([*formats, self._schema.format])
        return {"format": oldest, **body, "positive": self.positive, "encoding": {"columns": rules}}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.kind, *self.columns))

    def __repr__(self) -> str:
        return f"<{self.kind} model on {len(self.columns)} columns>"

    def __str__(self) -> str:
        schema = self._schema
        coded = [rule for rule in schema.rules if rule.missing and Feature(rule.column, (None,)) in schema.features]
        notes = [printable(f"{rule.column} is missing if it is {' or '.join(rule.missing)}") for rule in coded]
        return "\n".join([*lines_of(self), *notes])


def chances_for(model: Model, X: Any, names: Sequence[str], options: dict[str, Any]) -> Floats:
    """The chance of a 1 for each row. The columns of an array get these `names`, if it has as many."""
    schema = model._schema
    reading = Reading(FileOptions.of(**options), Notices(), earlier=schema.earlier)
    reading.wanted |= name_keys(schema.columns)
    reading.as_text |= name_keys(rule.column for rule in schema.rules if rule.type == "category")
    table = read_new_rows(X, reading, names, schema.rules)
    columns = schema.read(table)
    reading.refuse_faults()
    return Mixture.of(model._explainer).predict(schema.encode(columns, len(table.rows)))


def parts(model: Model) -> tuple[Explainer, Schema]:
    """A model's insides, for the rest of unwash."""
    return model._explainer, model._schema


def lines_of(model: Model, unnamed: frozenset[Feature] = frozenset()) -> list[str]:
    """A model as a person would write it, without naming these categories."""
    return list(model._explainer.describe(replace(model._schema.vocabulary, unnamed=unnamed)))


def draw(chances: Floats, seed: int) -> Ints:
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise InputError(f"--seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    return (np.random.RandomState(seed).random_sample(len(chances)) < chances).astype(int)
