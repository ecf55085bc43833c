"""`invmdp reproduce horizons`: the multi-step inverse model, and the action labels it gives."""

from ...cases import Case
from .promise import inferred_and_direct

CASES: dict[str, Case] = {
    "promise": inferred_and_direct,
}
