"""The paper's small examples and degenerate worlds, with the verdict that each must get."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....models.inference.identify import infer_dynamics
from ...cases import Row, Seeds
from ...runs.run import Run
from . import worlds


def examples(seed: int = 0) -> dict[str, tuple[dict[str, Any], str, int | None]]:
    """By name: the arguments of `infer_dynamics`, the right verdict and the right dimension."""
    two_by_two = worlds.uniformly_played(np.array([[[0, 2], [1, 1]], [[2, 0], [1, 1]]]) / 2)
    stateless = worlds.uniformly_played(np.array([[[0.0, 1], [0, 1]], [[1, 0], [1, 0]]]))
    three_actions = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]], [[1, 1], [1, 1]]]) / 2
    generic, inert = worlds.dense(3, 2, seed), worlds.action_independent(3, 2, seed)
    product = worlds.product(generic, 3, seed)
    return {
        "2×2, one step": (two_by_two.given(1), "ambiguous", 1),
        "2×2, two steps": (two_by_two.given(2), "unique", 0),
        "2×2 independent of s, known π": (stateless.given(1), "unique", 0),
        "2×2 independent of s, unknown π": (stateless.given(1) | {"policy": None}, "ambiguous", 2),
        "three actions, π = ⅓": (
            {"inverse": three_actions, "policy": np.full((2, 3), 1 / 3)},
            "inconsistent",
            None,
        ),
        "three actions, unknown π": ({"inverse": three_actions}, "ambiguous", 2),
        "action-independent": (inert.given(2), "ambiguous", 6),
        "generic block + generic block": (
            worlds.blocks(generic, worlds.dense(2, 2, seed)).given(2),
            "unique",
            0,
        ),
        "generic block + action-independent block": (
            worlds.blocks(generic, inert).given(2),
            "ambiguous",
            6,
        ),
        "product, one step": (product.given(1), "ambiguous", 63),
        "product, two steps": (product.given(2), "ambiguous", 18),
    }


def verdicts(_run: Run, seeds: Seeds) -> Iterator[Row]:
    for name, (given, verdict, dimension) in examples(seeds(1)[0]).items():
        result = infer_dynamics(**given)
        yield {
            "world": name,
            "verdict": str(result.verdict),
            "dimension": result.dimension,
            "right": (result.verdict, result.dimension) == (verdict, dimension),
            "questions": "; ".join(f"{key} {value}" for key, value in result.questions.items()),
        }
