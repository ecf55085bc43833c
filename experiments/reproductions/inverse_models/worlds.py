"""Worlds given as arrays, with their exact inverse models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ....contracts.arrays import Floats
from ....envs.factory import make
from ....envs.textmap import TextMapEnv
from ....models.inference.identify import (
    Solution,
    first_action_inverse,
    one_step_inverse,
    sequence_inverse,
)
from ....models.inference.identify.exact import extend
from ...oracles.tables import true_dynamics


@dataclass(frozen=True, eq=False)
class World(Solution):
    def given(self, horizon: int = 2, first_only: bool = False) -> dict[str, Any]:
        """The policy and the exact models up to `horizon`, as arguments of `infer_dynamics`."""
        exact = first_action_inverse if first_only else sequence_inverse
        return {
            "inverse": one_step_inverse(self.transition, self.policy),
            "policy": self.policy,
            "longer": {i: exact(self.transition, self.policy, i) for i in range(2, horizon + 1)},
        }

    def error(self, found: Solution) -> float:
        """The largest difference in p(s' | s, a), over the actions that are ever taken."""
        taken = (self.policy > 0).T & ~np.isnan(self.transition[:, :, 0])
        return float(np.nan_to_num(np.abs(found.transition - self.transition)[taken], nan=1).max())


def dense(d: int, k: int, seed: int) -> World:
    """Each p(· | s, a) is uniform on the simplex; each π(· | s) is Dirichlet(3)."""
    rng = np.random.default_rng([seed, d, k])
    return World(rng.dirichlet(np.ones(d), (k, d)), rng.dirichlet(np.full(k, 3.0), d))


def uniformly_played(transition: Floats) -> World:
    k, d, _ = transition.shape
    return World(transition, np.full((d, k), 1 / k))


def rooms(name: str = "SmallRooms", slip: float = 0.0) -> World:
    return uniformly_played(true_dynamics(make(f"invmdp/{name}-v0", slip=slip)).dense())


def random_grid(seed: int, slip: float = 0.0) -> World:
    """24 floor cells, drawn from the 30 inside the small map's border."""
    cells = np.random.default_rng(seed).permutation(list("S" + "." * 23 + "#" * 6)).reshape(6, 5)
    text = "\n".join("".join(row) for row in np.pad(cells, 1, constant_values="#"))
    return uniformly_played(true_dynamics(TextMapEnv(text, slip=slip)).dense())


def action_independent(d: int, k: int, seed: int) -> World:
    return uniformly_played(dense(d, 1, seed).transition.repeat(k, axis=0))


def blocks(first: World, second: World) -> World:
    """Two worlds with no way between them."""
    pairs = zip(first.transition, second.transition, strict=True)
    return World(
        np.stack([block_diag(*pair) for pair in pairs]), np.r_[first.policy, second.policy]
    )


def product(controlled: World, n_free: int, seed: int) -> World:
    """A world beside a chain that ignores the actions and that the policy ignores."""
    chain = dense(n_free, 1, seed).transition
    return World(np.kron(controlled.transition, chain), controlled.policy.repeat(n_free, axis=0))


def awkward(seed: int) -> World:
    """A small world that may be sparse, skewed, nearly degenerate, or have a terminal state."""
    rng = np.random.default_rng(seed)
    d, k, kind = rng.integers(1, 8), rng.integers(1, 6), rng.integers(6)
    transition = rng.dirichlet(np.full(d, rng.choice([0.1, 1, 20])), (k, d)) + 1e-30
    if kind in (1, 2):
        kept = rng.random((k if kind == 1 else 1, d, d)) < rng.choice([0.0, 0.15, 0.4])
        kept |= np.eye(int(d), dtype=bool)[rng.integers(d, size=kept.shape[:2])]
        transition *= kept
    transition /= transition.sum(axis=2, keepdims=True)
    if kind == 3:
        transition = transition[0] + 10.0 ** -rng.integers(1, 16) * (transition - transition[0])
    if kind == 4:
        transition[-1] = transition[0]
    if d > 1 and rng.random() < 0.15:
        transition[:, 0] = np.nan
    policy = rng.dirichlet(np.full(k, rng.choice([0.5, 3, 1000])), d) + 1e-9
    if k > 1 and rng.random() < 0.1:
        policy[rng.integers(d), 0] = 0
    return World(transition, policy / policy.sum(axis=1, keepdims=True))


def near_identical(seed: int) -> World:
    """A small world in which, at some states, all actions do almost the same."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(2, 5))
    d = int(rng.integers(2, k + 2))
    transition = rng.dirichlet(np.ones(d), (k, d))
    apart = np.where(rng.random(d) < 0.5, 10.0 ** rng.uniform(-4, -1, d), 1.0)[:, None]
    transition = transition[0] + apart * (transition - transition[0])
    return World(transition, dense(d, k, seed).policy) if seed % 2 else uniformly_played(transition)


def cast(given: dict[str, Any], dtype: str) -> dict[str, Any]:
    """The same arguments in another precision."""
    return _each(given, lambda array: array.astype(dtype))


def rounded(given: dict[str, Any], spec: str) -> dict[str, Any]:
    """The same arguments after printing with a format such as .3f, or .2e for three digits."""
    return _each(given, np.vectorize(lambda value: float(format(value, spec))))


def sampled(world: World, horizon: int, samples: int, seed: int) -> dict[str, Any]:
    """Frequencies in so many walks from each state. Odd seeds estimate the policy as well."""
    rng, (k, d, _) = np.random.default_rng(seed), world.transition.shape
    joint = world.policy[:, :, None] * world.transition.transpose(1, 0, 2)
    paths: Floats = joint
    models, policy = {}, world.policy
    for steps in range(1, horizon + 1):
        counts = rng.multinomial(samples, paths.reshape(d, -1)).reshape(paths.shape)
        if steps == 1 and seed % 2:
            policy = counts.sum(2) / samples
        with np.errstate(invalid="ignore"):
            frequencies = counts / counts.sum(1, keepdims=True)
        models[steps] = frequencies.transpose(1, 0, 2).reshape((k,) * steps + (d, d))
        paths = extend(paths, joint)
    return {"inverse": models.pop(1), "policy": policy, "longer": models}


def frequencies(given: dict[str, Any], samples: tuple[int, int], seed: int) -> dict[str, Any]:
    """The same policy, and each pair's frequencies in a number of samples from this range."""
    rng = np.random.default_rng(seed)

    def drawn(model: Floats) -> Floats:
        rows = model.reshape(-1, model.shape[-1] ** 2).T
        sizes = rng.integers(*samples, len(rows), endpoint=True)
        return np.asarray(rng.multinomial(sizes, rows).T / sizes).reshape(model.shape)

    return given | _each({name: given[name] for name in ("inverse", "longer")}, drawn)


def _each(given: dict[str, Any], change: Callable[[Floats], Floats]) -> dict[str, Any]:
    return {
        name: _each(value, change) if isinstance(value, dict) else change(value)
        for name, value in given.items()
    }
