"""Tasks and learners are known by import strings, so naming one costs no import."""

import importlib
from typing import Any

from fairfold.errors import FairfoldError, unknown
from fairfold.protocol.learner import Learner
from fairfold.protocol.task import Task

TASKS = {
    "graphs": "fairfold.tasks.graphs:GraphTask",
    "nodes": "fairfold.tasks.nodes:NodeTask",
    "names": "fairfold.tasks.names:NameTask",
    "logic": "fairfold.tasks.logic:LogicTask",
}


def load_task(target: str) -> Task[Any]:
    task: Task[Any] = _instance(target, Task)
    return task


def load_learner(target: str) -> Learner[Any, Any]:
    learner: Learner[Any, Any] = _instance(target, Learner)
    return learner


def resolve(target: str) -> Any:
    """The object that `package.module:name` names."""
    module_name, _, name = target.partition(":")
    module = importlib.import_module(module_name)
    if not hasattr(module, name):
        public = (key for key, value in vars(module).items() if callable(value))
        raise FairfoldError(f"{module_name}: {unknown('name', name, public)}")
    return getattr(module, name)


def _instance(target: str, base: type) -> Any:
    found = resolve(target)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise FairfoldError(f"{target} is not a subclass of {base.__module__}.{base.__name__}.")
    return found()
