import json

import gymnasium as gym
import numpy as np
import pytest
from coded_worlds import coded, open_grid, ring
from gymnasium.wrappers import TimeLimit
from PIL import Image

import invmdp
from invmdp.agents.exbmdp import check_encoder
from invmdp.contracts.errors import InvmdpError
from invmdp.envs.data.files import save_transitions
from invmdp.envs.distractors import Distracted
from invmdp.envs.hidden_table import HiddenTableEnv, NoiseBit
from invmdp.envs.recorder import collect
from invmdp.experiments.cli import main
from invmdp.experiments.pictures.exbmdp import attention

GRID = open_grid(4)
CELLS = np.transpose(np.divmod(np.arange(16), 4))
LINEAR = {"encoder": "linear"}


def learn(env, steps=4000, exploration="planned", seed=0, **own):
    settings = {"steps": steps, "exploration": exploration, "abstraction_settings": own}
    return invmdp.learn_abstraction(env, method="exbmdp", seed=seed, **settings)


def assert_exact(agent, env, n):
    resets = [env.reset(seed=10_000 + trial) for trial in range(20 * n)]
    states = agent.encode([seen for seen, _ in resets])
    assert len(set(zip(states, (info["state"] for _, info in resets), strict=True))) == n
    assert len(set(states)) == agent.n_states == n


class Clock(NoiseBit):
    def __init__(self, n_states, period):
        self.n_states, self.period = n_states, period
        self.space = gym.spaces.Discrete(n_states * period)

    def scatter(self, rng):
        self.time = int(rng.integers(self.period))

    def drift(self, rng):
        self.time = (self.time + 1) % self.period

    def show(self, state):
        return state + self.n_states * self.time


@pytest.mark.parametrize("mixed", ["", "Mixed"])
@pytest.mark.parametrize("name", ["Control", "Periodic", "SingleLoop", "DoubleLoop"])
def test_the_published_tables(name, mixed):
    env = invmdp.make(f"invmdp/{name}Table{mixed}-v0")
    agent = learn(env, 3200, "uniform")
    assert_exact(agent, env, env.unwrapped.table.shape[1])
    assert agent.summary()["verdict"] == "consistent"


@pytest.mark.parametrize(
    ("name", "objective", "lag", "states"),
    [
        ("Periodic", "ac-state", 30, 4),
        ("Periodic", "acdf", 2, 5),
        ("Control", "one-step", None, 4),
        ("Control", "ac-state", 2, 5),
        ("DoubleLoop", "acdf", 12, 5),
        ("DoubleLoop", "acdf", 13, 10),
    ],
)
def test_weaker_objectives_fail_where_the_paper_says(name, objective, lag, states):
    agent = learn(f"invmdp/{name}Table-v0", 3200, "uniform", objective=objective, lag=lag)
    assert agent.n_states == states


WORLDS = {
    "coordinates": lambda: coded(GRID, CELLS),
    "binary code with slip": lambda: coded(
        GRID, np.arange(16)[:, None] >> np.arange(4) & 1, slip=0.2
    ),
    "distractors fixed for an episode": lambda: TimeLimit(coded(GRID, memory=1.0), 50),
    "even ring": lambda: coded(ring(6)),
    "even ring as a category": lambda: HiddenTableEnv(ring(6), NoiseBit(6, 0.25)),
    "category with slip": lambda: HiddenTableEnv(GRID, NoiseBit(16, 0.1), slip=0.2),
    "category with a clock": lambda: HiddenTableEnv(GRID, Clock(16, 3)),
    "images": lambda: invmdp.make("invmdp/PeriodicTrack-v0", copies=3),
}


@pytest.mark.parametrize("name", WORLDS)
def test_other_codes_and_distractors(name):
    env = WORLDS[name]()
    agent = learn(env)
    assert_exact(agent, env, env.unwrapped.table.shape[1])
    assert agent.summary()["verdict"] == "consistent"
    assert agent.summary()["env_steps"] <= 4000


def test_planned_exploration_opens_a_lock_that_random_actions_do_not():
    lock = {"states": 20, "bits": 64}
    env = invmdp.make("invmdp/CombinationLock-v0", **lock)
    assert learn(env, 6000, "uniform", **LINEAR).n_states < 15
    assert_exact(learn(env, 6000), invmdp.make("invmdp/CombinationLock-v0", start=None, **lock), 20)


def test_exploring_actions_say_nothing_on_the_distractors():
    class Watched(gym.Wrapper):
        def step(self, action):
            outcome = self.env.step(action)
            log.append((action, *outcome[0][-24:]))
            return outcome

    log = []
    learn(Watched(Distracted(HiddenTableEnv(GRID, NoiseBit(16, 0), slip=0.1), count=24)), 8000)
    actions, bits = np.array(log)[2001:, 0].astype(int), np.array(log)[2000:-1, 1:]
    correlations = np.corrcoef(np.eye(4)[actions].T, bits.T)[:4, 4:]
    assert np.abs(correlations).max() < 5 / np.sqrt(len(actions))


@pytest.mark.parametrize("scenery", ["category", "vector"])
def test_a_world_that_ignores_actions_has_one_state(scenery):
    table = ring(5, (1, 1))
    env = coded(table) if scenery == "vector" else HiddenTableEnv(table, NoiseBit(5, 0.25))
    summary = learn(env, 20_000, "uniform").summary()
    assert (summary["states"], summary["verdict"]) == (1, "uncontrolled")
    assert "failure" not in summary


@pytest.mark.parametrize(
    ("name", "layout"), [("FrozenLake-v1", None), ("MiniGrid-DoorKey-5x5-v0", 3)]
)
def test_a_world_without_distractors_loses_nothing(name, layout):
    env = invmdp.make(name, layout)
    plain = invmdp.learn_abstraction(env, method="identity", steps=8000)
    assert learn(env, 8000).n_states == plain.summary()["states"]


def test_the_check_tells_collapsed_and_shattered_from_right():
    env = Distracted(HiddenTableEnv(GRID, NoiseBit(16, 0), slip=0.1), count=12)
    data = collect(env, 5000, seed=1)
    encoders = {
        "right": lambda x: x[:, :16].argmax(axis=1),
        "constant": lambda x: np.zeros(len(x), int),
        "row only": lambda x: x[:, :16].argmax(axis=1) // 4,
        "two joined": lambda x: x[:, :16].argmax(axis=1) % 15,
        "with a bit": lambda x: x[:, :16].argmax(axis=1) + 16 * x[:, 16],
        "everything": lambda x: x @ 2.0 ** np.arange(28),
    }
    verdicts = [check_encoder(encode, data, env).verdict for encode in encoders.values()]
    assert verdicts == ["consistent", *["collapsed"] * 3, *["shattered"] * 2]


def test_a_goal_is_an_observation_whatever_its_distractors_show(tmp_path):
    env = coded(GRID)
    invmdp.train_planner(env, abstraction="exbmdp", steps=3000).save(tmp_path)
    agent = invmdp.load(tmp_path)
    for seed in range(20):
        (goal, wanted), (start, info) = env.reset(seed=100 + seed), env.reset(seed=seed)
        actions = agent.plan(start, goal).actions
        assert len(actions) == np.abs(CELLS[info["state"]] - CELLS[wanted["state"]]).sum()
        assert [info, *(env.step(a)[-1] for a in actions)][-1] == wanted


def test_a_seed_repeats():
    first, again = (learn(coded(GRID, slip=0.1), 3000, seed=5) for _ in range(2))
    assert first.summary() == again.summary()
    assert np.array_equal(first.abstraction.encoder.centres, again.abstraction.encoder.centres)


def test_the_three_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lake = {"env": "FrozenLake-v1", "env_kwargs": {"is_slippery": False}, "count": 8}
    world = ["invmdp/Distracted-v0", "--kwargs", json.dumps(lake)]
    save_transitions("steps.npz", collect(invmdp.make(world[0], **lake), 8000))
    commands = {
        "abstract": ["--data", "steps.npz"],
        "plan": [*world, "--abstraction", "exbmdp", "--steps", "4000"],
        "skills": [*world, "--abstraction", "exbmdp", "--data", "steps.npz", "--horizon", "6"],
    }
    summaries = {}
    for name, options in commands.items():
        assert main([name, *options, "--out", name]) == 0
        summaries[name] = json.loads((tmp_path / name / "summary.json").read_text())
    assert (summaries["abstract"]["states"], summaries["abstract"]["env_steps"]) == (16, 0)
    assert (summaries["plan"]["success_rate"], summaries["plan"]["mean_steps_to_goal"]) == (1, 6)
    assert summaries["skills"]["effective_skills"] == pytest.approx(16, abs=0.5)
    for picture in ("latent_graph", "attention"):
        assert np.array(Image.open(tmp_path / "abstract" / f"{picture}.png")).std() > 10


def test_a_failed_check_fails_the_command(tmp_path, capsys):
    options = ["--abstraction_settings.objective=ac-state", "--out", str(tmp_path / "run")]
    assert main(["abstract", "invmdp/PeriodicTable-v0", *options]) != 0
    assert "collapsed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("Pendulum-v1", {}, "Discrete actions"),
        ("FrozenLake-v1", {"steps": 10}, "at least 100 steps"),
        ("FrozenLake-v1", {"objective": "forward"}, "unknown objective 'forward'"),
        ("FrozenLake-v1", {"lag": "far"}, "`lag` must be"),
        ("FrozenLake-v1", {"states": 3}, "unknown setting 'states'"),
        (coded(GRID, np.full((16, 1), np.nan)), {}, "NaN"),
    ],
)
def test_bad_input_is_named(env, settings, message):
    with pytest.raises(InvmdpError, match=message):
        learn(env, **settings)


@pytest.mark.parametrize("name", ["invmdp/ControlTable-v0", "FrozenLake-v1", "CliffWalking-v1"])
def test_a_table_of_categories_survives_saving(name, tmp_path):
    env = invmdp.make(name)
    agent, categories = learn(env, 3000), np.arange(env.observation_space.n)
    agent.save(tmp_path)
    assert np.array_equal(invmdp.load(tmp_path).encode(categories), agent.encode(categories))


def test_exploration_goes_on_while_categories_are_still_new():
    class Scattered(Clock):
        def drift(self, rng):
            self.scatter(rng)

    agent = learn(HiddenTableEnv(GRID, Scattered(16, 50)), None)
    states = agent.encode(np.arange(800)).reshape(50, 16)
    assert (states == states[0]).all()
    assert sorted(states[0]) == list(range(16))


def test_a_failure_on_real_numbers_names_continuous_states_as_a_cause():
    assert "continuous" in learn("CartPole-v1", 600, **LINEAR).summary()["failure"]


def test_no_attention_is_drawn_dark():
    frames = np.random.default_rng(0).integers(256, size=(501, 8, 8), dtype=np.uint8)
    steps = {"observations": frames[:-1], "next_observations": frames[1:]}
    data = steps | {"actions": np.arange(500) % 7 % 2}
    agent = invmdp.learn_abstraction(data=data, method="exbmdp", abstraction_settings=LINEAR)
    (heat,) = attention(agent.abstraction).axes[1].images
    assert not heat.norm(heat.get_array()).any()
