"""The one loop from experience to dynamics: explore, abstract, fit, infer."""

from dataclasses import replace

from gymnasium import spaces

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from ..envs.data.columns import NO_ACTIONS
from ..envs.factory import step_limit
from ..envs.spaces import require_same_space
from ..models.inference.one_step import infer
from ..models.inverse.change import contradicts
from ..models.inverse.evidence import INFERRED, Confidence, doubt
from ..models.inverse.markov import NOT_MARKOV
from ..models.inverse.pairs import PairCounts
from ..models.inverse.protocol import INVERSE_MODELS, FitContext
from ..models.inverse.transition_counts import UNLABELLED
from ..planners.exploration.retest import retest
from ..planners.tabular.task import mission_test
from ..planners.tabular.world import World
from . import identity
from .gathering import GATHERERS, Gathered, Request
from .loading import load_agent


def restore_world(tree: Tree) -> World:
    """The world whose `to_tree` gave this."""
    return World.from_tree(tree, GATHERERS[tree["abstraction_name"]].restore(tree["abstraction"]))


def learn_world(request: Request) -> World:
    """Explore, abstract, fit the one-step inverse model and infer the dynamics."""
    source, settings = request.source, request.settings
    earlier = None if settings.start_from is None else _earlier_world(request, settings.start_from)
    model = settings.model or (earlier.report["model"] if earlier else "counts")
    INVERSE_MODELS.check(model)
    if settings.model_settings:
        raise InvmdpError(f"the {model} model takes no model_settings; leave them out")
    request = replace(request, settings=replace(settings, model=model))
    if earlier is None:
        name = settings.abstraction or "identity"
        gathered = GATHERERS[name].gather(request)
        return _fitted(request, name, model, gathered, _confidence(request, gathered))
    name, dependent = earlier.abstraction_name, frozenset(earlier.history_dependent)
    saved = Gathered(earlier.abstraction, earlier.counts, 0, None, earlier.report, dependent)
    may_step = source.budget(settings.steps, 1) > 0
    if not earlier.abstraction.learned and (may_step or source.data is not None):
        return _fitted(request, name, model, *_put_to_the_test(request, saved))
    checkable = may_step and isinstance(source.action_space, spaces.Discrete)
    steps = _require_unchanged(request, earlier) if checkable else 0
    world = earlier
    if model != earlier.report["model"]:
        world = _fitted(request, name, model, saved, earlier.counted_confidence)
    # A limit that the other env declared says nothing of this one.
    limit, declared = earlier.step_limit, earlier.limit_declared
    if source.envs and (declared or step_limit(source.env)):
        limit, declared = step_limit(source.env), True
    return replace(world, env_steps=steps, step_limit=limit, limit_declared=declared)


def _put_to_the_test(request: Request, saved: Gathered) -> tuple[Gathered, Confidence]:
    """Fresh experience, with the saved unless they disagree. Only the fresh confirms anything."""
    fresh = identity.gather(request, saved)
    if contradicts(saved.counts.recorded(), fresh.counts.recorded()):
        request.monitor.note("Experience contradicts the model started from, which is set aside.")
        fresh = identity.without_unseen(fresh)
        return fresh, _confidence(request, fresh)
    fresh = replace(fresh, history_dependent=fresh.history_dependent | saved.history_dependent)
    if unknown := sum(part.report.get("unknown_successors", 0) for part in (saved, fresh)):
        fresh.report["unknown_successors"] = unknown
    return replace(fresh, counts=saved.counts + fresh.counts), _confidence(request, fresh)


def _require_unchanged(request: Request, world: World) -> int:
    """Learned states cannot be learned on from, so the env must fit them. Gives the steps spent."""
    source = request.source
    contradicted, steps = retest(world, source.env, request.settings.seed, request.monitor)
    if contradicted:
        raise InvmdpError(
            f"the env contradicts the saved {world.abstraction_name} model, whose states were "
            "learned for another; leave out `start_from`"
        )
    return steps * source.lanes


def _confidence(request: Request, gathered: Gathered) -> Confidence:
    obstacle = gathered.obstacle or (NOT_MARKOV if gathered.history_dependent else None)
    doubts = doubt(gathered.counts, gathered.alike, gathered.history_dependent)
    if gathered.counts.inferred.any() and doubts.all():
        obstacle = obstacle or INFERRED
    if obstacle:
        request.monitor.note(f"No plan is certain: {obstacle}.")
    confidence = Confidence(doubts, obstacle, gathered.histories_tested)
    return confidence.doubting_states(gathered.state_doubt)


def _fitted(
    request: Request, name: str, model: str, gathered: Gathered, confidence: Confidence
) -> World:
    source, settings = request.source, request.settings
    if not len(gathered.counts.state):
        raise InvmdpError(
            "there is no experience to learn from; allow some `steps`, or give `data`"
        )
    if (gathered.counts.action == UNLABELLED).all():
        raise InvmdpError(NO_ACTIONS)
    # A mission is read from final observations.
    mission = (
        None if "unknown_successors" in gathered.report else mission_test(gathered.abstraction)
    )
    pairs, terminations = PairCounts.of(gathered.counts, mission)
    context = FitContext(
        source.observation_space,
        lambda: gathered.abstraction.examples()[terminations.shows],
        settings.seed,
        request.monitor,
        settings.trainer,
    )
    table = INVERSE_MODELS[model](pairs, context).table()
    dynamics = infer(table, terminations.terminal)
    confidence = replace(confidence, doubt=terminations.per_state(confidence.doubt))
    declared = step_limit(source.env) if source.envs else None
    return World(
        name,
        gathered.abstraction,
        gathered.counts,
        replace(dynamics, behaviour=None, confidence=confidence),
        terminations,
        gathered.env_steps * source.lanes,
        declared or gathered.step_limit,
        {**gathered.report, "model": model},
        sorted(gathered.history_dependent),
        limit_declared=declared is not None,
        # Fitted to one example of each learned state, it would not know the other observations.
        network=None if gathered.abstraction.learned else table.network,
    )


def _earlier_world(request: Request, folder: str) -> World:
    source, settings = request.source, request.settings
    if (world := load_agent(folder).world) is None:
        raise InvmdpError(
            f"{folder} holds no table of states to start from; leave out `start_from`"
        )
    require_same_space(world.abstraction.codec.space, source.observation_space, "observation")
    require_same_space(world.abstraction.action_space, source.action_space, "action")
    name = world.abstraction_name
    if settings.abstraction not in (None, name):
        raise InvmdpError(f"{folder} was learned with the abstraction {name}; keep to that one")
    if settings.abstraction_settings:
        raise InvmdpError(
            f"the states of {folder} are already learned; leave out abstraction_settings"
        )
    if world.abstraction.learned and (settings.steps or source.data is not None):
        raise InvmdpError(f"a saved {name} model is used as it is; leave out `steps` and `data`")
    return world
