"""The verdict where learning fails, and where there is nothing to learn."""

from collections.abc import Iterator

from ....envs.factory import make
from ...cases import Row, Seeds
from ...runs.run import Run
from .benchmarks import agreed, learn

_CUT_STEPS = {
    "ShakyMaze": (1_000, 3_000),
    "HiddenLamp": (300, 3_000),
    "Orbit": (1_000, 3_000),
    "Beacons": (1_000, 3_000),
}
"""The larger is the least at which the check may say `consistent`, so it is the riskiest."""


def cut_budgets(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for seed in seeds(5):
        for name, budgets in _CUT_STEPS.items():
            for steps in budgets:
                agent, row = learn(env := make(f"invmdp/{name}-v0"), seed, steps=steps)
                yield {"world": name, **row, "agreement": agreed(agent, env)}


def no_control(_run: Run, seeds: Seeds) -> Iterator[Row]:
    """The same worlds with every action replaced by a random one."""
    for seed in seeds(5):
        for name in ("HiddenLamp", "ShakyMaze"):
            yield {"world": name, **learn(make(f"invmdp/{name}-v0", slip=1.0), seed)[1]}
