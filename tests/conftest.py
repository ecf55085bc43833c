import os

import pytest

# Importing submitit closes all logging handlers. After dm_control, one would take pytest's stderr.
import submitit  # noqa: F401

# Tests run in parallel processes, and never talk to wandb's servers.
os.environ.update(
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    SDL_VIDEODRIVER="dummy",
    MUJOCO_GL="disable",
)

pytest_plugins = ["grid_fixtures"]


@pytest.fixture(autouse=True, scope="session")
def brief_probes():
    """Most tests only pass through EX-BMDP's network. Those that test it set their own length."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("UPDATES", "IMAGE_UPDATES"):
            patch.setattr(f"invmdp.models.abstraction.exbmdp.learner.{name}", 10)
        yield


class RootIsNoPackage:
    """Keeps pytest from importing the root's `__init__.py` under the checkout's name."""

    def pytest_collect_directory(self, path, parent):
        if path == parent.config.rootpath:
            return pytest.Dir.from_parent(parent, path=path)
        return None


def pytest_configure(config):
    config.pluginmanager.register(RootIsNoPackage())
