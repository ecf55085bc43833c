"""DHPG's training loop: TD3, with the losses of the homomorphism added."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np
import torch
from torch.optim import Adam, Optimizer

from ....contracts.arrays import Array, Ints, Tree
from ....envs.transitions import Transitions
from ...control.critics import TargetNetwork
from ...control.curiosity import reward_sparsity
from ...control.loop import Envs, Metrics, OffPolicyLearner, UpdateSchedule
from ...control.noise import PersistentNoise
from ...control.reward_scale import ErrorScale, next_scale, ordinary_scale
from ...networks.learner import seeded
from ...networks.tensors import to_arrays
from .diagnostics import diagnose
from .networks import Networks
from .objectives import actor_loss, critic_losses, read_batch, value_targets

_ACTOR_DELAY = 2
"""Critic updates for each of the actor's, as in TD3."""
_TARGET_RATE = 0.04
"""Polyak's rate. It is eight times TD3's, so that values spread within a few thousand steps."""
_LONGEST_BURST = 100
"""The most steps for which a random action is held: long enough to build up a swing."""
_STATISTICS_EVERY = 100
"""Steps between updates of the running statistics."""
_REVIEWED_ROWS = 512
"""The sample behind one point of the diagnostics' curves."""
_MAX_ROWS, _MAX_REPLAY_BYTES = 1_000_000, 2 * 2**30
"""Limits on the default replay buffer."""
_RECENT_EPISODES = 5
"""The curve of exploring returns is a mean over this many."""
_SCALE_GROWTH = 0.01
"""The reward scale reads the whole replay, so it also waits for this share of new rows."""


class DHPG(OffPolicyLearner):
    """Trains `networks` in place.

    Args:
        rows: How many transitions the run may see, which sizes the replay buffer.
    """

    def __init__(self, envs: Envs, networks: Networks, rows: int, seed: int) -> None:
        settings, codec = networks.settings, networks.codec
        fitting = _MAX_REPLAY_BYTES // (2 * codec.size * codec.dtype.itemsize)
        capacity = settings.replay or min(max(rows, 2), _MAX_ROWS, fitting)
        super().__init__(
            envs, UpdateSchedule(settings.warm_up, settings.updates_per_step, capacity), seed
        )
        self.networks, self.settings = networks, settings
        self.slow_critics = TargetNetwork(networks.critics)
        with seeded(seed):
            self.error_scale = ErrorScale(networks.features.size, networks.actions.size)
        self.noise = PersistentNoise(
            envs.num_envs, networks.actions.size, settings.noise, _LONGEST_BURST
        )
        self.watch: Callable[[int], bool] = lambda _: False
        """Given the steps so far after every 100 rounds; training stops when it returns True."""
        self.offline_updates = 0
        """Rounds at the start that learn from saved experience and step no env."""
        self._rows_observed = 0
        self._largest_reward, self._scale_due = 0.0, 0
        self._curiosity = settings.curiosity
        self._untrained = not networks.features.count
        self._actor_weights = list(networks.actor.parameters())

    def build_optimisers(self) -> list[Optimizer]:
        networks, rate = self.networks, self.settings.rate
        critics, others = [*networks.critics.parameters()], [*networks.features.parameters()]
        if (image := networks.image) is not None:
            critics += image.critic.parameters()
            others += [*image.trained.parameters(), *image.model.parameters()]
        groups: list[Tree] = [{"params": critics}, {"params": others, "lr": rate / 2}]
        return [
            Adam(groups, rate, fused=True),
            Adam(self._actor_weights, rate / 2, fused=True),
            Adam(self.error_scale.parameters(), rate, fused=True),
        ]

    def load_offline_data(self, data: Transitions) -> None:
        """Begin with saved experience, and the updates that so many steps would have earned."""
        data = replace(data, truncated=~data.continues())[-self.schedule.capacity :]
        self.replay.add(
            replace(
                data, rewards=data.rewards.astype(float), success=None, successor_known=None
            ).columns()
        )
        self._update_statistics(data.rewards, at_once=True)
        self.offline_updates = int(len(data) * self.schedule.updates_per_step)
        self.schedule = replace(self.schedule, warm_up=-len(data))

    def update(self) -> Metrics:
        if self.updates_done >= self.offline_updates:
            return super().update()
        metrics = self.learn()
        self.gradient_steps += 1
        return metrics

    def choose(self, observations: Array) -> Array:
        unit: Array
        if self._untrained and self.env_steps < self.schedule.warm_up:
            unit = self.rng.uniform(-1, 1, (len(observations), self.networks.actions.size))
        else:
            unit = self.networks.policy(observations)
        return self.networks.actions.to_env(
            self.noise.perturb(unit, self.settings.bursts, self.rng)
        )

    def remember(self, step: Transitions) -> None:
        super().remember(step)
        self.noise.end_bursts(step.terminated | step.truncated)
        self._update_statistics(step.rewards, at_once=not self.gradient_steps)

    def learn(self) -> Metrics:
        networks, image = self.networks, self.networks.image
        if not self.gradient_steps:
            self._update_reward_scale()
        numbers = self.replay.draw(self.settings.batch, self.rng)
        outliers = self._largest_reward > networks.reward_unit
        with self._precision():
            batch = read_batch(networks, self.replay, numbers, self.stepper.envs.num_envs)
            mapped = None if image is None else image.map(batch.steps)
            targets = value_targets(networks, self.slow_critics.net, batch, self._curiosity)
            losses = critic_losses(
                networks, batch, mapped, targets, self.error_scale if outliers else None
            )
        critics, _, error_scale = self.optimisers
        total = torch.stack(list(losses.values())).sum()
        self.descend(total, critics, *([error_scale] if outliers else []))
        if self.gradient_steps % _ACTOR_DELAY == _ACTOR_DELAY - 1:
            with self._precision():
                loss = actor_loss(networks, batch.steps.features, mapped)
            self._improve_actor(loss)
        if image is not None and mapped is not None:
            image.soft_update(mapped, self.gradient_steps)
        return losses

    def review(self) -> Metrics:
        metrics = self.diagnostics()
        if self.stepper.returns:
            metrics["exploring_return"] = float(np.mean(self.stepper.returns[-_RECENT_EPISODES:]))
        self.finished = self.watch(self.env_steps)
        return metrics

    def diagnostics(self) -> dict[str, float]:
        """The value gap and the homomorphism errors, on rows spread over the replay buffer."""
        if not self.gradient_steps:
            return {}
        held = self.replay.numbers()
        found = diagnose(self.networks, self.experience(held[:: len(held) // _REVIEWED_ROWS + 1]))
        return {} if found is None else found.summary()

    def experience(self, numbers: Ints | None = None) -> Transitions:
        """These rows of the replay buffer, or all of them, oldest first."""
        numbers = self.replay.numbers() if numbers is None else numbers
        return Transitions(
            *(
                self.replay.read(f.name, numbers)
                for f in fields(Transitions)
                if f.default is not None
            )
        )

    def restore(self, checkpoint: Tree) -> None:
        """A checkpoint of the first release has no error scale, which then starts anew."""
        fresh = to_arrays(self.error_scale.state_dict(prefix="error_scale."))
        super().restore(checkpoint | {"weights": fresh | checkpoint["weights"]})

    def memory_to_tree(self) -> Tree:
        return super().memory_to_tree() | {
            "calibrated": self._rows_observed,
            "curiosity": self._curiosity,
        }

    def load_memory(self, tree: Tree) -> None:
        super().load_memory(tree)
        self._rows_observed, self._curiosity = tree["calibrated"], tree["curiosity"]

    def _update_statistics(self, rewards: Array, at_once: bool) -> None:
        """Update the reward scale, the features' moments and the weight of curiosity."""
        fresh = self.replay.added - self._rows_observed
        if float(abs(rewards).max()) > self._largest_reward or self.replay.added >= self._scale_due:
            self._update_reward_scale()
        if at_once or fresh >= _STATISTICS_EVERY:
            rows = self.replay.read("observations", self.replay.numbers(fresh))
            self.networks.features.observe(rows)
            self._rows_observed = self.replay.added
            if self._curiosity:
                self._curiosity = self.settings.curiosity * reward_sparsity(*self._rewards_seen())

    def _update_reward_scale(self) -> None:
        rewards, terminated = self._rewards_seen()
        scale = self.networks.reward_scale
        self._largest_reward = float(abs(rewards).max())
        self._scale_due = self.replay.added + _STATISTICS_EVERY + int(_SCALE_GROWTH * len(rewards))
        if self._untrained and not self.gradient_steps:
            scale.fill_(ordinary_scale(rewards, terminated))
        else:
            scale.fill_(next_scale(float(scale), rewards, terminated))

    def _rewards_seen(self) -> tuple[Array, Array]:
        held = self.replay.numbers()
        return self.replay.read("rewards", held), self.replay.read("terminated", held)

    def _improve_actor(self, loss: torch.Tensor) -> None:
        self.optimisers[1].zero_grad()
        loss.backward(inputs=self._actor_weights)  # Spares the critics' weight gradients.
        self.optimisers[1].step()
        self.slow_critics.soft_update(_TARGET_RATE)

    def _precision(self) -> torch.autocast:
        enabled = self.settings.precision == "bfloat16"
        return torch.autocast(self.device.type, torch.bfloat16, enabled)
