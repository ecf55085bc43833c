"""The neural inverse model is kept, and labels observations that it has never seen."""

from itertools import pairwise

import numpy as np

import invmdp
from invmdp.envs.minigrid.frames import GridFrames
from invmdp.experiments.reproductions.horizons.images import changing_steps


def test_a_saved_network_labels_images_of_unseen_layouts_and_refuses_a_reset(tmp_path):
    env = GridFrames(invmdp.make("MiniGrid-SimpleCrossingS9N1-v0"))
    data = invmdp.collect_experience(env, steps=2500)
    (trained := invmdp.train_planner(env, data=data, model="neural")).save(tmp_path)
    agent, rng = invmdp.load(tmp_path), np.random.default_rng(0)
    seen, right = {row.tobytes() for row in data.observations}, []
    for layout in range(10):
        frames, actions = changing_steps(env, layout, rng.integers(3, size=30))
        labels = agent.label(frames)
        np.testing.assert_array_equal(labels.probabilities, trained.label(frames).probabilities)
        unseen = np.array([frame.tobytes() not in seen for frame in frames[:-1]])
        right += list((labels.actions[:, 0] == actions)[unseen])
    assert len(right) > 100
    assert np.mean(right) > 0.95
    starts = [env.reset(seed=layout)[0] for layout in range(20)]
    resets = [(one != two).any() for one, two in pairwise(starts)]
    assert agent.label(starts).labelled[resets].mean() < 0.2
