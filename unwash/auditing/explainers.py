"""The explainers that are audited: columns of predictions, and models that are run on the table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from detect.arrays import Ints
from detect.errors import InputError
from detect.messages import Message
from unwash import size_limits
from unwash.auditing.models import FittedObject, OwnModel, VendorModel
from unwash.auditing.onnx_files import OnnxModel
from unwash.options.commands import VendorAuditSettings
from unwash.options.values import each_model, model_name
from unwash.results.audits import Mismatch
from unwash.results.model import Model
from unwash.storage.model_files import load_model
from unwash.storage.strict_json import read_saved_bytes
from unwash.tables.audit_table import AuditTable
from unwash.tables.column import Column
from unwash.tables.meaning.views import read_explainer
from unwash.tables.table import Table


@dataclass(frozen=True, eq=False)
class VendorExplainer:
    """One explainer's predictions.

    Attributes:
        predictions: 0 or 1 for each row, in each view of the decisions; None in a view of which it says nothing.
        model: What gave them, unless they are a column.
        inputs: The columns that the model was given, in their order, if it takes them by position.
        mismatch: For a model beside columns, how it differs from the one that is most like it.
    """

    name: str
    predictions: list[Ints | None]
    model: VendorModel | None = None
    inputs: list[str] | None = None
    mismatch: Mismatch | None = None


def open_models(given: Any) -> list[VendorModel]:
    """The models that were given as paths or as objects. No file is ever unpickled."""
    models = [_open(model) for model in each_model(given)]
    size_limits.enforce(len(models), size_limits.EXPLAINERS, "Too many models", "Audit fewer at a time.")
    return models


def _open(model: Any) -> VendorModel:
    name = model_name(model)
    if isinstance(model, Model):
        return OwnModel(name, model)
    if hasattr(model, "predict"):
        return FittedObject(name, model)
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            Message("not-a-model", "A model is the path of a file, or has `predict`. A {type} is neither.", type=name)
        )
    if Path(model).suffix.lower() == ".onnx":
        return OnnxModel(name, read_saved_bytes(Path(model), size_limits.ONNX_BYTES))
    return OwnModel(name, load_model(model))


def with_named_explanations(table: Table) -> Table:
    """The table in which predictions that were given as values do not go by the name of another column.

    pandas gives `income > 30` the name of the column that it was worked out from.
    """
    taken = [column.name for column in table.all_columns if column not in table.roles.get("explanation", ())]
    explanations = []
    for column in table.roles.get("explanation", ()):
        is_the_tables = table.has(column.name) and table.column(column.name).values.equals(column.values)
        if not is_the_tables and column.name in taken:
            column = replace(column, name=_free_name("explanation", taken))
        taken.append(column.name)
        explanations.append(column)
    return replace(table, roles={**table.roles, "explanation": explanations}) if explanations else table


def with_distinct_names(models: Sequence[VendorModel], columns: Sequence[str]) -> list[VendorModel]:
    """The models, with a number after each name that one of these columns or an earlier model has."""
    renamed: list[VendorModel] = []
    for model in models:
        renamed.append(replace(model, name=_free_name(model.name, [*columns, *(other.name for other in renamed)])))
    return renamed


def _free_name(name: str, taken: Sequence[str]) -> str:
    numbered = (f"{name} ({number})" for number in count(2))
    return next(candidate for candidate in chain([name], numbered) if candidate not in taken)


def read_explainers(
    audit: AuditTable, models: Sequence[VendorModel], settings: VendorAuditSettings
) -> list[VendorExplainer]:
    """The table's columns of predictions, and then each model's. Raises InputError with every fault in them."""
    table = audit.table

    def in_each_view(column: Column) -> list[Ints | None]:
        return [None if read is None else read.values for read in read_explainer(table, column, audit.views)]

    columns = [VendorExplainer(column.name, in_each_view(column)) for column in table.roles.get("explanation", ())]
    run = []
    for model in models:
        predictions = in_each_view(model.as_column(table, settings, "explanation"))
        run.append(VendorExplainer(model.name, predictions, model, model.inputs_by_position(table, settings)))
    table.reading.raise_faults()
    return [*columns, *(replace(explainer, mismatch=_mismatch(explainer, columns)) for explainer in run)]


def _mismatch(model: VendorExplainer, columns: Sequence[VendorExplainer]) -> Mismatch | None:
    """How a model differs from the column that is most like it, in the views in which both predict."""
    mismatches = []
    for column in columns:
        pairs = zip(model.predictions, column.predictions, strict=True)
        differences = [ours != theirs for ours, theirs in pairs if ours is not None and theirs is not None]
        rows = int(np.any(differences, axis=0).sum())
        covers_the_model = len(differences) == sum(ours is not None for ours in model.predictions)
        mismatches.append(Mismatch(column.name, rows, is_a_repeat=covers_the_model and not rows))
    return min(mismatches, key=lambda mismatch: mismatch.rows, default=None)
