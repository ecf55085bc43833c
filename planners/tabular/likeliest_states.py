"""Where open-loop actions most probably lead."""

from ...models.inference.dynamics import TabularDynamics


def likeliest_states(dynamics: TabularDynamics, start: int, actions: tuple[int, ...]) -> list[int]:
    """The start, and then the likeliest successor after each action."""
    states, matrix = [start], dynamics.transition
    for action in actions:
        row = states[-1] * dynamics.n_actions + action
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        successors = matrix.indices[entries]
        stuck = not len(successors)
        states.append(states[-1] if stuck else int(successors[matrix.data[entries].argmax()]))
    return states
