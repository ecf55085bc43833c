"""Local Minari datasets. Nothing is downloaded, and no env that a dataset names is made."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ...contracts.errors import InvmdpError
from ...contracts.limits import check_memory
from ..codec import Codec
from .columns import Parts, Recording

_METADATA = "metadata.json"


def find(name: Path) -> Path | None:
    """The data folder of the dataset at this path or with this id, if there is one."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    places = [name, name / "data", root / name / "data"]
    if name.name in ("main_data.hdf5", _METADATA):
        places.append(name.parent)
    return next((place for place in places if (place / _METADATA).is_file()), None)


def read(folder: Path) -> Recording:
    try:
        metadata = json.loads((folder / _METADATA).read_bytes())
        if not all(metadata.get(name) for name in ("observation_space", "action_space")):
            # Minari would import and call the env's entry point to learn them.
            raise InvmdpError("the dataset does not declare its spaces; save it again with them")
        from minari import MinariDataset

        return from_dataset(MinariDataset(folder))
    except InvmdpError:
        raise
    except ImportError as error:
        raise InvmdpError(f"{error}; install invmdp's minari extra") from error
    except (
        OSError,
        ValueError,
        LookupError,
        AttributeError,
        AssertionError,
        RuntimeError,
    ) as error:
        raise InvmdpError(
            f"the Minari dataset is truncated, damaged or of another version ({error}); "
            "copy it again"
        ) from error


def from_dataset(dataset: Any) -> Recording:
    """From a `minari.MinariDataset`."""
    from minari.dataset.minari_storage import is_image_space

    codec = Codec(dataset.observation_space)
    if dataset.storage.jpeg_encoding and any(is_image_space(leaf.space) for leaf in codec.leaves):
        raise InvmdpError(
            "its images are stored as JPEG, so they differ from what the env shows; "
            "make the dataset with jpeg_encoding=False"
        )
    row_bytes = 2 * codec.size * codec.dtype.itemsize + 16
    check_memory(dataset.total_steps * row_bytes, "the dataset", "use fewer episodes")
    episodes = [_episode(episode) for episode in dataset.iterate_episodes() if len(episode)]
    if not episodes:
        raise InvmdpError("it holds no transitions; collect some")
    if any("success" in episode.others for episode in episodes):
        for episode in episodes:
            episode.others.setdefault("success", np.zeros_like(episode.others["terminated"]))
    return Recording(
        _joined([episode.observations for episode in episodes]),
        np.concatenate([episode.known_actions() for episode in episodes]),
        _joined([episode.next_observations or {} for episode in episodes]),
        {name: np.concatenate([e.others[name] for e in episodes]) for name in episodes[0].others},
        (dataset.observation_space, dataset.action_space),
    )


def _episode(episode: Any) -> Recording:
    names = ("observations", "actions", "rewards", "terminations", "truncations", "infos")
    recording = Recording.of({name: getattr(episode, name) for name in names})
    if recording.next_observations is None:
        raise InvmdpError(f"episode {episode.id} lacks its final observation; save it again")
    recording.others["truncated"][-1] |= not recording.others["terminated"][-1]
    return recording


def _joined(batches: list[Parts]) -> Parts:
    return {path: np.concatenate([parts[path] for parts in batches]) for path in batches[0]}
