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

    A feature with several values pools rare categories.
    """

    column: str
    values: Categories = ()

    @property
    def parts(self) -> list["Feature"]:
        """The features whose sum this is: itself or, for a pool, one for each category."""
        return [Feature(self.column, (value,)) for value in self.values] or [self]

    @property
    def name(self) -> str:
        """The feature in words, such as "age" or "job = clerk"."""
        if not self.values:
            return self.column
        if len(self.values) > 1:
            return f"{self.column} is one of {len(self.values)} rare values"
        return f"{self.column} is missing" if self.values[0] is None else f"{self.column} = {self.values[0]}"


@dataclass(frozen=True)
class Vocabulary:
    """The link between the columns of X and the columns of the user's table.

    Attributes:
        features: The feature in each column of X.
        columns: The table's columns in order, each with its categories, if it has any. The first category is the
            baseline, which has no feature.
        units: The unit of each numeric column that has one, such as "%", "$" or `DATE`.
        unnamed: Categories that are never shown.
    """

    features: tuple[Feature, ...]
    columns: dict[str, Categories]
    units: dict[str, str] = field(default_factory=dict)
    unnamed: frozenset[Feature] = frozenset()

    @classmethod
    def of_numbers(cls, count: int) -> "Vocabulary":
        """The vocabulary of `count` plain numeric columns, named x0, x1 and so on."""
        names = [f"x{index}" for index in range(count)]
        return cls(tuple(map(Feature, names)), dict.fromkeys(names, ()))

    @cached_property
    def position(self) -> dict[Feature, int]:
        """Each feature's column in X."""
        return {feature: index for index, feature in enumerate(self.features)}

    @cached_property
    def by_column(self) -> dict[str, tuple[int, ...]]:
        """For each of the table's columns, the columns of X that encode it."""
        positions: dict[str, list[int]] = {}
        for index, feature in enumerate(self.features):
            positions.setdefault(feature.column, []).append(index)
        return {column: tuple(indices) for column, indices in positions.items()}

    @property
    def in_table_order(self) -> list[Feature]:
        """The features by column, and then by category. This order is the same once a model is saved and loaded."""
        ranks: dict[Feature, int] = {}
        for column, categories in self.columns.items():
            for values in ((), *((value,) for value in categories), (None,)):
                ranks.setdefault(Feature(column, values), len(ranks))
        return sorted(self.features, key=lambda feature: min(ranks[part] for part in feature.parts))

    def term(self, feature: Feature) -> str:
        """The name of what a coefficient multiplies, with its unit if that differs from the table's."""
        if feature in self.unnamed:
            return f"{feature.column} is an unnamed value"
        if feature.values:
            return feature.name
        remarks = {DATE: " (in days since 1970-01-01)", "%": " (where 100% is 1)"}
        return feature.name + remarks.get(self.units.get(feature.column, ""), "")

    def amount(self, column: str, value: float) -> str:
        """A value of a numeric column, written as the table would write it."""
        unit = self.units.get(column, "")
        if unit == DATE and abs(value) < 500_000:
            moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(days=value)
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        digits = f"{Decimal(shortest_repr(value)).scaleb(2):f}%" if unit == "%" else shortest_repr(value)
        if unit in ("", "%", DATE):
            return digits
        if unit[0].isalpha():
            return f"{digits} {unit}"
        sign = "-" if value < 0 else ""
        return sign + unit + digits.lstrip("-")


def shortest_repr(value: float, *, signed: bool = False) -> str:
    """A number written with the fewest digits that are read back as exactly that number."""
    return format(float(value), "+" if signed else "").removesuffix(".0")
