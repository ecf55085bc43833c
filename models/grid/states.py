"""The states of one layout, numbered as they are generated, and the compiled loops over them.

A scene is stored as its *changes*: the cells in which it differs from the first scene. Its hash is
the XOR of theirs (Zobrist hashing), so a step updates it in constant time. A *site* is a scene, the
agent's cell and a status, and is looked up by their hash. A state is 4 × its site + the heading,
so turning needs no look-up.
"""

from typing import NamedTuple

import numpy as np

from ...contracts.arrays import Array, Bools, Floats, Ints
from ...contracts.compiled import compiled, inlined
from ...contracts.hashing import mix, new_table, probe, table_with_room, with_room
from .census import MOST
from .frame import AHEAD, INVENTORY, Frame
from .outcome_arrays import OutcomeArrays
from .termination import TERMINAL

SCENE, CELL, STATUS = range(3)
_HASH, BEGIN, END, _CHANGED = range(4)
NO_ROW = -1
FIRST, _STATUSES = 16, 32
"""The status of an episode's first state, where a goal tells it apart; and a bound on statuses."""
_MOVE_FIELDS = np.dtype(
    [(name, np.int64) for name in ("key", "scene_hash")]
    + [(name, np.int32) for name in ("state", "edge", "outcome", "cell", "status", "seen")]
)
"""An outcome that leaves its site, until the site that it leads to has been looked up."""


class StateArrays(NamedTuple):
    first_scene: Ints
    offsets: Ints
    """`Frame.offsets`."""
    sizes: Ints
    """How many sites, scenes and changes there are."""
    sites: Ints
    """`[site, 3]`: scene, cell and status."""
    site_index: Ints
    scenes: Ints
    """`[scene, 4]`: its hash, its range of `changes`, and a bit for each changed index mod 64."""
    changes: Ints
    """`[change, 2]`: an index into the scene, and the cell there."""


def first_state(scene: Ints, pose: int, frame: Frame, status: int) -> tuple[StateArrays, int]:
    arrays = StateArrays(
        scene,
        frame.offsets,
        np.array([1, 1, 0]),
        np.zeros((256, 3), np.int32),
        new_table(),
        np.zeros((256, 4), np.int64),
        np.zeros((256, 2), np.int32),
    )
    arrays.sites[0, CELL], arrays.sites[0, STATUS] = pose >> 2, status
    key = mix(0, _STATUSES * (pose >> 2) + status)
    arrays.site_index[probe(arrays.site_index, key), 0] = key
    return arrays, pose & 3


def make_room(
    arrays: StateArrays, new_sites: int, new_scenes: int, new_changes: int
) -> StateArrays:
    n_sites, n_scenes, n_changes = arrays.sizes.tolist()
    return StateArrays(
        *arrays[:3],
        with_room(arrays.sites, n_sites + new_sites),
        table_with_room(arrays.site_index, n_sites + new_sites),
        with_room(arrays.scenes, n_scenes + new_scenes),
        with_room(arrays.changes, n_changes + new_changes),
    )


@compiled
def scenes_of(arrays: StateArrays, states: Ints) -> Ints:
    """`[state, index]`."""
    first_scene, _, _, sites, _, scenes, changes = arrays
    whole = np.empty((len(states), len(first_scene)), first_scene.dtype)
    for position, state in enumerate(states):
        scene, whole[position] = sites[state >> 2, SCENE], first_scene
        for change in range(scenes[scene, BEGIN], scenes[scene, END]):
            whole[position, changes[change, 0]] = changes[change, 1]
    return whole


@inlined
def index_of(first_scene: Ints, offsets: Ints, cell: int, heading: int, slot: int) -> int:
    """Where in a scene a slot lies, for an agent in this cell."""
    return len(first_scene) - 1 if slot == INVENTORY else cell + offsets[heading, slot]


@inlined
def cell_at(first_scene: Ints, scenes: Ints, changes: Ints, scene: int, index: int) -> int:
    """What a scene holds at an index."""
    if scenes[scene, _CHANGED] >> (index & 63) & 1:
        for change in range(scenes[scene, BEGIN], scenes[scene, END]):
            if changes[change, 0] == index:
                return int(changes[change, 1])
    return int(first_scene[index])


@inlined
def _gained(first_scene: Ints, scenes: Ints, changes: Ints, scene: int, cell: int) -> int:
    """How many more cells with this id a scene's grid has than the first scene's."""
    gained = 0
    for change in range(scenes[scene, BEGIN], scenes[scene, END]):
        at = changes[change, 0]
        if at < len(first_scene) - 1:
            gained += int(changes[change, 1] == cell) - int(first_scene[at] == cell)
    return gained


@compiled
def context_rows(
    arrays: StateArrays, index: Ints, slots: Ints, counted: Ints, states: Ints
) -> tuple[Ints, Ints, int]:
    """Each state's row in `index` and its context's hash, and how many changes they have in all.

    The row is `NO_ROW` for a terminal state, and for a context that is not yet listed. The hash is
    0 for a terminal state.

    Args:
        counted: `[n, 2]`: the ids whose numbers matter, each with its number in the first scene.
    """
    first_scene, offsets, _, sites, _, scenes, changes = arrays
    rows, keys, n_changes = np.full(len(states), NO_ROW), np.zeros(len(states), np.int64), 0
    for position, state in enumerate(states):
        site, key = state >> 2, 0
        if sites[site, STATUS] & TERMINAL:
            continue
        scene = sites[site, SCENE]
        for slot in slots:
            at = index_of(first_scene, offsets, sites[site, CELL], state & 3, slot)
            key = mix(key, cell_at(first_scene, scenes, changes, scene, at))
        for each in range(len(counted)):
            gained = _gained(first_scene, scenes, changes, scene, counted[each, 0])
            key = mix(key, min(counted[each, 1] + gained, MOST))
        keys[position] = key
        row, n_changes = probe(index, key), n_changes + scenes[scene, END] - scenes[scene, BEGIN]
        if index[row, 0] == key:
            rows[position] = index[row, 1]
    return rows, keys, n_changes


@compiled
def expand(
    arrays: StateArrays,
    listed: OutcomeArrays,
    states: Ints,
    rows: Ints,
    most: int,
    k: int,
    heeded: int,
) -> tuple[Ints, Ints, Ints, Floats, Bools, Bools]:
    """The fields of `Successors`. There must be room for every state that this may add.

    Args:
        heeded: The bits of a status that tell states apart.
    """
    first_scene, offsets, _, sites, _, scenes, changes = arrays
    _, first, outcomes, probabilities, writes = listed
    origin, action = np.empty(most, np.int32), np.empty(most, np.int32)
    successor, probability = np.empty(most, np.int64), np.empty(most)
    terminal, known = np.empty(most, np.bool_), np.zeros((len(states), k), np.bool_)
    moves, n, n_moves = np.empty(most, _MOVE_FIELDS), np.uint64(0), 0
    for position in range(len(states)):
        row, site, heading = rows[position], states[position] >> 2, states[position] & 3
        if row == NO_ROW:
            continue
        scene, cell, status = sites[site, SCENE], sites[site, CELL], sites[site, STATUS]
        ahead, right = offsets[heading, AHEAD], offsets[(heading + 1) & 3, AHEAD]
        for each in range(np.uint64(first[row]), np.uint64(first[row + 1])):
            outcome = outcomes[each]
            origin[n], action[n], probability[n] = position, outcome["action"], probabilities[each]
            successor[n] = 4 * site + ((heading + outcome["turn"]) & 3)
            terminal[n], known[position, outcome["action"]] = outcome["status"] & TERMINAL, True
            to_cell = cell + outcome["ahead"] * ahead + outcome["right"] * right
            written = range(outcome["first_write"], outcome["end_write"])
            if to_cell != cell or len(written) or outcome["status"] & heeded != status:
                move, scene_hash = moves[n_moves], scenes[scene, _HASH]
                for write in written:
                    at = index_of(first_scene, offsets, cell, heading, writes[write, 0])
                    old = cell_at(first_scene, scenes, changes, scene, at)
                    scene_hash ^= mix(at, old) ^ mix(at, writes[write, 1])
                move["status"] = outcome["status"] & heeded
                move["key"] = mix(scene_hash, _STATUSES * to_cell + move["status"])
                move["scene_hash"], move["state"] = scene_hash, states[position]
                move["edge"], move["outcome"], move["cell"] = n, each, to_cell
                n_moves += 1
            n += np.uint64(1)
    _number_sites(arrays, listed, moves[:n_moves], successor)
    return origin[:n], action[:n], successor[:n], probability[:n], terminal[:n], known


@inlined
def _number_sites(
    arrays: StateArrays, listed: OutcomeArrays, moves: Array, successor: Ints
) -> None:
    """Put the site that each move leads to into its successor, adding the sites that are new."""
    first_scene, offsets, sizes, sites, site_index, scenes, changes = arrays
    (n_sites, n_scenes, n_changes), writes = sizes, listed.writes
    # These look-ups miss the cache. In a loop of their own, the processor overlaps them.
    last_row = len(site_index) - 1
    for move in moves:
        move["seen"] = site_index[move["key"] & last_row, 0] == move["key"]
    for move in moves:
        place = move["key"] & last_row if move["seen"] else probe(site_index, move["key"])
        if site_index[place, 0] != move["key"]:
            site_index[place, 0], site_index[place, 1] = move["key"], n_sites
            outcome, site = listed.outcomes[move["outcome"]], move["state"] >> 2
            scene, cell, heading = sites[site, SCENE], sites[site, CELL], move["state"] & 3
            if outcome["first_write"] < outcome["end_write"]:
                end = _copy(changes, scenes[scene, BEGIN], scenes[scene, END], n_changes)
                changed = scenes[scene, _CHANGED]
                for write in range(outcome["first_write"], outcome["end_write"]):
                    at = index_of(first_scene, offsets, cell, heading, writes[write, 0])
                    end = _change(first_scene, changes, n_changes, end, at, writes[write, 1])
                    changed |= 1 << (at & 63)
                scene = n_scenes
                scenes[scene, _HASH], scenes[scene, _CHANGED] = move["scene_hash"], changed
                scenes[scene, BEGIN], scenes[scene, END] = n_changes, end
                n_scenes, n_changes = n_scenes + 1, end
            sites[n_sites, SCENE], sites[n_sites, CELL] = scene, move["cell"]
            sites[n_sites, STATUS] = move["status"]
            n_sites += 1
        successor[move["edge"]] = 4 * site_index[place, 1] + (successor[move["edge"]] & 3)
    sizes[0], sizes[1], sizes[2] = n_sites, n_scenes, n_changes


@inlined
def _copy(changes: Ints, begin: int, end: int, to: int) -> int:
    """Copy a scene's changes. Returns where the copy ends."""
    for change in range(begin, end):
        changes[to, 0], changes[to, 1] = changes[change, 0], changes[change, 1]
        to += 1
    return to


@inlined
def _change(first_scene: Ints, changes: Ints, begin: int, end: int, index: int, cell: int) -> int:
    """Put another cell at an index of the last scene. Returns where its changes then end."""
    change = begin
    while change < end and changes[change, 0] != index:
        change += 1
    if cell == first_scene[index]:
        changes[change, 0], changes[change, 1] = changes[end - 1, 0], changes[end - 1, 1]
        return end - 1
    changes[change, 0], changes[change, 1] = index, cell
    return max(end, change + 1)


@compiled
def fitting_in_slot(arrays: StateArrays, states: Ints, slot: int, fitting: Bools) -> Bools:
    """Whether each state has, in this slot, a cell whose id is marked in `fitting`."""
    first_scene, offsets, _, sites, _, scenes, changes = arrays
    found = np.empty(len(states), np.bool_)
    for position, state in enumerate(states):
        scene = sites[state >> 2, SCENE]
        at = index_of(first_scene, offsets, sites[state >> 2, CELL], state & 3, slot)
        cell = cell_at(first_scene, scenes, changes, scene, at)
        found[position] = fitting[cell]
    return found


@compiled
def fitting_beside(arrays: StateArrays, states: Ints, steps: Ints, fitting: Bools) -> Bools:
    """Whether each state has such a cell at one of these steps from the cell ahead."""
    first_scene, offsets, _, sites, _, scenes, changes = arrays
    found = np.zeros(len(states), np.bool_)
    for position, state in enumerate(states):
        scene = sites[state >> 2, SCENE]
        ahead = index_of(first_scene, offsets, sites[state >> 2, CELL], state & 3, AHEAD)
        for step in steps:
            found[position] |= fitting[cell_at(first_scene, scenes, changes, scene, ahead + step)]
    return found


@compiled
def fitting_anywhere(arrays: StateArrays, states: Ints, fitting: Bools) -> Bools:
    """Whether each state's grid has a cell whose id is marked in `fitting`."""
    first_scene, _, _, sites, _, scenes, changes = arrays
    found, at_first = np.empty(len(states), np.bool_), 0
    for at in range(len(first_scene) - 1):
        at_first += fitting[first_scene[at]]
    for position, state in enumerate(states):
        scene, count = sites[state >> 2, SCENE], at_first
        for change in range(scenes[scene, BEGIN], scenes[scene, END]):
            at = changes[change, 0]
            if at < len(first_scene) - 1:
                count += int(fitting[changes[change, 1]]) - int(fitting[first_scene[at]])
        found[position] = count > 0
    return found


@compiled
def number_states(arrays: StateArrays, whole_scenes: Ints, poses: Ints, statuses: Ints) -> Ints:
    """The state of each scene, pose and status. There must be room for those that are new."""
    first_scene, _, sizes, sites, site_index, scenes, changes = arrays
    states = poses & 3
    for position, whole in enumerate(whole_scenes):
        site, scene, end, scene_hash, changed = sizes[0], sizes[1], sizes[2], 0, 0
        for at, cell in enumerate(whole):
            if cell != first_scene[at]:
                changes[end, 0], changes[end, 1] = at, cell
                scene_hash ^= mix(at, first_scene[at]) ^ mix(at, cell)
                end, changed = end + 1, changed | 1 << (at & 63)
        key = mix(scene_hash, _STATUSES * (poses[position] >> 2) + statuses[position])
        place = probe(site_index, key)
        if site_index[place, 0] != key:
            site_index[place, 0], site_index[place, 1] = key, site
            sites[site, SCENE], sites[site, CELL] = scene, poses[position] >> 2
            sites[site, STATUS] = statuses[position]
            scenes[scene, _HASH], scenes[scene, _CHANGED] = scene_hash, changed
            scenes[scene, BEGIN], scenes[scene, END] = sizes[2], end
            sizes[0], sizes[1], sizes[2] = site + 1, scene + 1, end
        states[position] += 4 * site_index[place, 1]
    return states


@inlined
def _cells_apart(one: int, other: int, width: int) -> int:
    return abs(one // width - other // width) + abs(one % width - other % width)


@compiled
def steps_between(
    arrays: StateArrays,
    states: Ints,
    others: Ints,
    width: int,
    stride: int,
    reach: int,
    writes: int,
) -> Ints:
    """The agent must pass within `reach` of each cell that differs, and write them all.

    Args:
        stride: The most cells that a step moves it.
        writes: The most cells that a step changes.
    """
    first_scene, _, _, sites, _, scenes, changes = arrays
    steps = np.empty(len(states), np.int64)
    for position, state in enumerate(states):
        site, goal = state >> 2, others[position] >> 2
        here, there = sites[site, CELL], sites[goal, CELL]
        scene, other = sites[site, SCENE], sites[goal, SCENE]
        way, differing = _cells_apart(here, there, width), 0
        for side in range(2 * (scenes[scene, _HASH] != scenes[other, _HASH])):
            for change in range(scenes[scene, BEGIN], scenes[scene, END]):
                at = changes[change, 0]
                theirs = cell_at(first_scene, scenes, changes, other, at)
                # What both scenes changed is counted from the first side only.
                if theirs != changes[change, 1] and (side == 0 or theirs == first_scene[at]):
                    differing += 1
                    if at < len(first_scene) - 1:
                        to_it, on = _cells_apart(here, at, width), _cells_apart(at, there, width)
                        way = max(way, max(to_it - reach, 0) + max(on - reach, 0))
            scene, other = other, scene
        turned = (state ^ others[position]) & 3 > 0
        steps[position] = max(-(-way // stride), -(-differing // writes), turned)
    return steps
