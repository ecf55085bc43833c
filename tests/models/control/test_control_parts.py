import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

from invmdp import InvmdpError
from invmdp.models.control.actions import ActionScale
from invmdp.models.control.actors import GaussianActor
from invmdp.models.control.critics import Critics, TargetNetwork
from invmdp.models.control.curiosity import crowding_penalty, reward_sparsity
from invmdp.models.control.features import ObservationFeatures
from invmdp.models.control.loop import VectorStepper, vectorise
from invmdp.models.control.noise import PersistentNoise
from invmdp.models.control.replay import ReplayBuffer, n_step_returns
from invmdp.models.control.reward_scale import (
    ErrorScale,
    compress,
    expand,
    next_scale,
    ordinary_scale,
    weighted_loss,
)


class Counter(gym.Env):
    """Counts to three, in one reused buffer."""

    observation_space = spaces.Box(0, 3, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, reward=1.0):
        self.count, self.reward = np.zeros(1, np.float32), reward

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, self.reward, bool(self.count[0] == 3), False, {}


def test_a_rollout_invents_no_edge_across_a_reset():
    stepper = VectorStepper(vectorise([Counter(), Counter()]), 0)
    steps = [stepper.step(np.zeros((2, 1), np.float32)) for _ in range(4)]
    edges = [(s.observations[1, 0], s.next_observations[1, 0], s.terminated[1]) for s in steps]
    assert edges == [(0, 1, False), (1, 2, False), (2, 3, True), (0, 1, False)]
    assert stepper.returns == [3, 3]


def test_a_rollout_refuses_next_step_resets_and_broken_rewards():
    with pytest.raises(InvmdpError, match="SAME_STEP"):
        VectorStepper(gym.vector.SyncVectorEnv([Counter]), 0)
    with pytest.raises(InvmdpError, match="not finite"):
        VectorStepper(vectorise([Counter(np.nan)]), 0).step(np.zeros((1, 1), np.float32))


@pytest.mark.parametrize("envs", [1, 3])
def test_n_step_returns_match_a_plain_loop_after_the_ring_turns(envs):
    rng, total, steps, discount = np.random.default_rng(0), 120, 4, 0.9
    rewards, terminated, truncated = rng.normal(size=total), *(rng.random((2, total)) < 0.15)
    replay = ReplayBuffer(50)
    for rows in np.arange(total).reshape(-1, envs):
        replay.add(
            {"rewards": rewards[rows], "terminated": terminated[rows], "truncated": truncated[rows]}
        )
    found = n_step_returns(replay, replay.numbers(), steps, discount, envs)
    for place, first in enumerate(range(70, total)):
        expected, weight = 0.0, 1.0
        for row in range(first, total, envs)[:steps]:
            expected, weight = expected + weight * rewards[row], weight * discount
            if terminated[row] or truncated[row]:
                break
        assert found.returns[place] == pytest.approx(expected)
        assert found.discounts[place] == pytest.approx(0 if terminated[row] else weight)
        assert found.last[place] == row


@pytest.mark.parametrize(("capacity", "first"), [(None, 3), (2, 5), (20, 3)])
def test_a_saved_buffer_keeps_its_latest_rows_in_order(capacity, first):
    replay = ReplayBuffer(4)
    for value in range(7):
        replay.add({"x": np.array([value])})
    restored = ReplayBuffer.from_tree(replay.to_tree(), capacity)
    assert restored.read("x", restored.numbers()).tolist() == list(range(first, 7))
    assert set(restored.sample(50, np.random.default_rng(0))["x"]) == set(range(first, 7))


def test_asymmetric_and_pinned_bounds_scale_both_ways():
    space = spaces.Box(np.float32([[0.1, -7, 2]]), np.float32([[0.7, -3, 2]]))
    scale, unit = ActionScale(space), np.array([[-1, 1, 0], [0.5, 0, 0]])
    actions = scale.to_env(unit)
    assert all(space.contains(action) for action in actions)
    np.testing.assert_allclose(actions[:, 0], [[0.1, -3, 2], [0.55, -5, 2]], rtol=1e-6)
    np.testing.assert_allclose(scale.to_unit(actions), unit, atol=1e-6)
    with pytest.raises(InvmdpError, match="bounded"):
        ActionScale(spaces.Box(-np.inf, 1, (1,)))


def test_the_gaussian_actor_gives_the_density_of_its_samples():
    torch.manual_seed(0)
    actor, features = GaussianActor(3, 2, 8), torch.randn(20, 3)
    actions, log_density = actor.sample(features)
    mean, log_spread = actor.net(features).chunk(2, dim=1)
    law = torch.distributions.Normal(mean, log_spread.exp())
    law = torch.distributions.TransformedDistribution(law, torch.distributions.TanhTransform())
    torch.testing.assert_close(log_density, law.log_prob(actions).sum(1), atol=1e-3, rtol=1e-3)


def test_a_slow_copy_moves_by_its_rate():
    critics = Critics(2, 1, 4)
    slow, before = TargetNetwork(critics), critics.last.bias.detach().clone()
    critics.last.bias.data += 1
    slow.soft_update(0.25)
    torch.testing.assert_close(slow.net.last.bias, before + 0.25)


def test_features_are_standardised_whatever_the_units():
    rows = np.random.default_rng(0).normal([1e4, 0, 7], [10, 1e-4, 0], (300, 3))
    features = ObservationFeatures(spaces.Box(-np.inf, np.inf, (3,), np.float64))
    for part in np.split(rows, [1, 100]):
        features.observe(part)
    scaled = features(torch.tensor(rows)).numpy()
    np.testing.assert_allclose([scaled.mean(0), scaled.std(0)], [[0, 0, 0], [1, 1, 0]], atol=1e-3)


def test_bursts_take_their_share_of_the_steps():
    noise, rng = PersistentNoise(50, 1, 0.0, 100), np.random.default_rng(0)
    actions = np.array([noise.perturb(np.zeros((50, 1)), 0.25, rng) for _ in range(1000)])
    assert (actions != 0).mean() == pytest.approx(0.25, abs=0.04)


def test_curiosity_favours_rare_states_until_rewards_speak():
    crowding = crowding_penalty(torch.cat([torch.linspace(0, 1, 20), torch.tensor([9.0])])[:, None])
    assert crowding.argmin() == 20
    going_on = np.zeros(400, bool)
    assert reward_sparsity(np.full(400, -1.0), going_on) == 1
    assert reward_sparsity(np.arange(400.0), going_on) == 0


def test_the_reward_unit_passes_over_outliers_but_not_over_a_sparse_reward():
    dense, last = np.linspace(-1, 0.5, 200), np.arange(200) == 199
    assert ordinary_scale(dense, last) == 1
    assert ordinary_scale(np.where(last, -1000, dense), last) == 1
    assert ordinary_scale(np.where(last, -1000, dense), np.zeros(200, bool)) == 1
    assert ordinary_scale(50.0 * last, last) == 50
    assert ordinary_scale(np.where(last, 1000, dense), last) == 1000
    assert ordinary_scale(0 * dense, last) == 0


def test_the_reward_unit_shrinks_only_if_an_outlier_had_set_it():
    rewards, crashed = np.array([0, -100.0, 0, 1]), np.array([False, True, False, False])
    assert next_scale(0, rewards[:3], crashed[:3]) == 100
    assert next_scale(100, rewards, crashed) == 1
    assert next_scale(100, rewards[2:], crashed[2:]) == 100


def test_compression_spares_ordinary_rewards_and_can_be_undone():
    values = torch.tensor([-1e4, -1, -0.3, 0, 0.7, 2, 50], dtype=torch.float64)
    assert compress(values)[1:5].tolist() == values[1:5].tolist()
    assert compress(values).abs().max() < 11
    torch.testing.assert_close(expand(compress(values, 3), 3), values)


def test_weighting_by_the_error_scale_keeps_the_mean_of_a_rare_large_outcome():
    """One state pays 0.5 for sure; the other pays 1, but −20 one time in twenty."""
    torch.manual_seed(0)
    risky = (torch.arange(40) >= 20).long()
    targets = torch.where(torch.arange(40) == 39, -20.0, 0.5 + 0.5 * risky)
    scale, values = ErrorScale(1, 1), torch.zeros(2, requires_grad=True)
    optimiser = torch.optim.Adam([{"params": scale.parameters()}, {"params": values, "lr": 0.1}])
    for _ in range(800):
        errors = values[risky].detach() - targets
        weights, loss = scale(risky[:, None].float(), torch.zeros(40, 1), errors)
        optimiser.zero_grad()
        (loss + weighted_loss(values[risky], errors, weights)).backward()
        optimiser.step()
    assert values.tolist() == pytest.approx([0.5, targets[20:].mean().item()], abs=0.05)
    assert weights[0] == 1
    assert 0.5 / weights[-1].sqrt() == pytest.approx(errors[20:].abs().mean().item(), rel=0.1)
