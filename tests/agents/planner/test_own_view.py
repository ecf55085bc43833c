"""Learning and playing from what a MiniGrid env itself shows, checked against the true level."""

from contextlib import suppress

import gymnasium as gym
import numpy as np
import pytest
from grid_fixtures import Drawn, Room
from minigrid import wrappers
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Wall

import invmdp
from invmdp import InvmdpError, NotExploredError, play
from invmdp.agents.planner.agent import PlannerAgent
from invmdp.contracts.cells import UNSEEN
from invmdp.experiments.oracles.layout_search import shortest_solution
from invmdp.experiments.reproductions.layouts.variants import VARIANTS
from invmdp.experiments.reproductions.views.targets import Sealed

DOOR_KEY = "MiniGrid-DoorKey-6x6-v0"


@pytest.fixture(scope="module")
def tree():
    return invmdp.train_planner(Sealed(gym.make(DOOR_KEY))).to_tree()


@pytest.fixture
def agent(tree):
    return PlannerAgent.from_tree(tree)


def level(picture, mission="get to the goal", **legend):
    env = Drawn(picture.split(), mission, legend)
    env.max_steps = 300
    return env


def wins(agent, env, episodes=5):
    return all(play(agent, env, seed).total_reward > 0 for seed in range(episodes))


def test_rules_from_a_sealed_env_solve_larger_layouts(agent):
    assert wins(agent, Sealed(gym.make("MiniGrid-DoorKey-16x16-v0")))
    assert (
        agent.summary()["observation"] == "the agent's own 7×7 view, with the direction and mission"
    )


@pytest.mark.parametrize("name", ["shuffled-actions", "jump", "sidestep", "slip-0.9"])
def test_the_map_and_the_pose_on_it_are_true_under_any_rules(name):
    env, rng = VARIANTS[name](), np.random.default_rng(0)
    agent = invmdp.train_planner(Sealed(VARIANTS[name]()), steps=1200)
    perceive, world = agent.navigator.model.perceive, env.unwrapped
    for seed in range(3):
        percept, done = perceive(env.reset(seed=seed)[0]), False
        for action in rng.integers(env.action_space.n, size=120).tolist():
            if not done:
                observation, _, done, _, _ = env.step(action)
                percept = perceive.after(percept, action, observation)
        state, truth = perceive.state(percept), world.grid.encode().transpose(1, 0, 2)
        seen = np.argwhere(state.cells[..., 0] != UNSEEN)
        there = seen - state.pose[:2] + world.agent_pos[::-1]
        assert len(seen) > 12
        assert np.array_equal(state.cells[tuple(seen.T)], truth[tuple(there.T)])


def test_moving_is_told_from_standing_still_in_a_bare_room():
    env = Sealed(gym.make("MiniGrid-Empty-16x16-v0"))
    agent = invmdp.train_planner(env)
    assert "%" not in agent.navigator.rules()
    assert play(agent, env).steps < 60


@pytest.mark.parametrize(
    ("wrap", "words"),
    [
        (wrappers.ImgObsWrapper, "own 7×7 view"),
        (wrappers.OneHotPartialObsWrapper, "own 7×7 view"),
        (lambda env: wrappers.ViewSizeWrapper(env, 3), "own 3×3 view"),
        (wrappers.FullyObsWrapper, "no inventory"),
        (wrappers.SymbolicObsWrapper, "no inventory"),
    ],
)
def test_a_wrapped_env_is_learned_and_played_from_its_own_observations(wrap, words, tmp_path):
    env = wrap(gym.make(DOOR_KEY))
    invmdp.train_planner(env, steps=2500).save(tmp_path)
    assert words in (agent := invmdp.load(tmp_path)).summary()["observation"]
    assert wins(agent, env)


def test_a_bare_image_takes_a_goal_in_words(agent):
    env = wrappers.ImgObsWrapper(gym.make(DOOR_KEY))
    assert play(agent, env, 0, "pick up the key").success
    assert env.unwrapped.carrying.type == "key"


def test_rules_from_either_view_serve_the_other(agent, learned):
    assert wins(agent, invmdp.make("MiniGrid-DoorKey-8x8-v0"))
    privileged = learned("DoorKey-6x6-v0")
    assert wins(privileged, gym.make("MiniGrid-DoorKey-8x8-v0"))
    assert "the whole grid" in privileged.summary()["observation"]
    assert "own 7×7 view" in privileged.summary()["observation"]


def test_a_pinned_layout_is_mapped_too():
    env = invmdp.make(DOOR_KEY, layout=2, view="partial")
    assert wins(agent := invmdp.train_planner(env, steps=2000), env, 1)
    assert agent.summary()["model"] == "local"


def test_a_plan_needs_the_goal_on_the_map(agent):
    observation, _ = level("####### #>.D.G# #######", D=lambda: Door("red")).reset()
    with pytest.raises(NotExploredError, match="use `act`"):
        agent.plan(observation)


def test_shortest_is_claimed_only_where_nothing_unknown_could_be_shorter(agent):
    claims = []
    for seed in range(12):
        env = gym.make(DOOR_KEY)
        observation, done = env.reset(seed=seed)[0], False
        agent.reset()
        while not done:
            action = agent.act(observation)
            with suppress(NotExploredError):
                plan = agent.plan(observation)
                claims.append(plan.shortest)
                assert not plan.shortest or len(plan) == shortest_solution(env.unwrapped).steps
            observation, _, done, _, _ = env.step(action)
    assert set(claims) == {True, False}


def test_unreachable_is_said_only_once_all_has_been_seen(agent):
    env = level("########### #>........# #.######### #.#G....... ###########")
    with pytest.raises(NotExploredError):
        agent.plan(env.reset()[0])
    episode = play(agent, env)
    assert not episode.success
    assert episode.steps > 8
    assert "unreachable" in episode.gave_up


def test_the_way_to_a_view_is_unblocked_without_destroying_anything():
    legend = {"B": lambda: Box("red"), "D": lambda: Door("blue"), "K": lambda: Key("blue")}
    legend |= {"L": lambda: Door("blue", is_locked=True), "A": lambda: Ball("green")}
    picture = "########## #>.BD.AL.# #...#K.#G# ##########"
    agent = invmdp.train_planner(level(picture, **legend), steps=4000)
    assert play(agent, env := level(picture, **legend)).success
    assert "box" in [thing.type for thing in [*env.grid.grid, env.carrying] if thing]


class Moving(Room):
    """The goal lies at the far end until the agent is well past the middle, and then behind it."""

    def __init__(self):
        super().__init__(width=20)

    def furnish(self):
        self.grid.set(18, 2, Goal())
        self.grid.set(12, 1, Wall())

    def judge(self, reward, terminated):
        if self.agent_pos[0] == 10 and self.grid.get(18, 2):
            self.grid.set(18, 2, None)
            self.grid.set(3, 3, Goal())
        return reward, terminated


def test_the_map_is_corrected_when_something_has_moved_out_of_sight(agent):
    assert wins(agent, Moving(), 1)
    assert agent.summary()["all_changes_local"]
    assert wins(agent, Moving(), 5)
    assert not agent.summary()["all_changes_local"]


def test_resetting_only_the_env_spoils_nothing(agent):
    env, rules = gym.make(DOOR_KEY), agent.navigator.rules()
    for seed in range(20):
        (observation, _), done = env.reset(seed=seed), False
        for _ in range(5 if seed % 2 else 100):
            if not done:
                observation, _, done, _, _ = env.step(agent.act(observation))
        assert done or seed % 2
    assert agent.summary()["all_changes_local"]
    assert agent.navigator.rules() == rules


def test_a_plan_after_a_step_that_changed_no_view_starts_from_the_new_place(agent):
    env = level(" ".join(["#" * 22, "#>" + "." * 18 + "G#", "#" * 22]))
    (observation, _), lengths = env.reset(), []
    for _ in range(18):
        observation = env.step(agent.act(observation))[0]
        with suppress(NotExploredError):
            lengths.append((len(agent.plan(observation)), 20 - env.agent_pos[0]))
    assert lengths
    assert all(planned == true for planned, true in lengths)


def test_what_the_view_cannot_tell_is_refused(agent):
    observation, _ = gym.make(DOOR_KEY).reset(seed=0)
    for goal in ("1,1", observation):
        for ask in (agent.plan, agent.act):
            with pytest.raises(InvmdpError, match="does not tell rows and columns"):
                ask(observation, goal)
    with pytest.raises(InvmdpError, match="only frames that show the whole state"):
        agent.label([observation, observation])
    with pytest.raises(InvmdpError, match="unknown `view`"):
        invmdp.make(DOOR_KEY, view="half")
    with pytest.raises(InvmdpError, match="MiniGrid envs only"):
        invmdp.make("Taxi-v4", view="partial")


def test_a_small_picture_is_not_taken_for_minigrid():
    env = gym.wrappers.TransformObservation(
        gym.make("FrozenLake-v1", is_slippery=False),
        lambda state: np.uint8(255 * (np.arange(48) // 3 == state).reshape(4, 4, 3)),
        gym.spaces.Box(0, 255, (4, 4, 3), np.uint8),
    )
    agent, start = invmdp.train_planner(env), env.reset()[0]
    assert len(agent.plan(start, env.observation(3))) == 3
    assert agent.summary()["observation"] == "Box[4, 4, 3]"
