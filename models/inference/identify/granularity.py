"""What the numbers in an array of distributions show: rounded digits, or frequencies k/n."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....contracts.arrays import Floats
from .checks import FLOAT64_ROUNDING

_PLAIN_DENOMINATOR = 4
"""Halves, thirds and quarters are meant as they stand, as in the paper's examples."""
_HALF_PRECISION_BITS = (8, 11)
"""Of bfloat16 and float16. Widening an array brings no digits back."""
_CHANCE_MATCH = 0.1
"""A number counts as short only if a random one would look as short less often than this."""
_FIRST_LOOK = 64
"""Numbers of full precision show in this many distributions, so the rest need not be read."""
_EXACT_SUMS = 9
"""Rounding spoils a sum of three or more entries one time in four, so seldom spares this many."""
_EVEN_DIGITS = 4
"""Rounding makes so many distributions end in even digits one time in sixteen at most."""
FREQUENCY_ERRORS = 3
"""A frequency is seldom more standard errors than this from its probability."""
_SEARCHED, _MOST_SEARCHED = 15, 2**18
"""So many distributions are tried against every sample size up to the second number."""


@dataclass(frozen=True, eq=False)
class Granularity:
    unit: float = 0.0
    """The last place of the largest entry below 1, if the entries look rounded."""
    samples: Floats | None = None
    """`[n]`: each distribution's least common denominator, if all of them have one."""
    looks_sampled: bool = False
    """Whether frequencies explain the entries better than rounding does."""
    sums_to_one: bool = True
    coarse: Floats | None = None
    """`[n, class]`: some of the distributions, if their digits are too few to rule out samples."""
    rounding: float = 0.0

    @classmethod
    def of(cls, distributions: Floats, rounding: float) -> "Granularity":
        """From `[n, class]` probabilities, each with the relative error `rounding`."""
        entries = distributions[((distributions > 0) & (distributions < 1)).any(1)]
        first = entries[:_FIRST_LOOK]
        if not len(first):
            return cls()
        unit = _unit(first, rounding) and _unit(entries, rounding)
        spread = entries[:: math.ceil(len(entries) / _SEARCHED)].copy()
        coarse = spread if unit or rounding > FLOAT64_ROUNDING else None
        shown = cls(unit, coarse=coarse, rounding=rounding)
        if not (unit or _fractions(first, rounding)):
            return shown
        if np.abs(entries.sum(1) - 1).max() > distributions.shape[1] * rounding:
            return replace(shown, sums_to_one=False)
        if not _fractions(entries, rounding):
            return shown
        samples = denominators(distributions, rounding)
        if samples.max() <= _PLAIN_DENOMINATOR:
            return cls()
        regular = not unit or _too_regular(entries, samples, unit)
        return replace(shown, samples=samples, looks_sampled=regular)

    @cached_property
    def hidden_samples(self) -> float:
        """The fewest samples whose frequencies, once rounded, give a typical distribution.

        It is ∞ in float64, where the frequencies in up to millions of samples show as fractions.
        """
        if self.coarse is None:
            return math.inf
        error = self.rounding + self.unit / 2
        return float(np.median([_fewest_samples(row, error) for row in self.coarse]))

    @property
    def error(self) -> float:
        """The absolute error that an entry may have. A frequency's standard error is ≤ ½/√n."""
        if self.samples is None or not self.looks_sampled:
            return self.unit / 2
        usual = float(np.median(self.samples[self.samples > 1]))
        return max(self.unit / 2, min(FREQUENCY_ERRORS * 0.5 / np.sqrt(usual), 0.5))


def denominators(distributions: Floats, error: float | Floats) -> Floats:
    """`[n]`: the least m that makes each row whole numbers over m, to within `error`; else ∞.

    Each entry's denominator is that of the first close convergent of its continued fraction.
    """
    error = np.broadcast_to(error, distributions.shape)
    most = np.sqrt(_CHANCE_MATCH / error)
    before, current = np.zeros(distributions.shape), np.ones(distributions.shape)
    remainder = distributions % 1
    while True:
        scaled = distributions * current
        unmet = (np.abs(scaled - np.rint(scaled)) > error * current) & (current <= most)
        if not unmet.any():
            break
        term, remainder[unmet] = np.divmod(1 / np.maximum(remainder[unmet], error[unmet]), 1)
        before[unmet], current[unmet] = current[unmet], term * current[unmet] + before[unmet]
    common, limit = np.ones(len(current), np.int64), most.min(1)
    for column in current.T:
        fits = (common <= limit) & (column <= limit)
        common[fits] = np.lcm(common[fits], column[fits].astype(np.int64))
        common[~fits] = np.iinfo(np.int64).max
    return np.where(common <= limit, common, np.inf)


def _fewest_samples(distribution: Floats, error: float) -> float:
    """A lower bound on the m that makes it whole numbers over m, to within `error`."""
    sizes = np.arange(2.0, min(_MOST_SEARCHED, 1 / error + 2))
    for probability in distribution[distribution > 0]:
        counts = sizes * probability
        sizes = sizes[np.abs(counts - np.rint(counts)) <= error * sizes]
    return float(sizes[0]) if len(sizes) else max(_MOST_SEARCHED, math.sqrt(_CHANCE_MATCH / error))


def _too_regular(entries: Floats, samples: Floats, unit: float) -> bool:
    """Whether short decimals are frequencies all the same.

    Those in 500 samples end in even digits. Those in 1,000 sum to one, however many they are.
    """
    distinct = np.unique(entries, axis=0)
    coarser = round(common_denominator(samples) * unit, 6) < 1 and len(distinct) >= _EVEN_DIGITS
    return bool(coarser or ((distinct > 0).sum(1) > 2).sum() >= _EXACT_SUMS)


def common_denominator(samples: Floats) -> float:
    """The least common multiple, or ∞ if it is past what a float counts exactly."""
    common = 1
    for n in np.unique(samples):
        if (common := math.lcm(common, int(n))) > 2**53:
            return math.inf
    return common


def _fractions(distributions: Floats, rounding: float) -> bool:
    return bool(np.isfinite(denominators(distributions, rounding)).all())


def _unit(distributions: Floats, rounding: float) -> float:
    """The coarsest last place that all entries keep to, in decimal or binary digits; else 0."""
    values = distributions[(distributions > 0) & (distributions < 1)]
    decimal = range(1, int(np.log10(_CHANCE_MATCH / rounding)) + 1)
    binary = [bits for bits in _HALF_PRECISION_BITS if 2**bits * rounding < _CHANCE_MATCH]
    units = [0.0]
    for base, lengths in ((10.0, decimal), (2.0, binary)):
        leading = base ** (np.floor(np.log(values) / np.log(base) + rounding) + 1)
        for digits in lengths:
            scaled = values / leading * base**digits
            if (np.abs(scaled - np.rint(scaled)) <= rounding * scaled).all():
                units.append(float(leading.max()) / base**digits)
                break
    return max(units)
