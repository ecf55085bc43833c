"""Training and restoring the planner for layouts never seen before."""

from dataclasses import dataclass

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...contracts.settings import Settings
from ...envs.codec import Codec
from ...envs.factory import is_grid_space
from ...envs.source import Source
from ...envs.spaces import describe, discrete_actions
from ...models.grid.model import LocalInverseModel
from ...planners.exploration.learning import OutreachedError, learn_from_data, learn_local
from ...planners.search.astar import Cap
from ..gathering import Request
from ..loading import load
from .local_navigator import LocalNavigator

DEFAULT_STEPS = 50_000
DEFAULT_RADIUS = 2
WIDEST_RADIUS = 4
"""How far the default radius grows."""


@dataclass(frozen=True, kw_only=True)
class LocalSettings(Settings):
    """What `model_settings` may hold."""

    radius: int | None = None
    """How many cells around the agent a context covers: 2, or more if effects need it."""
    search_states: int = Cap.states
    search_seconds: float = Cap.seconds

    def __post_init__(self) -> None:
        super().__post_init__()
        wanted = {"radius": int | None, "search_states": int, "search_seconds": int | float}
        for name, kind in wanted.items():
            if not isinstance(value := getattr(self, name), kind):
                number = "a number" if name == "search_seconds" else "a whole number"
                raise InvmdpError(f"{name} must be {number}, not {value!r}")


def train(request: Request) -> LocalNavigator:
    source, settings = request.source, request.settings
    if settings.abstraction is not None:
        raise InvmdpError(
            f"the local model reads the grid itself, so it takes no `abstraction` "
            f"{settings.abstraction}; leave one of them out"
        )
    own = LocalSettings.of(settings.model_settings)
    cap, actions = Cap(own.search_states, own.search_seconds), _actions_of(source)
    model, steps = _learned(request, _first_model(settings.start_from, actions, own.radius), own)
    if overturned := model.inheritance.overturned:
        request.monitor.note(
            f"This env contradicts {overturned} of the rules in {settings.start_from}, "
            "so they were learned anew."
        )
    ceiling = source.budget(settings.steps, DEFAULT_STEPS) * source.lanes
    return LocalNavigator(model, actions, cap, settings.seed, steps * source.lanes, ceiling)


def _learned(
    request: Request, model: LocalInverseModel, own: LocalSettings
) -> tuple[LocalInverseModel, int]:
    """The model taught, and the steps spent. Learning starts over if the radius must grow."""
    source, settings = request.source, request.settings
    budget, spent = source.budget(settings.steps, DEFAULT_STEPS), 0
    planned = settings.exploration == "planned"
    widest = WIDEST_RADIUS if own.radius is None and settings.start_from is None else 0
    while True:
        if source.data is not None:
            learn_from_data(model, source.data, Codec(source.observation_space))
        try:
            return model, spent + learn_local(
                model, source.envs, budget - spent, settings.seed, request.monitor, planned, widest
            )
        except OutreachedError as error:
            request.monitor.note(f"An effect reaches {error.reach} cells, so the radius grows.")
            model, spent = LocalInverseModel(model.n_actions, error.reach), spent + error.steps


def restore(tree: Tree) -> LocalNavigator:
    return LocalNavigator.from_tree(tree)


def _actions_of(source: Source) -> range:
    """The actions that all the envs share, once it is clear that they are grids."""
    spaces = [(env.observation_space, env.action_space) for env in source.envs]
    spaces.append((source.observation_space, source.action_space))
    for space, _ in spaces:
        if not is_grid_space(space):
            raise InvmdpError(
                f"the local model needs a MiniGrid env, but this one observes {describe(space)}; "
                "use `model=counts` or neural"
            )
    choices = {discrete_actions(space) for _, space in spaces}
    if len(choices) > 1:
        counts = " and ".join(str(len(actions)) for actions in sorted(choices, key=len))
        raise InvmdpError(f"the envs have different actions ({counts}); learn a model for each")
    return choices.pop()


def _first_model(start_from: str | None, actions: range, radius: int | None) -> LocalInverseModel:
    if start_from is None:
        return LocalInverseModel(len(actions), DEFAULT_RADIUS if radius is None else radius)
    earlier = getattr(load(start_from), "navigator", None)
    if not isinstance(earlier, LocalNavigator):
        raise InvmdpError(f"{start_from} holds no local model; give a run of `plan` on a MiniGrid")
    if earlier.actions != actions or radius not in (None, earlier.model.radius):
        raise InvmdpError(
            f"the model in {start_from} has {len(earlier.actions)} actions and the radius "
            f"{earlier.model.radius}, but this run has {len(actions)} and "
            f"{radius or earlier.model.radius}; leave out `start_from`"
        )
    return earlier.model
