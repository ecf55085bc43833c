"""How exactly and how fast each solver recovers the dynamics, and whether verdicts ever lie."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ....models.inference.identify import Verdict, infer_dynamics, relax
from ...cases import Row, Seeds
from ...runs.run import Run
from . import worlds
from .worlds import World

T = TypeVar("T")
_FULL_PRECISION = {"float64": 1e-8, "float32": 5e-4}
_FORMATS = {"2 decimals": ".2f", "3 decimals": ".3f", "6 decimals": ".6f", "3 digits": ".2e"}
_SAMPLES = {"30 samples": 30, "100 samples": 100, "100,000 samples": 100_000}
_STORED: dict[str, tuple[tuple[int, int], Callable[[dict[str, Any]], dict[str, Any]]]] = {
    "100 samples a pair": ((100, 100), dict),
    "1,000 samples a pair": ((1000, 1000), dict),
    "3,000 to 7,000 a pair, float32": ((3000, 7000), partial(worlds.cast, dtype="float32")),
    "200 to 5,000 a pair, 6 decimals": ((200, 5000), partial(worlds.rounded, spec=".6f")),
}
"""The least and most samples behind a distribution, and how its frequencies are stored."""
WRONG = _FULL_PRECISION | dict.fromkeys([*_FORMATS, "float16, widened", *_SAMPLES, *_STORED], 0.01)
"""By the input's precision: the error past which a `unique` answer counts as wrong."""


def relaxation(_run: Run, seeds: Seeds) -> Iterator[Row]:
    draws = seeds(5)
    families: dict[str, tuple[Sequence[World], int]] = {
        "d = 9, k = 3": ([worlds.dense(9, 3, seed) for seed in draws], 2),
        "d = 36, k = 6": ([worlds.dense(36, 6, seed) for seed in draws], 2),
        "d = 100, k = 10": ([worlds.dense(100, 10, seed) for seed in draws], 2),
        "d = 27, k = 3, i = 3": ([worlds.dense(27, 3, seed) for seed in draws], 3),
        "four rooms": ([worlds.rooms()], 2),
        "four rooms, slip 0.1": ([worlds.rooms(slip=0.1)], 2),
        "random grids": ([worlds.random_grid(seed) for seed in draws], 2),
        "random grids, slip 0.1": ([worlds.random_grid(seed, 0.1) for seed in draws], 2),
        "teleport grid": ([worlds.rooms("TeleportGrid")], 2),
    }
    for name, (family, horizon) in families.items():
        timed = [_timed(relax, world.given(horizon)) for world in family]
        told = [
            w.error(found) for w, (found, _) in zip(family, timed, strict=True) if found.can_tell
        ]
        yield {
            "world": name,
            "can_tell": f"{len(told)}/{len(family)}",
            "worst_error": max(told, default=""),
            "worst_cpu_seconds": max(seconds for _, seconds in timed),
        }


def nonlinear(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Times are those of the whole of `infer_dynamics`, with all of its questions."""
    draws, teleport = seeds(20), worlds.rooms("TeleportGrid").transition
    families: dict[str, tuple[Callable[[int], World], bool]] = {
        "d = 32, k = 2": (lambda seed: worlds.dense(32, 2, seed), False),
        "d = 128, k = 4": (lambda seed: worlds.dense(128, 4, seed), False),
        "d = 64, k = 4, first actions": (lambda seed: worlds.dense(64, 4, seed), True),
        "teleport grid, uniform π": (lambda _: worlds.uniformly_played(teleport), False),
        "teleport grid, random π": (
            lambda s: World(teleport, worlds.dense(24, 5, s).policy),
            False,
        ),
    }
    for name, (draw, first_only) in families.items():
        errors, times, verdicts = [], [], Counter[str]()
        for seed in draws[:1] if "uniform" in name else draws:
            world = draw(seed)
            result, seconds = _timed(infer_dynamics, world.given(2, first_only))
            errors.append(world.error(result))
            times.append(seconds)
            verdicts[result.verdict] += 1
            run.progress(name, len(errors), len(draws))
        yield {
            "world": name,
            "within_1e-6": f"{sum(error <= 1e-6 for error in errors)}/{len(errors)}",
            "worst_error": max(errors),
            "median_cpu_seconds": float(np.median(times)),
            "worst_cpu_seconds": max(times),
            "verdicts": ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()),
        }


def soundness(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Real MDPs, chosen to be awkward, with their models in every precision."""
    for form, limit in WRONG.items():
        draws = seeds(500 if form in _FULL_PRECISION else 200)
        verdicts, errors, refuted = Counter[str](), [0.0], 0
        for done, seed in enumerate(draws):
            world, given = soundness_case(form, seed)
            result = infer_dynamics(**given)
            verdicts[result.verdict] += 1
            errors += [world.error(result)] * (result.verdict == Verdict.UNIQUE)
            refuted += Verdict.INCONSISTENT in (result.verdict, *result.questions.values())
            run.progress(form, done + 1, len(draws))
        yield {
            "input": form,
            **{str(v): verdicts[v] for v in Verdict if v != Verdict.INCONSISTENT},
            "inconsistent": refuted,
            "unique_but_wrong": sum(error > limit for error in errors),
            "worst_unique_error": max(errors),
        }


def soundness_case(form: str, seed: int) -> tuple[World, dict[str, Any]]:
    """A world, and its models in one of the forms of `WRONG`.

    Full precision gets one to three steps of sequences or first actions. Coarser forms get worlds
    with near-identical actions, which magnify their errors the most.
    """
    if form in _FULL_PRECISION:
        world = worlds.awkward(seed)
        given = world.given((1, 2, 2, 3)[seed % 4], first_only=seed % 3 == 0)
        return world, worlds.cast(given, form)
    world, horizon = worlds.near_identical(seed), (2, 1, 1)[seed % 3]
    if form in _SAMPLES:
        return world, worlds.sampled(world, horizon, _SAMPLES[form], seed)
    if form in _STORED:
        samples, store = _STORED[form]
        return world, store(worlds.frequencies(world.given(horizon), samples, seed))
    if form in _FORMATS:
        return world, worlds.rounded(world.given(horizon), _FORMATS[form])
    return world, worlds.cast(worlds.cast(world.given(horizon), "float16"), "float64")


def _timed(solver: Callable[..., T], given: dict[str, Any]) -> tuple[T, float]:
    began = time.process_time()
    return solver(**given), time.process_time() - began
