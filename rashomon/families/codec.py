"""Read back what `Explainer.to_json` wrote, be it from a file or from another process."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, ValidationError, model_validator

from rashomon.families import FAMILIES
from rashomon.families.base import Number, SavedForm, Strict
from rashomon.problem.explainer import Mixture, is_distribution
from rashomon.problem.vocabulary import Feature, Vocabulary

MOST_WEIGHTS = 20_000_000  # features times members: a small file could otherwise ask for a huge matrix


def parse_model(content: Any, *, mixed: bool = True) -> SavedForm:
    """Check a model's JSON against the form of its kind. Raises ValueError, or pydantic's subclass of that."""
    forms = {kind: family.saved_form for kind, family in FAMILIES.items()}
    forms |= {Mixture.kind: SavedMixture} if mixed else {}
    kind = content.get("kind") if isinstance(content, dict) else None
    if not (isinstance(kind, str) and kind in forms):
        raise ValueError(f"`kind` is {repr(kind)[:60]}, and must be one of {', '.join(map(repr, forms))}")
    return forms[kind].model_validate(content)


def first_fault(error: ValidationError) -> str:
    """Words for where some JSON is malformed, and how. Of a union's errors, the deepest says most."""
    first = max(error.errors(), key=lambda one: (len(one["loc"]), one["type"] == "value_error"))
    place = ".".join(str(part) for part in first["loc"] if "[" not in str(part))  # those are ours, not the file's
    problem = "this key is not known" if first["type"].startswith(("extra", "unexpected")) else first["msg"]
    problem = problem.partition(" or instance of ")[0]  # one of our classes
    return f"at `{place[:200]}`: {problem.removeprefix('Value error, ')[:300]}"


class _Member(Strict):
    weight: Number
    model: Annotated[SavedForm, PlainValidator(lambda content: parse_model(content, mixed=False))]


class SavedMixture(SavedForm):
    members: Annotated[list[_Member], Field(max_length=1000)]

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not is_distribution(np.array([member.weight for member in self.members])):
            raise ValueError("a mixture's weights must not be negative, and must sum to 1")
        return self

    def reads(self) -> Mapping[Feature, Hashable]:
        uses = [member.model.reads() for member in self.members]
        features = dict.fromkeys(feature for own in uses for feature in own)
        if len(features) * len(uses) > MOST_WEIGHTS:
            raise ValueError(f"it has too many terms, and the limit is {MOST_WEIGHTS:,}")
        return {feature: tuple(own.get(feature) for own in uses) for feature in features}

    def build(self, vocabulary: Vocabulary) -> Mixture:
        members = tuple(member.model.build(vocabulary) for member in self.members)
        return Mixture(members, np.array([member.weight for member in self.members]))
