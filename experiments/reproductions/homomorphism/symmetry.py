"""Pendulum's mirror symmetry, (θ, ω, a) ~ (−θ, −ω, −a). The learner is told nothing of it."""

from collections.abc import Iterator

import numpy as np

from ....agents.control.agent import ControlAgent, train_controller
from ....contracts.arrays import Floats
from ....envs.transitions import Transitions
from ...cases import Row, Seeds
from ...pictures.control import homomorphism_maps, plane_of
from ...runs.run import Run
from .race import GRADIENTS, PENDULUM, policy_of
from .stopwatch import Judge

STEPS = 10_000
_SAMPLES = 5000
_MIRROR = np.array([1, -1, -1], np.float32)


def symmetry(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Scored on states drawn uniformly from all (θ, ω), and on those that training visited."""
    judge = Judge(PENDULUM.env, PENDULUM.episodes)
    for name, gradient in GRADIENTS.items():
        for seed in seeds(5):
            agent = train_controller(PENDULUM.env, seed=seed, steps=STEPS, gradient=gradient)
            assert agent.experience is not None
            visited, rng = agent.experience.observations, np.random.default_rng(seed)
            row = {
                "agent": name,
                "seed": seed,
                "return": round(judge.mean_return(policy_of(agent))),
            }
            samples = {"uniform": uniform_states(rng), "visited": rng.choice(visited, _SAMPLES)}
            for kind, states in samples.items():
                yield row | {"states": kind} | mirror_scores(agent, states, rng)
            if gradient != "none" and (plane := plane_of(visited)) is not None:
                run.picture(f"symmetry-{seed}", homomorphism_maps(agent, plane))


def uniform_states(rng: np.random.Generator) -> Floats:
    angle, speed = rng.uniform(-np.pi, np.pi, _SAMPLES), rng.uniform(-8, 8, _SAMPLES)
    return np.stack([np.cos(angle), np.sin(angle), speed], axis=1).astype(np.float32)


def mirror_scores(
    agent: ControlAgent, states: Floats, rng: np.random.Generator
) -> dict[str, float | None]:
    """Three ratios that are 0 for an exact homomorphism that folds the mirror.

    state: ‖f(−s) − f(s)‖ over the distance between random pairs.
    action: |g(−s, −a) − g(s, a)| over |g(−s, a) − g(s, a)|, for uniform a.
    value_gap: |Q − Q̄| over |Q|. The last two are undefined with no abstraction.
    """
    here, mirrored = agent.encode(states), agent.encode(states * _MIRROR)
    apart = [np.linalg.norm(here - f, axis=1).mean() for f in (mirrored, rng.permutation(here))]
    scores: dict[str, float | None] = {"state": round(float(apart[0] / apart[1]), 3)}
    if agent.networks.image is None:
        return scores | {"action": None, "value_gap": None}
    actions = rng.uniform(-2, 2, (len(states), 1))
    own = agent.encode_action(states, actions)
    off = [abs(agent.encode_action(states * _MIRROR, a) - own).mean() for a in (-actions, actions)]
    gap = agent.diagnose(Transitions.of(states, actions, states)).summary()["relative_value_gap"]
    return scores | {"action": round(float(off[0] / off[1]), 3), "value_gap": round(gap, 3)}
