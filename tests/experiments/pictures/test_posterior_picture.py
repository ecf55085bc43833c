import gymnasium as gym
import pytest

import invmdp
from invmdp.experiments.pictures.posterior import posterior_figure


def figure_of(env):
    return posterior_figure(invmdp.train_planner(env), env.reset(seed=0)[0])


def test_the_bars_stand_over_the_actions_as_the_env_takes_them():
    env = invmdp.make("invmdp/TextMap-v0", text="S.G", stay=False)
    shifted = gym.wrappers.TransformAction(env, lambda a: a + 1, gym.spaces.Discrete(4, start=-1))
    bars = figure_of(shifted).axes[0]
    shares, edges, _ = bars.patches[0].get_data()
    assert list(bars.get_xticks()) == [-1, 0, 1, 2]
    assert edges[shares.argmax()] == -0.5


@pytest.mark.parametrize("keywords", [{}, {"pixels": 2}])
def test_the_legend_comes_only_with_a_map(keywords):
    figure = figure_of(invmdp.make("invmdp/TextMap-v0", text="S..\n..G", **keywords))
    has_legend = any("Bluer" in text.get_text() for text in figure.texts)
    assert has_legend == any(axes.images for axes in figure.axes) == (not keywords)
