"""Walk over all that a user can reach from a result: each thing has a short `repr`, and a manual of its fields."""

import dataclasses
import inspect
import math
import pkgutil
import re
from importlib import import_module

import numpy as np
import pytest

import unwash
from tests.helpers import loans
from tests.unwash.results.samples import NAMES, sample
from unwash import commands, results
from unwash.commands.base import Result
from unwash.results.records import Proved

LONGEST_RECORD = 300
LONGEST_RESULT = 700  # its key sentences


def reachable(value):
    """The value, and everything within it that is no plain number, text or collection."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from reachable(item)
    elif not (value is None or isinstance(value, str | int | float)):
        yield value
        if dataclasses.is_dataclass(value):
            yield from reachable([getattr(value, field.name) for field in dataclasses.fields(value)])


def record_classes():
    for package in (commands, results):
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            for member in vars(import_module(found.name)).values():
                is_defined_here = dataclasses.is_dataclass(member) and member.__module__ == found.name
                if is_defined_here and (package is results or issubclass(member, Result)):
                    yield member


@pytest.mark.parametrize("name", [*NAMES, "inspection", "verification"])
def test_nothing_that_a_result_holds_has_a_long_or_an_empty_repr(name):
    for record in reachable(sample(name)):
        shown = repr(record)
        assert len(shown) <= (LONGEST_RESULT if isinstance(record, Result) else LONGEST_RECORD), shown
        assert not re.search(r" at 0x|array\(|np\.float|\n", shown), shown


def test_no_repr_grows_with_the_groups_or_names_a_rare_category():
    table = loans(1500, groups=[f"Group {letter}" for letter in "ABCDEFGHIJKL"])
    table.loc[:1, "job"] = "Astronaut"
    options = {"sensitive_features": "sex", "as_is": "job"}
    explored = unwash.explore(table, "approved", **options)
    assert explored.rare_categories == [("job", "Astronaut")]
    audited = unwash.audit(table, "approved", explanation=table["ratio"] < 0.4, explainer="logistic", **options)
    for record in reachable([explored, audited, unwash.inspect(table, "approved", **options)]):
        assert len(repr(record)) <= LONGEST_RESULT and "Astronaut" not in repr(record), repr(record)


def test_a_repr_has_the_key_figures():
    result = sample("format1/range")
    cell = result.cells[-1]
    assert repr(cell).startswith(f"Cell(delta={cell.delta}, ") and repr(cell).endswith(", ...)")
    assert f"fairest.hidden={cell.single.fairest.hidden:.4g}" in repr(cell)
    assert repr(result.honest).startswith(f"ReportedModel(kind='logistic', hidden={result.honest.hidden:.4g}, ")
    assert repr(sample("comparison")) == "<comparison of 2 explainers, with 1 flagged: 'rich', 'copy'>"


def test_a_repr_never_rounds_a_bound_so_that_it_looks_stronger():
    assert repr(Proved(0.12349, 0.12341, 0.3)) == "Proved(low=0.1234, high=0.1235, fairest=0.3)"
    assert repr(Proved(np.float64(-0.12341), math.inf, 0.0)) == "Proved(low=-0.1235, high=inf, fairest=0.0)"


@pytest.mark.parametrize("record", list(record_classes()), ids=lambda record: record.__name__)
def test_a_docstring_defines_each_field_on_a_line_of_its_own(record):
    defined = re.findall(r"^    (\w+): ", inspect.getdoc(record).partition("\nAttributes:\n")[2], re.M)
    own = inspect.get_annotations(record)
    assert defined == [name for name in own if name in {field.name for field in dataclasses.fields(record)}]


@pytest.mark.parametrize("estimator", [unwash.EvasiveClassifier, unwash.TruthfulExplainer])
def test_an_estimators_docstring_defines_each_parameter(estimator):
    arguments = inspect.getdoc(estimator).partition("\nAttributes:\n")[0]
    assert set(re.findall(r"^    (\w+): ", arguments, re.M)) == set(estimator().get_params())
