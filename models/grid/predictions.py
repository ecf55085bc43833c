"""What a local model expects of one action in one context."""

from typing import NamedTuple

from .effects import Effect


class Outcome(NamedTuple):
    """One thing that an action can do in a context."""

    action: int
    probability: float
    motion: tuple[int, int, int]
    """Cells ahead, cells to the right, and quarter turns."""
    writes: tuple[tuple[int, int], ...]
    """Each slot that changes, with its new cell."""
    status: int
    distant: int
    """The index of its effect, if that acts at a distance, and otherwise 0."""


class Prediction(NamedTuple):
    """What follows one action in one context. An unknown action has no outcomes."""

    outcomes: list[Outcome]
    effect: Effect
    """The likeliest."""
    completes: bool
    """Whether that effect brings about what the mission seeks."""
    effect_counts: dict[int, int]
    status_counts: dict[int, int]
    """The samples behind the prediction: its rules' leaves, which go on counting."""
    termination_probability: float

    @property
    def n_samples(self) -> int:
        return min(sum(self.effect_counts.values()), sum(self.status_counts.values()))
