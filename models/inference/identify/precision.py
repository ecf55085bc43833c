"""How exact the given probabilities are, and every threshold that follows from that."""

from dataclasses import dataclass
from math import sqrt

_LEAST_FIT = 1e-9
"""The iterative solvers stop at about this residual, however exact the input."""
_ROUNDINGS = 30
"""An implied probability is a ratio of sums of products, so it gathers many rounding errors."""
_TOLERANCES = 3
"""An equation joins up to three given probabilities."""
_FITS = 10
"""Two solutions each miss the input a little, and longer horizons magnify that."""
_MOST_AMPLIFICATION = 1e6
"""A determined answer loses at most six of the input's digits."""
MOST_UNIQUE_ERROR = 0.01
"""However coarse the input, `unique` promises each probability to within this."""
_MOST_LOCAL_ERROR = 0.03
"""Likewise for `locally unique`, which three decimals can still support."""
_LEAST_DISTINCT = 1e-4
"""Solutions nearer than this may be one solution, found twice by an iterative solver."""
_LEAST_VIOLATION = 1e-5
"""A smaller violation may be digits that the input lost before it was handed in."""


@dataclass(frozen=True)
class Precision:
    rounding: float
    """Relative error of an entry, from its floating-point type."""
    tolerance: float = 0.0
    """Absolute error of an entry."""

    @property
    def noise(self) -> float:
        return self.rounding + self.tolerance

    @property
    def fit(self) -> float:
        """The largest residual of a solution."""
        return max(_LEAST_FIT, _ROUNDINGS * self.rounding + _TOLERANCES * self.tolerance)

    @property
    def accuracy(self) -> float:
        """The largest error bound of a well-conditioned answer, which keeps half the digits."""
        return min(_MOST_AMPLIFICATION * self.noise, sqrt(self.noise))

    @property
    def unique_error(self) -> float:
        """The largest error bound of an answer that is called unique."""
        return min(self.accuracy, MOST_UNIQUE_ERROR)

    @property
    def supports_local_claims(self) -> bool:
        """Whether a full-rank Jacobian pins a solution down closely enough to say so."""
        return self.accuracy <= _MOST_LOCAL_ERROR

    @property
    def same(self) -> float:
        """The largest difference between two solutions' answers that still counts as none."""
        return min(_FITS * self.fit, MOST_UNIQUE_ERROR)

    @property
    def distinct(self) -> float:
        """The least difference between two solutions that really differ."""
        return max(_LEAST_DISTINCT, 2 * self.accuracy)

    def slack(self, equations: int) -> float:
        """A norm that the violation of so many equations cannot reach by noise alone."""
        rounded = max(_LEAST_VIOLATION, _ROUNDINGS * self.rounding)
        return rounded + _TOLERANCES * self.tolerance * sqrt(equations)

    def explains(self, residual: float) -> bool:
        """Whether noise of this size can leave such a residual."""
        return residual <= _ROUNDINGS * self.noise
