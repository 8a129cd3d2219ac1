"""Resolving the `metric` of a study file into names and import paths."""

from collections.abc import Iterable
from pathlib import Path

from fairfold.core.importing import isolated
from fairfold.core.registry import load_task
from fairfold.core.scoring import METRICS, metric_name
from fairfold.core.user_code import is_own, own_import_path
from fairfold.study.cells import DatasetConfig


def resolve_metrics(names: Iterable[str], data: DatasetConfig, folder: Path) -> tuple[str, ...]:
    """Return each metric's name or import path, or raise a ValueError if it cannot score the data.

    A user's function is looked for in `folder`.
    """
    task, kind = load_task(data.task), data.target_kind
    known, found = {**task.metrics, **task.other_metrics}, dict[str, str]()
    for name in names:
        if is_own(name) and name not in known:
            reference = own_import_path(name, folder, what="function")
            with isolated(reference):
                task.metric(reference)
        elif kind not in task.metric(reference := name).kinds:
            fitting = [other for other, metric in METRICS.items() if kind in metric.kinds]
            raise ValueError(
                f"{name} does not score the {kind} of {data.name}. Choose from: "
                f"{', '.join(fitting)}. Or change its `task_type`."
            )
        shown = metric_name(reference)
        is_taken = shown in known and name != shown
        if is_taken or found.setdefault(shown, reference) != reference:
            raise ValueError(f"another metric is called {shown}. Rename your function.")
    return tuple(found.values())
