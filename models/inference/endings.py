"""What a recording says of a gap's last step, as a condition on the ways across the gap.

A gap's *ending* is a sum of the constants here: the kinds of last step that it may have had.
"""

from collections.abc import Callable

import numpy as np

from ...contracts.arrays import Bools, Ints
from .dynamics import Successors
from .trellises import Hopeful

GOES_ON, FAILS, SUCCEEDS = 1, 2, 4
TERMINATES = FAILS + SUCCEEDS
UNTOLD = GOES_ON + TERMINATES
NO_FRAME = 8
"""The frame after a single step was not recorded, so any frame will do."""
_N_ENDINGS = 16


def ending_as_told(
    goals: Ints, hopeful: Hopeful, endings: Ints, succeeds: Callable[[Ints], Bools]
) -> tuple[Ints, Hopeful]:
    """Goals that include their endings, and the test of outcomes that reads them.

    Args:
        succeeds: Whether each of these states, if it is terminal, is a success.
    """
    if (endings == UNTOLD).all():
        return goals, hopeful

    def as_told(told: Ints, found: Successors, left: int) -> Bools:
        goal, ending = np.divmod(told, _N_ENDINGS)
        arrives = hopeful(goal, found, left)
        if left:
            return arrives
        kind = np.where(found.terminal, np.where(succeeds(found.state), SUCCEEDS, FAILS), GOES_ON)
        return np.asarray((arrives | (ending & NO_FRAME > 0)) & (ending & kind > 0))

    return goals * _N_ENDINGS + endings, as_told
