"""`invmdp reproduce babyai`: BabyAI's missions, played from the agent's own 7×7 view."""

from ...cases import Case
from .targets import boss_level, every_level

CASES: dict[str, Case] = {"levels": every_level, "boss": boss_level}
