"""The detector's score, and the two forms of it that optimisation needs: affine vectors and supporting lines."""

import math
from dataclasses import dataclass

import numpy as np

from detect.arrays import Floats
from detect.errors import InputError

DIVERGENCES = ("rates", "joint", "positives")
CONVEX_DIVERGENCES = ("rates", "joint")


def relative_entropy(p: Floats, q: Floats) -> Floats:
    """KL(p || q) in nats along the last axis, with 0 log 0 = 0 and p log(p / 0) infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = np.where(p == 0, 0.0, p * np.log(p / q))
    return np.maximum(terms.sum(-1), 0.0)


@dataclass(frozen=True)
class Detector:
    """FRAUD-Detect (the paper's Algorithm 1), for any number of groups."""

    reference: int
    divergence: str = "rates"
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        if self.divergence not in DIVERGENCES:
            raise InputError(f"--divergence must be one of {', '.join(DIVERGENCES)}, not {self.divergence!r}.")
        if not (math.isfinite(self.smoothing) and self.smoothing >= 0):
            raise InputError(f"--smoothing must be a finite number, 0 or more, not {self.smoothing}.")

    def others(self, group_count: int) -> list[int]:
        """The groups that are compared with the reference, in the order of every per-pair array."""
        return [group for group in range(group_count) if group != self.reference]

    def vectors(self, counts: Floats) -> Floats:
        """The distribution that is compared for each group, [..., group, entry]. NaN where it is undefined."""
        smoothed = counts + self.smoothing
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.divergence == "positives":
                return smoothed[..., 1] / smoothed[..., 1].sum(-1, keepdims=True)
            if self.divergence == "rates":
                shares = smoothed / (2 * smoothed.sum(-1, keepdims=True))
            else:
                shares = smoothed / smoothed.sum((-2, -1), keepdims=True)
        return shares.reshape(*counts.shape[:-2], 4)

    def pair_scores(self, counts: Floats) -> Floats:
        """KL(reference || other) for each other group (the paper's equation 10), [..., pair]."""
        vectors = self.vectors(counts)
        others = self.others(counts.shape[-3])
        return relative_entropy(vectors[..., [self.reference], :], vectors[..., others, :])

    def score(self, counts: Floats) -> Floats:
        """The largest score of any pair: an explainer must pass every comparison."""
        return self.pair_scores(counts).max(-1)

    def floors(self, sizes: Floats) -> Floats:
        """The `joint` score below which no explainer gets, for each pair. `sizes` is [group, decision]."""
        smoothed = sizes + 2 * self.smoothing
        shares = smoothed / smoothed.sum(-1, keepdims=True)
        return relative_entropy(shares[[self.reference]], shares[self.others(len(sizes))])

    def affine(self, sizes: Floats) -> tuple[Floats, Floats]:
        """Offsets and slopes, each [group, 4]: entry k of a group's vector is offset + slope * (F, F, T, T)[k]."""
        nobody = np.zeros_like(sizes)
        offset = self.vectors(np.stack([sizes, nobody], -1))
        return offset, self.vectors(np.stack([nobody, sizes], -1)) - offset

    def ratios(self, vectors: Floats) -> Floats:
        """The ratios at which the lines touch the scores of these vectors, [pair, 4]."""
        return vectors[self.reference] / vectors[self.others(len(vectors))]

    def lines(self, offset: Floats, slope: Floats, ratios: Floats) -> tuple[Floats, Floats]:
        """A lower bound on each pair's score, as constant + slope . (F_0, T_0, ...), given `affine`'s result.

        For any positive ratios, KL(p || q) >= sum of p (1 + log ratio) - q ratio, with equality at ratio = p / q.
        """
        others = self.others(len(offset))
        weights = np.zeros((len(others), *offset.shape))
        weights[:, self.reference] = 1 + np.log(ratios)
        weights[np.arange(len(others)), others] = -ratios
        return (weights * offset).sum((1, 2)), (weights * slope).reshape(len(others), -1, 2).sum(-1)
