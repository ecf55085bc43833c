"""Gymnasium spaces as saved trees, and the checks that learners make on them."""

from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError

Env: TypeAlias = gym.Env[Any, Any]
Space: TypeAlias = spaces.Space[Any]


def as_guess(space: Space) -> Space:
    """Mark a space as guessed from data, so that the true one may be wider."""
    vars(space)["guessed"] = True
    return space


def is_guess(space: Space) -> bool:
    return "guessed" in vars(space)


def space_to_tree(space: Space) -> Tree:
    return _to_tree(space) | ({"guessed": True} if is_guess(space) else {})


def space_from_tree(tree: Tree) -> Space:
    return as_guess(_from_tree(tree)) if tree.get("guessed") else _from_tree(tree)


def _to_tree(space: Space) -> Tree:
    match space:
        case spaces.Discrete():
            return {"kind": "discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            return {"kind": "multi-discrete", "nvec": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"kind": "multi-binary", "shape": list(space.shape)}
        case spaces.Box():
            return {"kind": "box", "low": space.low, "high": space.high}
        case spaces.Text():
            lengths = [space.min_length, space.max_length]
            return {"kind": "text", "lengths": lengths, "charset": space.characters}
        case spaces.Tuple():
            return {"kind": "tuple", "parts": [space_to_tree(part) for part in space]}
        case spaces.Dict():
            parts = [[name, space_to_tree(part)] for name, part in space.spaces.items()]
            return {"kind": "dict", "parts": parts}
    raise unsupported(space)


def _from_tree(tree: Tree) -> Space:
    match tree["kind"]:
        case "discrete":
            return spaces.Discrete(tree["n"], start=tree["start"])
        case "multi-discrete":
            return spaces.MultiDiscrete(tree["nvec"], tree["nvec"].dtype.type, start=tree["start"])
        case "multi-binary":
            return spaces.MultiBinary(tree["shape"])
        case "box":
            return spaces.Box(tree["low"], tree["high"], dtype=tree["low"].dtype.type)
        case "text":
            shortest, longest = tree["lengths"]
            return spaces.Text(longest, min_length=shortest, charset=tree["charset"])
        case "tuple":
            return spaces.Tuple([space_from_tree(part) for part in tree["parts"]])
        case "dict":
            return spaces.Dict([(name, space_from_tree(part)) for name, part in tree["parts"]])
    raise InvmdpError(f"the file holds a space of the unknown kind {tree['kind']!r}")


def unsupported(space: Space) -> InvmdpError:
    return InvmdpError(
        f"a {type(space).__name__} space is not supported; wrap the env so that it uses "
        "Discrete, MultiDiscrete, MultiBinary, Box, Text, Tuple or Dict"
    )


def describe(space: Space) -> str:
    """A description short enough for an error message."""
    match space:
        case spaces.Discrete():
            return str(space)
        case spaces.MultiDiscrete() if space.nvec.size <= 8:
            return f"MultiDiscrete({space.nvec.tolist()})"
        case spaces.Tuple():
            return f"Tuple({', '.join(describe(part) for part in space)})"
        case spaces.Dict():
            parts = (f"{name}: {describe(part)}" for name, part in space.spaces.items())
            return f"Dict({', '.join(parts)})"
    return f"{type(space).__name__}{list(space.shape or ()) or ''}"


def require_same_space(saved: Space, given: Space, what: str) -> None:
    """Refuse a saved model whose `what` ("observation" or "action") space is another."""
    guess, other = (saved, given) if is_guess(saved) else (given, saved)
    # Discrete actions are kept as indices, which mean the same only in the same space.
    boxes = isinstance(guess, spaces.Box) and not isinstance(other, spaces.Discrete)
    exact = not is_guess(guess) or (what == "action" and not boxes)
    if not (_equal(saved, given) if exact else _may_be(guess, other)):
        raise InvmdpError(
            f"the model was trained for the {what} space {describe(saved)}, but this env has "
            f"{describe(given)}; use the env that it was trained on, or train anew"
        )


def _equal(one: Space, other: Space) -> bool:
    return bool(_from_tree(_to_tree(one)) == _from_tree(_to_tree(other)))


def _may_be(guess: Space, space: Space) -> bool:
    """Whether data from `space` could have led to this guess."""
    match guess, space:
        case spaces.Discrete(), spaces.Discrete():
            return bool(space.contains(guess.start + guess.n - 1))
        case spaces.Box() | spaces.MultiDiscrete(), spaces.Discrete() if guess.shape == (1,):
            return True  # The states were saved as a column.
        case spaces.Dict(), spaces.Dict():
            return list(guess) == list(space) and all(_may_be(guess[k], space[k]) for k in guess)
        case spaces.Tuple(), spaces.Tuple():
            return len(guess) == len(space) and all(map(_may_be, guess, space))
        case spaces.MultiDiscrete(), spaces.MultiDiscrete() if guess.shape == space.shape:
            return bool((guess.nvec <= space.start + space.nvec).all())
        case spaces.Box() | spaces.MultiDiscrete(), _ if guess.shape == space.shape:
            return np.dtype(guess.dtype).kind == "f" or np.dtype(space.dtype).kind != "f"
    return _equal(guess, space)


def discrete_actions(space: Space) -> range:
    """The actions of a `Discrete` space as plain integers. Index it to turn 0…k−1 into actions."""
    if not isinstance(space, spaces.Discrete):
        raise InvmdpError(
            f"this needs Discrete actions, but the env has {describe(space)}; for continuous "
            "actions use the controller, neural skills or the dhpg abstraction"
        )
    return range(int(space.start), int(space.start + space.n))


def is_image(space: Space) -> bool:
    """Whether a space holds pictures: a Box of three or (stacked) four axes, or two of bytes."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) in (3, 4) or (len(space.shape) == 2 and space.dtype == np.uint8)


def channels_first(shape: tuple[int, ...]) -> bool:
    """Whether an image of this shape has its channels on the first axis."""
    return len(shape) == 3 and shape[0] < shape[2] and shape[2] > 4
