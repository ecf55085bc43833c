"""Gymnasium spaces as saved trees, and the checks that learners make on them."""

from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..contracts.arrays import Tree
from ..contracts.errors import InvmdpError

Env: TypeAlias = gym.Env[Any, Any]
Space: TypeAlias = spaces.Space[Any]


def space_to_tree(space: Space) -> Tree:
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


def space_from_tree(tree: Tree) -> Space:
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
        case spaces.Tuple():
            return f"Tuple({', '.join(describe(part) for part in space)})"
        case spaces.Dict():
            parts = (f"{name}: {describe(part)}" for name, part in space.spaces.items())
            return f"Dict({', '.join(parts)})"
    return f"{type(space).__name__}{list(space.shape or ()) or ''}"


def require_same_space(saved: Space, given: Space, what: str) -> None:
    """Refuse a saved model whose `what` ("observation" or "action") space is another."""
    if space_from_tree(space_to_tree(saved)) != space_from_tree(space_to_tree(given)):
        raise InvmdpError(
            f"the model was trained for the {what} space {describe(saved)}, but this env has "
            f"{describe(given)}; use the env that it was trained on, or train anew"
        )


def discrete_actions(space: Space) -> range:
    """The actions of a `Discrete` space as plain integers. Index it to turn 0…k−1 into actions."""
    if not isinstance(space, spaces.Discrete):
        raise InvmdpError(
            f"this needs Discrete actions, but the env has {describe(space)}; for continuous "
            "actions use `invmdp control`, `invmdp skills --method diayn` or `--abstraction dhpg`"
        )
    return range(int(space.start), int(space.start + space.n))


def is_image(space: Space) -> bool:
    """Whether a space holds pictures: a Box of three axes, a stack of those, or two axes of bytes."""
    if not isinstance(space, spaces.Box):
        return False
    return len(space.shape) in (3, 4) or (len(space.shape) == 2 and space.dtype == np.uint8)


def channels_first(shape: tuple[int, ...]) -> bool:
    """Whether an image of this shape has its channels on the first axis."""
    return len(shape) == 3 and shape[0] < shape[2] and shape[2] > 4
