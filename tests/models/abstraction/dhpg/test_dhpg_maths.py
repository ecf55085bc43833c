import numpy as np
import pytest
import torch
from gymnasium import spaces

from invmdp.models.abstraction.dhpg import losses
from invmdp.models.abstraction.dhpg.action_map import ActionMap
from invmdp.models.abstraction.dhpg.image import TransitionBatch
from invmdp.models.abstraction.dhpg.model import PredictedStep
from invmdp.models.abstraction.dhpg.networks import Networks
from invmdp.models.abstraction.dhpg.objectives import actor_loss
from invmdp.models.abstraction.dhpg.settings import DHPGSettings


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def random_map(n, axes):
    return ActionMap(torch.randn(n, axes), torch.rand(n, axes) - 0.5)


def test_the_action_map_is_a_bijection_whose_orientation_is_the_sign():
    g, actions = random_map(200, 3), (2 * torch.rand(200, 3) - 1).requires_grad_()
    torch.testing.assert_close(g.lift(g.apply(actions)), actions)
    torch.testing.assert_close(g.apply(g.lift(actions)), actions)
    torch.testing.assert_close(g.apply(torch.ones(200, 3)), g.sign)
    (slopes,) = torch.autograd.grad(g.apply(actions).sum(), actions)
    assert (slopes * g.sign > 0).all()


def exact_map(x):
    """The world below is symmetric under (x, a) → (−x, −a), and f(x) = |x|."""
    return ActionMap(x.detach(), 0.4 * x.abs().tanh())


def world_step(x, a):
    push = (a + 0.4 * x.tanh()) / (1 + 0.4 * a * x.tanh())
    return 0.9 * x + 0.3 * push, -(x**2) - 0.2 * push * x - 0.1 * push**2


def image_step(y, b):
    return (0.9 * y + 0.3 * b).abs(), -(y**2) - 0.2 * b * y - 0.1 * b**2


def policy_gradient(step, policy, start, weights, horizon=12):
    """Σₜ γᵗ ∇ₐQ(sₜ, a) ∇π(sₜ), each Q from a rollout; and the return."""

    def q(state, action, left):
        state, reward = step(state, action)
        return (
            reward + 0.9 * q(state, policy(state, weights.detach()), left - 1) if left else reward
        )

    state, values = start, []
    for t in range(horizon):
        action = policy(state, weights)
        values.append(0.9**t * q(state, action, horizon - 1 - t).mean())
        state = step(state, action)[0].detach()
    return torch.autograd.grad(sum(values), weights)[0], values[0]


def test_the_two_policy_gradients_agree_under_an_exact_homomorphism():
    weights = torch.tensor([-0.7, 0.2, -0.3], dtype=torch.float64, requires_grad=True)
    starts = 2 * torch.randn(64, 1, dtype=torch.float64)

    def abstract(y, w):
        return (w[0] * y + w[1] + w[2] * y.sin()).tanh()

    def lifted(x, w):
        return exact_map(x).lift(abstract(x.abs(), w))

    def unmirrored(x, w):
        return ActionMap(x.abs(), exact_map(x).shift).lift(abstract(x.abs(), w))

    in_image = policy_gradient(image_step, abstract, starts.abs(), weights)
    assert in_image[0].abs().min() > 0.01
    torch.testing.assert_close(policy_gradient(world_step, lifted, starts, weights), in_image)
    without_sign = policy_gradient(world_step, unmirrored, starts, weights)[0]
    assert (without_sign - in_image[0]).abs().max() > 0.1


def test_the_sign_posterior_is_bayes_rule_on_each_axis():
    n, axes, outcomes = 30, 2, 4
    parts = [*torch.randn(2, n, outcomes) / 3, *torch.randn(2, n, axes, outcomes)]
    prediction, g = PredictedStep(*parts), random_map(n, axes)
    actions, seen = 2 * torch.rand(n, axes) - 1, torch.randn(n, outcomes)
    misses = seen - prediction.mean(g.apply(actions))
    found = losses.sign_posterior(misses, actions, g, prediction)
    for axis in range(axes):
        scores = []
        for sign in (1, -1):
            logits = g.sign_logits.index_fill(1, torch.tensor(axis), sign)
            mean = prediction.mean(ActionMap(logits, g.shift).apply(actions))
            law = torch.distributions.Normal(mean, prediction.log_spread.exp())
            scores.append(law.log_prob(seen).sum(1))
        torch.testing.assert_close(found[:, axis], torch.stack(scores).softmax(0)[0])


def test_lax_distance_compares_states_under_one_abstract_action():
    """Two visits to one abstract state are at distance 0, whatever actions they took."""
    parts = [*torch.randn(2, 1, 5).expand(2, 2, 5), *torch.randn(2, 1, 1, 5).expand(2, 2, 1, 5)]
    prediction, actions = PredictedStep(*parts), torch.tensor([[0.9], [-0.4]])
    rest = (prediction.mean(actions), actions, prediction, torch.tensor(0.1), 0.7)
    together, apart = torch.zeros(2, 3), torch.tensor([[0.0, 0, 0], [3, 4, 0]])
    assert losses.lax_distances(together, *rest).tolist() == pytest.approx([0, 0], abs=1e-6)
    assert losses.lax_distances(apart, *rest).tolist() == pytest.approx([3.5, 3.5])


@pytest.mark.parametrize(
    ("gradient", "critics"), [("both", {"Q", "Q̄"}), ("abstract", {"Q̄"}), ("none", {"Q"})]
)
def test_each_switch_lets_its_own_critics_teach_the_actor(gradient, critics):
    box = spaces.Box(-1, 1, (2,), np.float32)
    networks = Networks(box, box, DHPGSettings(gradient=gradient))
    steps, image = TransitionBatch(*torch.rand(4, 16, 2)), networks.image
    actor_loss(networks, steps.features, image and image.map(steps)).backward()
    nets = {"Q": networks.critics, "Q̄": image and image.critic}
    assert {name for name, net in nets.items() if net and net.last.bias.grad is not None} == critics
