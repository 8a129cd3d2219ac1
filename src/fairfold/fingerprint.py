"""Fingerprints of code, taken by parsing it and never by importing it.

A fingerprint covers whole modules: those named, and all that they import, at any depth and in any
scope, from fairfold, from their own top-level package, or from any other that is not installed (a
user's helper module). Comments, docstrings and layout do not
count. Numeric libraries count by their minor version.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from fairfold.errors import FairfoldError

Fingerprint = dict[str, str]
"""The digest of each module, and the minor version of each numeric library."""

_NUMERIC_LIBRARIES = {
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


@cache
def fingerprint(*targets: str) -> Fingerprint:
    """The fingerprint of the modules that `targets` name, as `module` or `module:attribute`."""
    pending = [target.partition(":")[0] for target in targets]
    for module in pending:
        if _locate(module) is None:
            raise FairfoldError(f"there is no Python module '{module}' on the import path.")
    followed = {"fairfold", *(module.partition(".")[0] for module in pending)}
    found: Fingerprint = {}
    while pending:
        module = pending.pop()
        package = module.partition(".")[0]
        if package in _NUMERIC_LIBRARIES:
            found[package] = _minor_version(_NUMERIC_LIBRARIES[package])
        elif module not in found and (package in followed or _is_users_own(package)):
            pending.append(module.rpartition(".")[0])
            if path := _locate(module):
                found[module], imported = _scan(module, path)
                pending.extend(imported)
    return dict(sorted(found.items()))


def _is_users_own(package: str) -> bool:
    path = _locate(package) if package not in sys.stdlib_module_names else None
    return path is not None and not {"site-packages", "dist-packages"} & set(path.parts)


@cache
def _minor_version(distribution: str) -> str:
    try:
        return ".".join(importlib.metadata.version(distribution).split(".")[:2])
    except importlib.metadata.PackageNotFoundError:
        return "absent"


@cache
def _locate(module: str) -> Path | None:
    """The source of `module`. Only the top level is looked up, since more would import it."""
    package, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # No name, or a module such as __main__ that was not imported by one.
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        path = Path(spec.origin or "")
        return path if not rest and path.suffix == ".py" else None
    for folder in spec.submodule_search_locations:
        stem = Path(folder, *rest)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def _scan(module: str, path: Path) -> tuple[str, tuple[str, ...]]:
    """The digest of one module, and the names that it imports."""
    try:
        tree = ast.parse(path.read_bytes(), filename=path)
    except SyntaxError as error:
        raise FairfoldError(f"{path}, line {error.lineno}: {error.msg}.") from None
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imported: list[str] = []
    for node in ast.walk(tree):
        imported.extend(_imports(node, package))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], tuple(imported)


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield origin
        yield from (f"{origin}.{alias.name}" for alias in node.names)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
