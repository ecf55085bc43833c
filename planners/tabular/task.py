"""The env's own task, in a learned world: where it is done, and what is penalised on the way."""

from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Bools, Floats, Ints, Observation
from ...contracts.errors import InvmdpError, NotExploredError, UnreachableError
from ...contracts.step import Step
from ...envs.arrivals import mission_met
from ...envs.grid_formats import grid_of
from ...envs.success import Criterion
from ...models.abstraction.protocol import UNSEEN, Abstraction
from ...models.inverse.rewards import penalties
from ...models.inverse.terminations import MissionTest, Terminations
from ..plan import step_costs
from .world import World


class PolicyCosts(NamedTuple):
    """What a `GoalPolicy` minimises among the actions that are likeliest to arrive."""

    costs: Floats | list[float] | None = None
    tries: Floats | None = None
    """`[d, k]`: the samples behind the probabilities, given where the costs hold penalties."""


def with_penalties(world: World, costs: Floats | list[float] | None) -> PolicyCosts:
    """The costs plus the observed penalties, in which a step counts as the mean cost."""
    counts, terminations = world.counts, world.terminations
    if terminations.usual is None or (penalty := penalties(counts)) is None:
        return PolicyCosts(costs)
    own = step_costs(costs, *world.dynamics.known.shape)
    tries = terminations.per_state(counts.by_state_and_action(counts.count))
    return PolicyCosts(own + own.mean() * terminations.per_state(penalty), tries)


def success_states(world: World) -> Ints:
    """The default goal. The least bad terminations count only once no better one can be hidden."""
    terminations = world.terminations
    states = np.flatnonzero(terminations.success)
    if terminations.evident and len(states):
        return states
    steps = f"{int(world.counts.count.sum()):,} steps"
    if not world.settled or not (len(states) or world.confirmed):
        reason = world.dynamics.obstacle or (
            "part of the world is not yet explored, or not tried often enough; allow more "
            "`steps`, or name a `goal`"
        )
        raise NotExploredError(
            f"the goal was not found: no episode ended in success in {steps}, and {reason}"
        )
    if terminations.too_noisy:
        raise NotExploredError(
            f"the goal was not found: after {steps}, noise in the rewards still hides which "
            "terminations pay best; allow more `steps`, or name a `goal`"
        )
    if len(states) and _may_be_holes(terminations, states):
        raise InvmdpError(
            "no termination that can be reached pays more than a usual step or than the others, "
            "so none is known to be a success; name a `goal`"
        )
    if len(states):
        return states
    if terminations.criterion in (Criterion.FLAG, Criterion.MISSION):
        raise UnreachableError(
            f"success is unreachable: the world is explored, and by {terminations.criterion} no "
            "episode succeeded; name a `goal`"
        )
    raise InvmdpError("no episode can terminate here, so there is no goal; name a `goal`")


def _may_be_holes(terminations: Terminations, states: Ints) -> bool:
    """Whether nothing speaks for the least bad terminations: no worse one, no cost that they end.

    A world's one exit is still its goal, unless it pays less than a usual step.
    """
    if (usual := terminations.usual) is None or len(states) < terminations.terminal.sum():
        return False
    reward = terminations.reward[states]
    punished = (reward + usual.margin(reward, np.ones(len(states))) < usual.level).all()
    return bool(punished or (usual.level >= 0 and len(states) > 1))


def describe_successes(terminations: Terminations) -> str:
    """What the default goal is, in words."""
    if terminations.criterion == Criterion.FLAG:
        return "wherever the env reports success"
    if terminations.criterion == Criterion.MISSION:
        return "the terminations that meet the mission"
    paid = terminations.reward[terminations.success]
    amounts = " to ".join(dict.fromkeys(f"{amount:.3g}" for amount in (paid.min(), paid.max())))
    caveat = "" if terminations.evident else ", though none pays more than a usual step"
    return f"the best-paid terminations (reward {amounts}){caveat}"


def task_met(world: World, step: Step[Observation]) -> bool:
    """Whether a step in the real env is a success at the env's own task."""
    if step.success is not None:
        return step.success
    terminations, abstraction = world.terminations, world.abstraction
    if not step.terminated and terminations.criterion != Criterion.FLAG:
        return False
    shown = abstraction.encode_one(step.observation)
    if step.terminated:
        met = mission_met(step.observation, grid_of(abstraction.codec.space))
        return terminations.is_success(shown, step.reward, met)
    return shown != UNSEEN and bool(terminations.success[shown] & ~terminations.terminal[shown])


def mission_test(abstraction: Abstraction) -> MissionTest | None:
    """Whether states meet their mission, each judged by an observation that shows it."""
    codec = abstraction.codec
    grid = grid_of(codec.space)

    def test(states: Ints) -> Bools | None:
        met = [mission_met(codec.observation(row), grid) for row in abstraction.examples()[states]]
        return None if None in met else np.array(met, bool)

    return test if grid else None
