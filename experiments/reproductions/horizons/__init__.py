"""`invmdp reproduce horizons`: the multi-step inverse model, and the action labels it gives."""

from ...cases import Case
from .enumeration import against_enumeration
from .images import unseen_images
from .labels import million_labels, skipped_frames
from .promise import inferred_and_direct
from .unlabelled import few_labels

CASES: dict[str, Case] = {
    "enumeration": against_enumeration,
    "skipped-frames": skipped_frames,
    "million-labels": million_labels,
    "promise": inferred_and_direct,
    "images": unseen_images,
    "unlabelled": few_labels,
}
