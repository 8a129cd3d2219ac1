"""Loading tasks and learners. They are known by import paths, so naming one costs no import."""

from functools import cache
from typing import Any

from fairfold.code_digest.lineage import UnclearError, library_bases
from fairfold.core.importing import resolve
from fairfold.core.learner import Learner
from fairfold.core.members import split_members
from fairfold.core.task import Task
from fairfold.errors import FairfoldError
from fairfold.import_path import PACKAGE, ImportPath

TASKS = {
    "graphs": "fairfold.tasks.graphs:GraphTask",
    "nodes": "fairfold.tasks.nodes:NodeTask",
    "names": "fairfold.tasks.names:NameTask",
    "logic": "fairfold.tasks.logic:LogicTask",
}
TASK_NAMES = {path: name for name, path in TASKS.items()}

LIFTED_ADAPTER = "fairfold.learners.gnn.custom.lifted:LiftedLearner"
TORCH_ADAPTER = "fairfold.learners.gnn.custom.learner:ModuleLearner"
ESTIMATOR_ADAPTER = "fairfold.learners.classic.custom:EstimatorLearner"
ADAPTERS = (LIFTED_ADAPTER, TORCH_ADAPTER, ESTIMATOR_ADAPTER)
"""The learners that wrap a user's class if it is not a `Learner` itself."""

_ADAPTER_OF_BASE = {
    "fairfold.lifted.Module": LIFTED_ADAPTER,
    "torch.nn.modules.module.Module": TORCH_ADAPTER,
}


def load_task(import_path: str) -> Task[Any]:
    """Import a task's class, and return an instance of it."""
    found = resolve(import_path)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise FairfoldError(f"{import_path} is not a subclass of fairfold.custom.Task.")
    task: Task[Any] = found()
    return task


def load_learner(import_path: str) -> Learner[Any, Any]:
    """Import a model's class or function, and return it as a learner."""
    import_path, members = split_members(import_path)
    found, name = resolve(import_path), ImportPath.parse(import_path).portable
    learner: Learner[Any, Any]
    if members:
        learner = found(members)
    elif isinstance(found, type) and issubclass(found, Learner):
        learner = found()
    elif (adapter := _adapter(found)) is None:
        raise FairfoldError(
            f"{name} is no model. Name the class of a torch module, of a scikit-learn classifier "
            "or of a fairfold.custom.Learner, or a function that makes a classifier."
        )
    elif adapter not in possible_adapters(import_path):
        raise FairfoldError(
            f"{name} is another kind of model than its source says, so its results could go "
            "stale. Define it by a plain `class` statement, and do not replace it afterwards."
        )
    else:
        learner = resolve(adapter)(found)
    return learner


@cache
def possible_adapters(import_path: str) -> tuple[str, ...]:
    """Return the adapters that a model may need, by its source alone. That is one or none, unless
    its class is made in a way that only running it would reveal."""
    if ImportPath.parse(import_path).is_shipped:
        return ()
    try:
        bases = library_bases(ImportPath.parse(import_path))
    except UnclearError:
        return ADAPTERS
    packages = {base.partition(".")[0] for base in bases}
    if PACKAGE in packages:
        return tuple(adapter for base, adapter in _ADAPTER_OF_BASE.items() if base in bases)
    if packages <= {"sklearn"}:
        return (ESTIMATOR_ADAPTER,)
    return (TORCH_ADAPTER,) if packages <= {"torch", "torch_geometric"} else ADAPTERS


def _adapter(found: Any) -> str | None:
    """Return the adapter for a class, by its nearest base, or for a function."""
    if not isinstance(found, type):
        is_function = callable(found) and hasattr(found, "__name__")
        return ESTIMATOR_ADAPTER if is_function else None
    for base in found.__mro__:
        if adapter := _ADAPTER_OF_BASE.get(f"{base.__module__}.{base.__name__}"):
            return adapter
    return ESTIMATOR_ADAPTER if hasattr(found, "fit") else None
