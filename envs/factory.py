"""`make`: from a name, a map or an env object to the env that invmdp learns on."""

from importlib import import_module
from pathlib import Path
from typing import Any, cast

import gymnasium as gym

from ..contracts.errors import InvmdpError, require_at_least
from .grid_formats import GRIDS, grid_of
from .levels.files import make_from_file
from .spaces import Env
from .textmap import ENTRY_POINT

VIEWS = ("full", "partial", "pixels")
# Packages whose import registers the ids that start like this, and the extra that installs them.
_PROVIDERS = {
    "MiniGrid-": ("minigrid", "minigrid"),
    "BabyAI-": ("minigrid", "minigrid"),
    "dm_control/": ("shimmy", "invmdp's dm-control extra"),
}


def make(
    env: str | Path | Env, /, layout: int | None = None, view: str | None = None, **kwargs: Any
) -> Env:
    """Make a Gymnasium env. By default, MiniGrid gets a Markov observation of the whole grid.

    Args:
        env: A Gymnasium id (`module:Name-v0` included), the path of a text map, or an env.
        layout: Pins every reset of a MiniGrid env to this seed's layout.
        view: For MiniGrid and BabyAI: `full`, `partial` for the env's own observation, or
            `pixels` for a picture of the whole grid. An env whose wrappers have changed the
            observation keeps it.
        **kwargs: Passed to the env's constructor.
    """
    require_at_least("the layout's seed", layout, 0)
    if view not in (None, *VIEWS):
        raise InvmdpError(f"unknown `view` {view!r}; choose from {', '.join(VIEWS)}")
    named = isinstance(env, str | Path)
    if isinstance(env, str | Path):
        env = _construct(str(env), kwargs)
    elif kwargs:
        raise InvmdpError(f"{', '.join(kwargs)} cannot be passed to an env that is already made")
    for name in GRIDS:
        if (adapted := GRIDS[name].adapt(env, layout, named, view)) is not None:
            return cast(Env, adapted)
    if layout is not None or (view is not None and named):
        option = "view" if layout is None else "layout"
        raise InvmdpError(f"`{option}` applies to MiniGrid envs only; leave it out")
    return env


def draws_new_layouts(env: Env) -> bool:
    """Whether this is a grid that is known to change its layout at a reset."""
    grid = grid_of(env.observation_space)
    return grid is not None and grid.draws_new_layouts(env)


def needs_map(env: Env) -> bool:
    """Whether this is a grid of which each observation shows only a part. It may be reset."""
    grid = grid_of(env.observation_space)
    return grid is not None and grid.needs_map(env)


def step_limit(env: Env) -> int | None:
    """The shortest episode length that the env or a wrapper declares, if any does."""
    grid = grid_of(env.observation_space)
    limits = [
        env.spec.max_episode_steps if env.spec else None,
        grid.step_limit(env) if grid else None,
    ]
    while isinstance(env, gym.Wrapper):
        # A TimeLimit around an env that has no spec shows its length nowhere else.
        limits.append(vars(env).get("_max_episode_steps"))
        env = env.env
    return min(map(int, filter(None, limits)), default=None)


def _construct(name: str, kwargs: dict[str, Any]) -> Env:
    try:
        if Path(name).is_file():
            return make_from_file(name, kwargs)
        _import_provider(name)
        return gym.make(name, **({"disable_env_checker": True} | kwargs))
    except (gym.error.Error, ImportError) as error:
        reason = " ".join(str(error).split())
        raise InvmdpError(
            f"cannot make {name!r} ({reason}); give a Gymnasium id or the path of a text map"
        ) from error
    except InvmdpError:
        raise
    except (TypeError, AssertionError, LookupError, ValueError, OSError) as error:
        reason = f"{type(error).__name__}: {str(error).partition(' was raised from')[0]}"
        raise InvmdpError(f"cannot make {name!r}: {reason}; check it and its `kwargs`") from error


def _import_provider(name: str) -> None:
    for prefix, (module, package) in _PROVIDERS.items():
        if name.startswith(prefix):
            try:
                import_module(module)
            except ImportError as error:
                raise InvmdpError(f"{name} needs {module}; install {package}") from error


gym.register(
    "invmdp/TextMap-v0", entry_point=ENTRY_POINT, order_enforce=False, disable_env_checker=True
)
