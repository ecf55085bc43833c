"""`train_controller` and the agent that it returns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...contracts.arrays import Action, Array, Floats, Observation, Tree
from ...contracts.errors import InvmdpError
from ...contracts.monitor import Monitor
from ...envs.grid_formats import observed
from ...envs.source import DataLike, EnvLike, Source
from ...envs.spaces import require_same_space
from ...envs.transitions import Transitions
from ...models.abstraction.dhpg.diagnostics import Diagnosis, diagnose
from ...models.abstraction.dhpg.learner import DHPG
from ...models.abstraction.dhpg.networks import Networks
from ...models.control.loop import IdleEnv, vectorise
from ...models.networks.learner import seeded
from ...models.networks.training import fit
from ..base import Agent
from ..loading import load_as
from .settings import DEFAULT_STEPS, ControlSettings


class ControlAgent(Agent):
    """A deterministic policy for Box actions, with the homomorphism (f, g) learned beside it."""

    kind = "control"

    def __init__(self, networks: Networks, report: Tree) -> None:
        self.networks = networks
        self._report = report
        self.experience: Transitions | None = None
        """The replay buffer at the end of training, in the order it was filled. It is not saved."""

    def act(self, observation: Observation) -> Action:
        return self.networks.actions.to_env(self.networks.policy(self._rows([observation])))[0, ...]

    def reset(self) -> None:
        """A new episode begins. The policy keeps no memory, so nothing changes."""

    def encode(self, observations: Any) -> Floats:
        """A batch of observations → f's vectors. With no abstraction, the scaled features."""
        states: Floats = self.networks.homomorphism(self._rows(observations))[0].cpu().numpy()
        return states

    def encode_action(self, observations: Any, actions: Array) -> Floats:
        """g_s(a) for a batch: abstract actions `[n, size]` in [−1, 1]."""
        networks, rows = self.networks, self._rows(observations)
        actions = _one_each(actions, len(rows), networks.actions.space.shape)
        unit = networks.tensor(networks.actions.to_unit(actions))
        encoded: Floats = networks.homomorphism(rows)[1].apply(unit).cpu().numpy()
        return encoded

    def lift_action(self, observations: Any, abstract_actions: Array) -> Array:
        """g_s⁻¹(ā) for a batch: actions that `env.step` accepts."""
        networks, rows = self.networks, self._rows(observations)
        abstract = _one_each(abstract_actions, len(rows), (networks.actions.size,)).clip(-1, 1)
        lifted = networks.homomorphism(rows)[1].lift(networks.tensor(abstract))
        return networks.actions.to_env(lifted.cpu().numpy())

    def diagnose(self, transitions: Transitions | None) -> Diagnosis:
        """Q, Q̄ and the two homomorphism errors on each of these transitions."""
        if transitions is None:
            raise InvmdpError("a loaded agent keeps no experience; pass transitions of your own")
        if (found := diagnose(self.networks, transitions)) is None:
            raise InvmdpError("an agent trained with the gradient 'none' has no abstraction")
        return found

    def summary(self) -> Tree:
        """`env_steps`, `updates`, and the diagnostics on the last replay buffer."""
        return {"observation": observed(self.networks.codec.space), **self._report}

    def _rows(self, observations: Any) -> Array:
        rows = self.networks.codec.rows(observations)
        if not np.isfinite(rows).all():
            raise InvmdpError("an observation holds NaN or infinity; pass finite values")
        return rows

    def to_tree(self) -> Tree:
        return {"networks": self.networks.to_tree(), "report": self._report}

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        return cls(Networks.from_tree(tree["networks"]), tree["report"])


StopCallback = Callable[[ControlAgent, int], bool | None]


def train_controller(
    env: EnvLike | Sequence[EnvLike] | None = None,
    *,
    data: DataLike | Sequence[DataLike] | None = None,
    monitor: Monitor | None = None,
    watch: StopCallback | None = None,
    **settings: Any,
) -> ControlAgent:
    """Train the homomorphic actor-critic, DHPG, on an env with Box actions.

    Args:
        env: What `invmdp.make` takes or returns, or a list of copies to step together.
        data: Saved experience to learn from first. The env is then stepped only for `steps`.
        monitor: Receives progress and curves: a `Run`, for instance.
        watch: Called with the agent and the steps so far, every 100 steps of each env. Training
            stops when it returns True.
        **settings: Those of `ControlSettings`: `seed`, `steps`, `gradient`, `width`, …
    """
    chosen = ControlSettings.of(settings)
    return learn_control(Source.of(env, data), chosen, monitor or Monitor(), watch, keep=True)


def learn_control(
    source: Source,
    settings: ControlSettings,
    monitor: Monitor,
    watch: StopCallback | None = None,
    keep: bool = False,
) -> ControlAgent:
    """`train_controller` on a `Source`. With `keep`, each checkpoint has an agent beside it."""
    _check_source(source)
    steps = source.budget(settings.steps, DEFAULT_STEPS)
    if source.data is not None and not steps and not source.data.rewards.any():
        raise InvmdpError("the data holds no reward to learn from; add rewards, or allow `steps`")
    envs = source.envs or (IdleEnv(source.observation_space, source.action_space),)
    with seeded(settings.seed):
        networks = _initial_networks(source, settings)
        learner = DHPG(vectorise(envs), networks, steps + len(source.data or ()), settings.seed)
        if source.data is not None:
            learner.load_offline_data(source.data)
        if watch is not None:
            learner.watch = lambda done: bool(watch(ControlAgent(networks, {}), done))
        rounds = learner.offline_updates + learner.rounds(steps)
        saving = (lambda folder: _agent_of(learner, source).save(folder)) if keep else None
        fit(learner, rounds, "control", monitor, settings.trainer, saving)
    if not learner.gradient_steps and (steps or settings.start_from is None):
        monitor.note(f"Nothing was learned: updates begin after {settings.warm_up:,} steps.")
    agent = _agent_of(learner.cpu(), source)
    agent.experience = learner.experience() if len(learner.replay) else None
    return agent


def _agent_of(learner: DHPG, source: Source) -> ControlAgent:
    counts = {"env_steps": learner.env_steps * source.lanes, "updates": learner.gradient_steps}
    return ControlAgent(learner.networks, counts | learner.diagnostics())


def _check_source(source: Source) -> None:
    spaces = [(env.observation_space, env.action_space) for env in source.envs]
    if any(pair != spaces[0] for pair in spaces):
        raise InvmdpError("the envs differ in their spaces; list copies of one env")
    if len(set(map(id, source.envs))) < len(spaces):
        raise InvmdpError("the same env object is listed twice; make a new one for each entry")
    if source.data is not None and len(spaces) > 1:
        raise InvmdpError(f"saved experience goes with one env, not {len(spaces)}; use one")
    if source.data is not None and not source.data.labelled.all():
        raise InvmdpError("DHPG needs every action, but the data lacks some; drop those rows")


def _initial_networks(source: Source, settings: ControlSettings) -> Networks:
    if settings.start_from is None:
        return Networks(source.observation_space, source.action_space, settings)
    if (earlier := load_as(ControlAgent, settings.start_from)) is None:
        raise InvmdpError(f"{settings.start_from} holds no controller; leave out `start_from`")
    networks, saved = earlier.networks, earlier.networks.settings
    require_same_space(networks.codec.space, source.observation_space, "observation")
    require_same_space(networks.actions.space, source.action_space, "action")
    changed = [
        n
        for n in ("width", "abstract_size")
        if getattr(settings, n) not in (None, getattr(saved, n))
    ]
    changed += ["gradient"] * ((settings.gradient == "none") != (saved.gradient == "none"))
    if changed:
        raise InvmdpError(
            f"{settings.start_from} was trained with {changed[0]} {getattr(saved, changed[0])}, "
            "which fixes its networks; keep to that, or leave out `start_from`"
        )
    networks.settings = replace(settings, width=saved.width, abstract_size=saved.abstract_size)
    return networks


def _one_each(actions: Array, count: int, shape: tuple[int, ...]) -> Floats:
    given = np.asarray(actions, float)
    if given.shape != (count, *shape):
        raise InvmdpError(
            f"actions have the shape {given.shape}; give one an observation, as {(count, *shape)}"
        )
    if not np.isfinite(given).all():
        raise InvmdpError("an action holds NaN or infinity; pass finite values")
    return given
