"""Compiled kernels whose cache cannot go stale.

numba's cache watches only the file of the function itself, so it misses an edit to a callee in
another file. Each kernel is therefore cached in a folder named by its module's fingerprint.
"""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from fairfold.clock import clock
from fairfold.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


class _PauseTheClock(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        clock.pause()

    def on_end(self, _: object) -> None:
        clock.resume()


event.register("numba:compiler_lock", _PauseTheClock())


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code for later processes."""
    code = json.dumps(fingerprint(function.__module__)).encode()
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fairfold")
    folder = Path(root, "kernels", hashlib.sha256(code).hexdigest()[:16])
    # numba reads this setting once, as it decorates.
    setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = setting
