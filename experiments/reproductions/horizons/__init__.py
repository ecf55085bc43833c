"""`invmdp reproduce horizons`: the multi-step inverse model, and the action labels it gives."""

from ...cases import Case
from .enumeration import against_enumeration
from .labels import million_labels, skipped_frames
from .promise import inferred_and_direct

CASES: dict[str, Case] = {
    "enumeration": against_enumeration,
    "skipped-frames": skipped_frames,
    "million-labels": million_labels,
    "promise": inferred_and_direct,
}
