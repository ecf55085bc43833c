"""The part of any dynamics that lies near some states, as a table."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...contracts.arrays import Bools, Floats, Ints
from ...contracts.errors import InvmdpError, require_at_least
from ...contracts.limits import MAX_STATES
from .dynamics import Dynamics, TabularDynamics

_UNNUMBERED = -1


def tabulate(
    dynamics: Dynamics,
    starts: int | Ints,
    depth: int | None = None,
    max_states: int = MAX_STATES,
    terminal: bool | Bools = False,
    expand: Callable[[Ints, int], Bools] | None = None,
) -> tuple[TabularDynamics, Ints]:
    """The states within `depth` steps of `starts`, found by breadth-first search.

    The table numbers them anew: the starts first, in their order, and then the nearest first.
    Every action is unknown in the states that lie exactly `depth` steps away.

    Args:
        dynamics: Its states are integers, numbered from 0 without large gaps.
        starts: One state, or several different ones.
        depth: By default, everything that can be reached is included.
        max_states: More states than this are refused.
        terminal: Which starts are terminal. `successors` says so only of the states it leads to.
        expand: From states and their depth to which are expanded. The others are left unknown.

    Returns:
        The table, and `[n]` the id in `dynamics` of each of its states.
    """
    require_at_least("the depth", depth, 0)
    k, layer = dynamics.n_actions, np.array(starts, np.int64, ndmin=1)
    layers, terminals = [layer], [layer[np.broadcast_to(terminal, layer.shape)]]
    new_ids = _covering(np.zeros(0, np.int32), layer)
    new_ids[layer] = np.arange(len(layer))
    rows: list[Ints] = [np.zeros(0, int)]
    columns: list[Ints] = [np.zeros(0, np.int32)]
    probabilities: list[Floats] = [np.zeros(0)]
    n = len(layer)
    while len(layer) and len(layers) - 1 != depth:
        expanded = np.arange(len(layer))
        if expand is not None:
            expanded = expanded[expand(layer, len(layers) - 1)]
        found = dynamics.successors(layer[expanded])
        rows.append((n - len(layer) + expanded[found.origin]) * k + found.action)
        new_ids = _covering(new_ids, found.state)
        layer = np.unique(found.state[new_ids[found.state] == _UNNUMBERED])
        new_ids[layer] = np.arange(n, n := n + len(layer))
        if n > max_states:
            raise InvmdpError(
                f"more than {max_states:,} states lie within {len(layers)} steps; ask for fewer"
            )
        layers.append(layer)
        terminals.append(found.state[found.terminal])
        columns.append(new_ids[found.state])
        probabilities.append(found.probability)
    # Each row keeps the order of `successors`, so sums over it round as they do in `dynamics`.
    indptr = np.searchsorted(np.concatenate(rows), np.arange(n * k + 1)).astype(np.int32)
    entries = (np.concatenate(probabilities), np.concatenate(columns), indptr)
    is_terminal = np.zeros(n, bool)
    is_terminal[new_ids[np.concatenate(terminals)]] = True
    table = TabularDynamics(
        sparse.csr_array(entries, (n * k, n)),
        is_terminal,
        unique=np.ones(n, bool),
        residual=np.zeros(n),
    )
    return table, np.concatenate(layers)


def _covering(new_ids: Ints, states: Ints) -> Ints:
    """The lookup array, long enough for `states` to index it. It doubles, so growth is cheap."""
    if (needed := int(states.max(initial=-1)) + 1) <= len(new_ids):
        return new_ids
    longer = np.full(2 * needed, _UNNUMBERED, new_ids.dtype)
    longer[: len(new_ids)] = new_ids
    return longer
