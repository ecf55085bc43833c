"""Opening saved agents."""

from pathlib import Path
from typing import Any, TypeVar

from ..contracts.errors import InvmdpError
from ..contracts.registry import Registry
from ..envs.data.files import EXPERIENCE_FILE
from ..storage.trees import load_tree
from .base import MODEL_FILE, Agent

Kind = TypeVar("Kind", bound=Agent)
AGENTS: Registry[type[Agent]] = Registry(
    "kind of agent",
    __package__,
    {
        "planner": ".planner.agent:PlannerAgent",
        "skills": ".skills.agent:SkillAgent",
        "abstraction": ".abstraction.agent:AbstractionAgent",
        "control": ".control.agent:ControlAgent",
    },
)


def load(path: str | Path) -> Any:
    """The agent in a run folder, or in one that `agent.save` wrote. No code in the file is run.

    Returns:
        A `PlannerAgent`, `SkillAgent`, `AbstractionAgent` or `ControlAgent`.
    """
    return load_agent(path)


def load_as(kind: type[Kind], path: str | Path) -> Kind | None:
    """The saved agent, or `None` if it is of another kind."""
    agent = load_agent(path)
    return agent if isinstance(agent, kind) else None


def load_agent(path: str | Path) -> Agent:
    """`load`, typed as what all agents share."""
    path = Path(path).expanduser()
    # An interrupted run has only the model that was kept with its last checkpoint.
    places = (path, path / MODEL_FILE, path / "checkpoints" / MODEL_FILE)
    if (file := next((place for place in places if place.is_file()), None)) is None:
        raise InvmdpError(f"{path} {_lack(path)}")
    tree = load_tree(file)
    try:
        return AGENTS[tree["kind"]].from_tree(tree["agent"])
    except InvmdpError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InvmdpError(f"{file} is damaged or holds no agent; train anew") from error


def _lack(path: Path) -> str:
    if seeds := sorted(path.glob("seed-*")):
        return f"holds a run for each seed; give one of them, such as {seeds[0]}"
    if (path / EXPERIENCE_FILE).exists():
        return "holds experience, not a model; give it as `data`"
    if path.is_dir():
        return "has not saved a model yet; give the folder of a run, or resume this one"
    return "does not exist; give the folder of a run"
