"""Opening saved agents."""

from pathlib import Path
from typing import Any

from ..contracts.errors import InvmdpError
from ..contracts.registry import Registry
from ..storage.trees import load_tree
from .base import MODEL_FILE, Agent

AGENTS: Registry[type[Agent]] = Registry(
    "kind of agent",
    __package__,
    {
        "planner": ".planner:PlannerAgent",
        "skills": ".skills:SkillAgent",
        "abstraction": ".abstraction:AbstractionAgent",
        "control": ".controller:ControlAgent",
    },
)


def load(path: str | Path) -> Any:
    """The agent in a run folder, or in one that `agent.save` wrote. No code in the file is run.

    Returns:
        A `PlannerAgent`, `SkillAgent`, `AbstractionAgent` or `ControlAgent`.
    """
    # An interrupted run has only the model that was kept with its last checkpoint.
    places = (Path(path), Path(path, MODEL_FILE), Path(path, "checkpoints", MODEL_FILE))
    if (file := next((place for place in places if place.is_file()), None)) is None:
        reason = "has not saved a model yet" if Path(path).is_dir() else "does not exist"
        raise InvmdpError(f"{path} {reason}; give the folder of a run, or --resume this one")
    tree = load_tree(file)
    try:
        return AGENTS[tree["kind"]].from_tree(tree["agent"])
    except InvmdpError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InvmdpError(f"{file} is damaged or holds no agent; train anew") from error
