"""The rules by which a table's columns become a matrix of numbers. Each model is saved with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from detect.arrays import Floats, write_columns
from detect.messages import Message
from rashomon import DATE, Feature, Vocabulary
from unwash import size_limits
from unwash.tables.columns.rules import ColumnRule, FeatureColumn, read_by_rule
from unwash.tables.table import Table
from unwash.text import natural_order


@dataclass(frozen=True)
class Schema:
    """How a table is encoded as a matrix.

    Attributes:
        rules: The rule for each column that is a feature.
        features: The matrix's columns, in order.
        before_format_3: Whether new rows must be read as before format 3. See `Reading.before_format_3`.
    """

    rules: tuple[ColumnRule, ...]
    features: tuple[Feature, ...]
    before_format_3: bool = False

    @classmethod
    def of(cls, columns: Sequence[FeatureColumn], *, before_format_3: bool) -> Self:
        """The schema of these columns. Features are sorted by name, so the file's order cannot change a result."""
        by_name = sorted(columns, key=lambda column: natural_order(column.name))
        features = tuple(feature for column in by_name for feature in column.features)
        return cls(tuple(column.rule for column in columns), features, before_format_3)

    @property
    def format(self) -> int:
        """The oldest format of a model's file that can express this schema."""
        if not self.before_format_3 and any(rule.type != "category" for rule in self.rules):
            return 3
        return max((rule.format for rule in self.rules), default=1)

    @property
    def columns(self) -> list[str]:
        """The names of the table's columns that are features."""
        return [rule.column for rule in self.rules]

    @property
    def pooled_columns(self) -> list[str]:
        """The columns that have rare categories which share one feature."""
        return [feature.column for feature in self.features if len(feature.values) > 1]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The names, categories and units in which models are written."""
        units = {rule.column: DATE if rule.type == "date" else rule.unit for rule in self.rules}
        return Vocabulary(self.features, {rule.column: rule.categories for rule in self.rules}, units)

    def read(self, table: Table) -> list[FeatureColumn]:
        """Read the columns of new rows, each by its rule. Faults are added to the reading."""
        by_column: dict[str, list[Feature]] = {name: [] for name in self.columns}
        for feature in self.features:
            by_column[feature.column].append(feature)
        columns = []
        for rule in self.rules:
            with table.reading.collecting_faults(rule.column):
                columns.append(read_by_rule(table.column(rule.column), rule, by_column[rule.column]))
        return columns

    def encode(self, columns: Sequence[FeatureColumn], n_rows: int) -> Floats:
        """The feature matrix, shape (n_rows, n_features)."""
        n_features = len(self.features)
        remedy = Message("use-less-data", "Use fewer rows, or fewer columns with {--features} or {--drop}.")
        size_limits.enforce(n_features, size_limits.ENCODED_COLUMNS, "Too many encoded columns", remedy)
        size_limits.enforce(
            n_rows * n_features, size_limits.VALUES, "Too many encoded values (rows times columns)", remedy
        )
        position = {feature: index for index, feature in enumerate(self.features)}
        ordered = sorted(columns, key=lambda column: [position[feature] for feature in column.features])
        matrix = np.zeros((n_rows, n_features))
        view = _view_of_input(ordered, matrix)
        if view is not None:
            return view

        def placed_values() -> Iterator[tuple[int, Floats]]:
            for column in ordered:
                for feature, values in zip(column.features, column.encoded(), strict=True):
                    yield position[feature], values

        write_columns(matrix, placed_values())
        return matrix


def _view_of_input(ordered: Sequence[FeatureColumn], like: Floats) -> Floats | None:
    """A read-only view of the caller's array, if that is the encoded matrix already. A copy would double the memory."""
    vectors = [column.values for column in ordered if column.values is not None and len(column.features) == 1]
    base = vectors[0].base if vectors and len(vectors) == len(ordered) else None
    if not (isinstance(base, np.ndarray) and base.shape == like.shape and base.strides == like.strides):
        return None
    if [vector.ctypes.data for vector in vectors] != [vector.ctypes.data for vector in base.T]:
        return None
    if base.dtype != like.dtype or any(vector.strides != like.strides[:1] for vector in vectors):
        return None
    # The model may use only a column's missing indicator, and new rows may have gaps for which it has no term.
    if any(column.features[0].values for column in ordered) or np.isnan(base.sum()):
        return None
    view = np.asarray(base).view()
    view.setflags(write=False)
    return view
