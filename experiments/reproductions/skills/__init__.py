"""`invmdp reproduce skills`: effective skills, by real rollouts or under the true dynamics."""

from ...cases import Case
from .inferred import classic_rooms, door_key, slippery_rooms, small_rooms
from .maze import sparse_maze
from .neural import in_model, point_mass, published, real_steps

CASES: dict[str, Case] = {
    "small": small_rooms,
    "classic": classic_rooms,
    "slip": slippery_rooms,
    "doorkey": door_key,
    "neural": real_steps,
    "published": published,
    "in-model": in_model,
    "point-mass": point_mass,
    "maze": sparse_maze,
}
