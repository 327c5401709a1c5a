"""The linear algebra under the logistic searches."""

import numpy as np
import pytest

from rashomon.problem.newton import gram, orthonormal_basis

pytestmark = pytest.mark.libraries


def test_a_basis_is_orthonormal_in_its_metric():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(3000, 20)) @ rng.normal(size=(20, 20))
    weights = rng.random(3000) / 3000
    metric = gram(Z, weights, ridge=0.05)
    assert metric == pytest.approx(Z.T @ (weights[:, None] * Z) + 0.05 * np.eye(20))
    basis = orthonormal_basis(metric)
    assert basis @ metric @ basis.T == pytest.approx(np.eye(20), abs=0.01)


def test_no_direction_is_too_long_where_single_precision_cannot_hold_the_ridge():
    row = np.random.default_rng(0).normal(size=50)
    metric = 1e9 * np.outer(row, row) + 0.05 * np.eye(50)
    basis = orthonormal_basis(metric)
    assert np.linalg.eigvalsh(basis @ metric @ basis.T)[-1] == pytest.approx(1, abs=0.01)
