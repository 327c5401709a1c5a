"""The largest of several planes, which stands in for a user's detector wherever a solver needs its form."""

from dataclasses import dataclass, field

from detect.arrays import Floats
from detect.counts import error_rates
from detect.detectors.conic import ConicDetector


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfSpaces(ConicDetector):
    """A detector that passes the rates within a set of half-spaces.

    Each row of `planes` is one comparison: its coefficients on (F_0, T_0, F_1, T_1, ...), and then a constant.
    """

    name = "stand-in"
    signed = True
    planes: Floats = field(repr=False)

    def compared(self, group_count: int) -> list[int]:
        return [1] * len(self.planes)

    def linear(self, counts: Floats) -> Floats:
        return error_rates(counts).reshape(*counts.shape[:-3], -1) @ self.planes[:, :-1].T + self.planes[:, -1]
