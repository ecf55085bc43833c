"""Evaluating a `SkillAgent` in the real env, beside what that env allows."""

from contextlib import suppress

from gymnasium import spaces

from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.monitor import Monitor
from ...envs.source import EnvLike, Source
from ...envs.spaces import Env, require_same_space
from ...skills.evaluation import Ceiling, Evaluation, ceiling_of, count_reachable, evaluate
from ...skills.features import Feature, FeatureLike
from ...skills.rollouts import Rollouts, roll_out
from .agent import SkillAgent
from .settings import SkillRequest, SkillSettings, Table

SURVEY_STEPS = 150_000
"""A ceiling on the exploration that counts the reachable ends for skills with no model."""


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
    # Inferred skills with a learned prior are one for each known outcome, which bounds nothing.
    open_ended = agent.method == "inferred" and not agent.skills.uniform

    def ceiling(start: Rollouts) -> Ceiling:
        reachable = None
        if table is not None:
            reachable = count_reachable(table.world, table.outcomes, start, agent.horizon, label)
        if reachable is None and open_ended:
            return Ceiling(None, None)
        return ceiling_of(agent.skills, reachable, seen.n_bins)

    return evaluate(played, label, [ceiling(start) for start in played])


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
