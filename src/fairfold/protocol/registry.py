"""Tasks and learners are known by import strings, so naming one costs no import."""

import importlib
import sys
from pathlib import Path
from typing import Any

from fairfold.errors import FairfoldError, unknown
from fairfold.fingerprint import locate
from fairfold.protocol.learner import Learner
from fairfold.protocol.task import Task
from fairfold.targets import Target

TASKS = {
    "graphs": "fairfold.tasks.graphs:GraphTask",
    "nodes": "fairfold.tasks.nodes:NodeTask",
    "names": "fairfold.tasks.names:NameTask",
    "logic": "fairfold.tasks.logic:LogicTask",
}

ADAPTERS = {
    "fairfold.lifted.Module": "fairfold.learners.gnn.own.lifted:LiftedLearner",
    "torch.nn.modules.module.Module": "fairfold.learners.gnn.own.learner:ModuleLearner",
    "estimator": "fairfold.learners.classic.own:EstimatorLearner",
}
"""What makes a learner of a user's class, by its nearest base."""


def load_task(target: str) -> Task[Any]:
    found = resolve(target)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise FairfoldError(f"{target} is not a subclass of {Task.__module__}.Task.")
    task: Task[Any] = found()
    return task


def load_learner(target: str) -> Learner[Any, Any]:
    found = resolve(target)
    learner: Learner[Any, Any]
    if isinstance(found, type) and issubclass(found, Learner):
        learner = found()
    elif adapter := _adapter(found):
        learner = resolve(adapter)(found)
    else:
        raise FairfoldError(
            f"{Target.parse(target).portable} is no model. Name the class of a torch module, of a "
            "scikit-learn classifier or of a fairfold.custom.Learner, or a function that makes a "
            "classifier."
        )
    return learner


def resolve(text: str) -> Any:
    """The object that a `Target` names."""
    target = Target.parse(text)
    sys.path[:0] = [folder for folder in target.folders if folder not in sys.path]
    try:
        module = importlib.import_module(target.module)
    except SystemExit:
        raise FairfoldError(
            f"{target.module} exits when it is imported. Put its script under `if __name__ == "
            '"__main__":`.'
        ) from None
    wanted = target.folders and locate(target.module, target.folders)
    if wanted and Path(getattr(module, "__file__", None) or "") != wanted:
        raise FairfoldError(f"{wanted} has the name of another Python module. Rename it.")
    if not hasattr(module, target.name):
        public = (key for key, value in vars(module).items() if callable(value))
        raise FairfoldError(f"{target.module}: {unknown('name', target.name, public)}")
    return getattr(module, target.name)


def _adapter(found: Any) -> str | None:
    if not isinstance(found, type):
        is_function = callable(found) and hasattr(found, "__name__")
        return ADAPTERS["estimator"] if is_function else None
    for base in found.__mro__:
        if adapter := ADAPTERS.get(f"{base.__module__}.{base.__name__}"):
            return adapter
    return ADAPTERS["estimator"] if hasattr(found, "fit") else None
