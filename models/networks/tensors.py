"""Torch state as saved trees."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from ...contracts.arrays import Tree


def to_arrays(state: Any) -> Any:
    """A copy of nested torch state with arrays for tensors and strings for keys."""
    if isinstance(state, torch.Tensor):
        return state.detach().cpu().numpy().copy()
    if isinstance(state, Mapping):
        return {str(name): to_arrays(value) for name, value in state.items()}
    if isinstance(state, list | tuple):
        return [to_arrays(value) for value in state]
    return state


def to_tensors(tree: Any) -> Any:
    """The reverse of `to_arrays`; keys made of digits become integers again."""
    if isinstance(tree, np.ndarray):
        return torch.tensor(tree)
    if isinstance(tree, Mapping):
        return {int(k) if k.isdigit() else k: to_tensors(value) for k, value in tree.items()}
    if isinstance(tree, list):
        return [to_tensors(value) for value in tree]
    return tree


def weights_to_tree(module: nn.Module) -> Tree:
    return dict(to_arrays(module.state_dict()))


def load_weights(module: nn.Module, tree: Tree) -> None:
    module.load_state_dict(to_tensors(tree))
