"""Read a model's file: the explainer, by the codec, and the rules by which it reads a table."""

import os
from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator, TypeAdapter

from detect.errors import InputError
from rashomon import Feature, SavedForm, Strict, parse_model
from unwash.results.model import Model
from unwash.storage import strict_json
from unwash.tables.columns.rules import ColumnRule
from unwash.tables.schema import Schema
from unwash.version import MODEL_FORMAT


class _Rules(Strict):
    columns: list[ColumnRule]


class _File(Strict):
    model: Annotated[SavedForm, PlainValidator(lambda content: parse_model(content)), Field(alias="[model]")]
    positive: list[str] = Field(default_factory=list)
    encoding: _Rules = Field(default_factory=lambda: _Rules(columns=[]))


@cache
def _adapter() -> TypeAdapter[_File]:
    return TypeAdapter(_File)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    return model_from_json(strict_json.load(Path(path), MODEL_FORMAT), path)


def model_from_json(content: dict[str, Any], where: object) -> Model:
    """The reverse of `Model.to_dict`."""
    shared = {key: content[key] for key in ("positive", "encoding") if key in content}
    body = {key: value for key, value in content.items() if key not in ("format", *shared)}
    file = strict_json.parse(_adapter(), {"[model]": body, **shared}, where)
    try:
        uses = file.model.reads()
        rules = _complete(file.encoding.columns, list(uses))
        schema = Schema(rules, _pooled(uses, rules), earlier=content["format"] < 3)
        return Model(file.model.build(schema.vocabulary), schema, file.positive)
    except ValueError as error:
        raise InputError(f"{where} is malformed: {error}.") from None


def _pooled(uses: Mapping[Feature, Hashable], rules: tuple[ColumnRule, ...]) -> tuple[Feature, ...]:
    """Give the categories of a large pool one column again, as the model uses them all alike."""
    many = {rule.column for rule in rules if len(rule.categories) > 3}
    merged: dict[Hashable, list[Feature]] = {}
    # A term belongs to the first feature that holds its category, so sets of categories come last.
    for feature in sorted(uses, key=lambda feature: len(feature.values) > 1):
        merged.setdefault((feature.column, uses[feature]) if feature.column in many else feature, []).append(feature)
    return tuple(
        Feature(same[0].column, tuple(value for one in same for value in one.values)) for same in merged.values()
    )


def _complete(saved: list[ColumnRule], features: list[Feature]) -> tuple[ColumnRule, ...]:
    """The saved rules, and plain ones for what a model written by hand uses without saying."""
    rules = {rule.column: rule for rule in saved}
    by_column: dict[str, list[Feature]] = {}
    for feature in features:
        by_column.setdefault(feature.column, []).append(feature)
    for column, own in by_column.items():
        values = [value for feature in own for value in feature.values]
        named, numeric = any(value is not None for value in values), any(not feature.values for feature in own)
        rule = rules.get(column) or ColumnRule(column=column, type="number" if numeric else "category")
        if named if rule.type != "category" else numeric:
            raise ValueError(f"it reads column {column!r} both as numbers and as categories")
        if rule.type == "category":
            rule = rule.model_copy(update={"categories": tuple(dict.fromkeys([*rule.categories, *values]))})
        rules[column] = rule
    return tuple(rules.values())
