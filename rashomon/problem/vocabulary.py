"""What the encoded features mean, so that a model can be written in the user's own columns and units."""

from dataclasses import dataclass

Categories = tuple[str | None, ...]  # None stands for a missing value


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
    """The feature in each column of X, and each of the table's columns in order, with any categories that it has."""

    features: tuple[Feature, ...]
    columns: dict[str, Categories]

    @property
    def one_hot(self) -> tuple[tuple[int, ...], ...]:
        """The positions of the features of each column that is encoded as several categories."""
        by_column: dict[str, list[int]] = {}
        for at, feature in enumerate(self.features):
            by_column.setdefault(feature.column, []).append(at)
        return tuple(tuple(own) for column, own in by_column.items() if len(own) > 1 and self.columns[column])
