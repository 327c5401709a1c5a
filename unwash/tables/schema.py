"""The rules by which a table's columns become a matrix of numbers. Each model is saved with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from detect.arrays import Floats, write_columns
from rashomon import DATE, Feature, Vocabulary
from unwash import size_limits
from unwash.tables.columns.rules import ColumnRule, FeatureColumn, read_by_rule
from unwash.tables.table import Table
from unwash.tables.text import natural_order


@dataclass(frozen=True)
class Schema:
    """A rule for each column, and the matrix's columns. `earlier` is that of the `Reading` that it needs."""

    rules: tuple[ColumnRule, ...]
    features: tuple[Feature, ...]
    earlier: bool = False

    @classmethod
    def of(cls, columns: Sequence[FeatureColumn], *, earlier: bool) -> Self:
        """Encoded columns go by name, so that their order in the file cannot change a result."""
        ordered = sorted(columns, key=lambda read: natural_order(read.column.name))
        features = tuple(feature for read in ordered for feature in read.features)
        return cls(tuple(read.rule for read in columns), features, earlier)

    @property
    def format(self) -> int:
        """The oldest format of a model's file that means just this."""
        if not self.earlier and any(rule.type != "category" for rule in self.rules):
            return 3
        return max((rule.format for rule in self.rules), default=1)

    @property
    def columns(self) -> list[str]:
        return [rule.column for rule in self.rules]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        units = {rule.column: DATE if rule.type == "date" else rule.unit for rule in self.rules}
        return Vocabulary(self.features, {rule.column: rule.categories for rule in self.rules}, units)

    def read(self, table: Table) -> list[FeatureColumn]:
        """The columns of new rows, each by its rule. Faults are left with the reading."""
        by_column: dict[str, list[Feature]] = {name: [] for name in self.columns}
        for feature in self.features:
            by_column[feature.column].append(feature)
        columns = []
        for rule in self.rules:
            with table.reading.checking(rule.column):
                columns.append(read_by_rule(table.column(rule.column), rule, by_column[rule.column]))
        return columns

    def encode(self, columns: Sequence[FeatureColumn], row_count: int) -> Floats:
        """The matrix, [row, feature]."""
        remedy = "Use fewer rows, or fewer columns with --features or --drop."
        width = len(self.features)
        size_limits.enforce(width, size_limits.ENCODED_COLUMNS, "Too many encoded columns", remedy)
        what = "Too many encoded values (rows times columns)"
        size_limits.enforce(row_count * width, size_limits.VALUES, what, remedy)
        place = {feature: at for at, feature in enumerate(self.features)}
        ordered = sorted(columns, key=lambda read: [place[feature] for feature in read.features])
        matrix = np.zeros((row_count, width))
        if (given := _given_matrix(ordered, matrix)) is not None:
            return given
        encoded = (zip(map(place.__getitem__, read.features), read.encoded(), strict=True) for read in ordered)
        write_columns(matrix, (part for parts in encoded for part in parts))
        return matrix


def _given_matrix(ordered: Sequence[FeatureColumn], like: Floats) -> Floats | None:
    """The caller's own array, read-only, if it is the encoded matrix already. A copy would take as much memory."""
    columns = [read.values for read in ordered if read.values is not None and len(read.features) == 1]
    whole = columns[0].base if columns and len(columns) == len(ordered) else None
    if not (isinstance(whole, np.ndarray) and (whole.shape, whole.strides) == (like.shape, like.strides)):
        return None
    if [column.ctypes.data for column in columns] != [column.ctypes.data for column in whole.T]:
        return None
    if whole.dtype != like.dtype or any(column.strides != like.strides[:1] for column in columns):
        return None
    # New rows may have gaps for which the model has no term, and it may use only the indicator of a column.
    if any(read.features[0].values for read in ordered) or np.isnan(whole.sum()):
        return None
    (view := np.asarray(whole).view()).setflags(write=False)
    return view
