"""A user's convex detector, and the tangents of its score on which proofs rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detect.arrays import Floats
from detect.counts import counts_at
from detect.detectors.conic import ConvexForm, pooling_matrix
from detect.detectors.tracing import NotShownConvex, Traced, tangent
from detect.detectors.users import UserDetector, describe
from detect.errors import InputError
from detect.messages import Message

LARGEST_ODDS = 1e9  # no tangent is laid nearer to a rate of 0 or 1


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

    def tangent(self, sizes: Floats, rates: Floats) -> Traced:
        """The line that touches the score at these pooled rates, with these rows in each [group, decision].

        Raises InputError if the score cannot be shown to be convex, or is another function on symbols than on numbers.
        """
        score = float(self.score(counts_at(sizes, rates)))
        try:
            traced = tangent(self.function, sizes, rates)
        except NotShownConvex as error:
            raise self._not_convex(str(error)) from error
        except Exception as error:
            raise self._not_convex(f"on symbols it raised {describe(error)}") from error
        if traced.value > score + 1e-12 * traced.size:
            raise self._not_convex("its tangent is above its score, so it treats symbols and numbers differently")
        return traced

    def _not_convex(self, cause: str) -> InputError:
        return InputError(
            Message(
                "detector-not-convex",
                "The detector {detector} cannot be shown to be convex: {cause}. "
                "As a plain function it would still be attacked, with no proofs of its own.",
                detector=self.label,
                cause=cause.rstrip("."),
            )
        )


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
            rates = np.clip(odds, 1 / LARGEST_ODDS, LARGEST_ODDS)
            self._tangents[key] = self.detector.tangent(self.sizes, rates / (1 + rates))
        return self._tangents[key]

    def ratios(self, rates: Floats) -> Floats:
        return np.tile(self.odds(self.pooling @ rates), (self.shape[0], 1))

    def lines(self, ratios: Floats) -> tuple[Floats, Floats]:
        lines = np.array([self.tangent(odds).line for odds in ratios])
        return lines[:, -1], lines[:, :-1] @ self.pooling

    def steepness(self, ratios: Floats) -> Floats:
        return np.array([self.tangent(odds).size for odds in ratios])
