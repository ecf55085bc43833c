"""Confidence intervals for the means of runs' results."""

from collections.abc import Mapping

import numpy as np

from ...contracts.arrays import Tree

CONFIDENCE = 0.95


def intervals(summaries: Mapping[int, Tree]) -> dict[str, Tree]:
    """For each number in the seeds' summaries, Student's interval: mean ± t(n−1) · s / √n.

    Each also lists the `missing_seeds`, whose summaries lack that number.
    """
    samples: dict[str, dict[int, float]] = {}
    for seed, summary in summaries.items():
        for name, value in summary.items():
            if isinstance(value, int | float):
                samples.setdefault(name, {})[seed] = float(value)
    return {
        name: _interval([*values.values()])
        | {"missing_seeds": [seed for seed in summaries if seed not in values]}
        for name, values in samples.items()
    }


def _interval(values: list[float]) -> Tree:
    from scipy.special import stdtrit

    n, mean = len(values), float(np.mean(values))
    if n == 1:
        return {"mean": mean, "low": None, "high": None, "n": n}
    half = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * np.std(values, ddof=1) / np.sqrt(n))
    return {"mean": mean, "low": mean - half, "high": mean + half, "n": n}
