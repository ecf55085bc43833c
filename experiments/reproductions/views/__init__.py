"""`invmdp reproduce views`: MiniGrid from the agent's own view."""

from functools import partial

from ...cases import Case
from ..layouts.families import families
from .targets import door_key, hard, larger, variants, wrappers

CASES: dict[str, Case] = {
    "door-key": door_key,
    "larger": larger,
    "hard": hard,
    "variants": variants,
    "wrappers": wrappers,
    "families": partial(families, view="partial"),
}
