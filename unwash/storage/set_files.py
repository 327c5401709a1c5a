"""Read the packed files of a result of `explore`: its members, and what it says of each row."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from unwash.results.explorations import Member
from unwash.results.model import Model
from unwash.results.packed_files import MemberFile, PeopleFile
from unwash.storage import strict_json
from unwash.storage.model_files import model_from_json
from unwash.version import MODEL_FORMAT

MIXED_MEMBERS = 3  # in one sample of a convex set. A mean of many would lie near the honest model.


@cache
def _adapter() -> TypeAdapter[Member]:
    return TypeAdapter(Member)


def read_members(file: MemberFile, numbers: Sequence[int] | None = None) -> list[Member]:
    """The members with these numbers, or else all."""
    try:
        lines = file.lines if numbers is None else [file.lines[number] for number in numbers]
        contents = [json.loads(line) for line in lines]
    except (ValueError, IndexError, RecursionError) as error:
        raise strict_json.malformed(file.name, str(error)) from None
    return [strict_json.parse(_adapter(), content, file.name) for content in contents]


def as_model(body: dict[str, Any], like: Model, file: MemberFile) -> Model:
    """A member's JSON as a model that stands alone, and reads tables as `like` does."""
    shared = {key: value for key, value in like.to_dict().items() if key in ("positive", "encoding")}
    return model_from_json({**body, "format": MODEL_FORMAT, **shared}, file.name)


def mixed(members: Sequence[Member], rng: np.random.Generator) -> dict[str, Any]:
    """The JSON of a logistic model whose weights are a random mean of those of a few members."""
    bodies = [members[position].model for position in rng.permutation(len(members))[:MIXED_MEMBERS]]
    weights = np.array([[body["intercept"], *(term["weight"] for term in body["terms"])] for body in bodies])
    shares = rng.dirichlet(np.ones(len(bodies)))
    intercept, *means = (shares[:, None] * weights).sum(0).tolist()
    terms = [term | {"weight": mean} for term, mean in zip(bodies[0]["terms"], means, strict=True)]
    return bodies[0] | {"intercept": intercept, "terms": terms}


def read_people(file: PeopleFile) -> pd.DataFrame:
    """Each `row`, its `prediction`, whether it `can_flip`, and a `member` that flips it. Unknowns are missing."""
    try:
        arrays = file.arrays()
        people = pd.DataFrame({"row": arrays["rows"], "prediction": arrays["predictions"]})
        members = arrays["members"]
        people["can_flip"] = pd.arrays.BooleanArray(members >= 0, members == PeopleFile.OPEN)
        people["member"] = pd.arrays.IntegerArray(members, members < 0)
    except ValueError as error:
        raise strict_json.malformed(file.name, str(error)) from None
    return people
