"""The bounds of an enclosure hold for any tangents, and an ellipsoid that is too small is refused."""

import numpy as np
import pytest
from scipy.optimize import brentq

from detect.detectors.kl import RatesKL
from rashomon import Enclosure, SuingSet, find_span, merge_rows
from rashomon.multiplicity.enclosing import enclose
from rashomon.proofs.enclosure import least_curvatures


def loss(margins, y):
    return np.logaddexp(0, (1 - 2 * y) * margins).mean()


def enclosed(seed, tolerance=0.05):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((120, 3)).round(2) * [1, 1000, 0.01]
    y = (X[:, 0] + X[:, 1] / 1000 + rng.logistic(size=120) > 0).astype(int)
    span = find_span(merge_rows(SuingSet(X, y, np.arange(120) % 2, ("a", "b"), RatesKL(0))), 0.0)
    cap = enclose(span, np.zeros(120), 0.0).at_centre.losses[0] + tolerance
    return X, y, enclose(span, np.zeros(120), cap), cap


@pytest.mark.parametrize("seed", range(4))
def test_no_model_on_the_rim_of_the_set_beats_any_tangent(seed):
    X, y, enclosure, cap = enclosed(seed)
    rng = np.random.default_rng(seed)
    design = np.column_stack([X, np.ones(len(X))])
    centre = np.linalg.lstsq(design, enclosure.margins.offsets)[0]
    rim = []
    for direction in rng.standard_normal((400, 4)) / np.abs(design).max(0):
        length = brentq(lambda t, direction=direction: loss(design @ (centre + t * direction), y) - cap, 0, 1e3)
        rim.append(centre + length * direction)
    features, weights = enclosure.weights()
    for forms, values in ((enclosure.margins, design @ np.array(rim).T), (weights, np.array(rim).T[features])):
        alone = enclosure.least(forms, cap)
        touching = -forms.slopes / np.linalg.norm(forms.slopes, axis=1)[:, None]
        for scale in (0.0, 0.3, 0.7, 1.5, 50.0):
            bounds = enclosure.least(forms, cap, enclosure.tangents(scale * touching))
            assert (bounds <= values.min(1)).all() and (bounds >= alone - 1e-9).all()
        assert (enclosure.least(forms, cap, enclosure.tangents(0.7 * touching)) > alone).all()


def test_an_ellipsoid_that_is_too_small_or_flat_is_refused():
    _, _, enclosure, cap = enclosed(0)
    ellipsoid = enclosure.ellipsoid
    assert 0.9 < enclosure.radius(cap) < 1
    forgeries = [
        ellipsoid._replace(axes=0.5 * ellipsoid.axes),
        ellipsoid._replace(axes=ellipsoid.axes * [1, 1, 1, 0]),
        ellipsoid._replace(axes=0.01 * ellipsoid.axes, ridge=1e6),
        ellipsoid._replace(centre=ellipsoid.centre + ellipsoid.axes[:, 0]),
    ]
    for forged in forgeries:
        with pytest.raises(ValueError, match="not shown to hold"):
            Enclosure(enclosure.span, forged).radius(cap)


@pytest.mark.parametrize("reach", [0.01, 1, 8, 500])
def test_the_least_curvature_is_the_least_over_the_whole_reach(reach):
    margins = np.linspace(-9, 9, 37)[:, None]
    distances = reach * np.r_[np.linspace(-1, -0.05, 40), np.linspace(0.05, 1, 40)]
    excess = np.logaddexp(0, margins + distances) - np.logaddexp(0, margins) - distances / (1 + np.exp(-margins))
    by_grid = (2 * excess / distances**2).min(1)
    assert least_curvatures(margins[:, 0], np.full(37, reach)) == pytest.approx(by_grid, rel=1e-4)
