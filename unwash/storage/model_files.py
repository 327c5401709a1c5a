"""The JSON form of a model: terms and rules in the user's own columns and units."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictFloat, TypeAdapter, model_validator

from detect.errors import InputError
from rashomon.families.logistic.model import Logistic
from rashomon.families.tree.model import Branch, Leaf, Tree
from rashomon.problem.explainer import Explainer
from rashomon.problem.mixture import Mixture, is_distribution
from unwash import size_limits
from unwash.storage import FORMAT
from unwash.storage.strict_json import parse
from unwash.tables.columns.schema import ColumnRule, Feature, Schema
from unwash.tables.table import spell

Weight = Annotated[StrictFloat, Field(ge=-1e150, le=1e150)]


def model_to_json(explainer: Explainer, schema: Schema, positive: list[str]) -> dict[str, Any]:
    rules = [rule.model_dump(exclude_defaults=True) for rule in schema.rules]
    return {"format": FORMAT, **_body(explainer, schema), "positive": positive, "encoding": {"columns": rules}}


def _body(explainer: Explainer, schema: Schema) -> dict[str, Any]:
    if isinstance(explainer, Mixture):
        members = zip(explainer.weights.tolist(), explainer.members, strict=True)
        return {"kind": "mixture", "members": [{"weight": w, "model": _body(model, schema)} for w, model in members]}
    if isinstance(explainer, Tree):
        return {"kind": "tree", "root": _node(explainer.root, schema)}
    weights: dict[str, dict[tuple[str | None, ...], float]] = {
        rule.column: dict.fromkeys(((value,) for value in rule.categories), 0.0) for rule in schema.rules
    }
    for feature, weight in zip(schema.features, explainer.coefficients.tolist(), strict=True):
        # A pool becomes one term for each of its members.
        for key in feature.terms:
            weights[feature.column][key] = weights[feature.column].get(key, 0.0) + weight
    terms = [
        {
            "column": column,
            **({} if not key else {"missing": True} if key[0] is None else {"equals": key[0]}),
            "weight": w,
        }
        for column, own in weights.items()
        for key, w in own.items()
    ]
    return {"kind": "logistic", "intercept": float(explainer.intercept), "terms": terms}


def _node(node: Leaf | Branch, schema: Schema) -> dict[str, Any]:
    if isinstance(node, Leaf):
        return {"predict": node.prediction}
    feature = schema.features[node.feature]
    test: dict[str, Any] = {"one_of": list(feature.values)} if feature.values else {"above": node.threshold}
    return {"column": feature.column, **test, "yes": _node(node.above, schema), "no": _node(node.below, schema)}


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class _Term(_Strict):
    column: str
    weight: Weight
    equals: str | int | float | bool | None = None
    missing: Literal[True] | None = None

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if self.missing and self.equals is not None:
            raise ValueError("a term has both `equals` and `missing`")
        return self

    @property
    def feature(self) -> Feature:
        return Feature(self.column, (None,) if self.missing else () if self.equals is None else (spell(self.equals),))


class _Leaf(_Strict):
    predict: Literal[0, 1]


class _Branch(_Strict):
    column: str
    above: Weight | None = None
    one_of: list[str | None] = Field(default_factory=list)
    yes: "_Branch | _Leaf"
    no: "_Branch | _Leaf"

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if (self.above is None) != bool(self.one_of):
            raise ValueError("a split needs either `above` or `one_of`")
        return self


class _Logistic(_Strict):
    kind: Literal["logistic"]
    intercept: Weight
    terms: list[_Term]


class _Tree(_Strict):
    kind: Literal["tree"]
    root: _Branch | _Leaf


class _Member(_Strict):
    weight: Weight
    model: Annotated[_Logistic | _Tree, Field(discriminator="kind")]


class _Mixture(_Strict):
    kind: Literal["mixture"]
    members: Annotated[list[_Member], Field(max_length=1000)]


class _Rules(_Strict):
    columns: list[ColumnRule]


class _File(_Strict):
    model: Annotated[_Logistic | _Tree | _Mixture, Field(discriminator="kind")]
    positive: list[str] = Field(default_factory=list)
    encoding: _Rules = Field(default_factory=lambda: _Rules(columns=[]))


@cache
def _adapter() -> TypeAdapter[_File]:
    return TypeAdapter(_File)


def model_from_json(content: dict[str, Any], where: object) -> tuple[Explainer, Schema, list[str]]:
    """The explainer, the encoding of the columns that it reads, and its positive values."""
    shared = {key: content[key] for key in ("positive", "encoding") if key in content}
    body = {key: value for key, value in content.items() if key not in ("format", *shared)}
    file = parse(_adapter(), {"model": body, **shared}, where)
    mixed = file.model.members if isinstance(file.model, _Mixture) else [_Member(weight=1.0, model=file.model)]
    positions: dict[Feature, int] = {}
    for term in (term for member in mixed if isinstance(member.model, _Logistic) for term in member.model.terms):
        positions.setdefault(term.feature, len(positions))
    trees = {
        at: Tree(_grow(one.model.root, positions, 0)) for at, one in enumerate(mixed) if isinstance(one.model, _Tree)
    }
    size_limits.enforce(
        len(positions) * len(mixed), 20_000_000, f"{where} has too many terms", "unwash writes none so large."
    )
    members = [
        _weigh(one.model, positions) if isinstance(one.model, _Logistic) else trees[at] for at, one in enumerate(mixed)
    ]
    weights = np.array([member.weight for member in mixed])
    if not is_distribution(weights):
        raise InputError(f"{where} is malformed: a mixture's weights must not be negative, and must sum to 1.")
    explainer = Mixture(tuple(members), weights) if isinstance(file.model, _Mixture) else members[0]
    schema = Schema(_complete(file.encoding.columns, list(positions), where), tuple(positions))
    return *_pooled(explainer, schema), file.positive


def _weigh(model: _Logistic, positions: dict[Feature, int]) -> Logistic:
    at = np.array([positions[term.feature] for term in model.terms], dtype=int)
    return Logistic(
        np.bincount(at, [term.weight for term in model.terms], len(positions)).astype(float), model.intercept
    )


def _grow(node: _Branch | _Leaf, positions: dict[Feature, int], depth: int) -> Leaf | Branch:
    if isinstance(node, _Leaf):
        return Leaf(node.predict)
    size_limits.enforce(depth + 1, size_limits.TREE_DEPTH, "The tree is too deep", "unwash writes none so deep.")
    feature = positions.setdefault(Feature(node.column, tuple(node.one_of)), len(positions))
    threshold = 0.5 if node.above is None else node.above
    return Branch(feature, threshold, _grow(node.yes, positions, depth + 1), _grow(node.no, positions, depth + 1))


def _pooled(explainer: Explainer, schema: Schema) -> tuple[Explainer, Schema]:
    """Give the categories of a large pool one column again, as they have the same weight in every member."""
    members = Mixture.of(explainer).members
    logistic = [member for member in members if isinstance(member, Logistic)]
    many = {rule.column for rule in schema.rules if len(rule.categories) > 3}
    if len(logistic) < len(members) or not many:
        return explainer, schema
    weights = np.array([member.coefficients for member in logistic]).T
    merged: dict[object, list[int]] = {}
    for at, feature in enumerate(schema.features):
        merged.setdefault((feature.column, weights[at].tobytes()) if feature.column in many else at, []).append(at)
    features = tuple(
        Feature(schema.features[same[0]].column, tuple(value for at in same for value in schema.features[at].values))
        for same in merged.values()
    )
    kept = [same[0] for same in merged.values()]
    narrow = tuple(Logistic(member.coefficients[kept], member.intercept) for member in logistic)
    pooled = Mixture(narrow, explainer.weights) if isinstance(explainer, Mixture) else narrow[0]
    return pooled, Schema(schema.rules, features)


def _complete(saved: list[ColumnRule], features: list[Feature], where: object) -> tuple[ColumnRule, ...]:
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
            raise InputError(f"{where} is malformed: it reads column {column!r} both as numbers and as categories.")
        if rule.type == "category":
            rule = rule.model_copy(update={"categories": tuple(dict.fromkeys([*rule.categories, *values]))})
        rules[column] = rule
    return tuple(rules.values())
