"""Importing the code that an import path names, whether it is shipped or a user's."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from fairfold.code_digest.sources import locate, own_sources
from fairfold.core.members import classes_in
from fairfold.core.user_guard import admit, guarded
from fairfold.errors import FairfoldError, unknown
from fairfold.import_path import ImportPath


def resolve(text: str) -> Any:
    """Import and return the object that an import path names."""
    path = ImportPath.parse(text)
    sys.path[:0] = [folder for folder in path.folders if folder not in sys.path]
    admit(text)
    for name in (*path.uses, path.module):
        with guarded():
            module = _import(name)
        wanted = path.folders and locate(name, path.folders)
        if wanted and Path(getattr(module, "__file__", None) or "") != wanted:
            raise FairfoldError(f"{wanted} has the name of another Python module. Rename it.")
    if not hasattr(module, path.name):
        public = (key for key, value in vars(module).items() if callable(value))
        raise FairfoldError(f"{path.module}: {unknown('name', path.name, public)}")
    return getattr(module, path.name)


def _import(name: str) -> ModuleType:
    """Import a module with the garbage collector paused.

    torch makes a million lasting objects, which the collector would search again and again.
    """
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def isolated(text: str) -> Iterator[None]:
    """Forget a learner's own modules afterwards, so that another's may have the same names."""
    search_path, before = list(sys.path), set(sys.modules)
    try:
        yield
    finally:
        sys.path[:] = search_path
        modules = (name for part in classes_in(text) for name in own_sources(part))
        packages = {name.partition(".")[0] for name in modules} - before
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
