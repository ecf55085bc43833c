"""How soon DHPG learns and how fast it updates, beside its control and Stable-Baselines3."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ....agents.control.agent import ControlAgent, train_controller
from ....contracts.monitor import Monitor
from ....envs.factory import make
from ....models.abstraction.dhpg.learner import DHPG
from ....models.abstraction.dhpg.networks import Networks
from ....models.abstraction.dhpg.settings import DHPGSettings, Precision
from ....models.control.loop import vectorise
from ....models.networks.learner import seeded
from ....models.networks.training import fit
from ...cases import Row, Seeds
from ...runs.run import Run
from .peers import peer
from .stopwatch import Finish, Judge, Policy, Stopwatch

PENDULUM = Finish("Pendulum-v1", target=-200, every=500, episodes=20, most_steps=10_000)
SWINGUP = Finish("dm_control/pendulum-swingup-v0", 750, every=5000, episodes=10, most_steps=50_000)
GRADIENTS = {"DHPG": "both", "no abstraction": "none"}
_TIMED_UPDATES, _TIMED_ROUNDS = 50, 6


def pendulum(run: Run, seeds: Seeds) -> Iterator[Row]:
    judge = Judge(PENDULUM.env, PENDULUM.episodes)
    for seed in seeds(5):
        for name, gradient in (GRADIENTS | {"abstract gradient alone": "abstract"}).items():
            watch, _ = _race(PENDULUM, judge, seed=seed, gradient=gradient)
            yield {"agent": name, "seed": seed, **watch.row()}
        for name in ("SAC", "TD3"):
            yield {"agent": f"SB3 {name}", "seed": seed, **_race_peer(name, judge, seed).row()}


def bfloat16(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Whether learning survives bfloat16, at the size at which update rates are measured."""
    judge = Judge(PENDULUM.env, PENDULUM.episodes)
    for name, gradient in GRADIENTS.items():
        for seed in seeds(5):
            size = {"precision": "bfloat16", "width": 256, "batch": 256}
            watch, _ = _race(PENDULUM, judge, seed=seed, gradient=gradient, **size)
            yield {"agent": name, "seed": seed, **watch.row()}


def swingup(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Stopping at a good evaluation flatters it, so the agent then plays from fresh starts."""
    judge = Judge(SWINGUP.env, SWINGUP.episodes)
    for name, gradient in GRADIENTS.items():
        for seed in seeds(5):
            watch, agent = _race(SWINGUP, judge, seed=seed, gradient=gradient)
            fresh = round(judge.mean_return(policy_of(agent), starts=1 + seed))
            yield {"agent": name, "seed": seed, **watch.row(), "return_from_fresh_starts": fresh}


def update_rate(run: Run, seeds: Seeds) -> Iterator[Row]:
    """Gradient updates alone, at 256×256 and batch 256. The agents take turns."""
    seed = seeds(1)[0]
    td3 = peer("TD3", PENDULUM.env, seed).learn(400)
    bursts: dict[str, Callable[[], object]] = {
        "SB3 TD3": partial(td3.train, _TIMED_UPDATES, 256),
        "DHPG, float32": _updates("float32", seed),
        "DHPG, bfloat16": _updates("bfloat16", seed),
    }
    seconds = [[_cpu_seconds(burst) for burst in bursts.values()] for _ in range(_TIMED_ROUNDS)]
    rates = _TIMED_UPDATES / np.median(seconds, axis=0)
    for name, rate in zip(bursts, rates, strict=True):
        yield {
            "agent": name,
            "updates_per_cpu_second": round(rate),
            "of_TD3": round(rate / rates[0], 2),
        }


def policy_of(agent: ControlAgent) -> Policy:
    return lambda rows: agent.networks.actions.to_env(agent.networks.policy(rows))


def _race(finish: Finish, judge: Judge, **settings: Any) -> tuple[Stopwatch, ControlAgent]:
    watch = Stopwatch(finish, judge)
    agent = train_controller(
        finish.env,
        steps=finish.most_steps,
        watch=lambda agent, steps: watch.reached(policy_of(agent), steps),
        **settings,
    )
    return watch, agent


def _race_peer(name: str, judge: Judge, seed: int) -> Stopwatch:
    model = peer(name, PENDULUM.env, seed)
    watch = Stopwatch(PENDULUM, judge)
    while model.num_timesteps < PENDULUM.most_steps:
        model.learn(PENDULUM.every, reset_num_timesteps=False)
        if watch.reached(
            lambda rows: model.predict(rows, deterministic=True)[0], model.num_timesteps
        ):
            break
    return watch


def _updates(precision: Precision, seed: int) -> Callable[[], object]:
    env, settings = make(PENDULUM.env), DHPGSettings(width=256, batch=256, precision=precision)
    steps = settings.warm_up + _TIMED_UPDATES
    with seeded(seed):
        networks = Networks(env.observation_space, env.action_space, settings)
        learner = DHPG(vectorise([env]), networks, steps, seed)
        fit(learner, steps, "control", Monitor())

    def burst() -> None:
        for _ in range(_TIMED_UPDATES):
            learner.learn()
            learner.gradient_steps += 1

    return burst


def _cpu_seconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return time.process_time() - began
