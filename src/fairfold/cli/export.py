"""`fairfold export` and `fairfold predict`: write a model to a file, and apply it to new data."""

import csv
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from fairfold.bundle import Json
from fairfold.cli.inspect import checked_options
from fairfold.core.registry import TASKS, load_task
from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError, counted, listed, unknown
from fairfold.export.columns import has_prediction, is_header_of_predictions
from fairfold.export.conformal import DEFAULT_CONFIDENCE, items_needed
from fairfold.export.model_file import Exported
from fairfold.export.predict import predictions, read_unseen, uncalibrated
from fairfold.export.train import can_export, export_cell
from fairfold.ingest.notes import guess_notes, repair_notes
from fairfold.report import result_rows
from fairfold.report.csvfile import csv_text
from fairfold.report.scales import digits_for, number_text
from fairfold.store.entries import Store, default_root
from fairfold.store.files import read_json, write_text
from fairfold.study.budgets import Budget
from fairfold.study.cells import Cell, Study
from fairfold.study.load import load_study
from fairfold.training.result import Status
from fairfold.workflow.monitor.console import say
from fairfold.workflow.paths import cell_folder, slug

_CALIBRATION_SPLITS = {
    "random": "drawn at random",
    "scaffold": "split by scaffold",
    "grouped": "split by group",
    "given": "as the study gives them",
}


def export_model(
    name: str,
    dataset: str | None,
    model: str | None,
    output: Path | None,
    scored: bool,
    cores: str | None = None,
    intervals: bool = True,
    fingerprints: bool = True,
    budget: Budget = Budget.FULL,
) -> int:
    """Train one model on all the data, write it to a file, and return the exit status.

    With `scored`, the study runs first, and the model with the best test score is exported.
    """
    from fairfold.cli.run import run_study

    study = load_study(name, budget)
    cells = _exportable(_candidates(study, dataset, model))
    output = output or Path(f"{slug(study.name)}.fairfold")
    _check_replaceable(output)
    if not scored and cells[1:]:
        raise FairfoldError("with --no-score there is no best model, so name one as --model.")
    cell, score = cells[0], None
    if scored:
        paths = [cell_folder(study, cell) / "scores.json" for cell in cells]
        snakemake_targets = [] if len(cells) == len(study.cells) else [*map(str, paths)]
        arguments = [*snakemake_targets, *(["--cores", cores] if cores else [])]
        if status := run_study(name, arguments, budget=budget):
            return status
        rows = [next(result_rows.scores([read_json(path)], exact=True)) for path in paths]
        cell, score = _best(cells, rows)
    say(f"\nSelecting and training {cell.model} on all of {cell.variant.data.name}.")
    exported = export_cell(Store(default_root()), study, cell, score, intervals, fingerprints)
    exported.write(output)
    print(f"Wrote {output}: {describe(exported)}\nIts settings: {json.dumps(exported.point)}")
    if exported.calibration:
        print(_describe_calibration(exported, DEFAULT_CONFIDENCE))
    if exported.molecules:
        print(
            "It holds the training molecules' fingerprints, and their ids or SMILES. "
            "--no-fingerprints omits them."
        )
    return 0


def _candidates(study: Study, dataset: str | None, model: str | None) -> list[Cell]:
    """Return the cells that `--dataset` and `--model` select."""
    names = list(dict.fromkeys(cell.variant.name for cell in study.cells))
    if dataset is None and names[1:]:
        raise FairfoldError(f"choose a --dataset: {', '.join(names)}.")
    if not (cells := [cell for cell in study.cells if dataset in (None, cell.variant.name)]):
        raise FairfoldError(unknown("data set", dataset, names))
    if not (chosen := [cell for cell in cells if model in (None, cell.model)]):
        raise FairfoldError(unknown("model", model, dict.fromkeys(cell.model for cell in cells)))
    return chosen


def _exportable(cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells that can be exported, and print a note on the others."""
    kept = list(filter(can_export, cells))
    if others := listed([*dict.fromkeys(cell.model for cell in cells if cell not in kept)]):
        why = (
            f"{others} cannot be exported. Oracles, stacks whose `base` is not "
            "LogisticRegression, and learners or members without `save` keep no models."
        )
        if not kept:
            raise FairfoldError(why)
        say(f"Note: {why}")
    return kept


def _best(cells: Sequence[Cell], scores: Sequence[Json]) -> tuple[Cell, Json]:
    """Return the cell with the best mean test score, and that score."""
    pairs = zip(cells, scores, strict=True)
    if not (finished := [(cell, row) for cell, row in pairs if row["status"] == Status.OK]):
        raise FairfoldError("no model has a score, so none can be exported.")
    variant = cells[0].variant
    sign = load_task(variant.data.task).metric(variant.metrics[0]).sign
    cell, row = max(finished, key=lambda pair: sign * pair[1]["mean"])
    score = {key: row[key] for key in ("metric", "mean", "std", "std_over") if key in row}
    return cell, score | {"best_of": len(finished)}


def _check_replaceable(path: Path) -> None:
    """Raise an error if `path` exists and is not an exported model."""
    try:
        if path.exists():
            Exported.read(path)
    except FairfoldError as error:
        raise FairfoldError(f"{error} It is not replaced: choose another --output.") from None


def _holds_predictions(path: Path) -> bool:
    """Return whether a file is empty or holds the output of `fairfold predict`."""
    with path.open("rb") as file:
        line = file.readline(2**16).decode(errors="replace")
    if not line:
        return True
    return is_header_of_predictions(next(csv.reader(line.splitlines())) or [""])


def describe(model: Exported) -> str:
    """Say what an exported model was trained on, and how it scored."""
    about, items = model.about, counted(model.about["trained_on"], "item")
    budget = f", with the {about['budget']} budget" if "budget" in about else ""
    text = f"{about['model']}, trained on {items} of {about['dataset']}{budget}."
    if score := about["score"]:
        has_one_fold = score.get("std_over") == "runs"
        where = "On one test fold" if has_one_fold else "In nested cross-validation"
        digits = digits_for(score["metric"], [score["mean"]])
        text += f" {where} its {score['metric']} was {number_text(score['mean'], digits)}"
        if score["std"] is not None:
            over = " over the final runs" if has_one_fold else ""
            text += f" ± {number_text(score['std'], digits)}{over}"
        text += "."
        if score["best_of"] > 1:
            text += f" As the best of {score['best_of']} scores, that may be a little high."
    return text


def _describe_calibration(model: Exported, confidence: float) -> str:
    """Say what a model's intervals or sets promise, and where they cannot."""
    about, has_intervals = model.about["calibration"], model.kind is TargetKind.REGRESSION
    text = (
        f"Its {100 * confidence:g}% {'intervals' if has_intervals else 'sets'} are calibrated on "
        f"{counted(about['items'], 'item')} of {counted(about['folds'], 'test fold')}, "
        f"{_CALIBRATION_SPLITS[about['splits']]}. They hold on average, for new items like those."
    )
    if lacking := uncalibrated(model, confidence):
        result = "their intervals are left empty" if has_intervals else "no set can rule them out"
        text += (
            f"\nNote: that confidence needs {items_needed(confidence):,} calibration items, and "
            f"these have fewer, so {result}: {listed(lacking)}."
        )
    return text


def predict(
    path: Path,
    data: Path,
    output: Path | None,
    options: Json,
    trust_code: bool,
    confidence: float | None = None,
) -> None:
    """Write an exported model's predictions for `data` as CSV, to `output` or standard output."""
    if output and output.resolve() in (path.resolve(), data.resolve()):
        raise FairfoldError(f"{output} is an input. Choose another --output.")
    if output and output.is_file() and not _holds_predictions(output):
        raise FairfoldError(f"{output} exists, and holds no predictions. Choose another --output.")
    if confidence is not None and not 0 < confidence < 1:
        raise FairfoldError(
            f"--confidence lies between 0 and 1, such as 0.9. It is {confidence:g}."
        )
    model = Exported.read(path)
    if confidence and model.calibration is None:
        remedy = "Export it again" if model.task == "graphs" else "Only models of graphs have any"
        raise FairfoldError(f"--confidence needs intervals or sets, and {path} has none. {remedy}.")
    confidence = confidence or DEFAULT_CONFIDENCE
    options = checked_options(options, model.task)
    unseen = read_unseen(model, data, options)
    rows = predictions(model, unseen, trust_code, confidence)
    say(f"Model: {describe(model)}")
    if model.calibration:
        say(_describe_calibration(model, confidence))
    guesses = guess_notes(load_task(TASKS[model.task]), unseen.facts, options)
    for note in [*guesses, *repair_notes(unseen.notes)]:
        say(f"Note: {note}.")
    if empty := sum(not has_prediction(row) for row in rows):
        say(f"Note: {counted(empty, 'row')} without a prediction.")
    text = csv_text(rows, first=list(next(iter(unseen.targets), ["id"])))
    if output is None:
        sys.stdout.write(text)
    else:
        write_text(output, text)
        say(f"Wrote {counted(len(rows), 'row')} to {output}.")
