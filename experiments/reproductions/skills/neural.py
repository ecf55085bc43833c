"""VIC and DIAYN in the small four rooms, and DIAYN on the point mass."""

from collections.abc import Iterator
from functools import partial

from ....envs.factory import make
from ...cases import Row, Seeds
from ...runs.run import Run
from .trials import row, trials


def _in_small_rooms(run: Run, seeds: Seeds, **switches: bool) -> Iterator[Row]:
    rooms = partial(make, "invmdp/SmallRooms-v0")
    for method in ("vic", "diayn"):
        done = trials(run, rooms, seeds(5), None, method=method, skills=24, horizon=8, **switches)
        yield row(method, done)


real_steps = _in_small_rooms
published = partial(_in_small_rooms, published=True)
in_model = partial(_in_small_rooms, in_model=True)


def point_mass(run: Run, seeds: Seeds) -> Iterator[Row]:
    square = partial(make, "invmdp/PointMass-v0")
    yield row("diayn", trials(run, square, seeds(5), 200, method="diayn", skills=16, horizon=20))
