"""The minimal image of exactly known dynamics."""

import numpy as np

from ....contracts.arrays import Ints
from .maps import Homomorphism
from .mdp import FiniteMDP
from .quotient import quotient
from .refinement import refine


def minimal_image(mdp: FiniteMDP) -> Homomorphism:
    """The homomorphism onto the fewest states and actions (Ravindran and Barto).

    Pairs are equivalent if they have the same reward and the same probability into every state
    block. States are equivalent if their pairs fall into the same set of pair blocks.
    """
    state_block, pair_block = refine(mdp)
    representative = np.unique(state_block, return_index=True)[1][state_block]
    action_map = _first_match(pair_block, pair_block[representative])
    return quotient(
        mdp, representative, action_map, _first_match(pair_block[representative], pair_block)
    )


def _first_match(wanted: Ints, offered: Ints) -> Ints:
    """For each entry of `wanted`, the first column that holds it in the same row of `offered`."""
    rows = np.arange(len(wanted))[:, None] * wanted.size
    keys, first = np.unique(rows + offered, return_index=True)
    return np.asarray(first[np.searchsorted(keys, rows + wanted)] % wanted.shape[1])
