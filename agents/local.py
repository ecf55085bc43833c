"""`--model local`: training and restoring the planner for layouts never seen before."""

from dataclasses import dataclass

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError
from ..envs.codec import Codec
from ..envs.factory import is_grid_space
from ..envs.source import Source
from ..envs.spaces import describe, discrete_actions
from ..models.inverse.local.model import LocalInverseModel
from ..planners.search import Cap
from .gathering import Request
from .loading import load
from .local_learning import learn_from_data, learn_local
from .local_navigator import LocalNavigator
from .settings import Settings

DEFAULT_STEPS = 50_000
DEFAULT_RADIUS = 2


@dataclass(frozen=True, kw_only=True)
class LocalSettings(Settings):
    """What `model_settings` may hold."""

    radius: int | None = None
    """How many cells around the agent a context covers: 2, or as the model started from has it."""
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
            f"the local model reads the grid itself, so it takes no --abstraction "
            f"{settings.abstraction}; leave one of them out"
        )
    own = LocalSettings.of(settings.model_settings)
    cap, actions = Cap(own.search_states, own.search_seconds), _actions_of(source)
    model = _first_model(settings.start_from, actions, own.radius)
    if source.data is not None:
        learn_from_data(model, source.data, Codec(source.observation_space))
    budget, planned = (
        source.budget(settings.steps, DEFAULT_STEPS),
        settings.exploration == "planned",
    )
    steps = learn_local(model, source.envs, budget, settings.seed, request.monitor, planned)
    return LocalNavigator(model, actions, cap, settings.seed, steps)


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
                "use --model counts or neural"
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
            f"{radius or earlier.model.radius}; leave out --from"
        )
    return earlier.model
