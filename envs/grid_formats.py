"""The observation formats that can be read as grids."""

from ..contracts.grid import Grid
from ..contracts.registry import Registry
from .spaces import Space, describe

GRIDS: Registry[type[Grid]] = Registry(
    "grid format",
    __package__,
    {
        "minigrid": ".minigrid.grid:FullViewGrid",
        "minigrid-image": ".minigrid.grid:ImageGrid",
        "codes": ".coded_grid:CodedGrid",
    },
)


def grid_of(space: Space) -> Grid | None:
    """The reader of this observation space. Of several that fit, the latest registered wins."""
    return next(filter(None, (GRIDS[name].of(space) for name in reversed(list(GRIDS)))), None)


def observed(space: Space) -> str:
    """What an agent with this observation space sees, for its summary."""
    grid = grid_of(space)
    return (grid and grid.describe(None)) or describe(space)
