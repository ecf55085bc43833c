"""Gathering experience over a quantised DHPG homomorphism, for the planner."""

from dataclasses import dataclass
from typing import Annotated

from ...contracts.arrays import Action, Array
from ...contracts.errors import InvmdpError
from ...contracts.settings import Bounds
from ...envs.recorder import Recorder
from ...envs.spaces import Env
from ...envs.transitions import Transitions
from ...models.abstraction.dhpg.counting import count_over_cells
from ...models.abstraction.dhpg.networks import Networks
from ...models.abstraction.dhpg.quantised import Quantised, action_codes, quantise
from ...models.abstraction.dhpg.settings import DHPGSettings
from ...planners.exploration.survey import Survey
from ..control.agent import learn_control
from ..control.settings import ControlSettings
from ..gathering import Gathered, Request

DEFAULT_STEPS = 60_000
"""A tenth of them train DHPG on a small maze, and the rest survey its cells."""
_SAMPLES_PER_PAIR = 16
"""They give a successor's probability to within about an eighth."""
_MAX_CELLS = 5000
"""Each observation is compared with every cell's centre."""

restore = Quantised.from_tree


@dataclass(frozen=True, kw_only=True)
class QuantisedSettings(DHPGSettings):
    training_share: Annotated[float, Bounds(above=0, most=1)] = 0.1
    """The share of the steps that trains DHPG. The rest try abstract actions in every state."""
    cells: Annotated[int, Bounds(least=1, most=_MAX_CELLS)] | None = None
    """The most abstract states. By default, as many as leave 16 tries of each action in each."""


def gather(request: Request) -> Gathered:
    """Train DHPG on the env's reward, survey the env, and count over the quantised (f, g)."""
    source, settings = request.source, request.settings
    own = QuantisedSettings.of(settings.abstraction_settings)
    budget = source.budget(settings.steps, DEFAULT_STEPS)
    control = ControlSettings(
        seed=settings.seed,
        steps=int(own.training_share * budget) * source.lanes,
        trainer=settings.trainer,
        **DHPGSettings.within(own),
    )
    agent = learn_control(source, control, request.monitor)
    report = agent.summary()
    if agent.experience is None or not report["updates"]:
        raise InvmdpError(
            f"{budget:,} steps leave DHPG nothing to train on, as it gets {own.training_share:.0%} "
            f"of them and warms up for {own.warm_up:,}; allow more `steps`"
        )
    parts = [agent.experience]
    if left := budget - report.pop("env_steps") // source.lanes:
        parts.append(_survey(source.env, agent.networks, left, request))
    abstraction = _quantised(agent.networks, Transitions.join(parts), own.cells)
    counts, criterion = count_over_cells(abstraction, parts)
    report["success_criterion"] = str(criterion)
    return Gathered(abstraction, counts, budget, report=report)


def _survey(env: Env, networks: Networks, steps: int, request: Request) -> Transitions:
    recorder = Recorder(env, networks.codec.row, request.settings.seed + 1, steps)
    codes = networks.actions.to_env(action_codes(networks.actions.size))

    def act(row: Array) -> Action:
        return networks.actions.to_env(networks.policy(row[None]))[0, ...]

    recorder.explore(Survey(codes, act, request.monitor))
    return recorder.transitions()


def _quantised(networks: Networks, experience: Transitions, cells: int | None) -> Quantised:
    pairs = len(experience) // _SAMPLES_PER_PAIR
    cells = cells or min(max(pairs // len(action_codes(networks.actions.size)), 1), _MAX_CELLS)
    return quantise(networks, experience.observations, experience.next_observations, cells)
