"""A vendor's model, which is run on the table: one in our own form, or any fitted object with `predict`."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from detect.arrays import Bools, Floats
from detect.errors import InputError
from detect.messages import Message
from rashomon import FAMILIES, Mixture
from unwash.notices import Notices, listed
from unwash.options.commands import VendorAuditSettings
from unwash.results.audits import ExplainerSource
from unwash.results.model import Model, draw, explainer_of, schema_of
from unwash.tables.column import Column
from unwash.tables.columns.decisions import MAX_SPELLINGS
from unwash.tables.columns.rules import absent_categories
from unwash.tables.reading import Reading
from unwash.tables.sources.frames import from_python
from unwash.tables.table import Table
from unwash.text import fold, split_list, value_key


@dataclass(frozen=True, eq=False)
class VendorModel(ABC):
    """A model whose predictions are audited. `name` is that of its file or its class."""

    source: ClassVar[ExplainerSource]
    name: str

    @property
    @abstractmethod
    def kind(self) -> str | None:
        """Its kind, if that is known and is one that we can fit."""

    @property
    def sha256(self) -> str | None:
        """The hash by which it is known, if a result cannot hold the model itself."""
        return None

    def inputs_by_position(self, table: Table, settings: VendorAuditSettings) -> list[str] | None:
        """The columns that it is given, in their order, if nothing in the model itself names them."""
        return None

    @abstractmethod
    def predict(self, table: Table, settings: VendorAuditSettings) -> Any:
        """Its answer for each row, which is read as a column of predictions would be."""

    def as_column(self, table: Table, settings: VendorAuditSettings, role: str) -> Column:
        """Its answers as a column with this role."""
        answers = np.asarray(self.predict(table, settings))
        if answers.shape not in ((len(table.rows),), (len(table.rows), 1)):
            raise InputError(
                Message(
                    "model-gives-no-column",
                    "The model {name!r} must give one answer for each of the {rows:,} rows, not the shape {shape}.",
                    name=self.name,
                    rows=len(table.rows),
                    shape=answers.shape,
                )
            )
        (column,) = from_python(answers.ravel(), role, table.reading).columns
        column = replace(column, rows=table.rows, name=self.name if role == "explanation" else role)
        if column.null_rows().any():
            raise column.cell_error(column.null_rows(), Message("model-gives-no-answer", "is no answer."))
        return column

    def failure(self, error: Exception, columns: Sequence[str]) -> InputError:
        """The error for a model that raised this one when it was given these columns."""
        return InputError(
            Message(
                "model-failed",
                "The model {name!r} cannot be run on the columns {columns}: {cause}",
                name=self.name,
                columns=listed(columns, 12),
                cause=" ".join(str(error).split())[:300] or type(error).__name__,
            )
        )


@dataclass(frozen=True, eq=False)
class OwnModel(VendorModel):
    """A model in our own form, which unwash saved or somebody typed."""

    source: ClassVar[ExplainerSource] = "model"
    model: Model

    @property
    def kind(self) -> str | None:
        return self.model.kind if self.model.kind in FAMILIES else None

    def predict(self, table: Table, settings: VendorAuditSettings) -> Any:
        notices = Notices(quiet=True)
        X = encoded_for(self.model, table, notices)
        self._check_categories(table)
        for notice in notices:
            if notice.code != "unseen-categories":  # a typed model names only those that it uses
                table.reading.notices.add(notice)
        predictions = draw(Mixture.of(explainer_of(self.model)).predict(X), settings.seed).astype(bool)
        return self._in_the_decisions_words(predictions, table.role("decision"), settings.positive)

    def _in_the_decisions_words(self, predictions: Bools, decision: Column | None, positive: Sequence[str]) -> Any:
        """A 1 stands for the decision that the model's file names, or else for the one that is `positive`."""
        if decision is None or decision.n_distinct > MAX_SPELLINGS:
            return predictions
        keys = decision.levels.keys
        labels = decision.levels.labels
        its_own = set(map(value_key, self.model.positive)).intersection(keys)
        named = set(map(value_key, split_list(positive, labels))).intersection(keys)
        if len(keys) == 2 and len(its_own or named) == 1:
            yes = keys.index(min(its_own or named))
            return np.where(predictions, labels[yes], labels[1 - yes])
        if its_own and named and its_own != named:
            raise InputError(
                Message(
                    "model-of-another-decision",
                    "The model {name!r} predicts whether the decision is {positive}. Give that as {--positive}.",
                    name=self.name,
                    positive=listed(self.model.positive),
                )
            )
        return predictions

    def _check_categories(self, table: Table) -> None:
        """Tell of each category that no row has. Ask, if it may be a slip for one that the model does not name."""
        for rule in schema_of(self.model).rules:
            column = _with_groups(table).column(rule.column)
            absent = absent_categories(column, rule)
            if not absent:
                continue
            finding = Message(
                "absent-categories",
                "The model {name!r} names {values}, which no row has in column {column!r}.",
                name=self.name,
                values=listed(absent),
                column=column.name,
            )
            named = {value_key(category or "") for category in rule.categories}
            unnamed = [label for label in column.levels.labels[:5000] if value_key(label) not in named]
            meant = [near for value in absent[:50] for near in difflib.get_close_matches(value, unnamed, 1, 0.8)]
            if meant or len(absent) == len(named - {""}):
                question = Message(
                    finding.code,
                    "{finding} If it means {meant}, mend the model.",
                    finding=finding,
                    meant=listed(meant) or f"one of {listed(unnamed)}",
                )
                column.ask("another category?", question)
            else:
                table.reading.notices.add(finding)


def encoded_for(model: Model, table: Table, notices: Notices) -> Floats:
    """The table's rows as a model's own rules encode them. It leaves no trace in how the table itself was read."""
    schema = schema_of(model)
    reading = Reading(table.reading.options, notices, asks=table.reading.asks, before_format_3=schema.before_format_3)
    reading.first_values = table.reading.first_values
    reading.as_is = table.reading.as_is
    table = _with_groups(table)
    columns = [replace(table.column(name), reading=reading) for name in schema.columns]
    features = schema.read(Table(columns, table.rows, reading))
    reading.raise_faults()
    return schema.encode(features, len(table.rows))


def _with_groups(table: Table) -> Table:
    """The table with any sensitive columns that were given beside it."""
    return table.with_columns(table.role_names["sensitive"], table.sensitive)


@dataclass(frozen=True, eq=False)
class FittedObject(VendorModel):
    """Any object with `predict`, such as a scikit-learn pipeline."""

    source: ClassVar[ExplainerSource] = "object"
    fitted: Any

    @property
    def kind(self) -> str | None:
        last_step = self.fitted.steps[-1][1] if hasattr(self.fitted, "steps") else self.fitted
        if isinstance(model := getattr(last_step, "model_", None), Model):
            return model.kind
        if hasattr(last_step, "tree_"):
            return "tree"
        return "logistic" if hasattr(last_step, "coef_") else None

    def inputs_by_position(self, table: Table, settings: VendorAuditSettings) -> list[str] | None:
        count = getattr(self.fitted, "n_features_in_", None)
        if hasattr(self.fitted, "feature_names_in_") or (count is None and table.named):
            return None
        return input_names(table, settings, self.name, count)

    def predict(self, table: Table, settings: VendorAuditSettings) -> Any:
        """It gets a frame, unless it was fitted to an array or the table is one."""
        by_position = self.inputs_by_position(table, settings)
        names = by_position or [str(name) for name in getattr(self.fitted, "feature_names_in_", ())]
        names = names or input_names(table, settings, self.name, None)
        frame = pd.DataFrame({name: input_column(table, name).values.reset_index(drop=True) for name in names})
        try:
            return self.fitted.predict(frame.to_numpy() if by_position else frame)
        except Exception as error:
            raise self.failure(error, names) from error


def input_names(table: Table, settings: VendorAuditSettings, model_name: str, count: int | None) -> list[str]:
    """The columns to give to a model that takes `count` of them by their position, or any number if that is None.

    They are those that the user names as its inputs or as features. Otherwise they are the table's own, in its order,
    without those that are dropped or have a role. If the count calls for them, the sensitive columns stay.
    """
    if settings.model_inputs:
        choices = [split_list(settings.model_inputs, table.names)]
    elif settings.features:
        choices = [table.resolve(settings.features)]
    else:
        others = [column for role, columns in table.roles.items() if role != "strata" for column in columns]
        excluded = {fold(column.name) for column in others} | set(map(fold, table.resolve(settings.drop)))
        sensitive = {fold(column.name) for column in table.sensitive}
        choices = [
            [name for name in table.names if fold(name) not in keys] for keys in (excluded, excluded - sensitive)
        ]
    for names in choices:
        if count in (None, len(names)):
            return names
    raise InputError(
        Message(
            "model-inputs-needed",
            "The model {name!r} takes {count:,} values by their position, but there are {found:,} columns: {columns}. "
            "Name its inputs in their order with {--model-inputs}. COL=VALUE is 1 for that value, and otherwise 0.",
            name=model_name,
            count=count,
            found=len(choices[0]),
            columns=listed(choices[0], 12),
        )
    )


def input_column(table: Table, name: str) -> Column:
    """The column of this name or, for `COL=VALUE` and for pandas' `COL_VALUE`, whether each row has that value."""
    table = _with_groups(table)
    if not table.has(name):
        for position in [position for position, sign in enumerate(name) if sign in "=_"][::-1]:
            if table.has(name[:position]):
                column = table.column(name[:position])
                has_value = column.rows_with([name[position + 1 :]])
                if has_value.any():
                    return Column(name, pd.Series(has_value.astype(float)), table.rows, table.reading)
    return table.column(name)
