"""`invmdp reproduce homomorphism`."""

from . import reductions

CASES = {**reductions.CASES}
