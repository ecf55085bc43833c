"""The contracts of skills: on states, towards an agent, and on observations, towards its users."""

from typing import Protocol

from scipy import sparse

from ..contracts.arrays import Action, Array, Floats, Observation, Tree


class SkillSet(Protocol):
    """A state is an id where the skills belong to a table, and otherwise a `Codec` row."""

    @property
    def n_skills(self) -> int: ...

    @property
    def horizon(self) -> int: ...

    @property
    def uniform(self) -> bool:
        """Whether the skills are equally likely, or their prior is learned."""

    def prior(self, start: Array) -> Floats:
        """`[n_skills]`: p(z | s₀)."""

    def action(self, start: Array, state: Array, skill: int, step: int) -> Action:
        """An index 0…k−1, or a continuous action as the env takes it."""

    def posterior(self, start: Array, end: Array) -> Floats:
        """`[n_skills]`: the skill inverse model p(z | s₀, s_H); NaN if no skill ends there."""

    def to_tree(self) -> Tree: ...


class SkillsInTable(SkillSet, Protocol):
    """What skills that belong to a table offer as well."""

    def ends(self, start: int) -> sparse.csr_array:
        """`[n_skills, d]`: p(s_H | s₀, z) under the table's dynamics."""


class Skilled(Protocol):
    """An agent with skills, such as `SkillAgent`."""

    @property
    def n_skills(self) -> int: ...

    @property
    def horizon(self) -> int: ...

    def prior(self, observation: Observation) -> Floats: ...

    def act(
        self, observation: Observation, skill: int, step: int = 0, start: Observation = None
    ) -> Action: ...
