"""A small game whose true state is known, and many ways to encode it."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

FLOOR, WALL, GEM, RUG, BOX, KEY, DOOR, HOLE, EXIT = range(9)
N_KINDS = 9
STEPS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
THINGS = (WALL, WALL, WALL, GEM, GEM, RUG, RUG, RUG, BOX, BOX, KEY, HOLE, EXIT)


class Dungeon(gym.Env):
    """Gems and the key are taken by walking over them. Boxes are pushed. The exit pays.

    Args:
        encode: From the env to its observation.
        turning: Whether the actions are left, right and forward, not four directions.
    """

    def __init__(self, encode, turning=False, shape=(7, 8), things=THINGS, slip=0.0):
        self.encode, self.turning, self.shape = encode, turning, shape
        self.things, self.slip = things, slip
        self.action_space = spaces.Discrete(3 if turning else 4)
        self.observation_space = space_of(self.reset(seed=0)[0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cells, self.has_key, self.time = np.zeros(self.shape, int), False, 0
        *places, start = self.np_random.permutation(self.cells.size)[: len(self.things) + 1]
        self.cells.flat[places] = self.things
        self.place, self.facing = divmod(int(start), self.shape[1]), int(self.np_random.integers(4))
        return self.encode(self), {}

    def step(self, action):
        self.time += 1
        if self.np_random.random() < self.slip:
            action = int(self.np_random.integers(self.action_space.n))
        self.facing = (self.facing + (-1, 1, 0)[action]) % 4 if self.turning else int(action)
        if action == 2 or not self.turning:
            self._advance()
        here = self.cells[self.place]
        return self.encode(self), float(here == EXIT), here in (HOLE, EXIT), self.time >= 80, {}

    def _advance(self):
        near, far = (tuple((self.place + n * STEPS[self.facing]).tolist()) for n in (1, 2))
        if self._at(near) == BOX and self._at(far) == FLOOR:
            self.cells[near], self.cells[far] = FLOOR, BOX
        if self._at(near) in (GEM, KEY) or (self._at(near) == DOOR and self.has_key):
            self.has_key |= bool(self.cells[near] == KEY)
            self.cells[near] = FLOOR
        if self._at(near) not in (WALL, BOX, DOOR):
            self.place = near

    def _at(self, place):
        inside = all(0 <= n < size for n, size in zip(place, self.shape, strict=True))
        return self.cells[place] if inside else WALL

    def drawn(self, agent):
        codes = self.cells.copy()
        codes[self.place] = agent
        return codes

    def marker(self, value=1):
        layer = np.zeros(self.shape, int)
        layer[self.place] = value
        return layer


def space_of(example):
    if isinstance(example, dict):
        return spaces.Dict({key: space_of(part) for key, part in example.items()})
    if isinstance(example, str):
        return spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz ")
    if isinstance(example, int):
        return spaces.Discrete(1000)
    if example.dtype == bool:
        return spaces.MultiBinary(example.shape)
    low, high = (0, 255) if example.dtype.kind == "u" else (-120, 120)
    return spaces.Box(low, high, example.shape, example.dtype.type)


def _heading(env):
    return env.facing * env.turning


def opaque(env):
    """The agent hides what it stands on."""
    return env.drawn(N_KINDS + _heading(env))


def odd_codes(env):
    """Floats, some negative, and the floor is not 0. The agent has a code for each cell."""
    return (7 - 3 * env.drawn(N_KINDS * (1 + _heading(env)) + env.cells[env.place])).astype("f4")


def sinking(env):
    """Holes and the exit are drawn over the agent."""
    return env.cells.copy() if env.cells[env.place] in (HOLE, EXIT) else opaque(env)


def closing_screen(env):
    return np.full(env.shape, 99) if env.cells[env.place] in (HOLE, EXIT) else opaque(env)


def key_in_hand(env):
    return env.drawn(N_KINDS + _heading(env) + 4 * env.has_key).astype(np.uint8)


def facing_sprite(env):
    return env.drawn(N_KINDS + env.facing)


def layers(env):
    boxes = env.cells == BOX
    return np.dstack([env.marker(2 + _heading(env)) + boxes, env.cells * ~boxes]).astype(np.int8)


def one_hot(env):
    return np.eye(N_KINDS + 4, dtype=np.float32)[opaque(env)]


def channels_first(env):
    """No channel for the floor, and a whole plane for the key."""
    kinds = [env.cells == kind for kind in range(1, N_KINDS)]
    agent = [env.marker(_heading(env) == n) > 0 for n in range(4)]
    return np.array([*kinds, *agent, np.full(env.shape, env.has_key)])


def three_channels(env):
    """It has the space of MiniGrid's images."""
    return np.dstack([env.cells % 3, env.marker(1 + _heading(env)), env.cells // 3]).astype("u1")


def in_dict(env):
    return {
        "board": env.drawn(N_KINDS),
        "compass": (5 - _heading(env)) % 4,
        "keys": np.array([0, env.has_key], np.int8),
        "place": np.array(env.place),
        "steps": env.time,
        "task": "get out",
    }


def undrawn(env):
    row, column = env.place
    return {"map": env.cells.copy(), "pose": np.array([column, row, _heading(env)])}


def sheets(env):
    return {"me": env.marker(1 + _heading(env)), "terrain": env.cells.copy()}


_SPRITES = np.random.default_rng(0).integers(256, size=(N_KINDS + 4, 6, 6, 3), dtype=np.uint8)


def _painted(sprites, codes):
    return np.vstack([np.hstack(row) for row in sprites[codes]])


def textured(env):
    return _painted(_SPRITES, opaque(env))


def flat_colours(env):
    """Channels first, as floats, in tiles that are not square."""
    image = _SPRITES[opaque(env), 0, 0].repeat(4, axis=0).repeat(6, axis=1)
    return image.transpose(2, 0, 1).astype(np.float32) / 255


def framed(env):
    return np.pad(textured(env), ((2, 2), (2, 2), (0, 0)), constant_values=90)


def torch_lit(env):
    """What is more than two cells away lies in shade."""
    far = np.abs(np.indices(env.shape).T - env.place).max(axis=2).T > 2
    return _painted(np.concatenate([_SPRITES, _SPRITES // 2]), opaque(env) + len(_SPRITES) * far)


def pixel_a_cell(env):
    return _SPRITES[opaque(env), 0, 0]


SHOWING_KEY = (key_in_hand, channels_first, in_dict)
ENCODINGS = (
    *SHOWING_KEY,
    closing_screen,
    *(opaque, odd_codes, sinking, facing_sprite, layers, one_hot, three_channels, undrawn, sheets),
    *(textured, flat_colours, framed, torch_lit, pixel_a_cell),
)
