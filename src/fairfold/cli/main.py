"""The commands and their options. Each imports what it needs, so that the others start fast."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairfold import shipped
from fairfold.cli import mln, store
from fairfold.decoding import write_any_character
from fairfold.version import VERSION

if TYPE_CHECKING:
    from fairfold.study.budgets import Budget

StudyName = Annotated[str, typer.Argument(help="A shipped study, such as demo, or a YAML file.")]
DataName = Annotated[
    str, typer.Argument(help="A file, archive or folder, or the name of a known data set.")
]
Member = Annotated[str | None, typer.Option(help="Which file of an archive to read.")]
Sheet = Annotated[str | None, typer.Option(help="Which sheet of a workbook to read.")]
Smiles = Annotated[str | None, typer.Option(help="The column of a table that has the SMILES.")]
Label = Annotated[str | None, typer.Option(help="The column or SDF field that has the labels.")]
Threshold = Annotated[
    float | None, typer.Option(help="Split numeric labels into two classes at this value.")
]
TaskName = Annotated[
    str | None,
    typer.Option(help="The task: graphs, nodes, names or logic. Default: detected from the data."),
]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Set any option for reading the data, as in a study."
    ),
]
Cores = Annotated[
    str | None, typer.Option(metavar="N", help="How many jobs run at once. Default: all cores.")
]
BudgetName = Annotated[
    str | None,
    typer.Option(help="How much to train: full (the default), light, or smoke for a quick test."),
]
Smoke = Annotated[bool, typer.Option("--smoke", help="The same as --budget smoke.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(mln.app, name="mln")
app.add_typer(store.app, name="store")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fairfold {VERSION}")
        raise typer.Exit


def _budget(name: str | None, smoke: bool = False) -> "Budget":
    """Return the budget that `--budget` and `--smoke` ask for."""
    from fairfold.study.budgets import Budget

    if smoke and name not in (None, "smoke"):
        raise typer.BadParameter(f"--smoke contradicts --budget {name}. Give only one.")
    return Budget.named(name or ("smoke" if smoke else "full"))


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Compare learners on graphs fairly: nested cross-validation, fast and cached."""


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(
    context: typer.Context,
    study: StudyName,
    cores: Cores = None,
    retrain_older: Annotated[
        bool,
        typer.Option(
            "--retrain-older", help="Retrain the models that an older fairfold has stored."
        ),
    ] = False,
    tensorboard: Annotated[
        bool,
        typer.Option("--tensorboard", help="Write each epoch to results/STUDY/tensorboard."),
    ] = False,
    budget: BudgetName = None,
) -> None:
    """Run a study in this folder and print its table.

    Any further argument goes to Snakemake. It may name a table or a file to build, or be an option
    such as -n for a dry run, --keep-going or --profile slurm.
    """
    from fairfold.cli.run import run_study

    arguments = [*context.args, *(["--cores", cores] if cores else [])]
    raise typer.Exit(run_study(study, arguments, retrain_older, tensorboard, budget))


@app.command()
def inspect(
    data: DataName,
    as_json: AsJson = False,
    member: Member = None,
    sheet: Sheet = None,
    smiles: Smiles = None,
    label: Label = None,
    threshold: Threshold = None,
    task: TaskName = None,
    pairs: Reading = None,
) -> None:
    """Show what is read from a data set, and what was repaired."""
    from fairfold.cli.inspect import describe, read, settings

    options = {
        "member": member,
        "sheet": sheet,
        "smiles": smiles,
        "label": label,
        "threshold": threshold,
    }
    found = read(data, options | settings(pairs or ()), task)
    facts = {**found.facts, "repairs": found.repairs}
    print(json.dumps(facts, indent=2) if as_json else describe(facts))


@app.command()
def mine(
    data: DataName,
    min_support: Annotated[
        int, typer.Option(min=1, help="How many graphs must contain a pattern.")
    ],
    max_edges: Annotated[
        int | None, typer.Option(min=1, help="The most edges that a pattern may have.")
    ] = None,
    count: Annotated[
        bool, typer.Option("--count", help="Print only the number of patterns.")
    ] = False,
    edge_labels: Annotated[bool, typer.Option(help="Tell edges apart by their labels.")] = True,
    max_patterns: Annotated[
        int, typer.Option(min=1, help="Fail if there are more patterns than this.")
    ] = 5_000_000,
    time_limit: Annotated[float, typer.Option(min=0, help="Fail after this many seconds.")] = 300,
    member: Member = None,
    sheet: Sheet = None,
    smiles: Smiles = None,
) -> None:
    """Print the frequent connected subgraphs of one edge or more, as gSpan text."""
    from fairfold.cli.inspect import read
    from fairfold.cli.mine import as_text, miner_for, within_limits
    from fairfold.data.graphs import Graphs
    from fairfold.ingest.notes import repair_notes
    from fairfold.workflow.monitor.console import say

    # The labels of a known data set are still read, since they help to verify its download.
    unlabelled = {"label": False} if Path(data).expanduser().exists() else {}
    found = read(data, {"member": member, "sheet": sheet, "smiles": smiles, **unlabelled})
    for note in repair_notes(found.repairs):
        say(f"Note: {note}.")
    miner = miner_for(Graphs.from_bundle(found.structure), min_support, max_edges, edge_labels)
    patterns = within_limits(miner, max_patterns, time_limit)
    if count:
        print(sum(1 for _ in patterns))
    else:
        sys.stdout.writelines(as_text(miner, *numbered) for numbered in enumerate(patterns))
        print("t # -1")


@app.command()
def estimate(study: StudyName, as_json: AsJson = False, budget: BudgetName = None) -> None:
    """Estimate the CPU hours and the memory that a study still needs, from short timings."""
    from fairfold.cli.estimate import estimate_study, tabulate

    rows = estimate_study(study, _budget(budget))
    print(json.dumps(rows, indent=2) if as_json else tabulate(rows))


@app.command()
def init(
    data: DataName,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The study file to write. Default: DATA.yaml."),
    ] = None,
    member: Member = None,
    sheet: Sheet = None,
    smiles: Smiles = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", help="The column that has the labels. Repeat it for several."),
    ] = None,
    threshold: Threshold = None,
    task: TaskName = None,
    pairs: Reading = None,
) -> None:
    """Write a first study for a data set, with small grids, and show what it will cost."""
    from fairfold.cli.estimate import estimate_study, tabulate
    from fairfold.cli.init import write_study
    from fairfold.cli.inspect import settings

    label = labels[0] if labels and len(labels) == 1 else labels or None
    options = {
        "member": member,
        "sheet": sheet,
        "smiles": smiles,
        "label": label,
        "threshold": threshold,
    }
    study = write_study(data, options | settings(pairs or ()), task, output)
    print(tabulate(estimate_study(str(study))))
    name = shlex.quote(str(study))
    print(f"\nNext: `fairfold run {name}`, or `fairfold export {name}` to keep the best model too.")


@app.command()
def check(
    model: Annotated[str, typer.Argument(help="file.py:Class, a shipped model, or a study file.")],
    task: Annotated[
        str | None,
        typer.Option(help="The model's task. Default: graphs, or each task of a shipped model."),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a hyper-parameter, as in a study."),
    ] = None,
    task_type: Annotated[
        str | None,
        typer.Option(help="classification, regression or multilabel. Default: all that it takes."),
    ] = None,
) -> None:
    """Test a model for faults that would spoil its score, such as dropout in evaluation.

    A study's models are checked on a sample of its data, and any other model on generated data.
    """
    from fairfold.cli.check import check
    from fairfold.cli.inspect import settings

    raise typer.Exit(not check(model, task, settings(pairs or ()), task_type))


@app.command()
def debug(
    study: StudyName,
    model: Annotated[
        str | None, typer.Option(help="The model to run. Default: the first of your own.")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The data set. Default: the first.")] = None,
    features: Annotated[
        str | None, typer.Option(help="Which of the data set's features. Default: the first.")
    ] = None,
    fold: Annotated[int, typer.Option(help="The outer fold, counted from 0.")] = 0,
    budget: BudgetName = None,
    smoke: Smoke = False,
    pdb: Annotated[
        bool, typer.Option("--pdb", help="Open pdb at the place of an exception.")
    ] = False,
) -> None:
    """Run one model on one fold in this process, where a debugger works. No training is stored."""
    from fairfold.cli.debug import choose_cell, debug_fold
    from fairfold.study.load import load_study

    resolved = load_study(study, _budget(budget, smoke))
    cell = choose_cell(resolved, model, dataset, features)
    raise typer.Exit(not debug_fold(resolved, cell, fold, pdb))


@app.command()
def export(
    study: StudyName,
    dataset: Annotated[
        str | None, typer.Option(help="The data set to train on, if the study has several.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model to export. Default: the one that scores best.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write. Default: STUDY.fairfold."),
    ] = None,
    score: Annotated[
        bool, typer.Option(help="Run the study first, to find the best model and its score.")
    ] = True,
    cores: Cores = None,
    intervals: Annotated[
        bool, typer.Option(help="Calibrate prediction intervals, or sets of classes.")
    ] = True,
    fingerprints: Annotated[
        bool,
        typer.Option(help="Keep the training molecules' ids and fingerprints, for similarities."),
    ] = True,
    budget: BudgetName = None,
) -> None:
    """Select and train one model on all the data, and write it to a file."""
    from fairfold.cli.export import export_model

    options = score, cores, intervals, fingerprints, _budget(budget)
    raise typer.Exit(export_model(study, dataset, model, output, *options))


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A file that `fairfold export` wrote.")],
    data: Annotated[Path, typer.Argument(help="The data to predict. It needs no labels.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The CSV file to write. Default: standard output."),
    ] = None,
    member: Member = None,
    sheet: Sheet = None,
    smiles: Smiles = None,
    pairs: Reading = None,
    trust_code: Annotated[
        bool,
        typer.Option(
            "--trust-code", help="Allow a custom model to run the Python code in its file."
        ),
    ] = False,
    confidence: Annotated[
        float | None,
        typer.Option(help="The share of items that an interval or set should cover. Default: 0.9."),
    ] = None,
) -> None:
    """Predict new data with an exported model, and write the predictions as CSV."""
    from fairfold.cli.export import predict
    from fairfold.cli.inspect import settings

    options = {"member": member, "sheet": sheet, "smiles": smiles} | settings(pairs or ())
    predict(model, data, output, options, trust_code, confidence)


@app.command()
def audit(
    data: DataName,
    as_json: AsJson = False,
    features: Annotated[
        str | None, typer.Option(help="The node features to use, as in a study.")
    ] = None,
    splits: Annotated[
        str | None,
        typer.Option(help="The splits: generated (the default), published, scaffold or a file."),
    ] = None,
    member: Member = None,
    sheet: Sheet = None,
    smiles: Smiles = None,
    label: Label = None,
    threshold: Threshold = None,
    task: TaskName = None,
    pairs: Reading = None,
) -> None:
    """Find duplicates, label conflicts, train/test overlap and the best possible accuracy."""
    from fairfold.cli.audit import audit_data, describe
    from fairfold.cli.inspect import settings

    keys: dict[str, object] = {
        "features": features,
        "splits": splits,
        "member": member,
        "sheet": sheet,
        "smiles": smiles,
    }
    keys |= {"label": label, "threshold": threshold} | settings(pairs or ())
    found = audit_data(data, task, keys)
    print(json.dumps(found, indent=2) if as_json else describe(found))


@app.command()
def status(
    study: StudyName, as_json: AsJson = False, budget: BudgetName = None, smoke: Smoke = False
) -> None:
    """Show how far each model of a study has got on each data set, and what is left."""
    from fairfold.cli.status import study_status, tabulate

    rows = study_status(study, _budget(budget, smoke))
    print(json.dumps(rows, indent=2) if as_json else tabulate(rows))


@app.command()
def report(study: StudyName, budget: BudgetName = None, smoke: Smoke = False) -> None:
    """Write a report of the results that are finished so far. It trains nothing."""
    from fairfold.cli.status import write_report

    print(f"Report: {write_report(study, _budget(budget, smoke))}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a study file, with which an editor completes and checks it."""
    sys.stdout.write(shipped.SCHEMA.read_text(encoding="utf-8"))


def main() -> None:
    """Run the command line, and show an expected error without its traceback."""
    write_any_character()
    try:
        app()
    except Exception as error:
        from fairfold.errors import FairfoldError
        from fairfold.workflow.monitor.tracebacks import error_message

        is_debugged = sys.argv[1:2] == ["debug"] and not isinstance(error, FairfoldError)
        if is_debugged or (message := error_message(error)) is None:
            raise
        sys.exit(f"Error: {message}")
