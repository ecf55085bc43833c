"""Which format reads a source's observations as a grid, and whether a table could hold them."""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ...contracts.grid import Grid
from ..codec import Codec
from ..grid_formats import grid_of
from ..source import Source
from ..spaces import Env, describe
from .cutting import likely_cuts, plain_cuts, shared_cuts
from .fitting import Fit, Fitter
from .walk import Walk, Walker

_FIRST_WALK = 25
"""Steps for each action. The walk doubles until it shows the agent."""
_LONGEST_WALK, _WALKING_SHARE = 3200, 0.5
"""In steps, and as a share of the budget."""
_TABLE_STATES = 200_000
"""An env that declares more `max_states` may take a table millions of steps, even on one layout."""
_NO_GRID = (
    "no grid was found in {space}: looked for an array of codes, layers or one-hot channels, and "
    "for a picture made of tiles"
)
_NO_AGENT = (
    "no agent was found in {space}: looked in {steps:,} steps for one cell, or a position beside "
    "the grid, whose motion tells the action"
)


class Found(NamedTuple):
    grid: Grid | None = None
    beyond_tables: bool = False
    """Whether layouts change between resets, have too many states, or show only in part."""
    steps: int = 0
    """Those that were spent on finding it."""
    missing: str = ""
    """If there is no grid: what was looked for."""


def find_format(source: Source, seed: int, steps: int, needed: bool) -> Found:
    """A registered format, or else one that is fitted to the data or to a random walk.

    Args:
        steps: The budget for all learning.
        needed: Whether to walk even if every reset shows the same.
    """
    large = any(env.metadata.get("max_states", 0) > _TABLE_STATES for env in source.envs)
    found = _find(source, seed, steps, needed or large)
    return found._replace(beyond_tables=True) if large and found.grid else found


def _find(source: Source, seed: int, steps: int, needed: bool) -> Found:
    space, actions = source.observation_space, source.action_space
    if grid := _registered(source):
        return Found(grid, needed or any(_beyond_tables(env, seed) for env in source.envs))
    found = Found(missing=_NO_GRID.format(space=describe(space)))
    spaces = [space, *(env.observation_space for env in source.envs)]
    if not (isinstance(actions, Discrete) and all(map(plain_cuts, spaces))):
        return found
    if not (plain := shared_cuts(spaces)):
        raise InvmdpError("the envs' cells have different attributes; learn a model for each")
    if source.data is not None:
        walk = Walk.of(source.data, space)
        if len(walk.steps) and (cuts := likely_cuts(plain, walk.frames)):
            found = _outcome(source, Fitter(space, int(actions.n), cuts)(walk), walk, 0)
        if found.grid or not steps:
            return found
    walker = Walker(source.envs, seed, min(int(_WALKING_SHARE * steps), _LONGEST_WALK))
    if not (needed or walker.resets_differ):
        return Found()
    walk, fit = walker.walk, None
    if not (cuts := likely_cuts(plain, [walk.frames[n] for n in walk.starts])):
        return found
    fitter = Fitter(space, int(actions.n), cuts)
    for walk in walker.longer_walks(_FIRST_WALK * int(actions.n)):
        if (fit := fitter(walk)) and (fit.settled or not (needed or fit.layouts_differ)):
            break
    return _outcome(source, fit, walk, walker.steps)


def _outcome(source: Source, fit: Fit | None, walk: Walk, spent: int) -> Found:
    if fit is not None:
        return Found(fit.grid, fit.layouts_differ, spent)
    missing = _NO_AGENT.format(space=describe(source.observation_space), steps=len(walk.steps))
    return Found(steps=spent, missing=missing)


def _registered(source: Source) -> Grid | None:
    """Spaces of one shape may hold different formats, so an observation is looked at."""
    if (grid := grid_of(source.observation_space)) is None:
        return None

    def example() -> Observation:
        if source.data is None or not len(source.data):
            return source.envs[0].reset()[0]
        return Codec(source.observation_space).observation(source.data.observations[0])

    return grid if grid.recognises(example) else None


def _beyond_tables(env: Env, seed: int) -> bool:
    if (grid := grid_of(env.observation_space)) is None:
        return False
    if grid.draws_new_layouts(env) or grid.needs_map(env):
        return True
    first, *others = map(grid.read, Walker([env], seed, 0).walk.frames)
    for other in others:
        differing = np.asarray(first.cells != other.cells)
        differing[first.pose[:2]] = differing[other.pose[:2]] = False
        if differing.any():
            return True
    return False
