"""The specification of a set of neural skills, as it is saved with their weights."""

from dataclasses import dataclass, fields
from functools import cached_property

from gymnasium import spaces

from ...contracts.arrays import Tree
from ...envs.spaces import Space, space_from_tree, space_to_tree
from .objective import OBJECTIVES, Objective

_SPACES = ("observation_space", "action_space")


@dataclass(frozen=True)
class SkillSpec:
    """The method, spaces and sizes from which the networks are built."""

    method: str
    published: bool
    """Without the exploration bonus, balanced replay and learning across skills."""
    n_skills: int
    horizon: int
    observation_space: Space
    action_space: Space
    width: int
    feature: str | None = None
    """What the discriminator sees of an observation."""

    @cached_property
    def objective(self) -> Objective:
        return OBJECTIVES[self.method](self.horizon, self.published)

    @property
    def discrete(self) -> bool:
        return isinstance(self.action_space, spaces.Discrete)

    def to_tree(self) -> Tree:
        tree = {part.name: getattr(self, part.name) for part in fields(self)}
        return tree | {name: space_to_tree(tree[name]) for name in _SPACES}

    @classmethod
    def from_tree(cls, tree: Tree) -> "SkillSpec":
        restored: Tree = {name: space_from_tree(tree[name]) for name in _SPACES}
        return cls(**(tree | restored))
