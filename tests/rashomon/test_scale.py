"""Exported logistic models have the scale at which their loss is least."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import unwash
from rashomon import Search, SearchOptions
from tests.helpers import loans, margins, read


def least_loss(sums, y):
    signed = (2 * y - 1) * sums / sums.std()
    return minimize_scalar(lambda log: np.logaddexp(0, -np.exp(log) * signed).mean(), bounds=(-7, 7)).fun


def test_no_multiple_of_an_exported_attack_has_less_loss():
    table = loans()
    result = unwash.robustness(table, "approved", sensitive_features="sex", delta=0.1, deltas=0.1, explainer="logistic")
    for found in (result.attack, result.durable, result.cell.single.low, result.cell.single.high):
        sums = margins(found.model.to_dict(), table)
        assert found.log_loss == pytest.approx(least_loss(sums, table["approved"].to_numpy()), abs=1e-5)


@pytest.mark.parametrize("factor", [1e-9, 1e-2, 1e4, 1e12])
def test_rescaling_from_any_scale_flips_no_row(factor):
    suing = read(loans())[0].suing
    search = Search(suing, SearchOptions(0))
    honest = search.findings.honest.model
    model = replace(honest, coefficients=factor * honest.coefficients, intercept=factor * (honest.intercept + 0.5))
    tidy = search.family.tidy(suing.score(model))
    assert np.array_equal(tidy.model.margins(suing.X) > 0, model.margins(suing.X) > 0)
    assert tidy.figures.log_loss == pytest.approx(least_loss(model.margins(suing.X), suing.y), abs=1e-5)
