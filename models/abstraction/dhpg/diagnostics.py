"""Measuring how nearly (f, g) is a homomorphism, which a good return does not show."""

from dataclasses import dataclass

import torch

from ....contracts.arrays import Floats
from ....envs.transitions import Transitions
from ...control.reward_scale import expand
from .model import N_SIGNALS
from .networks import Networks


@dataclass(frozen=True)
class Diagnosis:
    """One entry for each transition. Values and rewards are in the env's units."""

    values: Floats
    """Q(s, a)"""
    abstract_values: Floats
    """Q̄(f(s), g_s(a))"""
    reward_errors: Floats
    """|r − R̄(f(s), g_s(a))|"""
    transition_errors: Floats
    """‖f(s') − E τ̄(· | f(s), g_s(a))‖, over the mean of ‖f(s') − f(s)‖."""

    def summary(self) -> dict[str, float]:
        gap = float(abs(self.values - self.abstract_values).mean())
        return {
            "value_gap": gap,
            "relative_value_gap": gap / (float(abs(self.values).mean()) or 1.0),
            "reward_error": float(self.reward_errors.mean()),
            "transition_error": float(self.transition_errors.mean()),
        }


@torch.no_grad()
def diagnose(networks: Networks, transitions: Transitions) -> Diagnosis | None:
    """The value gap and the two homomorphism errors, or None if no abstraction is learned."""
    if (image := networks.image) is None:
        return None
    steps = networks.batch_of(transitions)
    mapped = image.map(steps)
    predicted = image.model(mapped.whitened).mean(mapped.action_map.apply(steps.actions))
    residuals = mapped.outcomes - predicted
    mean_move = mapped.outcomes[:, :-N_SIGNALS].norm(dim=1).mean().clamp(min=1e-8)
    rewards = expand(steps.signals[:, 0].double())

    def in_env_units(values: torch.Tensor) -> torch.Tensor:
        return expand(values.double(), networks.value_bound) * networks.reward_unit

    columns = (
        in_env_units(networks.critics(steps.features, steps.actions).mean(dim=0)),
        in_env_units(image.value(mapped, steps.actions)),
        (rewards - expand(predicted[:, -N_SIGNALS].double())).abs() * networks.reward_unit,
        residuals[:, :-N_SIGNALS].norm(dim=1) / mean_move,
    )
    return Diagnosis(*(column.cpu().numpy() for column in columns))
