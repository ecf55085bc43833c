"""`invmdp reproduce horizons`: the multi-step inverse model, and the action labels it gives."""

from ...cases import Case

CASES: dict[str, Case] = {}
