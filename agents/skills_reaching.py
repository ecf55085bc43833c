"""`reach`: a goal met in the real env by playing skills, with no training."""

from collections.abc import Callable
from functools import partial

from ..contracts.arrays import Observation
from ..contracts.step import Step
from ..envs.spaces import Env
from ..planners.goals.parsing import GoalLike
from ..planners.tabular.goals import goal_states
from ..planners.tabular.task import task_met
from ..skills.reaching import Attempt, follow_chains
from .skills.agent import SkillAgent, observations_of


def reach(
    agent: SkillAgent,
    env: Env,
    observation: Observation,
    goal: GoalLike = None,
    most_skills: int = 50,
) -> Attempt:
    """From `observation`, play the first skill of the best chain, and again, until the goal is met.

    A skill is broken off if it passes through the goal.
    """
    chain = partial(agent.chain, goal=goal)
    return follow_chains(agent, env, observation, chain, _goal_test(agent, goal), most_skills)


def _goal_test(agent: SkillAgent, goal: GoalLike) -> Callable[[Step[Observation]], bool]:
    codec = agent.feature.codec
    if (world := agent.world) is None:
        label, wanted = agent.feature.cells, agent.feature.cells(observations_of(goal, codec))
    elif goal is None:
        return partial(task_met, world)
    else:
        label, wanted = world.abstraction.encode, world.terminations.shows[goal_states(goal, world)]
    return lambda step: bool(label(codec.rows([step.observation]))[0] in wanted)
