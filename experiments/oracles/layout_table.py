"""The true dynamics of one MiniGrid layout, by rewinding the real env. For scoring only."""

from collections.abc import Callable

import numpy as np
from minigrid.minigrid_env import MiniGridEnv
from scipy import sparse

from ...envs.codec import Codec
from ...envs.minigrid.full_view import world_of
from ...envs.spaces import Env, discrete_actions
from .tables import Truth


def bookmark(world: MiniGridEnv) -> Callable[[], None]:
    """A function that puts the env back as it is now."""
    cells, steps = list(world.grid.grid), world.step_count
    position, direction, load = world.agent_pos, world.agent_dir, world.carrying
    objects = [(cell, dict(vars(cell))) for cell in (*cells, load) if cell and cell.type != "wall"]

    def rewind() -> None:
        world.grid.grid[:], world.step_count = cells, steps
        world.agent_pos, world.agent_dir, world.carrying = position, direction, load
        for cell, attributes in objects:
            vars(cell).update(attributes)

    return rewind


def enumerate_layout(env: Env) -> Truth:
    """Every state of a deterministic env from `make`, nearest first, as `Codec` rows."""
    codec, actions = Codec(env.observation_space), discrete_actions(env.action_space)
    ids = {(codec.key(env.reset()[0]), False, False): 0}
    rewinds: list[Callable[[], None] | None] = [bookmark(world_of(env))]
    successors = []
    for state, rewind in enumerate(rewinds):
        if rewind is None:
            successors += [state] * len(actions)
            continue
        for action in actions:
            rewind()
            observation, reward, terminated, _, _ = env.step(action)
            key = (codec.key(observation), terminated, float(reward) > 0)
            successors.append(ids.setdefault(key, len(ids)))
            if len(ids) > len(rewinds):
                rewinds.append(None if terminated else bookmark(world_of(env)))
    keys, terminal, rewarded = zip(*ids, strict=True)
    n = len(successors)
    return Truth(
        sparse.csr_array((np.ones(n), successors, np.arange(n + 1)), shape=(n, len(ids))),
        np.array(terminal),
        np.array(rewarded),
        np.eye(1, len(ids))[0],
        codec.from_keys(list(keys)),
    )
