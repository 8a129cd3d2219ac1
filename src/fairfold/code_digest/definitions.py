"""The definitions of fairfold's own code that some part of it reaches, and their digest.

A definition is a top-level function, class or constant. The digest covers what each definition
says and which others it uses, but not the module that it lies in. So code can move, and a module
can grow, without a change to any key that does not use the new code.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from fairfold.code_digest.sources import Import, imports_in, locate
from fairfold.code_digest.syntax import canonical, digest_text, is_docstring
from fairfold.import_path import PACKAGE

NOT_IN_KEYS = frozenset(
    f"{PACKAGE}.{module}"
    for module in (
        "api",  # A script may both define a model and run a study.
        "clock",
        "code_digest.digests",
        "core.importing",  # It only loads code, which has a digest of its own.
        "core.library_errors",
        "core.registry",
        "core.stable_ids",
        "core.task",
        "core.user_code",
        "errors",
        "import_path",
        "kernel_cache",
        "learners.classic.timing",
        "learners.gnn.timing",
    )
)
"""Modules that cannot change a result, so that what uses them does not reach them."""

_ON_IMPORT = "<on import>"
"""Stands for the statements of a module that define no name, such as a registration."""


class Definition(NamedTuple):
    module: str
    name: str = ""
    """A top-level name, or `Class.method`. If it is empty, the whole module is meant."""


@dataclass(frozen=True)
class Closure:
    """Some definitions, and all that they use at any depth."""

    digest: str
    definitions: frozenset[Definition]
    packages: frozenset[str]
    """The top-level packages outside fairfold that they use."""
    modules: dict[str, str]
    """A digest of the definitions from each module. It tells people where a change lies."""


@cache
def closure(*roots: Definition) -> Closure:
    """Return the closure of the `roots`. Definitions are numbered in the order of their discovery,
    and refer to each other by those numbers."""
    queue = list(dict.fromkeys(roots))
    numbers = {definition: number for number, definition in enumerate(queue)}
    lines, packages, by_module = [], set(), defaultdict(list)
    for definition in queue:
        text, uses = _describe(definition)
        by_module[definition.module].append(text)
        for name, used in uses:
            if isinstance(used, Import):
                packages.add(used.package)
                text += f" {name}={used.dotted}"
                continue
            if used not in numbers:
                numbers[used] = len(queue)
                queue.append(used)
            text += f" {name}={numbers[used]}"
        lines.append(text)
    modules = {name: digest_text(repr(sorted(texts))) for name, texts in sorted(by_module.items())}
    return Closure(digest_text("\n".join(lines)), frozenset(queue), frozenset(packages), modules)


def imported_definitions(imports: Iterable[Import]) -> list[Definition]:
    """Return what some imports from fairfold stand for, in a fixed order."""
    found = (_follow(imported) for imported in sorted(imports))
    return [definition for definition in found if isinstance(definition, Definition)]


def statements_of(definition: Definition) -> list[ast.stmt]:
    """Return the statements that make up a top-level definition or a method."""
    name, _, method = definition.name.partition(".")
    statements = _scope(definition.module).statements.get(name, [])
    if method and isinstance(statements[0], ast.ClassDef):
        found = [s for s in statements[0].body if getattr(s, "name", None) == method]
        names = (node.id for s in found for node in ast.walk(s) if isinstance(node, ast.Name))
        if found and {"self", "super"}.isdisjoint(names):  # Otherwise it needs its class.
            return found
    return statements


_Use = tuple[str, Definition | Import]
"""A name as some code spells it, and the definition or the library's object that it means."""


@cache
def _describe(definition: Definition) -> tuple[str, list[_Use]]:
    """Return the digest of a definition's own text, and what it uses."""
    module, scope = definition.module, _scope(definition.module)
    if not definition.name:
        names = sorted({*scope.statements, *scope.imports})
        return "", [(name, used) for name in names if (used := _resolve(module, name))]
    tree = ast.Module(statements_of(definition), [])
    local = {imported.bound: imported for imported in imports_in(tree)}
    uses: dict[str, Definition | Import] = {}
    for name, attribute in _names_in(tree):
        # A name that is imported in one function may mean the module's in another.
        for used in (_resolve(module, name), _follow(local[name]) if name in local else None):
            if isinstance(used, Definition) and not used.name and attribute:
                label, used = f"{name}.{attribute}", _resolve(used.module, attribute)
            else:
                label = name
            if used:
                uses[label + ("'" if uses.get(label, used) != used else "")] = used
    if _ON_IMPORT in scope.statements:
        uses[_ON_IMPORT] = Definition(module, _ON_IMPORT)
    return digest_text(canonical(tree.body, _imports_from_fairfold)), sorted(
        uses.items(), key=lambda use: use[0]
    )


def _names_in(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield each name in a tree, with the attribute that is taken from it, if any."""
    if isinstance(node, ast.Name):
        yield node.id, ""
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield node.value.id, node.attr
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names_in(child)


def _resolve(module: str, name: str) -> Definition | Import | None:
    """Return what a name means at the top level of a module, or None if that is in no key."""
    scope = _scope(module)
    if name in scope.statements:
        return Definition(module, name)
    return _follow(scope.imports[name]) if name in scope.imports else None


def _follow(imported: Import) -> Definition | Import | None:
    if imported.package != PACKAGE:
        return imported
    if not NOT_IN_KEYS.isdisjoint((imported.module, imported.dotted)):
        return None
    if imported.name == "*":
        return Definition(imported.module)
    if locate(imported.dotted):
        return Definition(imported.dotted)
    return _resolve(imported.module, imported.name)


@dataclass
class _Scope:
    """The top level of a module."""

    statements: dict[str, list[ast.stmt]] = field(default_factory=dict)
    imports: dict[str, Import] = field(default_factory=dict)

    def add(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.If(test=ast.Name("TYPE_CHECKING")):
                self.imports |= {imported.bound: imported for imported in imports_in(statement)}
            case _ if not is_docstring(statement):
                for name in self._owners(statement):
                    self.statements.setdefault(name, []).append(statement)

    def _owners(self, statement: ast.stmt) -> list[str]:
        """Return the names whose meaning depends on a statement."""
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            # With `@name.register`, a function becomes a part of `name`. One that is called `_` is
            # there only for what its decorators do with it, such as `@overload(name)`.
            names = (pair for d in statement.decorator_list for pair in _names_in(d))
            decorated = (name for name, attribute in names if attribute or statement.name == "_")
            hosts = [name if name in self.statements else _ON_IMPORT for name in decorated]
            return list(dict.fromkeys([statement.name, *hosts]))
        match statement:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                return [name]
        bound = (
            node.id
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        )
        return list(dict.fromkeys([*bound, _ON_IMPORT]))


@cache
def _scope(module: str) -> _Scope:
    scope = _Scope()
    if file := locate(module):
        for statement in _WithoutMessages().visit(ast.parse(file.read_bytes(), file)).body:
            scope.add(statement)
    return scope


class _WithoutMessages(ast.NodeTransformer):
    """Drops the text of errors and of log records."""

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Call(func=ast.Attribute(value=ast.Name("log"))):
                return None
        return node


def _imports_from_fairfold(node: object) -> bool:
    """Return whether a statement imports from fairfold.

    It names a module, so no digest holds its text. What it imports is among the uses.
    """
    return isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == PACKAGE
