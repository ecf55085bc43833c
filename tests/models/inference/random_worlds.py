"""Small random MDPs, and what brute force says about them."""

from itertools import product

import numpy as np

from invmdp.models.inverse.protocol import InverseTable


def sparse_world(seed, d=5, k=3, successors=2):
    """`p[a, s, s']` and `policy[s, a]`. With `successors <= k`, one step determines it."""
    rng = np.random.default_rng(seed)
    p = np.zeros((k, d, d))
    for state in range(d):
        following = rng.choice(d, successors, replace=False)
        p[:, state, following] = rng.dirichlet(np.ones(successors), k)
    return p, rng.dirichlet(np.full(k, 3), d)


def exact_table(p, policy, frequency=None):
    joint = p * policy.T[:, :, None]
    source, successor = np.nonzero(joint.sum(axis=0))
    rows = joint[:, source, successor].T
    return InverseTable(source, successor, rows / rows.sum(1, keepdims=True), policy, frequency)


def sequence_weights(p, policy, start, goals, horizon, within=False):
    """p(actions, arrival | start) for every sequence, by walking every path."""
    k, d, _ = p.shape
    weights = np.zeros((k,) * horizon)
    for actions, path in product(np.ndindex(weights.shape), np.ndindex((d,) * horizon)):
        weight, state = 1.0, start
        for action, successor in zip(actions, path, strict=True):
            held = within and state in goals
            weight *= policy[state, action] * (
                successor == state if held else p[action, state, successor]
            )
            state = successor
        weights[actions] += weight * (state in goals)
    return weights
