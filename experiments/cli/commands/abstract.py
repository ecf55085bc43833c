"""`invmdp abstract`: learn which observations are the same state."""

from collections.abc import Callable
from dataclasses import dataclass

from ....agents.abstraction.agent import AbstractionAgent, learn_abstraction, method_of
from ....agents.settings import WorldSettings
from ....contracts.errors import InvmdpError
from ....contracts.registry import Registry
from ...runs.run import Run
from ..options import EnvOptions

PICTURES: Registry[Callable[[AbstractionAgent, Run], None]] = Registry(
    "method",
    __package__,
    {"exbmdp": "...pictures.exbmdp:draw", "homomorphism": "...pictures.image:draw"},
)


@dataclass(frozen=True, kw_only=True)
class Options(WorldSettings, EnvOptions):
    method: str | None = None
    """exbmdp, the default, keeps what the agent controls; homomorphism merges what is alike."""
    goal: str | None = None
    """The goal that a homomorphism preserves, in a mission's words or as ROW,COLUMN. By default it
    preserves the task's own goal or reward."""


def execute(options: Options, run: Run) -> None:
    method = method_of(options.method, options)
    agent = learn_abstraction(
        options.make_env(),
        method=method,
        goal=options.goal,
        data=options.data,
        monitor=run,
        **WorldSettings.within(options),
    )
    run.save_model(agent)
    run.report(agent.summary())
    if method in PICTURES:
        PICTURES[method](agent, run)
    if failure := run.summary.get("failure"):
        raise InvmdpError(failure)
