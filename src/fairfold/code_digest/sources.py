"""Finding and parsing the source of modules, and following the imports of a user's code."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fairfold.errors import FairfoldError
from fairfold.import_path import PACKAGE, ImportPath

NUMERIC_LIBRARIES = {
    "highspy": "highspy",
    "numba": "numba",
    "numpy": "numpy",
    "pulp": "pulp",
    "pycrfsuite": "python-crfsuite",
    "rdkit": "rdkit",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "torch_geometric": "torch-geometric",
}
"""The libraries whose minor version can change a result, each with its distribution's name."""

_HOMES = [Path(__file__).parents[1], *(Path(sysconfig.get_path(n)) for n in ("stdlib", "scripts"))]


class Import(NamedTuple):
    """One name that an import statement binds."""

    bound: str
    module: str
    name: str = ""
    """What is taken from the module. It is empty if the module itself is imported."""

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


class OutsideCode(NamedTuple):
    """The modules outside fairfold that some code consists of, and what they import."""

    modules: dict[str, Path]
    libraries: set[str]
    from_fairfold: set[Import]


def outside_code(paths: Iterable[ImportPath]) -> OutsideCode:
    """Follow the imports of modules that are not fairfold's, at any depth and in any scope.

    An import is followed if it stays in the top-level package of one of the `paths`, or leads to a
    file that is not installed, such as a user's helper module.
    """
    paths = list(paths)
    folders = tuple(folder for path in paths for folder in path.folders)
    pending = [module for path in paths for module in (require(path), *path.uses)]
    followed = {module.partition(".")[0] for module in pending}
    found, seen = OutsideCode({}, set(), set()), {""}
    while pending:
        module = pending.pop()
        package = module.partition(".")[0]
        if package in NUMERIC_LIBRARIES:
            found.libraries.add(package)
        elif module not in seen and (package in followed or package not in sys.stdlib_module_names):
            seen.add(module)
            pending.append(module.rpartition(".")[0])
            file = locate(module, folders)
            if file and (package in followed or is_users_file(file)):
                found.modules[module] = file
                for imported in imports_in(parse(file), package_of(module, file)):
                    if imported.package == PACKAGE:
                        found.from_fairfold.add(imported)
                    else:
                        pending += imported.module, imported.dotted
    return found


def own_sources(import_path: str) -> dict[str, Path]:
    """Return the user's own files that some code consists of, by the names of their modules."""
    path = ImportPath.parse(import_path)
    modules = {} if path.is_shipped else outside_code([path]).modules
    return {module: file for module, file in modules.items() if is_users_file(file)}


def listed_files(import_path: str) -> dict[str, Path]:
    """Return the files that a study lists for some code, with those in its listed folders.

    Each is under its path from the listed file or folder on, which is the same on any machine.
    """
    found = {}
    for listed in map(Path, ImportPath.parse(import_path).files):
        for file in sorted(filter(Path.is_file, [listed, *listed.rglob("*")])):
            name = file.relative_to(listed.parent)
            if not any(part.startswith(".") or part == "__pycache__" for part in name.parts[1:]):
                found[name.as_posix()] = file
    return found


def is_users_file(path: Path) -> bool:
    """Return whether this is Python source that is not installed, nor Python's or fairfold's."""
    is_source = path.suffix == ".py" and path.is_absolute() and path.is_file()
    return is_source and not is_library_file(path)


def is_library_file(path: Path) -> bool:
    """Return whether a file is installed, or is part of Python, fairfold or a numeric library."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    checkouts = (locate(name) for name in NUMERIC_LIBRARIES.keys() & set(path.parts))
    return any(map(path.is_relative_to, [*_HOMES, *(init.parent for init in checkouts if init)]))


def require(path: ImportPath) -> str:
    """Return the name of the module, or raise an error if it has no source."""
    if locate(path.module, path.folders) is None:
        raise FairfoldError(f"there is no Python module '{path.module}' on the import path.")
    return path.module


@cache
def locate(module: str, folders: tuple[str, ...] = ()) -> Path | None:
    """Return the source file of a module, or None. The `folders` are searched first.

    Python is asked only for the top-level package, since asking for more would import it.
    """
    package, *rest = module.split(".")
    if package != PACKAGE and (path := _source_in(folders, [package, *rest])):
        return path
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # No name, or a module such as __main__ that was not imported by one.
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        path = Path(spec.origin or "")
        return path if not rest and path.suffix == ".py" else None
    return _source_in(spec.submodule_search_locations, rest)


def _source_in(folders: Iterable[str], names: list[str]) -> Path | None:
    stems = (Path(folder, *names) for folder in folders)
    paths = (path for stem in stems for path in (stem / "__init__.py", Path(f"{stem}.py")))
    return next(filter(Path.is_file, paths), None)


@cache
def parse(file: Path) -> ast.Module:
    """Return the syntax tree of a file. All callers share it, so none may change it."""
    try:
        return ast.parse(file.read_bytes(), filename=file)
    except SyntaxError as error:
        raise FairfoldError(f"{file}, line {error.lineno}: {error.msg}.") from None


def package_of(module: str, file: Path) -> str:
    """Return the package from which the module's relative imports start."""
    return module if file.name == "__init__.py" else module.rpartition(".")[0]


def imports_in(tree: ast.AST, package: str = "") -> Iterator[Import]:
    """Yield what is imported anywhere in a tree. Relative imports start from `package`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield Import(alias.asname or alias.name.partition(".")[0], alias.name)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (Import(a.asname or a.name, origin, a.name) for a in node.names)
