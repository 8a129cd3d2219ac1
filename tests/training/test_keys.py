"""What is in a training's key, and what is not."""

import ast
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from fairfold import shipped
from fairfold.code_digest.definitions import NOT_IN_KEYS, Definition, closure, statements_of
from fairfold.code_digest.sources import locate
from fairfold.contract.checks import Subject
from fairfold.core.members import classes_in
from fairfold.core.registry import ADAPTERS, TASKS, load_learner
from fairfold.core.stable_ids import id_of
from fairfold.import_path import ImportPath
from fairfold.study.budgets import smoke_grid
from fairfold.study.ensembles import for_a_check
from fairfold.study.model_definitions import shipped_models
from fairfold.training.code import FITTING, loader_code, training_code
from processes import forget_sources
from trainers import select, setting, stored

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "pinned_keys.json").read_text())
DEFINITIONS = {
    definition.learner: (task, definition)
    for task in TASKS
    for definition in shipped_models(task).values()
}
LEARNERS = sorted({*DEFINITIONS, *ADAPTERS})
SHARED = (
    *("bundle", "calls", "type_checks", "jit", "data.", "logic."),
    *(f"core.{n}" for n in ("fitting", "learner", "branches", "members", "metrics", "search")),
    *("core.steps", "core.copying", "core.epochs", "core.keywords", "core.scoring"),
    "core.endpoints",
)
"""All that a learner's key may hold of fairfold, beside the learner's own family."""


def keys_with(source):
    """Return the keys of the shipped learners, as a copy of the source makes them."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(
        subprocess.check_output([sys.executable, HERE / "pinned_keys.py"], env=environment)
    )


@pytest.fixture
def package():
    shutil.copytree(shipped.ROOT / "src", "src", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(shipped.CONFIG, "config")
    return Path("src/fairfold").absolute()


def changed_keys(package):
    return {name for name, key in keys_with(package.parent).items() if key != PINNED[name]}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_keys_are_the_pinned_ones():
    assert keys_with(shipped.ROOT / "src") == PINNED, "If that is intended, run `make keys`."


@pytest.mark.parametrize("learner", LEARNERS, ids=id_of)
def test_a_key_holds_only_the_code_that_is_allowed(learner):
    family = ".".join(learner.split(".")[1:3]) + "."
    modules = (name.removeprefix("fairfold.") for name in training_code(learner).modules)
    assert [name for name in modules if not name.startswith((family, *SHARED))] == []


@pytest.mark.parametrize("task", TASKS)
def test_a_loader_reaches_no_reader(task):
    allowed = ("fairfold.tasks.", "fairfold.bundle", "fairfold.data.", "fairfold.logic.")
    assert [name for name in loader_code(TASKS[task]).modules if not name.startswith(allowed)] == []


@pytest.mark.parametrize("learner", DEFINITIONS, ids=id_of)
def test_every_function_that_a_training_really_runs_is_in_its_key(learner):
    """The oracle is the interpreter's own trace."""
    task, definition = DEFINITIONS[learner]
    definition = for_a_check(definition, task)
    point = smoke_grid(definition, definition.grid()).points()[0]
    subject, ran = Subject(load_learner(definition.learner), task, point), set()

    def note(frame, _event, _argument):
        if frame.f_code.co_filename.endswith(".py"):  # A dataclass's methods have no source.
            ran.add((frame.f_globals.get("__name__", ""), frame.f_lineno))

    subject.predict(subject.model)  # This imports and compiles, which need no trace.
    sys.settrace(note)
    try:
        subject.predict(subject.fit())
    finally:
        sys.settrace(None)
    paths = map(ImportPath.parse, [FITTING, *classes_in(definition.learner)])
    keyed = closure(*(Definition(path.module) for path in paths)).definitions
    deciding = ("fairfold.learners.", "fairfold.data.", "fairfold.logic.")
    ran = {pair for pair in ran if pair[0].startswith(deciding) and pair[0] not in NOT_IN_KEYS}
    covered = {
        (definition.module, line)
        for definition in keyed
        for s in statements_of(definition)
        for line in range([*getattr(s, "decorator_list", ()), s][0].lineno, s.end_lineno + 1)
    }
    assert ran
    assert ran - covered == set()


def test_editing_every_reader_and_every_message_changes_no_key(package):
    for path in package.rglob("*.py"):
        tree, is_reader = ast.parse(path.read_bytes()), "readers" in path.parts
        for node in ast.walk(tree):
            match node:
                case ast.FunctionDef() if is_reader:
                    node.body.append(ast.Pass())
                case ast.Raise(ast.Call(ast.Name("FairfoldError" | "ValueError"), [message])):
                    node.exc.args = [ast.BinOp(ast.Constant("Sorry, "), ast.Add(), message)]
        path.write_text(ast.unparse(tree))
    assert changed_keys(package) == set()


def test_moving_a_learners_helper_to_another_module_changes_no_key(package):
    (package / "learners/stacking/pool.py").rename(package / "learners/stacking/pooling.py")
    edit(package / "learners/stacking/ensemble.py", "stacking.pool ", "stacking.pooling ")
    assert changed_keys(package) == set()


def test_editing_a_tasks_loader_changes_the_keys_of_its_learners(package):
    tree = ast.parse((path := package / "tasks/logic.py").read_bytes())
    [load] = (node for node in ast.walk(tree) if getattr(node, "name", "") == "load")
    load.body.append(ast.Pass())
    path.write_text(ast.unparse(tree))
    assert changed_keys(package) == {"markov-logic"}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("engine/optimisers.py", "-= step * first[i]", "-= first[i]"),
        ("ops/blas.py", "real(adds)", "real(1)"),  # Only numba's `overload` leads to this line.
    ],
)
def test_editing_a_shared_operation_changes_the_keys_of_its_users(package, file, old, new):
    edit(package / "learners/gnn" / file, old, new)
    changed = changed_keys(package)
    assert {"gin", "diffpool", "ecc"} <= changed
    assert changed.isdisjoint({"wl", "gboost", "markov-logic"})


OWN_TASK = """
import toys

class Task(toys.Nodes):
    def read(self, path, options):
        return super().read(path, options)  # READ

    def load(self, structure, features):
        return super().load(structure, features)  # LOAD
"""


def test_a_users_task_retrains_for_its_loader_and_not_for_its_reader(monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    counts = []
    for edited in ("# NOTHING", "# READ", "# LOAD"):
        Path("own_task.py").write_text(OWN_TASK.replace(edited, "; pass"))
        forget_sources("own_task")
        select(setting("Prior", "own_task:Task")[0], [{}])
        counts.append(stored())
    forget_sources("own_task")
    assert counts == [1, 1, 2]


def test_a_learner_in_numpy_alone_has_no_other_library_in_its_key(monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("plain.py").write_text(
        "import numpy\nfrom fairfold.custom import Learner\nclass Plain(Learner): ..."
    )
    forget_sources()
    assert set(training_code("plain:Plain").libraries) == {"numpy"}


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_another_python_makes_the_same_digests(version):
    found = filter(None, (shutil.which(f"python{version}", path=p) for p in os.get_exec_path()))
    # A version manager's stand-in for a Python may refuse to run.
    python = next((p for p in found if not subprocess.run([p, "-V"], env={}).returncode), None)
    if python is None:
        pytest.skip(f"needs python{version} on the PATH")
    program = """if True:
        import importlib.metadata, sys
        from fairfold.code_digest.digests import code_digest
        importlib.metadata.version = lambda _: "1.0"
        for path in sys.argv[1:]:
            print(code_digest(path).parts)"""
    code = [*LEARNERS, *TASKS.values(), FITTING, "toys:Prior", "own_models:Gine"]
    folders = os.pathsep.join([str(shipped.ROOT / "src"), str(HERE.parent)])
    ours, theirs = (
        subprocess.check_output([p, "-S", "-c", program, *code], env={"PYTHONPATH": folders})
        for p in (sys.executable, python)
    )
    assert ours.count(b"fairfold") == len(code)
    assert theirs == ours


def test_every_shipped_learner_and_task_has_an_id_of_its_own():
    ids = Counter(map(id_of, [*LEARNERS, *TASKS.values()]))
    assert [name for name, count in ids.items() if count > 1 or ":" in name] == []


def test_the_modules_that_keys_leave_out_exist():
    assert [module for module in NOT_IN_KEYS if not locate(module)] == []


def test_a_digest_does_not_depend_on_which_others_were_taken_before():
    program = "from fairfold.training.code import *; {}; print(loader_code(t).parts)"
    first = (f"t = {TASKS['graphs']!r}; {before}" for before in ("pass", "code_digest(t)"))
    commands = ([sys.executable, "-c", program.format(start)] for start in first)
    assert len(set(map(subprocess.check_output, commands))) == 1
