"""`invmdp reproduce layouts`: the local model on MiniGrid layouts that it has never seen."""

from ...cases import Case
from .calibration import calibration
from .families import families
from .ppo import beside_ppo
from .search import search_rate
from .targets import alone, door_key, hard, transfer, variants

CASES: dict[str, Case] = {
    "door-key": door_key,
    "hard": hard,
    "transfer": transfer,
    "alone": alone,
    "variants": variants,
    "ppo": beside_ppo,
    "families": families,
    "calibration": calibration,
    "search": search_rate,
}
