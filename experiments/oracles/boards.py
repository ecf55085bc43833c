"""Breadth-first search of a built-in deterministic game through its own `step`."""

from copy import copy

from ...envs.worlds.board import Board


def shortest_win(game: Board) -> list[int] | None:
    """The fewest actions to a termination that pays. The game is left as it was."""
    queue, seen = [(game, list[int]())], set()
    for before, actions in queue:
        for action in range(game.n_actions):
            after = copy(before)
            after.cells = before.cells.copy()
            _, reward, terminated, _, _ = after.step(action)
            if terminated and reward > 0:
                return [*actions, action]
            others = (value for value in vars(after).values() if isinstance(value, int | tuple))
            if not terminated and (state := (after.cells.tobytes(), *others)) not in seen:
                seen.add(state)
                queue.append((after, [*actions, action]))
    return None
