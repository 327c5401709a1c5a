"""Find a small ellipsoid that holds every logistic model within a cap on the loss. `Enclosure` checks it."""

import math

import numpy as np

from detect.arrays import Floats
from rashomon.problem.loss import weighted_logistic
from rashomon.problem.newton import gram, minimise
from rashomon.proofs.certificates import MAX_MARGIN
from rashomon.proofs.enclosure import Ellipsoid, Enclosure, least_curvatures
from rashomon.proofs.span import Span

LEAST_ROOM = 1e-3  # in loss. A smaller ellipsoid would be no larger than the rounding.
RIDGE_SHARE = 0.02  # of the room, which the limit on margins takes up
SPARE_ROOM = (1.05, 1.5, 4.0)  # factors on the room, of which the first that can be proved is taken
MOST_ROUNDS = 30
SETTLED = 1.04  # the rounds end when no point's reach shrinks by more than this factor


def enclose(span: Span, margins: Floats, cap: float) -> Enclosure | None:
    """An enclosure around the model of least loss, which is sought from these margins. None if rounding prevents it."""
    mass = span.rows / span.rows.sum()
    loss = weighted_logistic(mass, span.positives / span.rows.sum())
    centre = minimise(span.Z, loss, (mass * margins) @ span.Z, ridge=0.0, tolerance=1e-15, steps=100)
    margins = span.Z @ centre
    least_loss, _, _ = loss(margins)
    room = max(cap - least_loss, LEAST_ROOM)
    ridge = 2 * RIDGE_SHARE * room / MAX_MARGIN**2
    for spare in SPARE_ROOM:
        axes = _shrunk_axes(span.Z, mass, margins, spare * room, ridge)
        enclosure = Enclosure(span, Ellipsoid(span.transform @ centre, span.transform @ axes, ridge))
        try:
            enclosure.radius(cap)
        except ValueError:
            continue
        return enclosure
    return None


def _shrunk_axes(Z: Floats, mass: Floats, margins: Floats, room: float, ridge: float) -> Floats:
    """The principal axes of an ellipsoid at whose surface the loss has risen by `room`.

    It starts from the ball that the ridge alone allows. The smaller an ellipsoid is, the more the loss must curve
    within it, and so each one proves a smaller.
    """
    axes = np.eye(Z.shape[1]) * math.sqrt(2 * room / ridge)
    earlier_reach = np.full(len(Z), math.inf)
    for _ in range(MOST_ROUNDS):
        slopes = Z @ axes
        reach = np.linalg.norm(slopes, axis=1)
        if (earlier_reach <= SETTLED * reach).all():
            break
        earlier_reach = reach
        curvatures, directions = np.linalg.eigh(gram(slopes, mass * (least_curvatures(margins, reach) + ridge)))
        axes = axes @ directions * np.sqrt(2 * room / np.maximum(curvatures, room))
    directions, lengths, _ = np.linalg.svd(axes)
    return directions * lengths
