"""The one loop from experience to dynamics: explore, abstract, fit, infer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..contracts.arrays import Array, Floats, Observation, Tree
from ..contracts.errors import InvmdpError, NotExploredError
from ..envs.factory import step_limit
from ..envs.spaces import require_same_space
from ..models.abstraction.protocol import UNSEEN, Abstraction
from ..models.inference.dynamics import TabularDynamics
from ..models.inference.one_step import infer
from ..models.inverse.pairs import PairCounts, Terminations
from ..models.inverse.protocol import INVERSE_MODELS, FitContext
from ..models.inverse.transition_counts import TransitionCounts
from ..planners.tabular.shortest_path import Routes
from .abstraction import identity
from .gathering import GATHERERS, Gathered, Request
from .loading import load

_SETTLING_TRIES = 5


@dataclass(frozen=True)
class World:
    """A learned tabular world.

    The dynamics' first states are the abstraction's. Any after them are endings that look like
    one of those, as `endings.shows` says.
    """

    abstraction_name: str
    abstraction: Abstraction
    tally: TransitionCounts
    dynamics: TabularDynamics
    endings: Terminations
    env_steps: int
    step_limit: int | None
    report: Tree

    def state_of(self, observation: Observation) -> int:
        """The state to act from, at this observation."""
        try:
            state = self.abstraction.encode_one(observation)
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise self.abstraction.codec.misfit("the observation") from error
        if state == UNSEEN:
            self.abstraction.codec.rows([observation])
            raise NotExploredError(
                "this observation is not yet explored; learn on the env and `layout` that the "
                "agent acts in, for more `steps` or with `exploration=uniform`"
            )
        return state

    def rows(self) -> Array:
        """`[d, *shape]`: a `Codec` row that shows each state."""
        return self.abstraction.examples()[self.endings.shows]

    @cached_property
    def starts(self) -> Floats:
        """`[d]`: the share of episodes that began in each state."""
        counts = np.pad(self.tally.starts, (0, self.dynamics.n_states - self.tally.n_states))
        return np.asarray(counts / counts.sum())

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.dynamics)

    @cached_property
    def complete(self) -> bool:
        """Whether every action is known wherever an episode can take it."""
        depth = None if self.step_limit is None else self.step_limit - 1
        return not self.routes.untried_ahead(np.flatnonzero(self.starts), depth)

    @cached_property
    def settled(self) -> bool:
        """Whether what was never seen is unlikely to exist, however long an episode might last."""
        if self.routes.untried_ahead(np.flatnonzero(self.starts)):
            return False
        tries = self.tally.by_state_and_action(self.tally.count)
        return self.dynamics.deterministic or bool(tries[tries > 0].min() >= _SETTLING_TRIES)

    def summary(self) -> Tree:
        acted = self.dynamics.known.any(axis=1)
        return {
            "env_steps": self.env_steps,
            "states": len(np.union1d(self.tally.state, self.tally.successor)),
            "fully_explored": self.complete,
            "deterministic": self.dynamics.deterministic,
            "uniquely_inferred": float(self.dynamics.unique[acted].mean()),
            "largest_residual": float(self.dynamics.residual.max()),
            **self.report,
        }

    def to_tree(self) -> Tree:
        return {
            "abstraction_name": self.abstraction_name,
            "abstraction": self.abstraction.to_tree(),
            "tally": self.tally.to_tree(),
            "dynamics": self.dynamics.to_tree(),
            "endings": self.endings.to_tree(),
            "env_steps": self.env_steps,
            "step_limit": self.step_limit,
            "report": self.report,
        }

    @classmethod
    def from_tree(cls, tree: Tree) -> "World":
        parts: Tree = {
            "abstraction": GATHERERS[tree["abstraction_name"]].restore(tree["abstraction"]),
            "tally": TransitionCounts.from_tree(tree["tally"]),
            "dynamics": TabularDynamics.from_tree(tree["dynamics"]),
            "endings": Terminations(**tree["endings"]),
        }
        return cls(**(tree | parts))


def learn_world(request: Request) -> World:
    """Explore, abstract, fit the one-step inverse model and infer the dynamics."""
    source, settings = request.source, request.settings
    model, name = settings.model or "counts", settings.abstraction or "identity"
    INVERSE_MODELS.check(model)
    if settings.model_settings:
        raise InvmdpError(f"the {model} model takes no model_settings; leave them out")
    if settings.start_from is None:
        gathered = GATHERERS[name].gather(request)
    else:
        earlier = _earlier_world(request, settings.start_from)
        name = earlier.abstraction_name
        if name != "identity" or (settings.steps == 0 and source.data is None):
            return replace(earlier, env_steps=0)
        known = Gathered(earlier.abstraction, earlier.tally, 0, earlier.step_limit)
        gathered = identity.gather(request, known)
    if not len(gathered.tally.state):
        raise InvmdpError(
            "there is no experience to learn from; allow some `steps`, or give `data`"
        )
    pairs, endings = PairCounts.of(gathered.tally)
    context = FitContext(
        source.observation_space,
        lambda: gathered.abstraction.examples()[endings.shows],
        settings.seed,
        request.monitor,
        settings.trainer,
    )
    dynamics = infer(INVERSE_MODELS[model](pairs, context), endings.terminal).with_policy(None)
    limit = (step_limit(source.env) if source.envs else None) or gathered.step_limit
    report = {"model": model, **gathered.report}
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
