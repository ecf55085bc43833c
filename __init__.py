"""Planning and skill discovery built on inverse models: which action caused this transition?"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agents.abstraction.agent import AbstractionAgent as AbstractionAgent
    from .agents.abstraction.agent import learn_abstraction as learn_abstraction
    from .agents.control.agent import ControlAgent as ControlAgent
    from .agents.control.agent import train_controller as train_controller
    from .agents.episodes import play as play
    from .agents.experience import collect_experience as collect_experience
    from .agents.loading import load as load
    from .agents.planner.agent import PlannerAgent as PlannerAgent
    from .agents.planner.agent import train_planner as train_planner
    from .agents.planner.labelling import label_experience as label_experience
    from .agents.skills.agent import SkillAgent as SkillAgent
    from .agents.skills.agent import discover_skills as discover_skills
    from .agents.skills.evaluation import evaluate_skills as evaluate_skills
    from .contracts.errors import InvmdpError as InvmdpError
    from .contracts.errors import NotExploredError as NotExploredError
    from .contracts.errors import UnreachableError as UnreachableError
    from .contracts.monitor import Monitor as Monitor
    from .envs.data.files import load_transitions as load_transitions
    from .envs.data.files import save_transitions as save_transitions
    from .envs.factory import make as make
    from .envs.transitions import Transitions as Transitions
    from .experiments.runs.run import Run as Run
    from .models.inference.identify import infer_dynamics as infer_dynamics
    from .skills.empowerment import empowerment as empowerment
    from .skills.wrapper import SkillEnv as SkillEnv

__version__ = "0.1.0"

# Names load on first use, so that `invmdp --help` and counts-only runs never wait for torch.
_HOMES = {
    "AbstractionAgent": ".agents.abstraction.agent",
    "learn_abstraction": ".agents.abstraction.agent",
    "ControlAgent": ".agents.control.agent",
    "train_controller": ".agents.control.agent",
    "load": ".agents.loading",
    "PlannerAgent": ".agents.planner.agent",
    "train_planner": ".agents.planner.agent",
    "label_experience": ".agents.planner.labelling",
    "SkillAgent": ".agents.skills.agent",
    "discover_skills": ".agents.skills.agent",
    "InvmdpError": ".contracts.errors",
    "NotExploredError": ".contracts.errors",
    "UnreachableError": ".contracts.errors",
    "Monitor": ".contracts.monitor",
    "make": ".envs.factory",
    "Transitions": ".envs.transitions",
    "load_transitions": ".envs.data.files",
    "save_transitions": ".envs.data.files",
    "collect_experience": ".agents.experience",
    "evaluate_skills": ".agents.skills.evaluation",
    "SkillEnv": ".skills.wrapper",
    "empowerment": ".skills.empowerment",
    "play": ".agents.episodes",
    "Run": ".experiments.runs.run",
    "infer_dynamics": ".models.inference.identify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
