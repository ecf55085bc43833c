"""Gathering experience where every distinct observation is a state."""

from dataclasses import replace

from ...contracts.arrays import Observation
from ...contracts.errors import InvmdpError
from ...envs.recorder import Recorder
from ...envs.spaces import discrete_actions
from ...models.abstraction.identity import Identity, Numbered, identity_for
from ...models.inverse.transition_counts import TransitionCounts
from ...planners.exploration.tabular import DEFAULT_BUDGET, Exploration, Explored, require_repeats
from ..gathering import Gathered, Request

restore = Identity.from_tree


def gather(request: Request, earlier: Gathered | None = None) -> Gathered:
    """Count the data, then explore on from it and from `earlier`, if steps are to be spent."""
    source, settings = request.source, request.settings
    if settings.abstraction_settings:
        raise InvmdpError("abstraction_settings are given, but no `abstraction` that takes any")
    k = len(discrete_actions(source.action_space))
    if earlier is not None and isinstance(earlier.abstraction, Identity):
        identity, tally, limit = earlier.abstraction, earlier.tally, earlier.step_limit
    else:
        identity, limit = identity_for(source.observation_space, source.action_space), None
        tally = TransitionCounts.empty(identity.n_states, k)
    if source.data is not None:
        counted = TransitionCounts.of(source.data.encoded(identity.add), identity.n_states, k)
        if not isinstance(identity, Numbered):
            require_repeats(identity.n_states - tally.n_states, len(source.data))
        tally = tally + counted if len(tally.state) else counted
    if budget := source.budget(settings.steps, DEFAULT_BUDGET):
        explored = _explore(request, identity, tally, budget)
        return replace(explored, step_limit=explored.step_limit or limit)
    return Gathered(identity, tally, 0, limit)


def _explore(
    request: Request, identity: Identity, tally: TransitionCounts, budget: int
) -> Gathered:
    settings, is_goal = request.settings, request.is_goal
    goals: dict[int, bool] = {}

    def observe_and_judge(observation: Observation) -> int:
        state = identity.add_one(observation)
        if is_goal is not None and state not in goals:
            goals[state] = bool(is_goal(observation))
        return state

    observe = identity.add_one if is_goal is None else observe_and_judge
    aim = replace(request.aim, goal=is_goal and (lambda state: goals.get(state, False)))
    recorder = Recorder(request.source.env, observe, settings.seed, budget)
    thorough = settings.steps is not None

    def explore_on_from(known: TransitionCounts, checking: bool = False) -> Explored:
        exploration = Exploration(recorder, lambda: identity.n_states, known, request.monitor)
        if settings.exploration == "uniform":
            return exploration.uniform(thorough)
        return exploration.planned(aim, thorough, stop_if_surprised=checking)

    checking = settings.start_from is not None and request.source.data is None
    checking = checking and tally.deterministic
    explored = explore_on_from(tally, checking)
    if checking and not explored.tally.deterministic:
        request.monitor.note("The env contradicts the model started from, which is set aside.")
        explored = explore_on_from(explored.fresh)
    report = {"exploration_ended": explored.stopped}
    return Gathered(identity, explored.tally, recorder.steps, explored.step_limit, report)
