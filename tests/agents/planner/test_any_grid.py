"""Planning in a user's own gridworld, with no adapter."""

import dungeon
import numpy as np
import pytest
from dungeon import DOOR, EXIT, FLOOR, GEM, HOLE, KEY, RUG, WALL, Dungeon
from scipy.sparse.csgraph import shortest_path

import invmdp
from invmdp.contracts.errors import InvmdpError
from invmdp.contracts.step import Step
from invmdp.envs.recorder import collect
from invmdp.envs.worlds.rooms import SMALL_ROOMS

SIMPLE = (WALL, WALL, WALL, GEM, RUG, HOLE, EXIT)


class Counted(Dungeon):
    n_steps = 0

    def step(self, action):
        self.n_steps += 1
        return super().step(action)


def fewest_moves(env, goal=None):
    cells = np.argwhere(~np.isin(env.cells, (WALL, HOLE, EXIT if goal else WALL))).tolist()
    near = np.abs(np.array(cells)[:, None] - cells).sum(axis=2) == 1
    goal = goal or np.argwhere(env.cells == EXIT)[0].tolist()
    return shortest_path(near, indices=cells.index(list(env.place)))[cells.index(goal)]


def check_shortest(agent, env):
    for seed in range(10):
        env.reset(seed=seed)
        if np.isfinite(least := fewest_moves(env)):
            episode = invmdp.play(agent, env, seed)
            assert (episode.success, episode.steps) == (True, least)


@pytest.mark.parametrize(
    "encode",
    [dungeon.sinking, dungeon.three_channels, dungeon.in_dict, dungeon.undrawn, dungeon.torch_lit],
)
def test_new_layouts_of_another_size_are_solved_after_loading(encode, tmp_path):
    agent = invmdp.train_planner(env := Counted(encode, things=SIMPLE), steps=2000)
    assert (agent.summary()["model"], agent.summary()["env_steps"]) == ("local", env.n_steps)
    assert env.n_steps <= 2000
    agent.save(tmp_path)
    check_shortest(invmdp.load(tmp_path), Dungeon(encode, shape=(10, 6), things=SIMPLE))


@pytest.fixture(scope="module")
def trained():
    return invmdp.train_planner(Dungeon(dungeon.opaque, things=SIMPLE), steps=2000)


def test_goals_by_position_name_and_predicate(trained):
    start = (env := Dungeon(dungeon.opaque, things=SIMPLE)).reset(seed=0)[0]
    row, column = rug = np.argwhere(env.cells == RUG)[0].tolist()
    on_rug = lambda seen: seen[row, column] == dungeon.N_KINDS  # noqa: E731
    for goal in (f"{row},{column}", f"code {RUG}", on_rug):
        assert len(trained.plan(start, goal)) == fewest_moves(env, rug)


def test_frames_are_labelled_across_a_hidden_rug(trained):
    env = Dungeon(dungeon.opaque, things=())
    env.cells[0, 1:3], env.place = (RUG, GEM), (0, 0)
    actions = [0, 0, 2, 1]
    frames = [env.encode(env), *(env.step(action)[0] for action in actions)]
    assert trained.label(frames).actions.ravel().tolist() == actions


def test_learning_goes_on_from_a_saved_format(trained, tmp_path):
    trained.save(tmp_path)
    env = Dungeon(dungeon.opaque, shape=(5, 9), things=SIMPLE)
    check_shortest(invmdp.train_planner(env, start_from=str(tmp_path), steps=500), env)
    with pytest.raises(InvmdpError, match="holds no local model of such grids"):
        invmdp.train_planner(Dungeon(dungeon.one_hot), start_from=str(tmp_path))


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (np.zeros((7, 8), int), "does not show the agent"),
        (np.zeros((7, 8, 2), int), "not a grid of the format"),
        (np.full((7, 8), 0.5), "whole numbers only"),
        ("text", "not a grid of the format"),
    ],
)
def test_bad_observations(trained, observation, message):
    with pytest.raises(InvmdpError, match=message):
        trained.plan(observation)


@pytest.mark.parametrize("shuffled", [False, True])
def test_data_alone_is_enough(shuffled):
    data = collect(env := Dungeon(dungeon.one_hot, things=SIMPLE), 4000)
    order = np.random.default_rng(0).permutation(len(data)) if shuffled else slice(None)
    check_shortest(invmdp.train_planner(data=data[order]), env)


def test_a_key_that_the_look_shows_opens_the_door():
    class Locked(Dungeon):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            door, key, start = self.np_random.permutation(5)[:3].tolist()
            self.cells[:], self.cells[:, 3], self.place = FLOOR, WALL, (start, 1)
            self.cells[door, 3], self.cells[key, 0], self.cells[2, 5] = DOOR, KEY, EXIT
            return self.encode(self), {}

    agent = invmdp.train_planner(env := Locked(dungeon.key_in_hand, True, (5, 6)), steps=3000)
    assert all(invmdp.play(agent, env, seed).success for seed in range(10))


def test_steps_that_were_misread_are_forgotten():
    """The first gem is taken to stay under the agent, until the agent leaves it."""
    env = Dungeon(dungeon.opaque, things=(EXIT,))
    model = invmdp.train_planner(env, steps=600).navigator.model
    env.cells[:], env.cells[0, 1], env.place = FLOOR, GEM, (0, 0)
    percept, known = model.perceive(env.encode(env)), len(model.transitions)
    model.begin_episode()
    for action, n_learned in ((0, 1), (0, 0), (0, 1)):
        before, percept = percept, model.perceive.after(percept, action, env.step(action)[0])
        model.observe(before, action, Step(percept))
        assert len(model.transitions) == known + n_learned


@pytest.mark.parametrize("level", ["DoorKey-6x6", "KeyCorridorS3R1"])
def test_minigrid_from_pixels_with_an_inventory_that_is_never_shown(level):
    agent = invmdp.train_planner(
        env := invmdp.make(f"MiniGrid-{level}-v0", view="pixels"), steps=8000
    )
    assert "inventory ← 1 ahead" in agent.navigator.rules()
    assert all(invmdp.play(agent, env, seed).success for seed in range(10))


def test_the_pixel_view_is_what_minigrid_draws():
    env = invmdp.make("MiniGrid-DoorKey-5x5-v0", view="pixels")
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=200):
        assert np.array_equal(env.step(action)[0], env.unwrapped.get_frame(False, 8))


@pytest.mark.parametrize("n_starts", [1, 3])
def test_a_picture_of_a_fixed_map_keeps_its_table(n_starts):
    text = SMALL_ROOMS.replace("S", " ").replace(" ", "S", n_starts)
    env = invmdp.make("invmdp/TextMap-v0", text=text, pixels=4)
    agent = invmdp.train_planner(env, steps=3000)
    assert agent.world is not None
    assert agent.summary()["env_steps"] == 3000


def test_a_grid_without_an_agent_gets_a_table_if_it_repeats():
    env = Counted(lambda env: np.full((3, 3), env.place[0]), things=())
    agent = invmdp.train_planner(env, steps=1000)
    assert agent.world.dynamics.n_states >= 7
    assert agent.summary()["env_steps"] == env.n_steps == 1000


@pytest.mark.parametrize(("levels", "missing"), [(4, "no agent"), (255, "no grid")])
def test_noise_gets_one_line_that_says_what_was_looked_for(levels, missing):
    env = Dungeon(lambda env: env.np_random.integers(levels, size=(8, 8), dtype=np.uint8))
    with pytest.raises(InvmdpError, match=f"^{missing} was found in .*looked .*never repeat.*$"):
        invmdp.train_planner(env, steps=5000)


def test_a_dict_of_grid_and_position_gets_the_local_model_if_it_changes():
    def encode(env):
        return {"grid": env.cells.copy(), "position": np.array(env.place)}

    check_shortest(invmdp.train_planner(env := Dungeon(encode, things=SIMPLE), steps=2000), env)


def test_envs_of_several_sizes_teach_one_model_but_other_encodings_do_not():
    envs = [Dungeon(dungeon.layers, shape=shape, things=SIMPLE) for shape in [(5, 5), (6, 9)]]
    check_shortest(invmdp.train_planner(envs, steps=2000), Dungeon(dungeon.layers, things=SIMPLE))
    for other in (
        dungeon.opaque,
        dungeon.three_channels,
        lambda env: dungeon.layers(env)[..., [0, 1, 1]],
    ):
        with pytest.raises(InvmdpError, match="different attributes"):
            invmdp.train_planner([envs[0], Dungeon(other)], steps=2000)
