"""`invmdp abstract`: learn which observations are the same state."""

from collections.abc import Callable
from dataclasses import dataclass

from ...agents.abstraction import AbstractionAgent, learn_abstraction
from ...agents.settings import WorldSettings
from ...contracts.errors import InvmdpError
from ...contracts.registry import Registry
from ..options import EnvOptions
from ..run import Run

PICTURES: Registry[Callable[[AbstractionAgent, Run], None]] = Registry(
    "method",
    __package__,
    {"exbmdp": "..pictures.exbmdp:draw", "homomorphism": "..pictures.image:draw"},
)


@dataclass(frozen=True, kw_only=True)
class Options(WorldSettings, EnvOptions):
    method: str = "exbmdp"
    """exbmdp keeps what the agent controls; homomorphism merges what behaves alike."""


def execute(options: Options, run: Run) -> None:
    agent = learn_abstraction(
        options.make_env(),
        method=options.method,
        data=options.data,
        monitor=run,
        **WorldSettings.within(options),
    )
    run.save_model(agent)
    run.report(agent.summary())
    if options.method in PICTURES:
        PICTURES[options.method](agent, run)
    if failure := run.summary.get("failure"):
        raise InvmdpError(failure)
