"""`invmdp reproduce grids`: gridworlds from arrays or pixels, with the goal learned."""

from ...cases import Case
from .games import far_switch, games, minigrid_pixels
from .lakes import firm_lakes, slippery_lakes
from .recordings import recordings
from .sokoban import boxoban_sets, envpool_levels, sokoban_pixels

CASES: dict[str, Case] = {
    "boxoban": boxoban_sets,
    "envpool": envpool_levels,
    "sokoban-pixels": sokoban_pixels,
    "firm-lakes": firm_lakes,
    "slippery-lakes": slippery_lakes,
    "minigrid-pixels": minigrid_pixels,
    "games": games,
    "far-switch": far_switch,
    "recordings": recordings,
}
