"""The other processes of a DDP fit.

Lightning's own launchers either run the whole program again in each process, exploration
included, or move the training out of the process that holds the run. Here the caller stays rank
0, and each peer gets only the learner, through a pipe.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Trainer

from ...contracts.errors import InvmdpError
from .learner import Learner
from .trainers import build_trainer, quiet_lightning


@contextmanager
def peers(
    trainer: Trainer, learner: Learner, steps: int, options: Mapping[str, Any]
) -> Iterator[None]:
    """Inside the block, ranks 1 and up fit copies of `learner` beside the caller's."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        job = pickle.dumps((learner, steps, dict(options), torch.get_rng_state()))
        ranks = range(1, trainer.world_size)
        processes = {rank: stack.enter_context(_started(rank, folder)) for rank in ranks}
        for rank, process in processes.items():
            _hand_over(job, process, folder / f"{rank}.log")
        stack.enter_context(_group(trainer, 0, folder))
        yield


@contextmanager
def _started(rank: int, folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    variables = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
    }
    with (folder / f"{rank}.log").open("wb") as log:
        # In a session of its own, a peer misses Ctrl-C and stops when rank 0 says so.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(rank), str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | variables,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def _hand_over(job: bytes, process: "subprocess.Popen[bytes]", log: Path) -> None:
    """Wait for the peer's answer: joining a group with a dead peer would hang."""
    assert process.stdin is not None
    assert process.stdout is not None
    with suppress(BrokenPipeError):
        process.stdin.write(job)
        process.stdin.flush()
    if b"ready\n" not in process.stdout:
        reason = (log.read_text().splitlines() or ["it was killed"])[-1]
        raise InvmdpError(f"a DDP process could not start ({reason}); use devices=1")


@contextmanager
def _group(trainer: Trainer, rank: int, folder: Path) -> Iterator[None]:
    """The processes meet through a file, so no port has to be agreed on."""
    torch.distributed.init_process_group(
        torch.distributed.get_default_backend_for_device(trainer.strategy.root_device),
        init_method=(folder / "group").as_uri(),
        rank=rank,
        world_size=trainer.world_size,
    )
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def _serve(rank: int, folder: Path) -> None:
    learner, steps, options, random_state = pickle.load(sys.stdin.buffer)
    with quiet_lightning():
        trainer = build_trainer(options, [], rank)
        print("ready", flush=True)
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        with _group(trainer, rank, folder):
            torch.set_rng_state(random_state)
            trainer.fit(learner, train_dataloaders=range(steps))


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Path(sys.argv[2]))
