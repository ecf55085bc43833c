"""Small games with a new layout at each reset, and a brute-force search that is given the rules."""

from collections import deque
from functools import cache

import gymnasium as gym
import numpy as np

import invmdp

FLOOR, WALL, EXIT, SHUT, GEM, PORTAL, LEVER, RED, RED_OPEN, BLUE, BLUE_OPEN, PAD = range(12)
BOX, TARGET, PLACED, COIN, HOLE, AGENT = range(12, 18)
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))


class Game(gym.Env):
    """Subclasses list their `things`, and say in `enter` what a step onto a cell does."""

    size, things, solid, limit = 7, (), (WALL, SHUT), 80
    action_space = gym.spaces.Discrete(4)

    def __init__(self, pays=True):
        self.pays = pays
        grid = gym.spaces.Box(0, HOLE, (self.size, self.size), int)
        self.observation_space = gym.spaces.Dict(
            grid=grid, position=gym.spaces.Box(0, self.size, (2,), int)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        # Brute force is slow, so learning draws from a few layouts, none of which a test plans on.
        number = seed if seed is not None and seed < 1000 else 1000 + self.np_random.integers(60)
        cells, self.player, self.solution = layout(type(self), number)
        self.cells, self.home, self.steps = cells.copy(), self.player, 0
        return self.observe(), {}

    def lay_out(self):
        self.cells = np.full((self.size, self.size), WALL)
        self.cells[1:-1, 1:-1] = FLOOR
        self.build()
        free = self.np_random.permutation(np.argwhere(self.cells == FLOOR))
        self.cells[tuple(free[1 : 1 + len(self.things)].T)] = self.things
        self.player = self.home = tuple(free[0].tolist())

    def build(self):
        pass

    def divide(self, gate):
        column = self.np_random.integers(2, self.size - 2)
        self.cells[:, column] = WALL
        self.cells[self.np_random.integers(1, self.size - 1), column] = gate

    def observe(self):
        return {"grid": self.cells.copy(), "position": np.array(self.player)}

    def step(self, action):
        self.player, won = self.move(self.cells, self.player, action)
        self.steps += 1
        reward = float(bool(won) and self.pays)
        return self.observe(), reward, won is not None, self.steps >= self.limit, {}

    def move(self, cells, player, action):
        """The new place, and whether the game is won, lost, or with `None` goes on."""
        step = MOVES[action]
        place = (player[0] + step[0], player[1] + step[1])
        if cells[place] not in self.solid:
            player = self.enter(cells, place, step) or player
        return player, self.outcome(cells, player)

    def enter(self, cells, place, step):
        return place

    def outcome(self, cells, player):
        return {EXIT: True, HOLE: False}.get(cells[player])

    def shortest(self):
        queue, seen = deque([(self.cells, self.player, [])]), set()
        while queue:
            cells, player, actions = queue.popleft()
            for action in range(self.action_space.n):
                place, won = self.move(after := cells.copy(), player, action)
                if won:
                    return [*actions, action]
                if won is None and (key := (after.tobytes(), place)) not in seen:
                    seen.add(key)
                    queue.append((after, place, [*actions, action]))
        return None


@cache
def layout(game, number):
    """One that can be won, with its shortest solution."""
    (env := game()).np_random = np.random.default_rng(number)
    while True:
        env.lay_out()
        if solution := env.shortest():
            return env.cells, env.player, solution


class Gems(Game):
    """The exit opens with the last gem."""

    things = (GEM, GEM, GEM, SHUT, WALL, WALL)

    def enter(self, cells, place, step):
        if cells[place] == GEM:
            cells[place] = FLOOR
            if not (cells == GEM).any():
                cells[cells == SHUT] = EXIT
        return place


class Tolls(Game):
    """The exit does nothing until the gems and the coins are gone, and nothing shows that."""

    things = (GEM, GEM, COIN, COIN, EXIT, HOLE)

    def enter(self, cells, place, step):
        cells[place] *= cells[place] not in (GEM, COIN)
        return place

    def outcome(self, cells, player):
        waiting = cells[player] == EXIT and np.isin(cells, (GEM, COIN)).any()
        return None if waiting else super().outcome(cells, player)


class Pair(Game):
    """Each portal leads to the other."""

    size, things = 9, (PORTAL, PORTAL, EXIT)

    def build(self):
        self.divide(WALL)

    def enter(self, cells, place, step):
        ends = set(map(tuple, np.argwhere(cells == PORTAL).tolist()))
        return (ends - {place}).pop() if place in ends else place


class OneWay(Pair):
    """The portal leads to the pad."""

    things = (PORTAL, PAD, EXIT)

    def enter(self, cells, place, step):
        return tuple(np.argwhere(cells == PAD)[0].tolist()) if cells[place] == PORTAL else place


class Lever(Game):
    """A push on the lever shuts the gates of one colour and opens those of the other."""

    size, things, solid = 9, (LEVER, EXIT, RED, BLUE_OPEN), (WALL, RED, BLUE)

    def build(self):
        self.divide(RED)

    def enter(self, cells, place, step):
        if cells[place] != LEVER:
            return place
        before = cells.copy()
        for one, other in ((RED, RED_OPEN), (BLUE, BLUE_OPEN)):
            cells[before == one], cells[before == other] = other, one
        return None


class Boxes(Game):
    """Sokoban with two boxes."""

    things = (TARGET, TARGET, WALL, WALL)

    def build(self):
        self.cells[2:-2, 2:-2].flat = self.np_random.permutation([BOX] * 2 + [FLOOR] * 7)

    def enter(self, cells, place, step):
        if cells[place] in (BOX, PLACED):
            beyond = (place[0] + step[0], place[1] + step[1])
            if cells[beyond] not in (FLOOR, TARGET):
                return None
            cells[beyond] = BOX if cells[beyond] == FLOOR else PLACED
            cells[place] = FLOOR if cells[place] == BOX else TARGET
        return place

    def outcome(self, cells, player):
        return None if (cells == BOX).any() else True


def won(env, actions):
    """Whether these actions win the env's present layout, at their last step."""
    cells, player, outcomes = env.cells.copy(), env.player, [None]
    for action in actions:
        player, outcome = env.move(cells, player, action)
        outcomes.append(outcome)
    return outcomes == [None] * len(actions) + [True]


def recording(env, seed):
    frames = [env.reset(seed=seed)[0]]
    return frames + [env.step(action)[0] for action in env.solution]


class Drawn(gym.ObservationWrapper):
    """One array, in which the agent hides the cell that it is on."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gym.spaces.Box(0, AGENT, env.observation_space["grid"].shape, int)

    def observation(self, observation):
        observation["grid"][tuple(observation["position"])] = AGENT
        return observation["grid"]


class Respawn(Game):
    """A hole sends the agent back to where it began."""

    size, things = 9, (*[HOLE] * 8, EXIT)

    def enter(self, cells, place, step):
        return self.home if cells[place] == HOLE else place


class Ice(Game):
    """The agent slides over targets until it leaves them or meets a wall."""

    size, things = 9, (*[TARGET] * 20, EXIT, WALL, WALL, WALL)

    def enter(self, cells, place, step):
        while cells[place] == TARGET and cells[tuple(np.add(place, step))] != WALL:
            place = (place[0] + step[0], place[1] + step[1])
        return place


class TwoExits(Game):
    things = (EXIT, PAD, HOLE, HOLE, WALL, WALL)

    def outcome(self, cells, player):
        return True if cells[player] == PAD else super().outcome(cells, player)


class Pellets(Game):
    """Too many gems for an exact search."""

    size, things, limit = 10, (GEM,) * 30, 400

    def shortest(self):
        return "not known"

    def enter(self, cells, place, step):
        cells[place] = FLOOR
        return place

    def outcome(self, cells, player):
        return None if (cells == GEM).any() else True


@cache
def trained(game, drawn=False):
    """Tests share it, so they only plan with it."""
    if drawn:
        return invmdp.train_planner(Drawn(game()))
    return invmdp.train_planner(game(), model="local")


def assert_plans_are_shortest(agent, game, seeds=range(25), shown=lambda env: env):
    for seed in seeds:
        plan = agent.plan(shown(env := game()).reset(seed=seed)[0])
        assert won(env, plan.actions)
        assert len(plan) == len(env.solution)
