"""The commands and their options."""

import json
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from fairfold.cli.estimation import estimate_study, tabulate
from fairfold.cli.inspection import describe, read_facts
from fairfold.cli.running import run_study
from fairfold.errors import FairfoldError

StudyName = Annotated[str, typer.Argument(help="demo, quick, fair-comparison, or a YAML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fairfold {version('fairfold')}")
        raise typer.Exit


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
    cores: Annotated[
        str | None, typer.Option(metavar="N", help="How many jobs run at once. Default: all cores.")
    ] = None,
) -> None:
    """Run a study in this folder and print its table.

    Further arguments go to Snakemake: a table or file to build, -n for a dry run, --keep-going.
    """
    raise typer.Exit(run_study(study, [*context.args, *(["--cores", cores] if cores else [])]))


@app.command()
def inspect(
    data: Annotated[str, typer.Argument(help="A TU archive or folder, or a known name.")],
    as_json: AsJson = False,
    threshold: Annotated[
        float | None, typer.Option(help="Cut measured labels into two classes here.")
    ] = None,
) -> None:
    """Show what is read from a data set, and what was repaired."""
    facts = read_facts(data, threshold)
    print(json.dumps(facts, indent=2) if as_json else describe(facts))


@app.command()
def estimate(study: StudyName, as_json: AsJson = False) -> None:
    """Time a few steps, and show the CPU hours and memory that a study still needs."""
    rows = estimate_study(study)
    print(json.dumps(rows, indent=2) if as_json else tabulate(rows))


def main() -> None:
    try:
        app()
    except (FairfoldError, OSError) as error:
        sys.exit(f"Error: {error}")
