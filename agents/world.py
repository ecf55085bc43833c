"""The one loop from experience to dynamics: explore, abstract, fit, infer."""

from dataclasses import replace

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from ..envs.factory import step_limit
from ..envs.spaces import require_same_space
from ..models.inference.one_step import infer
from ..models.inverse.pairs import PairCounts
from ..models.inverse.protocol import INVERSE_MODELS, FitContext
from ..planners.tabular.world import World
from .abstraction import identity
from .gathering import GATHERERS, Gathered, Request
from .loading import load
from .missions import mission_test


def restore_world(tree: Tree) -> World:
    """The world whose `to_tree` gave this."""
    return World.from_tree(tree, GATHERERS[tree["abstraction_name"]].restore(tree["abstraction"]))


def learn_world(request: Request) -> World:
    """Explore, abstract, fit the one-step inverse model and infer the dynamics."""
    source, settings = request.source, request.settings
    model, name = settings.model or "counts", settings.abstraction or "identity"
    INVERSE_MODELS.check(model)
    if settings.model_settings:
        raise InvmdpError(f"the {model} model takes no model_settings; leave them out")
    unknown = 0 if source.data is None else int((~source.data.has_successor()).sum())
    if settings.start_from is None:
        gathered = GATHERERS[name].gather(request)
    else:
        earlier = _earlier_world(request, settings.start_from)
        name = earlier.abstraction_name
        if name != "identity" or (settings.steps == 0 and source.data is None):
            return replace(earlier, env_steps=0)
        unknown += earlier.unknown_successors
        known = Gathered(earlier.abstraction, earlier.tally, 0, earlier.step_limit)
        gathered = identity.gather(request, known)
    if not len(gathered.tally.state):
        raise InvmdpError(
            "there is no experience to learn from; allow some `steps`, or give `data`"
        )
    mission = None if unknown else mission_test(gathered.abstraction)  # It needs final states.
    pairs, endings = PairCounts.of(gathered.tally, mission)
    context = FitContext(
        source.observation_space,
        lambda: gathered.abstraction.examples()[endings.shows],
        settings.seed,
        request.monitor,
        settings.trainer,
    )
    dynamics = infer(INVERSE_MODELS[model](pairs, context), endings.terminal).with_policy(None)
    limit = (step_limit(source.env) if source.envs else None) or gathered.step_limit
    report = {"model": model, **gathered.report} | (
        {"unknown_successors": unknown} if unknown else {}
    )
    return World(
        name,
        gathered.abstraction,
        gathered.tally,
        dynamics,
        endings,
        gathered.env_steps * source.lanes,
        limit,
        report,
    )


def _earlier_world(request: Request, folder: str) -> World:
    source, settings = request.source, request.settings
    world = getattr(load(folder), "world", None)
    if not isinstance(world, World):
        raise InvmdpError(
            f"{folder} holds no table of states to start from; leave out `start_from`"
        )
    require_same_space(world.abstraction.codec.space, source.observation_space, "observation")
    require_same_space(world.abstraction.action_space, source.action_space, "action")
    name = world.abstraction_name
    if settings.abstraction not in (None, name):
        raise InvmdpError(f"{folder} was learned with the abstraction {name}; keep to that one")
    if name != "identity" and (settings.steps or source.data is not None):
        raise InvmdpError(f"a saved {name} model is used as it is; leave out `steps` and `data`")
    return world
