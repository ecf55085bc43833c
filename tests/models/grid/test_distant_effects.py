import games
import numpy as np
import pytest

import invmdp

DISTANT = [games.Gems, games.Lever, games.Pair, games.OneWay, games.Respawn]


@pytest.mark.parametrize("game", DISTANT)
def test_plans_are_as_short_as_brute_force_finds(game):
    agent = games.trained(game)
    assert agent.summary()["all_changes_local"]
    games.assert_plans_are_shortest(agent, game)


def test_slides_are_planned_with_but_never_called_certain():
    agent = games.trained(games.Ice)
    assert agent.navigator.model.radius == 2
    for seed in range(20):
        plan = agent.plan((env := games.Ice()).reset(seed=seed)[0])
        assert games.won(env, plan.actions)
        assert plan.probability < 1


@pytest.mark.parametrize("game", [*DISTANT, games.Ice])
def test_a_sure_prediction_is_what_the_env_does(game):
    agent, env, rng, n_sure = games.trained(game), game(), np.random.default_rng(0), 0
    for seed in range(10):
        dynamics = agent.navigator.dynamics(env.reset(seed=seed)[0])
        state, done = dynamics.start, False
        while not done:
            found, action = dynamics.successors(np.array([state])), int(rng.integers(4))
            observation, _, terminated, truncated, _ = env.step(action)
            if len(states := found.state[found.action == action]) != 1:
                break
            state, done, n_sure = states[0], terminated or truncated, n_sure + 1
            np.testing.assert_equal(dynamics.observation(state), observation)
    assert n_sure > 200


def test_the_rules_name_the_kind_of_cell():
    gems, pair = (games.trained(game).navigator.rules() for game in (games.Gems, games.Pair))
    assert f"there is one code {games.GEM}" in gems
    assert f"every code {games.SHUT} ← code {games.EXIT}" in gems
    assert f"jump to the other code {games.PORTAL}" in pair


@pytest.mark.parametrize("game", [games.Gems, games.Pair, games.Respawn])
def test_they_are_saved(game, tmp_path):
    games.trained(game).save(tmp_path / "model")
    games.assert_plans_are_shortest(invmdp.load(tmp_path / "model"), game)


class OneOfTwo(games.Game):
    """The lever opens only the first of two gates that look alike."""

    size, things, solid = 9, (games.LEVER, games.EXIT, games.RED), (games.WALL, games.RED)

    def build(self):
        self.divide(games.RED)

    def enter(self, cells, place, step):
        if cells[place] == games.LEVER:
            cells[place] = cells[tuple(np.argwhere(cells == games.RED)[0])] = games.FLOOR
        return place


def test_a_far_change_that_no_kind_of_cell_explains_makes_nothing_certain():
    agent = invmdp.train_planner(env := OneOfTwo(), model="local", steps=1500)
    assert not agent.summary()["all_changes_local"]
    for seed in range(10):
        try:
            assert agent.plan(env.reset(seed=seed)[0]).probability < 1
        except invmdp.NotExploredError:
            assert (env.cells == games.RED).any()
