"""What the encoded features mean, so that a model can be written in the user's own columns and units."""

import datetime
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

Categories = tuple[str | None, ...]  # None stands for a missing value

# A category that was never seen has this value in each feature of its column. It adds nothing to any sum, and yet its
# sign tells it from the baseline, whose features are all 0.
UNSEEN = -0.0
DATE = "(date)"  # the unit of a column that holds days since 1970


@dataclass(frozen=True)
class Feature:
    """One encoded column: a number (0 where missing), or 1 where the column is one of `values`.

    Several values are a pool of rare categories.
    """

    column: str
    values: Categories = ()

    @property
    def parts(self) -> list["Feature"]:
        """The features whose sum this is: itself or, for a pool, one for each category."""
        return [Feature(self.column, (value,)) for value in self.values] or [self]

    @property
    def name(self) -> str:
        if not self.values:
            return self.column
        if len(self.values) > 1:
            return f"{self.column} is one of {len(self.values)} rare values"
        return f"{self.column} is missing" if self.values[0] is None else f"{self.column} = {self.values[0]}"


@dataclass(frozen=True)
class Vocabulary:
    """The feature in each column of X, and each of the table's columns in order, with any categories that it has.

    A column's first category is its baseline, which has no feature. The categories in `unnamed` are never shown.
    """

    features: tuple[Feature, ...]
    columns: dict[str, Categories]
    units: dict[str, str] = field(default_factory=dict)
    unnamed: frozenset[Feature] = frozenset()

    @classmethod
    def of_numbers(cls, count: int) -> "Vocabulary":
        names = [f"x{at}" for at in range(count)]
        return cls(tuple(map(Feature, names)), dict.fromkeys(names, ()))

    @cached_property
    def position(self) -> dict[Feature, int]:
        return {feature: at for at, feature in enumerate(self.features)}

    @cached_property
    def by_column(self) -> dict[str, tuple[int, ...]]:
        """The positions of each column's features."""
        found: dict[str, list[int]] = {}
        for at, feature in enumerate(self.features):
            found.setdefault(feature.column, []).append(at)
        return {column: tuple(own) for column, own in found.items()}

    def term(self, feature: Feature) -> str:
        """What a weight is multiplied by, with its unit wherever the table writes it otherwise."""
        units = {DATE: " (in days since 1970-01-01)", "%": " (where 100% is 1)"}
        return feature.name + ("" if feature.values else units.get(self.units.get(feature.column, ""), ""))

    def amount(self, column: str, value: float) -> str:
        """A value of a numeric column, as the table would have it."""
        unit = self.units.get(column, "")
        if unit == DATE and abs(value) < 500_000:
            moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(days=value)
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        digits = f"{Decimal(in_full(value)).scaleb(2):f}%" if unit == "%" else in_full(value)
        if unit in ("", "%", DATE):
            return digits
        return f"{digits} {unit}" if unit[0].isalpha() else "-" * (value < 0) + unit + digits.lstrip("-")


def in_full(value: float, *, signed: bool = False) -> str:
    """The fewest digits from which exactly this number is read back."""
    return format(float(value), "+" if signed else "").removesuffix(".0")
