"""The multi-step inverse networks, and what the check may and may not say."""

from functools import partial

import numpy as np
import pytest
import torch
from coded_worlds import coded, open_grid, ring
from gymnasium import spaces

import invmdp
from invmdp.agents.exbmdp import check_encoder
from invmdp.contracts.monitor import Monitor
from invmdp.envs.hidden_table import HiddenTableEnv, NoiseBit
from invmdp.envs.recorder import collect
from invmdp.experiments.pictures.state_graph import StateGraph
from invmdp.experiments.reproductions.exbmdp.scoring import agreement
from invmdp.models.abstraction.exbmdp import learner
from invmdp.models.abstraction.exbmdp.frames import FrameTransitions
from invmdp.models.abstraction.exbmdp.scores import held_out_frames
from invmdp.models.abstraction.exbmdp.smoothing import smoothed, without_spurious_states
from invmdp.models.inverse.multistep import LaggedFrames, MultiStepNetwork, Replay
from invmdp.models.networks.frames import WIDTH, FrameEncoder

learn = partial(invmdp.train_planner, abstraction="exbmdp", exploration="uniform")


class Curves(Monitor):
    def __init__(self):
        super().__init__()
        self.names = set()

    def log(self, metrics):
        self.names |= {name.split("/")[1] for name in metrics}


@pytest.fixture
def longer_probes(monkeypatch):
    monkeypatch.setattr(learner, "UPDATES", 150)


def test_a_lamp_that_only_longer_lags_and_no_linear_map_show(longer_probes, tmp_path):
    env, curves = invmdp.make("invmdp/HiddenLamp-v0"), Curves()
    agent = learn(env, steps=3000, monitor=curves)
    summary = agent.summary()
    assert (summary["states"], summary["verdict"], summary["encoder"]) == (
        12,
        "consistent",
        "neural",
    )
    assert {"inverse_loss", "held_out_inverse_loss", "gain"} <= curves.names
    agent.save(tmp_path)
    assert agreement(invmdp.load(tmp_path).world.abstraction, env) > 0.99


def test_the_check_finds_the_lamp_behind_states_that_are_markov(longer_probes):
    env = invmdp.make("invmdp/HiddenLamp-v0")
    check = check_encoder(lambda x: x[:, :6].argmax(axis=1), collect(env, 3000), env)
    assert (check.verdict, check.consistency) == ("collapsed", 1)


def test_counts_find_the_lamp_in_a_table():
    env = HiddenTableEnv(invmdp.make("invmdp/HiddenLamp-v0").unwrapped.table, NoiseBit(12, 0.3))
    data = collect(env, 3000)
    verdicts = [check_encoder(lambda x, n=n: x % n, data, env).verdict for n in (6, 12)]
    assert verdicts == ["collapsed", "consistent"]


@pytest.mark.parametrize(
    ("table", "settings", "verdict"),
    [
        (ring(5), {"steps": 1500}, "inconclusive"),
        (ring(5), {"steps": 3000, "trainer": {"max_steps": 5}}, "inconclusive"),
        (ring(5, (1, 1)), {"steps": 3000}, "inconclusive"),
        (
            open_grid(5),
            {"steps": 3000, "abstraction_settings": {"objective": "one-step", "encoder": "linear"}},
            "collapsed",
        ),
    ],
    ids=["few steps", "few updates", "no control seen", "merged states"],
)
def test_no_plan_is_certain_over_states_that_did_not_pass(table, settings, verdict):
    agent = learn(env := coded(table), **settings)
    summary, start = agent.summary(), env.reset(seed=1)[0]
    assert summary["verdict"] == verdict
    assert ("failure" in summary) == (verdict == "collapsed" or summary["states"] == 1)
    for goal in (start, env.step(0)[0]):
        plan = agent.plan(start, goal)
        for each in (plan, agent.plan(start, goal, horizon=len(plan))):
            assert each.probability < 1
            assert not each.shortest


def test_a_plan_over_states_that_passed_can_be_certain():
    agent = learn(env := coded(ring(5)), steps=3000)
    plan = agent.plan(env.reset(seed=1)[0], env.step(0)[0])
    assert (plan.actions, plan.probability, plan.shortest) == ((0,), 1, True)


def test_states_that_exploration_has_not_finished_with():
    summary = learn(
        invmdp.make("invmdp/CombinationLock-v0", states=20, bits=20), steps=3000
    ).summary()
    assert summary["states"] < 20
    assert summary["verdict"] == "unfinished"


@pytest.mark.parametrize("slip", [0.0, 0.3])
@pytest.mark.parametrize("rate", [0.0, 0.06])
def test_smoothing_tells_misread_frames_from_random_moves(slip, rate):
    env, rng = HiddenTableEnv(open_grid(4), NoiseBit(16, 0), slip=slip), np.random.default_rng(0)
    data, n = collect(env, 8000), 8000
    true = np.r_[data.observations[0], data.next_observations]
    labels = np.where(rng.random(n + 1) < rate, rng.integers(16, size=n + 1), true)
    steps = FrameTransitions(np.arange(n), data.actions, np.zeros(n, int), 4, n + 1)
    assert np.mean(smoothed(labels, steps) != true) <= rate / 3 + 0.001


@pytest.mark.parametrize("slip", [0.0, 0.2])
def test_a_state_of_misread_frames_goes_and_a_rare_real_one_stays(slip):
    table = np.c_[open_grid(4), [0] * 4]
    table[0, 0] = 16
    data, n = collect(HiddenTableEnv(table, NoiseBit(17, 0), slip=slip), 8000), 8000
    true = np.r_[data.observations[0], data.next_observations]
    labels = np.where(np.arange(n + 1) % 200 < 4, 17, true)
    steps = FrameTransitions(np.arange(n), data.actions, np.zeros(n, int), 4, n + 1)
    assert set(without_spurious_states(labels, steps)) == set(range(17))


@pytest.mark.parametrize("works", [1.0, 0.1])
def test_a_switch_that_shows_as_a_magnitude_among_slow_distractors(works):
    flag, place = np.divmod(np.arange(10), 5)
    moves = [*(5 * flag + (place + by) % 5 for by in (1, -1)), 5 * (flag ^ (place == 0)) + place]
    env, rng = coded(np.array(moves), np.c_[np.eye(5)[place], 1 + flag]), np.random.default_rng(0)
    step = env.step

    def unreliable(action):
        env._scenery.codes[:, -1] *= rng.choice((-1, 1))
        env.table[2] = moves[2] if rng.random() < works else np.arange(10)
        return step(action)

    env.step = unreliable
    data, rotation = collect(env, 8000), env._scenery.rotation
    check = check_encoder(lambda x: (x @ rotation.T)[:, :5].argmax(axis=1), data, env)
    assert (check.verdict, check.consistency) == ("collapsed", 1)


def test_an_encoder_that_often_misreads_does_not_pass():
    env, rng = coded(open_grid(3), count=0), np.random.default_rng(0)

    def encode(frames):
        true = (frames @ env._scenery.rotation.T).argmax(axis=1)
        return np.where(rng.random(len(true)) < 0.05, rng.integers(9, size=len(true)), true)

    check = check_encoder(encode, collect(env, 3000), env)
    assert check.failed
    assert check.misread == pytest.approx(0.05 * 8 / 9, abs=0.015)


@pytest.mark.parametrize("objective", ["one-step", "acdf"])
def test_a_published_objective_keeps_the_codes_of_its_bottleneck(objective, monkeypatch, tmp_path):
    monkeypatch.setattr(learner, "UPDATES", 100)
    env, curves = coded(ring(3), count=2), Curves()
    own = {"objective": objective, "codes": 3, "lag": 1}
    learn(env, steps=2000, abstraction_settings=own, monitor=curves).save(tmp_path)
    agent = invmdp.load(tmp_path)
    assert agent.summary()["method"] == objective
    assert agreement(agent.world.abstraction, env) > 0.95
    assert ("forward_loss" in curves.names) == (objective == "acdf")


def test_pairs_stay_within_an_episode_and_on_their_side_of_the_split():
    class Watching(MultiStepNetwork):
        def forward(self, batch):
            seen[self.training] |= set(
                zip(batch.frames[batch.first].tolist(), batch.lags.tolist(), strict=True)
            )
            return torch.zeros(len(batch.first), 2), {}

    seen, frames = {True: set(), False: set()}, np.arange(60)
    actions, held_out = np.where(frames % 10 == 9, -1, frames % 2), frames // 12 == 2
    replay = Replay(spaces.Discrete(60), frames, actions, 2, held_out)
    examples = LaggedFrames(replay, 3, Watching, patience=1)
    network = examples.build_network()
    for _ in range(20):
        examples.losses(network)
    examples.review(network.eval())
    for training, pairs in seen.items():
        firsts = frames[held_out != training].tolist()
        assert pairs == {(t, lag) for t in firsts for lag in (1, 2, 3) if t % 10 + lag <= 9}


def test_whole_episodes_are_held_out_where_there_are_enough():
    sources = np.flatnonzero(np.arange(1200) % 100 != 99)
    steps = FrameTransitions(sources, 0 * sources, 0 * sources, 2, 1200)
    by_episode = held_out_frames(steps).reshape(12, 100)
    assert sorted(by_episode.sum(axis=1)) == [0] * 10 + [100] * 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (11, 99), (3, 83, 70), (2, 20, 21, 3)])
def test_every_pixel_of_any_frame_reaches_the_features(shape):
    space = spaces.Box(0, 255, shape, np.uint8)
    encoder = FrameEncoder(space, np.ones(space.low.size, bool))
    rows = torch.randn(4, space.low.size, requires_grad=True)
    features = encoder(rows)
    features.sum().backward()
    assert features.shape == (4, WIDTH)
    assert rows.grad.any(dim=0).all()


def test_pictures_place_a_frame_by_its_state_alone():
    agent = learn(env := coded(open_grid(3)), steps=3000)
    frames, infos = zip(*(env.reset(seed=seed) for seed in range(60)), strict=True)
    points, true = StateGraph.of(agent.world).points(np.array(frames)), [i["state"] for i in infos]
    cells = np.transpose(np.divmod(true, 3))
    drawn, real = (np.linalg.norm(each[:, None] - each, axis=2) for each in (points, cells))
    assert ((drawn == 0) == (real == 0)).all()
    assert np.corrcoef(drawn.ravel(), real.ravel())[0, 1] > 0.98
