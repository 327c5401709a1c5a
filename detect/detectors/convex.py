"""A user's convex detector, and the tangents of its score on which proofs rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from detect.arrays import Floats
from detect.counts import counts_at, divisor
from detect.detectors.conic import ConvexForm, pooling_matrix
from detect.detectors.tracing import NotShownConvex, Traced, tangent
from detect.detectors.users import UserDetector, describe_exception
from detect.errors import InputError
from detect.messages import Message

LARGEST_ODDS = 1e9  # no tangent is laid nearer to a rate of 0 or 1
SIZE_STEPS = 1024  # a size is rounded this much more coarsely than a count, which hides the noise of its sum
RANDOM_PROBES = 500


class ConvexDetector(ABC):
    """A detector of your own that gets proofs. Subclass it, write `score`, and pass an instance as `detector`.

    A plain function can only be attacked. If the score is convex in the explainer's predictions, its tangents lie below
    it, and certificates can rest on those. unwash does not take convexity on trust. It runs `score` on symbols, checks
    each operation by the rules of disciplined convex programming, and raises `InputError` at one that breaks them.

    Example:
        >>> class ErrorGap(unwash.ConvexDetector):
        ...     def score(self, counts):
        ...         errors = (counts[:, 0, 1] + counts[:, 1, 0]) / counts.sum(axis=(1, 2))
        ...         return errors.max() - errors.min()
        >>> table = unwash.datasets.synthetic_lending()
        >>> result = unwash.gap_range(table, "approved", sensitive_features="group", detector=ErrorGap(), deltas=0.01)
        >>> bool(result.cells[0].certificates["low"].kl)
        True
    """

    @abstractmethod
    def score(self, counts: Floats) -> float:
        """The score of one explainer. A score above delta is flagged.

        Anything may be done with sums over the last axis, since the predictions do not change those. What does depend
        on the predictions may go through sums, products with constants, `abs`, `max`, `min`, `np.maximum`,
        `np.minimum`, powers, `np.sqrt`, `np.log`, `np.exp`, `np.linalg.norm`, `scipy.special.rel_entr`, and a square
        over a linear value.

        Args:
            counts: The rows in each [group, black box's decision, explainer's prediction], shape (n_groups, 2, 2).
                They need not be whole. The black box favours group 0 most and group 1 least.
        """

    def __call__(self, counts: Floats) -> float:
        return self.score(counts)

    def __repr__(self) -> str:
        return f"<convex detector {type(self).__name__}>"


@dataclass(frozen=True, kw_only=True)
class TracedDetector(UserDetector):
    """A user's detector whose function is a `ConvexDetector`, so that it can be run on symbols."""

    def score(self, counts: Floats) -> Floats:
        return super().score(_with_exact_sizes(counts))

    def tangent(self, sizes: Floats, rates: Floats) -> Traced:
        """The line that touches the score at these pooled rates, with these rows in each [group, decision].

        Raises InputError if the score cannot be shown to be convex.
        """
        exact_sizes = _with_exact_sizes(counts_at(sizes, rates)).sum(-1)
        try:
            return tangent(self.function, exact_sizes, rates)
        except NotShownConvex as error:
            raise self.not_convex(str(error)) from error
        except Exception as error:
            raise self.not_convex(f"on symbols it raised {describe_exception(error)}") from error

    def not_convex(self, cause: str) -> InputError:
        """The error that refuses this detector."""
        return InputError(
            Message(
                "detector-not-convex",
                "The detector {detector} cannot be shown to be convex: {cause}. "
                "As a plain function it would still be attacked, with no proofs of its own.",
                detector=self.label,
                cause=cause.rstrip("."),
            )
        )


def _with_exact_sizes(counts: Floats) -> Floats:
    """The counts, rounded so that no sum over the predictions depends on them even in its last digit.

    A score may branch on such a sum, as in `sizes >= 100`, and must take the same branch for every explainer.
    """
    _, exponent = np.frexp(counts.sum((-3, -2, -1))[..., None, None])
    step = np.ldexp(1.0, exponent - 52)
    sizes = counts.sum(-1)
    exact_sizes = np.rint(sizes / (SIZE_STEPS * step)) * (SIZE_STEPS * step)
    positives = np.rint(counts[..., 1] * (exact_sizes / divisor(sizes)) / step) * step
    positives = np.minimum(positives, exact_sizes)
    return np.stack([exact_sizes - positives, positives], -1)


@dataclass(frozen=True, eq=False)
class TangentForm(ConvexForm):
    """The score of a `TracedDetector` on one suing set. It has supporting lines, and no cones.

    Each comparison is one tangent of the whole score. Its *ratios* are the odds of a positive prediction at the point
    where it touches, for each group and decision. There are enough to express any weighted mean of tangents.
    """

    detector: TracedDetector
    sizes: Floats
    _tangents: dict[bytes, Traced] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, detector: TracedDetector, sizes: Floats) -> "TangentForm":
        """The form on a suing set with this many rows in each [event, group, decision]."""
        no_cones: dict[str, Any] = vars(ConvexForm.unknown(sizes)) | {"pooling": pooling_matrix(sizes)}
        return cls(**no_cones, detector=detector, sizes=sizes.sum(0))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes.size + 2, self.sizes.size

    def odds(self, pooled_rates: Floats) -> Floats:
        """The ratios of the one tangent at these pooled rates."""
        rates = np.clip(pooled_rates, 1 / LARGEST_ODDS, 1 - 1 / LARGEST_ODDS)
        return rates / (1 - rates)

    def tangent(self, odds: Floats) -> Traced:
        """The tangent that has these ratios."""
        key = odds.tobytes()
        if key not in self._tangents:
            odds = np.clip(odds, 1 / LARGEST_ODDS, LARGEST_ODDS)
            self._tangents[key] = self._checked_tangent(odds / (1 + odds))
        return self._tangents[key]

    def _checked_tangent(self, rates: Floats) -> Traced:
        """Raises InputError if the tangent is above the score on numbers, where it touches or at any probe."""
        probes, probe_scores = self._probes
        score = self.detector.score(counts_at(self.sizes, rates))
        traced = self.detector.tangent(self.sizes, rates)
        heights = np.vstack([probes, rates]) @ traced.line[:-1] + traced.line[-1]
        if (heights > np.append(probe_scores, score) + 1e-12 * self._size_factor * traced.size).any():
            raise self.detector.not_convex("it treats symbols and numbers differently, as a guard against 0 / 0 may")
        return traced

    @cached_property
    def _probes(self) -> tuple[Floats, Floats]:
        """Rates of 0, 1/2 and 1, and their scores. That is where a guard, which symbols never meet, would act."""
        levels = np.array([0, 0.5, 1])
        width = self.sizes.size
        same_in_each_group = np.tile(list(product(levels, repeat=2)), width // 2)
        random = np.random.RandomState(0).choice(levels, (RANDOM_PROBES, width))
        probes = np.unique(np.vstack([same_in_each_group, random]), axis=0)
        return probes, self.detector.score(counts_at(self.sizes, probes))

    @cached_property
    def _size_factor(self) -> float:
        """How much the rounding of a small class's counts adds to the rounding of a line.

        A count is off by at most 2.3e-16 of the total, which is under 1/200 of the 1e-13 that a certificate charges.
        """
        return 1 + float(self.sizes.sum() / self.sizes[self.sizes > 0].min()) / 200

    def ratios(self, rates: Floats) -> Floats:
        return np.tile(self.odds(self.pooling @ rates), (self.shape[0], 1))

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        lines = np.array([self.tangent(odds).line for odds in ratios])
        return lines[:, -1], lines[:, :-1] @ self.pooling

    def steepness(self, ratios: Floats) -> Floats:
        return self._size_factor * np.array([self.tangent(odds).size for odds in ratios])
