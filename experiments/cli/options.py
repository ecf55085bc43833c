"""Options that mean the same in every command."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...contracts.arrays import Tree
from ...contracts.errors import InvmdpError
from ...contracts.settings import Settings
from ...envs.factory import make
from ...envs.spaces import Env

POSITIONAL = {"positional": True}
"""A field's metadata, for the one option of a command that needs no flag."""
_PLACE_AND_MIRROR = ("out", "wandb", "resume")
"""Left out, so that the config repeats a run in a new folder, and touches no network unasked."""
_PATHS = ("data", "demonstrations", "file", "start_from", "boxoban")
_ENVS = ("env", "train_on")
"""Only a file is a text map: a folder may well be named after an env."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(Settings):
    out: str | None = None
    """The run's folder. By default, a new one under runs/."""
    wandb: str | None = None
    """online or offline. Without it, nothing touches the network."""
    resume: str | None = None
    """An interrupted run's folder. It continues there, with the options that it had."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if "" in (self.out, self.resume):
            raise InvmdpError("the folder's name is empty; name one after --out or --resume")


@dataclass(frozen=True, kw_only=True)
class EnvOptions(RunOptions):
    env: str | None = field(default=None, metadata=POSITIONAL)
    """A Gymnasium id, such as module:Name-v0, or the path of a text map."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Keywords for the env's constructor, as '{"slip": 0.1}'."""
    layout: int | None = None
    """Pins every reset of a MiniGrid env to this seed's layout."""
    view: str | None = None
    """What a MiniGrid or BabyAI agent sees: full, the default; partial, its own 7×7 view; or
    pixels, a picture of the whole grid."""
    data: list[str] = field(default_factory=list)
    """Saved experience to learn from: .npz or D4RL files, `collect` runs or Minari datasets.
    The env is then needed only to act."""
    seeds: list[str] = field(default_factory=list)
    """Repeat the run for each of these seeds, as 0 1 2 or 0-4. A lone number is a count."""
    cluster: str = "local"
    """Where the seeds run: local or slurm."""
    cluster_settings: dict[str, Any] = field(default_factory=dict)
    """submitit's parameters, such as {slurm_partition: short}. jobs caps those that run at once."""

    def make_env(self, **extra: Any) -> Env | None:
        """The env, or `None` when there is only data."""
        if self.env is None and not self.data:
            raise InvmdpError("no env is given; name a Gymnasium id or a text map, or give --data")
        for name in {"layout", "view"}.intersection(self.kwargs):
            raise InvmdpError(f"give the {name} as --{name}, not in --kwargs")
        return (
            None
            if self.env is None
            else make(self.env, self.layout, self.view, **(self.kwargs | extra))
        )

    def make_rendering_env(self) -> Env | None:
        """A second env that draws RGB frames, or `None` if it cannot."""
        env = self.make_env()
        if env is None or "rgb_array" not in env.metadata.get("render_modes", ()):
            return None
        return self.make_env(render_mode="rgb_array")


def config_of(command: str, options: RunOptions) -> Tree:
    """Files are named in full, so that the config works from any folder."""
    values = {k: v for k, v in asdict(options).items() if k not in _PLACE_AND_MIRROR}
    return {"command": command} | {name: _in_full(name, value) for name, value in values.items()}


def _in_full(name: str, value: Any) -> Any:
    """Links are kept, since a file's suffix tells its format."""
    if name not in (*_PATHS, *_ENVS) or value is None:
        return value
    if isinstance(value, list):
        return [_in_full(name, part) for part in value]
    path = Path(value).expanduser()
    found = path.is_file() if name in _ENVS else path.exists()
    return os.path.abspath(path) if found else value  # noqa: PTH100
