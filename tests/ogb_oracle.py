"""Modules of the `ogb` package, loaded without its `__init__`, which asks PyPI for updates."""

import importlib
import importlib.util
import sys


def ogb_module(name):
    """Return a module such as `utils.mol`."""
    for package in ("ogb", f"ogb.{name.partition('.')[0]}"):
        if package not in sys.modules:
            sys.modules[package] = importlib.util.module_from_spec(
                importlib.util.find_spec(package)
            )
    return importlib.import_module(f"ogb.{name}")
