"""A Sokoban level as an array of codes, and a generator of solvable ones."""

import numpy as np

from ...contracts.arrays import Ints
from ...contracts.errors import InvmdpError

WALL, FLOOR, TARGET, BOX, BOX_ON_TARGET, PLAYER, PLAYER_ON_TARGET = range(7)
USUAL_STEP_LIMIT = 120

_FLOOR_SHARE = 0.55
"""Of the cells within the outer wall. Boxoban's rooms have about a half."""
_TURN_PROBABILITY = 0.35
_LONGEST_PULL = 3
_PULLS_A_BOX = 6
_TRIES = 500


def floor_and_boxes(level: Ints) -> tuple[int, int]:
    """How many cells are not walls, and how many hold a box."""
    counts = np.bincount(level.ravel(), minlength=PLAYER).tolist()
    return level.size - counts[WALL], counts[BOX] + counts[BOX_ON_TARGET]


def generate(rng: np.random.Generator, size: int, boxes: int) -> Ints:
    """A square level with no box on a target, which `USUAL_STEP_LIMIT` steps can solve.

    The boxes start on their targets and are pulled away, so the same moves backwards solve it.
    """
    for _ in range(_TRIES):
        floor = _carve(rng, size)
        if len(floor) <= 2 * boxes:
            continue
        player, *targets = rng.choice(sorted(floor), boxes + 1, replace=False).tolist()
        if (start := _play_backwards(rng, size, floor, targets, player)) is not None:
            level = np.full(size * size, WALL, np.uint8)
            level[list(floor)], level[targets], level[start[1:]] = FLOOR, TARGET, BOX
            level[start[0]] = PLAYER_ON_TARGET if start[0] in targets else PLAYER
            return level.reshape(size, size)
    raise InvmdpError(
        f"no level of `size` {size} was found with room to move {boxes} boxes "
        f"in {USUAL_STEP_LIMIT} steps; ask for fewer `boxes`"
    )


def _steps(size: int) -> tuple[int, ...]:
    """Cells are numbered in reading order."""
    return -size, 1, size, -1


def _carve(rng: np.random.Generator, size: int) -> set[int]:
    """The cells near a random walk."""
    inside = set(np.arange(size * size).reshape(size, size)[1:-1, 1:-1].ravel().tolist())
    steps, floor = _steps(size), set[int]()
    cell, step = int(rng.choice(sorted(inside))), steps[rng.integers(4)]
    while len(floor) < _FLOOR_SHARE * len(inside):
        floor |= {cell, cell + steps[rng.integers(4)]} & inside
        if rng.random() < _TURN_PROBABILITY:
            step = steps[rng.integers(4)]
        if cell + step in inside:
            cell += step
    return floor


def _play_backwards(
    rng: np.random.Generator, size: int, floor: set[int], targets: list[int], player: int
) -> list[int] | None:
    """The player and the boxes where they were furthest from the targets, with none on one."""
    boxes, pulled, steps_left = list(targets), [0] * len(targets), USUAL_STEP_LIMIT
    best, furthest = None, 0
    for _ in range(_PULLS_A_BOX * len(boxes)):
        free = floor.difference(boxes)
        walks = _walks(player, free, size)
        pulls = [
            (pulled[box] + rng.random(), box, step)
            for box, cell in enumerate(boxes)
            for step in _steps(size)
            if cell + 2 * step in free and walks.get(cell + step, steps_left) < steps_left
        ]
        if not pulls:
            break
        _, box, step = min(pulls)
        pulled[box] += 1
        player = boxes[box] + step
        steps_left -= walks[player]
        for _ in range(min(int(rng.integers(_LONGEST_PULL)) + 1, steps_left)):
            if player + step in free:
                boxes[box], player, steps_left = player, player + step, steps_left - 1
        distance = np.abs(np.subtract(np.divmod(boxes, size), np.divmod(targets, size))).sum()
        if distance > furthest and set(boxes).isdisjoint(targets):
            walks = _walks(player, floor.difference(boxes), size)
            start = rng.choice([cell for cell, steps in walks.items() if steps <= steps_left])
            best, furthest = [int(start), *boxes], distance
    return best


def _walks(start: int, free: set[int], size: int) -> dict[int, int]:
    """The steps to each cell that can be walked to."""
    walks, queue = {start: 0}, [start]
    for cell in queue:
        for step in _steps(size):
            if cell + step in free and cell + step not in walks:
                walks[cell + step] = walks[cell] + 1
                queue.append(cell + step)
    return walks
