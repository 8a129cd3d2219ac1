"""`fairfold init`: write a first study for a data set."""

import os
from collections.abc import Iterator
from pathlib import Path

import yaml

from fairfold.bundle import Json
from fairfold.cli.inspect import read, task_of
from fairfold.core.registry import TASKS, load_task
from fairfold.core.task import Reading
from fairfold.errors import FairfoldError
from fairfold.protocol.fold_check import FoldCheck, FoldUse, metrics_of
from fairfold.protocol.split_stage import Generated
from fairfold.store.files import write_text
from fairfold.study.schema import Protocol

_FOLDS = 5
_HALVING_GRAPHS = 500
"""With fewer graphs, a run is mostly start-up, and halving would save a second or two."""
_MODELS = {
    "molecules": {"morgan": "A forest on fingerprints", "baseline": "Ignores the bonds", "gin": ""},
    "graphs": {"baseline": "Ignores the edges", "gin": "", "graphsage": ""},
    "nodes": {"local": "Ignores the links", "stacked": ""},
    "names": {"local": "A CRF", "stacked": "Also uses repeated words"},
    "logic": {"pl": "Pseudo-likelihood", "pscg": "Conditional likelihood"},
}
_COMMENTS = {
    "label": "What to predict.",
    "splits": "No scaffold is on both sides of a split. Or `generated`.",
    "salts": "Keep each molecule's largest fragment. Or `keep`.",
    "aromatic": "Read rings as SMILES would give them.",
}


def write_study(data: str, options: Json, task: str | None, output: Path | None) -> Path:
    """Write a study whose models, splits and metric suit the data, and return its path."""
    name = Path(data).expanduser().resolve().name.partition(".")[0] or "data"
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise FairfoldError(f"{output} exists. Choose another --output, or remove it.")
    options = {key: value for key, value in options.items() if value is not None}
    task = task or task_of(data)
    reading = read(data, options, task)
    if len(reading.labels.classes) < 2:
        remedy = "--set model=FILE.mln --set query=NAME" if task == "logic" else "--label COLUMN"
        raise FairfoldError(f"{data} has no classes to tell apart. Give {remedy}.")

    kind, section = task, dict[str, object]()
    if Path(data).expanduser().exists():
        section["path"] = _relative_to_study(data, output)
        section |= (
            {"label": reading.facts["label_column"]} if "label_column" in reading.facts else {}
        )
    if "bonds" in reading.facts:
        kind, options = "molecules", {"salts": "strip"} | options
        options |= {} if reading.facts["bonds"] == "aromatic" else {"aromatic": True}
        if "group" not in options and reading.groups is None:
            by_scaffold = read(data, {**options, "group": "scaffold"}, task)
            if _check(by_scaffold, task, _FOLDS, "roc_auc").passes():
                reading, options = by_scaffold, {"splits": "scaffold"} | options
    if "model" in options and Path(options["model"]).is_file():
        options["model"] = _relative_to_study(options["model"], output)
    lines = _lines(name, task, kind, section | options, *_folds_and_metric(reading, task, kind))
    write_text(output, "".join([*lines, *_pruning_lines(reading, task)]))
    return output


def _lines(
    name: str, task: str, kind: str, section: Json, folds: int, metric: str | None
) -> Iterator[str]:
    """Yield the lines of the study file. `kind` is the task, or `molecules`."""
    yield from [] if task == "graphs" else [_line(f"task: {task}")]
    yield _line("datasets:")
    yield _line(f"  {_as_yaml(name)}:")
    for key, value in section.items():
        yield _line(f"    {key}: {_as_yaml(value)}", _COMMENTS.get(key))
    yield _line("models:", "Without `grid: small`, each searches its full grid.")
    for model, about in _MODELS[kind].items():
        yield _line(f"  {model}: {{grid: small}}", about and f"{about}.")
    yield _line("protocol:")
    yield _line(f"  folds: {folds}", "Each is tested once, by models selected on the rest.")
    yield _line("  final_runs: 1", "Use 3 for a paper.")
    if metric:
        others = ", ".join(
            sorted({"accuracy", "balanced_accuracy", "macro_f1", "roc_auc"} - {metric})
        )
        yield _line(f"  metric: {metric}", f"Or {others}.")


def _pruning_lines(reading: Reading, task: str) -> Iterator[str]:
    """Yield the line that turns halving on, if it pays. Only the graph models train by epochs."""
    if task == "graphs" and len(reading.labels.codes) >= _HALVING_GRAPHS:
        yield _line("  pruning: halving", "Stops weak networks early. Remove to train all fully.")


def _folds_and_metric(reading: Reading, task: str, kind: str) -> tuple[int, str | None]:
    """Choose the best metric that the data allows, and then the most folds that it allows.

    That is ROC AUC for molecules, and balanced accuracy for uneven classes. Text and databases
    keep their task's metrics.
    """
    metrics: list[str | None] = [None]
    if task in ("graphs", "nodes"):
        counts = reading.labels.counts().values()
        metrics = (
            ["balanced_accuracy", "accuracy"] if max(counts) > 3 * min(counts) else ["accuracy"]
        )
    choices = [(folds, metric) for metric in metrics for folds in range(_FOLDS, 1, -1)]
    if kind == "molecules":
        choices.insert(0, (_FOLDS, "roc_auc"))
    for folds, metric in choices:
        if _check(reading, task, folds, metric).passes():
            return folds, metric
    try:
        _check(reading, task, *choices[-1]).require()
    except FairfoldError as error:
        raise FairfoldError(f"no study was written, since even two folds fail: {error}") from None
    return choices[-1]


def _check(reading: Reading, task: str, folds: int, metric: str | None) -> FoldCheck:
    """Return the check that a run of the written study would make."""
    protocol = Protocol(final_runs=1)
    metrics = metrics_of(TASKS[task], [metric] if metric else [*load_task(TASKS[task]).metrics])
    origin = Generated(folds, protocol.validation, protocol.seed)
    use = FoldUse(metrics, protocol.seed, None, protocol.final_runs, protocol.validation)
    return FoldCheck(reading.labels, reading.groups, origin, use)


def _relative_to_study(path: str, study: Path) -> str:
    """Return `path` relative to the folder of the study file."""
    return os.path.relpath(Path(path).expanduser(), study.parent)


def _as_yaml(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=10**6, allow_unicode=True)[1:-2]


def _line(text: str, comment: str | None = None) -> str:
    return f"{text:<26} # {comment}\n" if comment else f"{text}\n"
