"""The files and modules that a model's settings call into, as in `loss: losses.py:focal(2)`.

They become part of the model's code. So they are in its keys, and go into its export.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.calls import HOOKS, split_source
from fairfold.code_digest.digests import code_digest
from fairfold.code_digest.sources import locate
from fairfold.core.user_code import own_import_path
from fairfold.import_path import ImportPath


def with_hooks(learner: str, settings: list[Json], folder: Path) -> str:
    """Return a learner's import path with the modules that any of these `settings` call into."""
    whole = ImportPath.parse(learner)
    paths = [path for setting in settings for path in _paths_in(setting, folder)]
    folders = tuple(dict.fromkeys(each for path in (whole, *paths) for each in path.folders))
    for path in (whole, *paths):
        alone, together = locate(path.module, path.folders), locate(path.module, folders)
        if alone != together:
            raise ValueError(f"{alone} and {together} have the same name. Rename one.")
    uses = {*whole.uses, *(path.module for path in paths)} - {whole.module}
    code_digest(joined := str(whole._replace(folders=folders, uses=tuple(sorted(uses)))))
    return joined


def portable(setting: Json, folder: Path) -> Json:
    """Return a setting with a module's name in place of each file, since no key may hold a path."""

    def respelt(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(respelt, value))
        path = _path(value, folder)
        return value if path is None else f"{path.module}:{split_source(value)[1]}"

    return {name: respelt(value) if name in HOOKS else value for name, value in setting.items()}


def _paths_in(setting: Json, folder: Path) -> Iterator[ImportPath]:
    for value in (setting[name] for name in HOOKS if name in setting):
        calls = value if isinstance(value, list) else [value]
        yield from filter(None, (_path(call, folder) for call in calls))


def _path(call: Any, folder: Path) -> ImportPath | None:
    """Return the import path of what a call names, or None if it has no file or module in front."""
    source, plain = split_source(call) if isinstance(call, str) else ("", "")
    if not source:
        return None
    reference = f"{source}:{plain.partition('(')[0].strip()}"
    return ImportPath.parse(own_import_path(reference, folder, what="name"))
