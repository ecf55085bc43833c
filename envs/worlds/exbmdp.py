"""The EX-BMDP benchmarks of ACDF (Levine, Stone and Zhang) and STEEL (the same authors).

Each takes `mixed`, and `HiddenTableEnv`'s `slip`, `start` and `goal`. `world_seed` draws what
is fixed but hidden: the controlled panel, the lock's combination and the mixing matrix.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

from ...contracts.arrays import Array, Bools, Ints
from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.limits import check_memory
from ..distractors import Distracted, Mixed, side_stream
from ..factory import make
from ..hidden_table import BuriedOneHot, Copies, HiddenTableEnv, NoiseBit
from ..spaces import Env

_TABLES = {
    "Control": ([[4, 1, 0, 2, 4], [0, 4, 1, 1, 3]], 0.25, 1600),
    "Periodic": ([[1, 2, 0, 4, 0], [3, 2, 0, 4, 0]], 0.25, 1600),
    "SingleLoop": ([[1, 2, 3, 4, 0], [3, 2, 3, 4, 0]], 0.25, 3200),
    "DoubleLoop": ([[1, 2, 3, 4, 0, 6, 7, 8, 9, 5], [8, 2, 3, 4, 0, 3, 7, 8, 9, 5]], 0.0, 16000),
}
"""Next states `[action][state]`, the noise bit's flip probability, and the episode length."""
_DOORS = ((2, 5), (5, 2), (5, 8), (8, 5))
_JUMPS = {0: 31, 5: 26, 10: 1, 15: 6, 20: 31, 25: 16, 30: 21, 35: 16}
_WALL = 96


def table_world(
    table: list[list[int]],
    flip: float = 0.25,
    mixed: bool = False,
    world_seed: int = 0,
    **task: Any,
) -> Env:
    """Any table of next states `[action][state]`, observed as a category with a noise bit."""
    moves = np.array(table)
    if moves.ndim != 2 or not np.isin(moves, range(moves.shape[-1])).all():
        raise InvmdpError(f"table must list each action's next states, from 0, not {table}")
    env = HiddenTableEnv(moves, NoiseBit(moves.shape[1], flip), **task)
    return Mixed(env, mixing_seed=world_seed) if mixed else env


def nine_mazes(**options: Any) -> Env:
    """Four rooms of 68 cells in all; the actions are up, right, down and left."""
    free = np.pad(np.ones((9, 9), bool), 1)
    free[5, :] = free[:, 5] = False
    free[tuple(np.transpose(_DOORS))] = True
    panel = np.where(free, 0, _WALL).astype(np.uint8)
    return _among_copies(maze_table(free), panel, np.argwhere(free), **options)


def maze_table(free: Bools) -> Ints:
    """`[action, state]`: where up, right, down and left lead, in a maze with a wall all round."""
    number = np.cumsum(free).reshape(free.shape) - 1
    targets = [tuple((np.argwhere(free) + move).T) for move in ((-1, 0), (0, 1), (1, 0), (0, -1))]
    return np.array([np.where(free[to], number[to], number[free]) for to in targets])


def periodic_track(**options: Any) -> Env:
    """Forty states clockwise round the border; action 1 takes a jump where there is one."""
    table = np.tile((np.arange(40) + 1) % 40, (2, 1))
    table[1, list(_JUMPS)] = list(_JUMPS.values())
    steps = np.repeat([(0, 1), (1, 0), (0, -1), (-1, 0)], 10, axis=0)
    cells = np.cumsum(steps, axis=0) - steps
    return _among_copies(table, np.zeros((11, 11), np.uint8), cells, **options)


def _among_copies(
    table: Ints,
    panel: Array,
    cells: Ints,
    copies: int = 9,
    mixed: bool = False,
    world_seed: int = 0,
    **task: Any,
) -> Env:
    require_at_least("copies", copies, 1)
    check_memory(64 * panel.size * copies, f"{copies:,} copies", "lower copies")
    controlled = int(side_stream(world_seed, 5).integers(copies))
    env = HiddenTableEnv(table, Copies(table, panel, cells, copies, controlled), **task)
    if not mixed:
        return env
    unit = spaces.Box(0, 1, env.observation_space.shape, np.float32)
    scaled: Env = TransformObservation(env, lambda image: image / np.float32(255), unit)
    return Mixed(scaled, mixing_seed=world_seed)


def combination_lock(
    states: int = 40, bits: int = 512, mixed: bool = False, world_seed: int = 0, **task: Any
) -> Env:
    """In each state one of two actions leads on, and the other back to state 0."""
    require_at_least("states", states, 2)
    require_at_least("bits", bits, states)
    check_memory(64 * bits, f"{bits:,} bits", "lower bits")
    rng = side_stream(world_seed, 5)
    table = np.zeros((2, states), int)
    table[rng.integers(2, size=states), np.arange(states)] = (np.arange(states) + 1) % states
    env = HiddenTableEnv(table, BuriedOneHot(states, bits, rng), **({"start": 0} | task))
    return Mixed(env, mixing_seed=world_seed) if mixed else env


def distracted(
    env: str,
    env_kwargs: dict[str, Any] | None = None,
    render_mode: str | None = None,
    **distractors: Any,
) -> Env:
    """Any env under `Distracted`, for the command line."""
    drawing: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
    return Distracted(make(env, **(env_kwargs or {}) | drawing), **distractors)


def distracted_minigrid(
    level: str,
    layout_seed: int = 0,
    highlight: bool = False,
    render_mode: str | None = None,
    **distractors: Any,
) -> Env:
    """One pinned layout of a MiniGrid level, as RGB frames under moving squares."""
    from ..minigrid.frames import GridFrames

    grid = make(level, layout=layout_seed, render_mode=render_mode)
    return Distracted(GridFrames(grid, highlight), **distractors)


def register(name: str, builder: Any, limit: int | None = None, **kwargs: object) -> None:
    gym.register(
        f"invmdp/{name}-v0",
        entry_point=builder,
        max_episode_steps=limit,
        disable_env_checker=True,
        kwargs=kwargs,
    )


for _suffix, _mixed in (("", False), ("Mixed", True)):
    for _name, (_table, _flip, _limit) in _TABLES.items():
        register(
            f"{_name}Table{_suffix}", table_world, _limit, table=_table, flip=_flip, mixed=_mixed
        )
    register(f"NineMazes{_suffix}", nine_mazes, mixed=_mixed)
    register(f"PeriodicTrack{_suffix}", periodic_track, 200, mixed=_mixed)
    register(f"CombinationLock{_suffix}", combination_lock, mixed=_mixed)
register("Distracted", distracted)
register("DistractedCrossing", distracted_minigrid, level="MiniGrid-SimpleCrossingS9N2-v0")
