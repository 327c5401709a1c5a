"""Run a vendor's ONNX file on the table, through onnxruntime."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from detect.arrays import Floats, Ints
from detect.errors import InputError
from detect.messages import Message, OptionName
from unwash.auditing.models import VendorModel, input_column, input_names
from unwash.notices import Notices, quoted
from unwash.options.commands import VendorAuditSettings
from unwash.results.audits import ExplainerSource
from unwash.tables.column import Column
from unwash.tables.columns.numbers import read_numbers
from unwash.tables.reading import Reading
from unwash.tables.table import Table
from unwash.text import fold, typable

# The operators that tell a model's kind. Their names stand in its file as plain text.
KINDS = {b"TreeEnsemble": "tree", b"LinearClassifier": "logistic", b"LinearRegressor": "logistic"}
DTYPES: dict[str, Any] = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "int64": np.int64,
    "int32": np.int32,
    "bool": np.bool_,
}
# An order of columns that nobody named is asked about, if a swap of two makes the model follow the decisions better.
SWAP_GAIN = 0.03  # in the share of rows
MOST_SWAPPED_ROWS = 4000
MOST_SWAPS = 500


@dataclass(frozen=True, eq=False)
class OnnxModel(VendorModel):
    """An ONNX model, which is its file's `content`. Its first output is its answer."""

    source: ClassVar[ExplainerSource] = "onnx"
    content: bytes

    @property
    def kind(self) -> str | None:
        return next((kind for operator, kind in KINDS.items() if operator in self.content), None)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def inputs_by_position(self, table: Table, settings: VendorAuditSettings) -> list[str] | None:
        """A model with just one input may take several columns in that."""
        first, *others = self._session.get_inputs()
        width = first.shape[1] if len(first.shape) == 2 else 1
        if others or (width == 1 and table.has(_column_for(first.name, table))):
            return None
        return input_names(table, settings, self.name, width if isinstance(width, int) else None)

    def predict(self, table: Table, settings: VendorAuditSettings) -> Any:
        inputs = self._session.get_inputs()
        if names := self.inputs_by_position(table, settings):
            matrix = _values(table, names, inputs[0])
            self._check_order(matrix, names, table, was_named=bool(settings.model_inputs))
            return self._run([matrix], names)
        names = [_column_for(one.name, table) for one in inputs]
        return self._run([_values(table, [name], one) for name, one in zip(names, inputs, strict=True)], names)

    @cached_property
    def _session(self) -> Any:
        """It is made from bytes, with no library of custom operators, so that the file can run no code of its own."""
        try:
            import onnxruntime
        except ImportError:
            raise InputError(
                Message("extra-needed", 'Running an ONNX model needs an extra: pip install ".[onnx]" in the checkout.')
            ) from None
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a failure is raised, and need not be logged too
        options.intra_op_num_threads = 1  # several would sum in an order that depends on the machine
        try:
            return onnxruntime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its classes of error have no other base in common
            raise InputError(
                Message(
                    "malformed-file",
                    "{name} is no ONNX model that onnxruntime can run: {cause}",
                    name=self.name,
                    cause=" ".join(str(error).split())[:300],
                )
            ) from None

    def _run(self, arrays: list[Floats], names: list[str]) -> Any:
        """The first output. Of the chances of several classes, it gives the number of the likeliest."""
        inputs = self._session.get_inputs()
        output_name = self._session.get_outputs()[0].name
        row_count = len(arrays[0])
        batch_rows = 1 if inputs[0].shape[:1] == [1] else row_count  # some are exported for one row at a time
        outputs = []
        try:
            for start in range(0, row_count, batch_rows):
                batches = [array[start : start + batch_rows] for array in arrays]
                feed = {
                    one.name: batch.ravel() if len(one.shape) == 1 else batch
                    for one, batch in zip(inputs, batches, strict=True)
                }
                outputs += self._session.run([output_name], feed)
            answers = np.concatenate(outputs).reshape(row_count, -1)
        except Exception as error:
            raise self.failure(error, names) from None
        return answers[:, 0] if answers.shape[1] == 1 else answers.argmax(1)

    def _check_order(self, matrix: Floats, names: list[str], table: Table, *, was_named: bool) -> None:
        """Ask about the order of the columns if the model seems to expect another. One that was named gets a notice."""
        decision = table.role("decision")
        assert decision is not None
        sample = slice(None, None, -(-len(matrix) // MOST_SWAPPED_ROWS))
        decisions = _classes(decision.values.to_numpy()[sample])

        def agreement(order: list[int]) -> float:
            """How often the decision is the one that most often goes with the model's answer."""
            answers = _classes(self._run([matrix[sample][:, order]], names))
            joint = np.zeros((answers.max() + 1, decisions.max() + 1))
            np.add.at(joint, (answers, decisions), 1)
            return joint.max(1).sum() / len(decisions)

        positions = list(range(len(names)))
        as_given = agreement(positions)
        swaps = sorted(combinations(positions, 2), key=lambda swap: swap[1] - swap[0])[:MOST_SWAPS]
        orders = [[{one: other, other: one}.get(place, place) for place in positions] for one, other in swaps]
        best = max(orders, key=agreement, default=positions)
        if agreement(best) <= as_given + max(SWAP_GAIN, len(decisions) ** -0.5):
            return
        doubt = Message(
            "model-inputs-needed",
            "The model {name!r} takes its values by their position, and follows the decisions better with {swapped} "
            "swapped, as in {option}. Ask the vendor for the order of its inputs, and name them so.",
            name=self.name,
            swapped=" and ".join(quoted(names[place]) for place in positions if best[place] != place),
            option=OptionName("model_inputs", typable(",".join(names[place] for place in best))),
        )
        if not was_named:
            raise InputError(doubt)
        table.reading.notices.add(doubt)


def _column_for(input_name: str, table: Table) -> str:
    """The name of the column that an input is called after. Exporters write an underscore for any other sign."""
    by_key = {re.sub(r"\W", "_", fold(column.name)): column.name for column in table.all_columns}
    return by_key.get(re.sub(r"\W", "_", fold(input_name)), input_name)


def _values(table: Table, names: list[str], model_input: Any) -> Floats:
    """These columns side by side, in the type that an input takes."""
    element_type = model_input.type.removeprefix("tensor(").removesuffix(")")
    reading = Reading(table.reading.options, Notices(quiet=True), first_values=table.reading.first_values)
    columns = [replace(input_column(table, name), reading=reading) for name in names]
    if element_type == "string":
        texts = [column.spellings.per_row(np.array(column.spellings.labels, object), "") for column in columns]
        return np.column_stack(texts)
    return np.column_stack([_numbers(column, DTYPES.get(element_type, np.float32)) for column in columns])


def _numbers(column: Column, dtype: Any) -> Floats:
    """A column's numbers in this type. Raises InputError if it cannot hold one of them."""
    values = read_numbers(column).values
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    is_lost = np.isinf(converted) if converted.dtype.kind == "f" else converted != values
    if is_lost.any():
        problem = Message("model-input-type", "cannot be given to the model, which takes {type}.", type=converted.dtype)
        raise column.cell_error(is_lost, problem)
    return converted


def _classes(answers: Any) -> Ints:
    """A number from 0 for each distinct answer or, for scores, for each side of their median."""
    codes, distinct = pd.factorize(answers, use_na_sentinel=False)
    if len(distinct) <= 12 or answers.dtype.kind not in "iuf":
        return codes
    return (answers > np.nanmedian(answers)).astype(int)
