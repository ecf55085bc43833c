"""Evaluating a `SkillAgent` in the real env, beside what that env allows."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from gymnasium import spaces

from ...contracts.arrays import Array, Ints
from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.monitor import Monitor
from ...envs.source import EnvLike, Source
from ...envs.spaces import Env, require_same_space
from ...models.abstraction.protocol import UNSEEN
from ...skills.evaluation import Evaluation, Limit, evaluate
from ...skills.features import Feature, FeatureLike
from ...skills.inferred.reachable import Arena
from ...skills.information import ceiling
from ...skills.rollouts import Rollouts, roll_out
from .agent import SkillAgent
from .settings import SkillRequest, SkillSettings, Table

SURVEY_STEPS = 150_000


def evaluate_skills(
    agent: SkillAgent,
    env: EnvLike,
    *,
    seed: int = 0,
    rollouts: int | None = None,
    feature: FeatureLike = None,
) -> Evaluation:
    """Effective skills, their ceiling, coverage and a random-walk control, from real rollouts.

    Args:
        rollouts: For each skill and start. By default up to 200; fewer if they always end alike.
        feature: What tells ends apart, if not what the skills were discovered with.
    """
    require_at_least("rollouts", rollouts, 2)
    env = Source.of(env).env
    require_same_space(agent.action_space, env.action_space, "action")
    require_same_space(agent.feature.codec.space, env.observation_space, "observation")
    seen = agent.feature if feature is None else Feature(env.observation_space, feature)
    own = agent.table if feature is None else None
    played = roll_out(env, agent, seed, rollouts)
    table = own or _survey(env, seen, agent.horizon, seed)
    label = agent.outcomes if feature is None else seen.labels
    limits = [_limit(agent, table, seen, each.start, _ends_met(each, label)) for each in played]
    return evaluate(played, label, limits)


def _survey(env: Env, feature: Feature, horizon: int, seed: int) -> Table | None:
    """Explore a discrete world for the evaluation's sake, to count what can be reached."""
    if (
        isinstance(env.action_space, spaces.Discrete)
        and not Feature(env.observation_space).continuous
    ):
        settings = SkillSettings(seed=seed, horizon=horizon, steps=SURVEY_STEPS)
        # The explorer refuses a world whose observations never repeat.
        with suppress(InvmdpError):
            return SkillRequest(Source.of(env), settings, feature, Monitor()).learn_table()[0]
    return None


def _ends_met(rollouts: Rollouts, label: Callable[[Array], Ints]) -> int:
    return len(set(label(np.concatenate([rollouts.ends, rollouts.random_ends]))))


def _limit(
    agent: SkillAgent, table: Table | None, feature: Feature, start: Array, met: int
) -> Limit:
    """Exploration can miss a rare end, so no fewer are reachable than the rollouts `met`."""
    reachable = None
    if table is not None and (state := table.world.abstraction.encode(start[None])[0]) != UNSEEN:
        arena = Arena.around(table.world.dynamics, int(state), agent.horizon, table.outcomes)
        reachable = max(len(arena.targets), met) if arena.covered else None
    uniform = agent.skills.uniform
    if reachable is None and agent.method == "inferred" and not uniform:
        return Limit(None, None)
    outcomes = reachable or min(agent.n_skills, feature.n_bins or agent.n_skills)
    return Limit(reachable, ceiling(outcomes, agent.n_skills, uniform))
