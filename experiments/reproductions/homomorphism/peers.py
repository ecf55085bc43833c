"""Stable-Baselines3's SAC and TD3, with the RL Zoo's learning rate and noise for Pendulum."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ....contracts.errors import InvmdpError
from ....envs.factory import make

if TYPE_CHECKING:
    from stable_baselines3 import SAC, TD3


def peer(name: str, env: str, seed: int) -> "SAC | TD3":
    """256×256 networks and batch 256, learning from step 100."""
    try:
        from stable_baselines3 import SAC, TD3
        from stable_baselines3.common.noise import NormalActionNoise
    except ImportError as error:
        raise InvmdpError("this case needs stable-baselines3; install the peers extra") from error
    shared: dict[str, Any] = {
        "learning_rate": 1e-3,
        "policy_kwargs": {"net_arch": [256, 256]},
        "seed": seed,
        "device": "cpu",
    }
    if name == "SAC":
        return SAC("MlpPolicy", make(env), **shared)
    noise = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
    return TD3("MlpPolicy", make(env), action_noise=noise, **shared)
