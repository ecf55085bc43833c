"""`invmdp reproduce dependability`: killed runs, and ten million transitions."""

from ...cases import Case
from .kills import kills
from .scale import ten_million

CASES: dict[str, Case] = {"kills": kills, "ten-million": ten_million}
