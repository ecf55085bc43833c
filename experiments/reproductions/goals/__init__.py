"""`invmdp reproduce goals`: goal reaching in tabular worlds, scored on their true dynamics."""

from ...cases import Case
from .paths import hidden_actions, neural, random_pairs, shortest_paths
from .scale import corridor, million_states
from .slippery import frozen_lake

CASES: dict[str, Case] = {
    "shortest": shortest_paths,
    "pairs": random_pairs,
    "frozen-lake": frozen_lake,
    "neural": neural,
    "hidden-actions": hidden_actions,
    "corridor": corridor,
    "million": million_states,
}
