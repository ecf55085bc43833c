"""Holding a fitted format's readings against a game's true state."""

import dungeon
import numpy as np

from invmdp.envs.arrays.finding import find_format
from invmdp.envs.source import Source


def found_in(env, seed=0):
    return find_format(Source.of(env), seed, 50_000, needed=False)


def followed(grid, env, steps, seed):
    """Each reading of a random walk, with its observation. The env is then in that state."""
    rng, ended = np.random.default_rng(seed), True
    for _ in range(steps):
        if ended:
            observation, ended = env.reset(seed=int(rng.integers(2**31)))[0], False
            reading = grid.follow(None, 0, observation)
        else:
            observation, _, *flags, _ = env.step(action := int(rng.integers(env.action_space.n)))
            reading, ended = grid.follow(reading, action, observation), any(flags)
        yield reading, observation


def one_to_one(pairs):
    return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})


def check_readings(grid, env, steps=600):
    """Readings that the format itself goes on to withdraw are excused, if they are few."""
    truths = [
        (reading, (*env.place, env.facing if env.turning else 3), env.cells.copy(), held(env))
        for reading, _ in followed(grid, env, steps, seed=1)
    ]
    assert all(reading.state.pose == pose for reading, pose, _, _ in truths)
    upheld = [each for each in truths if all(one.stands() for one in each[0].assumptions)]
    assert len(upheld) > 0.97 * steps
    cells, inventories = {(dungeon.FLOOR, grid.empty)}, set()
    for reading, _, true_cells, true_inventory in upheld:
        read = map(tuple, reading.state.cells.reshape(true_cells.size, -1).tolist())
        cells.update(zip(true_cells.ravel().tolist(), read, strict=True))
        inventories.add((true_inventory, reading.state.inventory))
    assert one_to_one(cells)
    assert one_to_one(inventories)


def held(env):
    facing = env.encode is dungeon.facing_sprite and not env.turning
    return env.has_key and env.encode in dungeon.SHOWING_KEY, facing and env.facing
