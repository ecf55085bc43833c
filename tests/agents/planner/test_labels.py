"""`agent.label` and `label_experience`, against the true env."""

from itertools import pairwise

import numpy as np
import pytest

import invmdp
from invmdp.experiments.oracles.enumeration import arrival_by_sequence
from invmdp.experiments.reproductions.horizons.enumeration import counted_exactly
from invmdp.experiments.reproductions.horizons.labels import recorded, replayed
from invmdp.experiments.reproductions.layouts.variants import Push

DOOR_KEY = "DoorKey-6x6-v0"


def random_play(env, layout):
    rng = np.random.default_rng(layout)
    return recorded(env, layout, lambda *_: int(rng.integers(env.action_space.n)))


@pytest.fixture(scope="module")
def corridor():
    return invmdp.train_planner(invmdp.make("invmdp/TextMap-v0", text="S..G", stay=False))


@pytest.mark.parametrize("gap", [1, 2, 4])
def test_labels_in_a_slippery_table_equal_enumeration(gap):
    agent, truth = counted_exactly("invmdp/SmallRooms-v0", slip=0.25)
    states = np.random.default_rng(gap).integers(12, size=40)
    labels = agent.label(truth.observations[states], gap)
    assert 0 < labels.labelled.sum() < 39
    for row, (start, end) in enumerate(pairwise(states)):
        arrival = arrival_by_sequence(truth, start, np.arange(24) == end, gap)
        assert labels.labelled[row] == arrival.any()
        if arrival.any():
            first = arrival.reshape(5, -1).sum(axis=1) / arrival.sum()
            np.testing.assert_allclose(labels.probabilities[row], first, atol=1e-9)
            assert arrival[tuple(labels.actions[row])] == pytest.approx(arrival.max(), abs=1e-9)
        else:
            assert (labels.actions[row] == -1).all()
            assert np.isnan(labels.probabilities[row]).all()


@pytest.mark.parametrize("gap", [1, 5, 10])
def test_labels_on_unseen_larger_layouts_replay(learned, gap):
    agent, env = learned(DOOR_KEY), invmdp.make("MiniGrid-DoorKey-8x8-v0")
    for layout in range(4):
        expert = recorded(env, layout, lambda seen, step: agent.act(seen, step=step))
        for frames in (expert, random_play(env, layout)):
            result = replayed(agent, env, layout, frames, gap)
            assert result.gaps == result.labelled == result.right


def test_labels_replay_where_one_step_moves_two_things():
    env = invmdp.make(Push())
    agent = invmdp.train_planner(env, steps=3000)
    for layout in range(4):
        result = replayed(agent, env, layout, random_play(env, layout), 6)
        assert result.gaps == result.labelled == result.right


def test_a_gap_from_one_layout_to_another_is_not_guessed(learned):
    sizes = [invmdp.make(f"MiniGrid-DoorKey-{size}-v0") for size in ("8x8", "8x8", "5x5")]
    frames = [each for n, env in enumerate(sizes) for each in random_play(env, n)[:7:3]]
    assert learned(DOOR_KEY).label(frames, 3).labelled.tolist() == [1, 1, 0, 1, 1, 0, 1, 1]


def test_a_reset_after_the_goal_is_no_move(learned, drawn):
    env = drawn("#### #>G# ####")
    start, end = env.reset()[0], env.step(2)[0]
    assert learned(DOOR_KEY).label([start, end, start, end], 5).labelled.tolist() == [1, 0, 1]


def test_lists_batches_and_rows_are_the_same_frames(learned):
    agent, env = learned(DOOR_KEY), invmdp.make(f"MiniGrid-{DOOR_KEY}")
    frames = random_play(env, 0)[:20:2]
    batch = {key: np.array([each[key] for each in frames]) for key in frames[0]}
    rows = invmdp.envs.codec.Codec(env.observation_space).rows(frames)
    for same in (batch, rows, tuple(frames)):
        np.testing.assert_array_equal(agent.label(same, 2).actions, agent.label(frames, 2).actions)


@pytest.mark.parametrize("frames", [np.zeros((4, 3)), np.full((4, 2), 0.5), [1, 2], 5, "ab"])
def test_frames_of_the_wrong_shape_are_refused(corridor, learned, frames):
    for agent in (corridor, learned(DOOR_KEY)):
        with pytest.raises(invmdp.InvmdpError, match="observation"):
            agent.label(frames)


def test_one_frame_has_no_gap(corridor):
    assert corridor.label([(0, 1)], 3).actions.shape == (0, 3)


@pytest.mark.parametrize("gap", [0, -1, 33, 1.5, None])
def test_a_bad_gap_is_refused(corridor, gap):
    with pytest.raises(invmdp.InvmdpError, match="`gap` must be"):
        corridor.label([(0, 0), (0, 1)], gap)


def cells(*columns):
    return np.array([(0, column) for column in columns])


def moves(experience):
    ends = experience.observations[:, 1], experience.actions, experience.next_observations[:, 1]
    return list(zip(*(part.tolist() for part in ends), strict=True))


@pytest.mark.parametrize(
    "recording",
    [
        {"observations": cells(1, 2, 3, 0, 1)},
        {"observations": cells(1, 2, 3, 0, 1), "terminated": [0, 0, 1, 0, 0]},
        {"observations": cells(1, 2, 3, 0, 1), "terminated": [0, 1, 0, 0], "timeouts": [0] * 4},
        {"observations": cells(1, 2, 0), "next_observations": cells(2, 3, 1)},
    ],
)
def test_episodes_are_kept_apart_however_they_were_recorded(corridor, recording):
    experience = invmdp.label_experience(corridor, recording).experience
    assert moves(experience) == [(1, 1, 2), (2, 1, 3), (0, 1, 1)]
    assert experience.terminated.tolist() == [False, True, False]
    assert experience.inferred.all()


def test_a_timeout_that_looks_like_a_move_gets_no_label(corridor):
    recording = {"observations": cells(0, 1, 0, 1), "timeouts": [0, 1, 0, 0]}
    result = invmdp.label_experience(corridor, recording)
    assert result.labels.labelled.tolist() == [True, False, True]
    assert result.experience.truncated.tolist() == [True, False]


def test_recorded_actions_are_kept_and_a_strange_step_stays_unlabelled(corridor):
    recording = {"observations": cells(0, 0, 2, 1), "actions": [2, 0, 0], "timeouts": [0] * 3}
    experience = invmdp.label_experience(corridor, recording | {"labelled": [1, 0, 0]}).experience
    assert experience.labelled.tolist() == [True, False, True]
    assert experience.actions[[0, 2]].tolist() == [2, 3]
    assert experience.inferred[[0, 2]].tolist() == [False, True]


def test_skipped_frames_are_filled_in_as_the_env_would_show_them(learned):
    env = invmdp.make(f"MiniGrid-{DOOR_KEY}")
    codec = invmdp.envs.codec.Codec(env.observation_space)
    recording = {"observations": codec.rows(random_play(env, 3)[::4])}
    experience = invmdp.label_experience(learned(DOOR_KEY), recording, 4).experience
    env.reset(seed=3)
    shown = codec.rows([env.step(action)[0] for action in experience.actions])
    assert len(shown) == 4 * (len(recording["observations"]) - 1)
    np.testing.assert_array_equal(experience.next_observations, shown)


@pytest.mark.parametrize(("value", "fault"), [(1.5, "whole"), (np.nan, "NaN"), (np.inf, "NaN")])
def test_a_frame_is_never_rounded(corridor, learned, value, fault):
    lake = invmdp.train_planner(invmdp.make("FrozenLake-v1", is_slippery=False))
    seen = invmdp.make(f"MiniGrid-{DOOR_KEY}").reset(seed=0)[0]
    grid = seen | {"grid": seen["grid"] * value if value == 1.5 else seen["grid"] + value}
    for agent, frame in ((lake, value), (corridor, (0, value)), (learned(DOOR_KEY), grid)):
        with pytest.raises(invmdp.InvmdpError, match=fault):
            agent.label([frame, frame])
        with pytest.raises(invmdp.InvmdpError, match="observation"):
            agent.plan(frame)


def test_a_list_of_dict_frames_is_a_recording(learned):
    agent, frames = learned(DOOR_KEY), random_play(invmdp.make(f"MiniGrid-{DOOR_KEY}"), 0)[:9]
    for recording in (frames, {"observations": frames}):
        labels = invmdp.label_experience(agent, recording).labels
        np.testing.assert_array_equal(labels.actions, agent.label(frames).actions)
