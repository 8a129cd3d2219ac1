"""Finding a user's own code, by the path of its file or the name of its module."""

from collections.abc import Sequence
from pathlib import Path

from fairfold.code_digest.digests import code_digest
from fairfold.import_path import ImportPath


def is_own(learner: str) -> bool:
    """Return whether a study's `learner` names a user's code, and not a shipped model."""
    return ":" in learner or learner.endswith(".py")


def own_import_path(
    learner: str, folder: Path, files: Sequence[str] = (), what: str = "Class"
) -> str:
    """Return the import path for `file.py:Class` or `package.module:Class`.

    Both are looked for in `folder` first. Code that is missing or does not parse raises an error.
    `files` are the further files that the code reads, relative to `folder`. `what` is the
    word for the code in an error.
    """
    where, _, name = learner.rpartition(":")
    if not where or not name.isidentifier():
        raise ValueError(
            f"expected `file.py:{what}` or `package.module:{what}`, found '{learner}'."
        )
    folders = [folder.resolve()]
    if where.endswith(".py"):
        root, where = _as_module((folder / Path(where).expanduser()).resolve())
        folders.insert(0, root)
    listed = _listed_paths(files, folder)
    import_path = str(ImportPath(where, name, tuple(dict.fromkeys(map(str, folders))), listed))
    code_digest(import_path)
    return import_path


def _listed_paths(files: Sequence[str], folder: Path) -> tuple[str, ...]:
    """Return the absolute paths of a model's `files`, which must exist and differ in name."""
    by_name: dict[str, Path] = {}
    for path in (folder.resolve() / Path(file).expanduser() for file in files):
        if not path.exists():
            raise ValueError(f"`files`: there is no file or folder {path}.")
        if folder.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"`files`: {path} holds the study itself. List the files within it.")
        if by_name.setdefault(path.name, path) != path:
            raise ValueError(f"`files` has two named {path.name}. List their folders instead.")
    return tuple(sorted(map(str, by_name.values())))


def _as_module(file: Path) -> tuple[Path, str]:
    """Return the folder to import a file from, and its name there. It may be part of a package."""
    if not file.is_file():
        raise ValueError(f"there is no file {file}.")
    if "." in file.stem or "@" in file.stem or ":" in file.stem:
        raise ValueError(f"Python cannot import {file.name}. Give it a plainer name.")
    root, names = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, names = root.parent, [root.name, *names]
    return root, ".".join(names)
