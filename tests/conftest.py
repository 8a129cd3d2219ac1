import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from projects import Project, kill

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_MIRROR = os.environ.get("FAIRFOLD_MIRROR")
_MIRROR = _MIRROR and Path(_MIRROR).resolve()


@pytest.fixture(scope="session", autouse=True)
def _without_the_users_settings():
    """Not on import, since parallel workers have yet to inherit them."""
    for name in ("FAIRFOLD_MIRROR", "FAIRFOLD_STORE"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def mirror():
    """The folder of real data. No test reaches for it, or for a public site, unasked."""
    if not _MIRROR or not _MIRROR.is_dir():
        pytest.skip("needs real data: set FAIRFOLD_MIRROR to a folder")
    return _MIRROR


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _with_ctrl_c():
    """A shell starts a background command with SIGINT ignored, which its children would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _leaving_no_run_behind():
    yield
    while Project.started:
        if (run := Project.started.pop()).poll() is None:
            kill(run)
