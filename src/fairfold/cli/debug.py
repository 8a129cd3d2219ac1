"""`fairfold debug`: run one cell on one fold in this process, where a debugger can reach it."""

import json
import pdb
import traceback
from bdb import BdbQuit
from collections.abc import Callable
from dataclasses import replace

from threadpoolctl import threadpool_limits

from fairfold.core.user_code import is_own
from fairfold.core.user_guard import any_file_allowed
from fairfold.errors import FairfoldError, counted, unknown
from fairfold.protocol.fold_check import metrics_of
from fairfold.protocol.records import Selection
from fairfold.protocol.score import score_fold
from fairfold.report.scales import digits_for, number_text
from fairfold.report.summary import aligned
from fairfold.runner.in_process import LoadedVariant
from fairfold.runner.scratch import scratch_store
from fairfold.store.entries import Store
from fairfold.study.cells import Cell, Study
from fairfold.training.result import Status
from fairfold.workflow.monitor.console import say


def choose_cell(study: Study, model: str | None, dataset: str | None, features: str | None) -> Cell:
    """Return the first cell that the options allow. A user's own model goes before shipped ones."""
    cells = list(study.cells)
    options: list[tuple[str, str | None, Callable[[Cell], str]]] = [
        ("model", model, lambda cell: cell.model),
        ("data set", dataset, lambda cell: cell.variant.name),
        ("features", features, lambda cell: cell.variant.features or "default"),
    ]
    for what, wanted, name_of in options:
        names = dict.fromkeys(map(name_of, cells))
        if not (cells := [cell for cell in cells if wanted in (None, name_of(cell))]):
            raise FairfoldError(unknown(what, wanted, names))
    return next((cell for cell in cells if is_own(cell.learner_name)), cells[0])


def debug_fold(study: Study, cell: Cell, fold: int, post_mortem: bool = False) -> bool:
    """Select, retrain and score a cell on one fold, and return whether it got a score.

    Every training runs afresh, without limits, and none is kept. An exception is passed on, for the
    sake of a debugger that started this process. With `post_mortem`, pdb opens on it instead.
    """
    if not 0 <= fold < cell.variant.folds:
        last = cell.variant.folds - 1
        raise FairfoldError(f"there is no fold {fold}: {cell.variant.name} has folds 0 to {last}.")
    unlimited = study.protocol.model_copy(update={"time_limit": None, "memory_limit": None})
    # Jobs have one thread, and the number of threads can change a sum.
    with scratch_store() as store, any_file_allowed(), threadpool_limits(1):
        try:
            return _run(store, replace(study, protocol=unlimited), cell, fold)
        except BdbQuit:
            say("Stopped in the debugger.")
        except Exception as error:
            if not post_mortem:
                if isinstance(error, FairfoldError) and error.__cause__:
                    traceback.print_exception(error.__cause__)
                raise
            traceback.print_exception(error)
            cause = error.__cause__ if isinstance(error, FairfoldError) else None
            pdb.post_mortem((cause or error).__traceback__)
    return False


def _run(store: Store, study: Study, cell: Cell, fold: int) -> bool:
    variant, protocol = cell.variant, study.protocol
    loaded = LoadedVariant.of(store, study, variant)
    trainings = counted(study.selection_trainings(cell) + protocol.final_runs, "training")
    say(
        f"{cell.model} on {variant.name} ({loaded.dataset.features_name}), fold {fold}: {trainings}"
    )
    [experiment] = loaded.experiments(cell, [loaded.folds[fold]])
    selection = experiment.select(cell.search)
    metrics = metrics_of(variant.data.task, variant.metrics)
    print(f"{_trials(selection, next(iter(metrics)))}\n", flush=True)
    fresh = study.fresh_validation(variant)
    result = experiment.retrain(selection, protocol.final_runs, fresh, variant.refits)
    if result.status is not Status.OK:
        print(f"The fold has no score: {result.status}.")
        return False
    for name, score in score_fold(result, loaded.labels.labels, metrics)["scores"].items():
        text = number_text(score, max(digits_for(name, [score]), 4))
        print(f"Test {name}: {text}, over {counted(len(result.runs), 'final run')}")
    return True


def _trials(selection: Selection, metric: str) -> str:
    """Lay out the trials, with the parameters in which they differ."""
    points = [trial.point for trial in selection.trials]
    names = dict.fromkeys(name for point in points for name in point)
    varied = [name for name in names if any(p.get(name) != points[0].get(name) for p in points)]
    digits = max(digits_for(metric, (trial.validation for trial in selection.trials)), 4)
    rows = [[*varied, f"validation {metric}", "status", "epochs run", "seconds", ""]]
    for number, trial in enumerate(selection.trials):
        rows.append(
            [
                *(json.dumps(trial.point.get(name)).strip('"') for name in varied),
                "" if trial.validation is None else number_text(trial.validation, digits),
                str(trial.status),
                str(trial.report.get("epochs", "")),
                f"{trial.seconds:.1f}",
                "selected" if number == selection.winner else "",
            ]
        )
    return aligned(rows)
