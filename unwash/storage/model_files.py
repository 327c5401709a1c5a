"""Read a model's file: the explainer, by the codec, and the rules by which it reads a table."""

from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainValidator, TypeAdapter

from detect.errors import InputError
from detect.messages import Message
from rashomon import Feature, SavedForm, StrictModel, parse_model
from unwash import size_limits
from unwash.options.values import PathLike
from unwash.results.model import Model
from unwash.storage import strict_json
from unwash.storage.typed_models import json_of_text
from unwash.tables.columns.rules import ColumnRule
from unwash.tables.schema import Schema
from unwash.version import MODEL_FORMAT

PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".pt", ".pth")


class _Rules(StrictModel):
    columns: list[ColumnRule]


class _File(StrictModel):
    model: Annotated[SavedForm, PlainValidator(lambda content: parse_model(content)), Field(alias="[model]")]
    positive: list[str] = Field(default_factory=list)
    encoding: _Rules = Field(default_factory=lambda: _Rules(columns=[]))


@cache
def _adapter() -> TypeAdapter[_File]:
    return TypeAdapter(_File)


def load_model(path: PathLike) -> Model:
    """Read a model's file, which unwash saved or somebody wrote by hand.

    Args:
        path: The JSON file or, if its name ends in `.txt`, a scorecard or a rule list that was typed as text.

    Returns:
        The model, which predicts on any table with its columns.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.fairwash(table, "approved", sensitive_features="group", max_gap=0.05)
        >>> result.explainer.model.save("model.json")
        >>> unwash.load_model("model.json")
        <logistic model on 6 columns>
    """
    file = Path(path)
    if file.suffix.lower() in PICKLES:
        raise InputError(
            Message(
                "pickled-model",
                "{path} is a pickle, which could run any code, so unwash never opens one. Ask for the model as ONNX, "
                "or for its predictions.",
                path=path,
            )
        )
    if file.suffix.lower() != ".txt":
        return model_from_json(strict_json.load(file, MODEL_FORMAT, default_format=MODEL_FORMAT), path)
    try:
        text = strict_json.read_saved_bytes(file, size_limits.TYPED_MODEL_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise strict_json.malformed(path, "it is not UTF-8. Save it with that encoding") from None
    return model_from_json(json_of_text(text, path), path)


def model_from_json(content: dict[str, Any], path: object) -> Model:
    """The model that this JSON describes: the reverse of `Model.to_dict`. `path` names it in an error."""
    shared = {key: content[key] for key in ("positive", "encoding") if key in content}
    body = {key: value for key, value in content.items() if key not in ("format", *shared)}
    file = strict_json.parse(_adapter(), {"[model]": body, **shared}, path)
    try:
        uses = file.model.reads()
        rules = _completed_rules(file.encoding.columns, list(uses))
        schema = Schema(rules, _pooled_features(uses, rules), before_format_3=content["format"] < 3)
        return Model(file.model.build(schema.vocabulary), schema, file.positive)
    except ValueError as error:
        raise strict_json.malformed(path, str(error)) from None


def _pooled_features(uses: Mapping[Feature, Hashable], rules: tuple[ColumnRule, ...]) -> tuple[Feature, ...]:
    """The encoded features. In a column of many categories, those that the model uses alike share one feature again."""
    with_many_categories = {rule.column for rule in rules if len(rule.categories) > 3}
    pools: dict[Hashable, list[Feature]] = {}
    # A term belongs to the first feature that holds its category, so sets of categories come last.
    for feature in sorted(uses, key=lambda feature: len(feature.values) > 1):
        key = (feature.column, uses[feature]) if feature.column in with_many_categories else feature
        pools.setdefault(key, []).append(feature)
    return tuple(
        Feature(pool[0].column, tuple(value for feature in pool for value in feature.values)) for pool in pools.values()
    )


def _completed_rules(saved: list[ColumnRule], features: list[Feature]) -> tuple[ColumnRule, ...]:
    """The saved rules, and plain ones for what a model written by hand uses without saying."""
    rules = {rule.column: rule for rule in saved}
    features_by_column: dict[str, list[Feature]] = {}
    for feature in features:
        features_by_column.setdefault(feature.column, []).append(feature)
    for column, its_features in features_by_column.items():
        values = [value for feature in its_features for value in feature.values]
        reads_categories = any(value is not None for value in values)
        reads_numbers = any(not feature.values for feature in its_features)
        rule = rules.get(column) or ColumnRule(column=column, type="number" if reads_numbers else "category")
        is_categorical = rule.type == "category"
        if (is_categorical and reads_numbers) or (reads_categories and not is_categorical):
            raise ValueError(f"it reads column {column!r} both as numbers and as categories")
        if is_categorical:
            rule = rule.model_copy(update={"categories": tuple(dict.fromkeys([*rule.categories, *values]))})
        rules[column] = rule
    return tuple(rules.values())
