"""Gathering experience where every distinct observation is a state."""

from dataclasses import replace
from typing import cast

import numpy as np

from ..contracts.arrays import Bools, Ints, Observation
from ..contracts.errors import InvmdpError
from ..envs.grid_formats import grid_of
from ..envs.recorder import Recorder
from ..envs.spaces import discrete_actions
from ..models.abstraction.identity import Identity, identity_for
from ..models.inverse.markov import history_dependent
from ..models.inverse.protocol import GENERALISING_MODELS
from ..models.inverse.terminations import successful_rows
from ..models.inverse.transition_counts import TransitionCounts
from ..planners.exploration.repeats import SELDOM_REPEATS, require_repeats, seldom_repeat
from ..planners.exploration.running_counts import RunningCounts, StateTable
from ..planners.exploration.tabular import DEFAULT_BUDGET, PlannedExplorer, UniformExplorer
from ..planners.tabular.task import mission_test
from ..planners.tabular.unknown_successors import without_unknown_pairs
from .gathering import Gathered, Request

restore = Identity.from_tree


def gather(request: Request, earlier: Gathered | None = None) -> Gathered:
    """Count the data, then explore on from it, if steps are to be spent.

    Args:
        earlier: Lends its numbering of the states and shows the way. Its counts are not included.
    """
    source, settings = request.source, request.settings
    if settings.abstraction_settings:
        raise InvmdpError("abstraction_settings are given, but no `abstraction` that takes any")
    k = len(discrete_actions(source.action_space))
    identity = identity_for(source.observation_space, source.action_space)
    if earlier is not None:
        identity = cast(Identity, earlier.abstraction)
    gathered = Gathered(identity, TransitionCounts.empty(n_states := identity.n_states, k), 0)
    budget = source.budget(settings.steps, DEFAULT_BUDGET)
    if source.data is not None:
        data = source.data.encoded(identity.add)
        counts = TransitionCounts.of(data, identity.n_states, k)
        if budget:
            counts = without_unknown_pairs(counts, data)
        if not identity.numbered and settings.model not in GENERALISING_MODELS:
            require_repeats(identity.n_states - n_states, len(data))
        dependent = history_dependent(data.without_inferred_labels(), k)
        gathered = Gathered(identity, counts, 0, history_dependent=dependent)
    if budget:
        gathered = _explore(
            request, identity, gathered, budget, earlier.counts if earlier else None
        )
    elif source.data is not None and (unknown := int((~source.data.has_successor()).sum())):
        gathered.report["unknown_successors"] = unknown
    obstacle = SELDOM_REPEATS if seldom_repeat(gathered.counts) else None
    return replace(gathered, alike=state_table(identity).alike(), obstacle=obstacle)


def without_unseen(gathered: Gathered) -> Gathered:
    """The same experience, without the states that only an earlier model had."""
    if (old := cast(Identity, gathered.abstraction)).numbered:
        return gathered
    counts, seen = gathered.counts.compacted()
    identity = old.restricted_to(seen)
    state, action = np.divmod(np.fromiter(gathered.history_dependent, int), counts.n_actions)
    dependent = np.searchsorted(seen, state) * counts.n_actions + action
    return replace(
        gathered,
        abstraction=identity,
        counts=counts,
        history_dependent=frozenset(dependent.tolist()),
        alike=state_table(identity).alike(),
    )


def state_table(identity: Identity) -> StateTable:
    """On a grid, states with the same surroundings share their tries."""

    def alike() -> Ints | None:
        grid = grid_of(identity.codec.space)
        return None if grid is None else grid.surroundings(identity.examples(), identity.codec)

    mission = mission_test(identity)
    return StateTable(lambda: identity.n_states, lambda rows: successful_rows(rows, mission), alike)


def _explore(
    request: Request,
    identity: Identity,
    known: Gathered,
    budget: int,
    earlier: TransitionCounts | None,
) -> Gathered:
    settings, monitor, is_goal = request.settings, request.monitor, request.is_goal
    table, observe = state_table(identity), identity.add_one
    if is_goal is not None:
        goals: dict[int, bool] = {}

        def observe(observation: Observation) -> int:
            if (state := identity.add_one(observation)) not in goals:
                goals[state] = bool(is_goal(observation))
            return state

        def reaches_goal(rows: TransitionCounts) -> Bools:
            return np.isin(rows.successor, [state for state, met in goals.items() if met])

        table = replace(table, reaches_goal=reaches_goal)
    recorder = Recorder(request.source.env, observe, settings.seed, budget)
    counts, whole_budget = RunningCounts(recorder, table, known.counts), settings.steps is not None
    explorer = (
        UniformExplorer(counts, monitor, whole_budget, settings.model not in GENERALISING_MODELS)
        if settings.exploration == "uniform"
        else PlannedExplorer(counts, monitor, whole_budget, request.aim, earlier)
    )
    recorder.explore(explorer)
    dependent = known.history_dependent | history_dependent(
        recorder.transitions(), counts.n_actions
    )
    report = {"exploration_ended": explorer.stopped}
    gathered = Gathered(identity, counts(), recorder.steps, recorder.step_limit, report, dependent)
    return replace(gathered, histories_tested=explorer.histories_tested(recorder))
