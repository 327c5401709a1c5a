"""The explainers that are audited: columns of predictions, and models that are run on the table."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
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


@dataclass(frozen=True, eq=False)
class VendorExplainer:
    """One explainer's predictions.

    Attributes:
        predictions: 0 or 1 for each row, in each view of the decisions; None in a view of which it says nothing.
        model: What gave them, unless they are a column.
        mismatch: For a model beside columns, how it differs from the one that is most like it.
    """

    name: str
    predictions: list[Ints | None]
    model: VendorModel | None = None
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


def with_distinct_names(models: Sequence[VendorModel], taken: Iterable[str]) -> list[VendorModel]:
    """The models, with a number after each name that a column or an earlier model has."""
    names = set(taken)
    renamed = []
    for model in models:
        numbered = (f"{model.name} ({number})" for number in range(2, len(names) + 3))
        name = next(name for name in (model.name, *numbered) if name not in names)
        names.add(name)
        renamed.append(replace(model, name=name))
    return renamed


def read_explainers(
    audit: AuditTable, models: Sequence[VendorModel], settings: VendorAuditSettings
) -> list[VendorExplainer]:
    """The table's columns of predictions, and then each model's. Raises InputError with every fault in them."""
    table = audit.table

    def in_each_view(column: Column) -> list[Ints | None]:
        return [None if read is None else read.values for read in read_explainer(table, column, audit.views)]

    columns = [VendorExplainer(column.name, in_each_view(column)) for column in table.roles.get("explanation", ())]
    run = [
        VendorExplainer(model.name, in_each_view(model.as_column(table, settings, "explanation")), model)
        for model in models
    ]
    table.reading.raise_faults()
    return [*columns, *(replace(explainer, mismatch=_mismatch(explainer, columns)) for explainer in run)]


def _mismatch(model: VendorExplainer, columns: Sequence[VendorExplainer]) -> Mismatch | None:
    """How a model differs from the column that is most like it, in the views in which both predict."""
    mismatches = []
    for column in columns:
        pairs = zip(model.predictions, column.predictions, strict=True)
        differences = [ours != theirs for ours, theirs in pairs if ours is not None and theirs is not None]
        mismatches.append(Mismatch(column.name, int(np.any(differences, axis=0).sum())))
    return min(mismatches, key=lambda mismatch: mismatch.rows, default=None)
