"""`fit`: signals, checkpoints, divergence, trainer options and DDP."""

import signal

import numpy as np
import pytest
import torch

import invmdp
from invmdp import InvmdpError, Monitor
from invmdp.models.networks.learner import Learner, seeded
from invmdp.models.networks.training import fit
from invmdp.storage.trees import load_tree

TWO_PROCESSES = {"devices": 2, "strategy": "ddp"}


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


class Regression(Learner):
    """Learns y = 3x. At the update `event[0]` its process gets `event[1]`: a signal or a NaN."""

    supports_ddp = True
    updates_per_step = 10

    def __init__(self, event=(None, None), slope=3.0):
        super().__init__()
        self.line, self.event = torch.nn.Linear(1, 1), event
        self.register_buffer("slope", torch.tensor(slope), persistent=False)
        self.updates_here = 0

    def build_optimisers(self):
        return [torch.optim.Adam(self.parameters(), 0.1)]

    def update(self):
        x = torch.randn(8, 1)
        if self.updates_done == self.event[0] and self.global_rank == 0:
            if self.event[1] == "nan":
                x = x * torch.nan
            else:
                signal.raise_signal(self.event[1])
        self.descend(loss := (self.line(x) - self.slope * x).square().mean())
        self.updates_here += 1
        self.drawn = x[0]
        return {"loss": loss}

    def review(self):
        if self.trainer.world_size == 1:
            return {}
        weights, draws = (self.all_gather(v) for v in (self.line.weight, self.drawn))
        return {"weight_gap": weights.std(), "draw_gap": draws.std()}


class Curves(Monitor):
    def __init__(self, folder=None):
        super().__init__(folder)
        self.points, self.notes = [], []

    def log(self, metrics):
        self.points.append(dict(metrics))

    def note(self, text):
        self.notes.append(text)


def train(monitor, event=(None, None), seed=0, slope=3.0, updates=100, **options):
    with seeded(seed):
        fit(learner := Regression(event, slope), updates, "line", monitor, options)
    return learner


def weights(learner):
    return [each.tolist() for each in learner.parameters()]


@pytest.fixture
def interruptible():
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, signal.default_int_handler) for number in numbers]
    yield
    assert all(signal.getsignal(number) is signal.default_int_handler for number in numbers)
    for number, handler in zip(numbers, before, strict=True):
        signal.signal(number, handler)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("event", [(0, signal.SIGINT), (33, signal.SIGINT), (49, signal.SIGTERM)])
def test_a_signal_saves_first_and_the_resumed_fit_equals_an_unbroken_one(event, tmp_path):
    unbroken = train(whole := Curves())
    with pytest.raises(KeyboardInterrupt):
        train(Curves(tmp_path), event)
    resumed = train(rest := Curves(tmp_path))
    assert resumed.updates_here == 99 - event[0]
    assert (weights(resumed), rest.points) == (weights(unbroken), whole.points)
    assert unbroken.line.weight.item() == pytest.approx(3, abs=0.1)


def test_divergence_stops_the_fit_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(InvmdpError, match="diverged by update 50"):
        train(Monitor(tmp_path), (44, "nan"), checkpoint_seconds=0)
    kept = load_tree(tmp_path / "line.safetensors")["learner"]
    assert kept["updates_done"] == 40
    assert all(np.isfinite(array).all() for array in kept["weights"].values())


@pytest.mark.parametrize("env", ["invmdp/SmallRooms-v0", "invmdp/PointMass-v0"])
def test_a_learner_that_acts_blames_its_own_divergence_not_the_env(env):
    settings = {"skills": 2, "horizon": 3, "num_envs": 4, "steps": 4000, "updates_per_step": 0.5}
    with pytest.raises(InvmdpError, match="training diverged"):
        invmdp.discover_skills(env, method="diayn", learning_rate=1e20, **settings)


@pytest.mark.parametrize("change", [{"seed": 1}, {"slope": -2.0}])
def test_a_checkpoint_of_another_seed_or_other_data_is_not_resumed(change, tmp_path):
    train(Monitor(tmp_path))
    assert weights(train(later := Curves(tmp_path), **change)) == weights(
        train(Monitor(), **change)
    )
    assert "starting anew" in later.notes[0]


def test_one_monitor_can_watch_several_fits_of_one_name(tmp_path):
    first = Monitor(tmp_path)
    assert [train(first).updates_here for _ in range(2)] == [100, 100]
    again = Monitor(tmp_path)
    assert [train(again).updates_here for _ in range(3)] == [0, 0, 100]


def test_trainer_options_reach_lightning():
    assert train(Monitor(), max_steps=25).updates_done == 25
    assert train(Monitor(), limit_train_batches=2).updates_done == 20
    assert weights(train(Monitor(), precision="bf16-mixed")) != weights(train(Monitor()))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"devises": 2}, "devises"),
        ({"gradient_clip_val": 1}, "gradient clipping"),
        ({"num_nodes": 2}, "one machine"),
        ({"strategy": "fsdp"}, "'fsdp' is not supported"),
        ({"precision": "64-true"}, "64-true is not supported"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(InvmdpError, match=cause):
        train(Monitor(), **options)


@pytest.mark.usefixtures("interruptible")
def test_ddp_draws_apart_shares_weights_and_saves_at_ctrl_c(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(curves := Curves(tmp_path), (33, signal.SIGINT), **TWO_PROCESSES)
    assert [point["line/weight_gap"] for point in curves.points] == [0] * 4
    assert all(point["line/draw_gap"] > 0 for point in curves.points)
    assert train(Monitor(tmp_path)).updates_here == 60
    assert not torch.distributed.is_initialized()


def test_the_inverse_model_trains_under_ddp():
    curves, env = Curves(), invmdp.make("FrozenLake-v1", is_slippery=False)
    agent = invmdp.train_planner(env, model="neural", trainer=TWO_PROCESSES, monitor=curves)
    assert len(agent.plan(0).actions) == 6
    invmdp.train_planner(env, model="neural", monitor=(alone := Curves()))
    assert curves.points[-1] != alone.points[-1]


def test_the_exbmdp_encoder_trains_under_ddp():
    curves = Curves()
    agent = invmdp.learn_abstraction(
        "invmdp/ControlTableMixed-v0",
        steps=1500,
        exploration="uniform",
        abstraction_settings={"encoder": "neural"},
        trainer=TWO_PROCESSES | {"max_steps": 60},
        monitor=curves,
    )
    assert any(name.endswith("inverse_loss") for point in curves.points for name in point)
    assert (agent.summary()["encoder"], agent.n_states) == ("neural", 5)


def test_ddp_is_refused_where_a_learner_steps_an_env():
    with pytest.raises(InvmdpError, match="control cannot use DDP"):
        invmdp.train_controller("Pendulum-v1", steps=10, trainer=TWO_PROCESSES)
