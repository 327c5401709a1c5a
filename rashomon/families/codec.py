"""Read back what `Explainer.to_json` wrote, be it from a file or from another process."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, ValidationError, model_validator

from rashomon.families import FAMILIES
from rashomon.families.base import Number, SavedForm, StrictModel
from rashomon.problem.explainer import Mixture, is_distribution
from rashomon.problem.vocabulary import Feature, Vocabulary

MAX_WEIGHTS = 20_000_000  # features times members: a small file could otherwise ask for a huge matrix


def parse_model(content: Any, *, mixed: bool = True) -> SavedForm:
    """Check a model's JSON against the form of its kind. Raises ValueError, or pydantic's subclass of that.

    A mixture is accepted only if `mixed` is true.
    """
    forms = {kind: family.saved_form for kind, family in FAMILIES.items()}
    if mixed:
        forms[Mixture.kind] = SavedMixture
    kind = content.get("kind") if isinstance(content, dict) else None
    if not (isinstance(kind, str) and kind in forms):
        raise ValueError(f"`kind` is {repr(kind)[:60]}, and must be one of {', '.join(map(repr, forms))}")
    return forms[kind].model_validate(content)


def describe_validation_error(error: ValidationError) -> str:
    """Say where some JSON is malformed, and how. Of a union's errors, the deepest says most."""
    fault = max(error.errors(), key=lambda detail: (len(detail["loc"]), detail["type"] == "value_error"))
    # A part in brackets is one of our tags, and no key of the file.
    location = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    problem = "this key is not known" if fault["type"].startswith(("extra", "unexpected")) else fault["msg"]
    problem = problem.partition(" or instance of ")[0]  # what follows names one of our classes
    return f"at `{location[:200]}`: {problem.removeprefix('Value error, ')[:300]}"


class _Member(StrictModel):
    """One model of a saved mixture, and its chance."""

    weight: Number
    model: Annotated[SavedForm, PlainValidator(lambda content: parse_model(content, mixed=False))]


class SavedMixture(SavedForm):
    """The JSON of a mixture. Its members cannot be mixtures themselves."""

    members: Annotated[list[_Member], Field(max_length=1000)]

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not is_distribution(np.array([member.weight for member in self.members])):
            raise ValueError("a mixture's weights must not be negative, and must sum to 1")
        return self

    def reads(self) -> Mapping[Feature, Hashable]:
        member_uses = [member.model.reads() for member in self.members]
        features = dict.fromkeys(feature for uses in member_uses for feature in uses)
        if len(features) * len(member_uses) > MAX_WEIGHTS:
            raise ValueError(f"it has too many terms, and the limit is {MAX_WEIGHTS:,}")
        return {feature: tuple(uses.get(feature) for uses in member_uses) for feature in features}

    def build(self, vocabulary: Vocabulary) -> Mixture:
        members = tuple(member.model.build(vocabulary) for member in self.members)
        return Mixture(members, np.array([member.weight for member in self.members]))
