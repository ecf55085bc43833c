"""The continuous maze, solved by the planner over a quantised (f, g)."""

from collections.abc import Iterator

import numpy as np

from ....agents import episodes
from ....agents.control.agent import ControlAgent
from ....agents.planner.agent import train_planner
from ....envs.factory import make
from ....models.abstraction.dhpg.quantised import Quantised
from ...cases import Row, Seeds
from ...runs.run import Run
from .race import GRADIENTS

_STARTS = 100


def maze(run: Run, seeds: Seeds) -> Iterator[Row]:
    """The control quantises the observation itself. The actor is shown for comparison only."""
    env = make("invmdp/ContinuousMaze-v0")
    for name, gradient in GRADIENTS.items():
        for seed in seeds(5):
            own = {"gradient": gradient}
            agent = train_planner(env, seed=seed, abstraction="dhpg", abstraction_settings=own)
            assert agent.world is not None
            abstraction = agent.world.abstraction
            assert isinstance(abstraction, Quantised)
            actor = ControlAgent(abstraction.networks, {})
            starts = episodes.evaluation_seeds(seed, _STARTS)
            planned = [episodes.play(agent, env, start) for start in starts]
            acted = [episodes.play(actor, env, start) for start in starts]
            yield {
                "agent": name,
                "seed": seed,
                "env_steps": agent.summary()["env_steps"],
                "states": abstraction.n_states,
                "success_rate": np.mean([episode.success for episode in planned]),
                "mean_steps": np.mean([episode.steps for episode in planned]),
                "actor_success_rate": np.mean([episode.success for episode in acted]),
            }
