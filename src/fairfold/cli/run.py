"""`fairfold run`: run Snakemake on the shipped workflow, and hide its job-by-job log."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from itertools import pairwise
from pathlib import Path

from fairfold import shipped
from fairfold.errors import FairfoldError, unknown
from fairfold.study.budgets import Budget
from fairfold.study.load import find_study
from fairfold.training import tensorboard
from fairfold.workflow.monitor import supervisor
from fairfold.workflow.monitor.console import is_up_to_date, say

_LOST_BEFORE = "FAIRFOLD_LOST_BEFORE"
"""An environment variable that is set when a run has restarted because of a lost store entry."""


def run_study(
    study: str,
    arguments: list[str],
    retrain_older: bool = False,
    live: bool = False,
    budget: str | None = None,
) -> int:
    """Run a study, and return the exit status. The `arguments` go to Snakemake.

    With `live`, the jobs write event files for TensorBoard. The `budget` may also be named among
    the `arguments`, as `--config budget=NAME` or by the folder of a target.
    """
    if study.startswith("-"):
        raise FairfoldError(f"name the study first: fairfold run STUDY {study}")
    path = find_study(study).absolute()
    if live or os.environ.get(tensorboard.VARIABLE):
        tensorboard.check_installed()
        os.environ[tensorboard.VARIABLE] = "1"
    from snakemake.exceptions import CliException, WorkflowError

    folder, was_lost = Path.cwd(), os.environ.pop(_LOST_BEFORE, None)
    try:
        if _snakemake(path, [*_with_shipped_profiles(arguments)], retrain_older, budget):
            return 0
    except (CliException, WorkflowError) as error:
        raise FairfoldError(str(error)) from None
    # A restart needs progress in the last run, or a first lost entry, so restarts cannot loop.
    if reasons := supervisor.restart_reasons - ({supervisor.LOST} if was_lost else set()):
        say(f"\nStarting again, since {' and '.join(sorted(reasons))}.")
        os.environ.update({_LOST_BEFORE: "1"} if reasons == {supervisor.LOST} else {})
        os.chdir(folder)
        again = ["run", study, *arguments, *(["--retrain-older"] if retrain_older else [])]
        again += ["--budget", budget] if budget else []
        os.execv(sys.executable, [sys.executable, "-P", "-m", "fairfold", *again])
    return 1


def _chosen_budget(option: str | None, settings: list[str], targets: list[str]) -> Budget | None:
    """Return the budget that `--budget` or `--config` names, or else the one of the targets."""
    named = (word.removeprefix("budget=") for word in settings if word.startswith("budget="))
    names = sorted({*named, *([] if option is None else [option])})
    if len(names) > 1:
        raise FairfoldError(f"a run has one budget, but this one names {' and '.join(names)}.")
    chosen = Budget.named(names[0]) if names else None
    for target in targets:
        owner = next((b for b in Budget if Path(target).is_relative_to(b.results)), None)
        chosen = chosen or owner
        if chosen and owner not in (None, chosen):
            raise FairfoldError(
                f"{target} is a result of the {owner} budget. This run has the {chosen} budget, "
                f"whose results are in {chosen.results}/."
            )
    return chosen


def _with_shipped_profiles(arguments: list[str]) -> Iterator[str]:
    """Yield the arguments, with the name of a shipped profile replaced by its path.

    A file or folder of that name in the working folder takes precedence.
    """
    words = [w for word in arguments for w in word.split("=", word.startswith("--profile="))]
    for before, word in pairwise(["", *words]):
        profile = shipped.ROOT / "profiles" / word
        is_shipped = before == "--profile" and not Path(word).exists() and profile.is_dir()
        yield str(profile) if is_shipped else word


def _snakemake(study: Path, arguments: list[str], retrain_older: bool, budget: str | None) -> bool:
    """Run Snakemake in this process, and return whether it succeeded."""
    from snakemake import cli
    from snakemake.logging import logger

    with _stderr_on_failure_only():  # Snakemake announces the shipped profile.
        parser, args = cli.parse_args(["--snakefile", str(shipped.SNAKEFILE), *arguments])
    settings = args.config or []
    # Snakemake strips a value's quotes before it parses it as YAML. Quotes inside a list survive.
    quoted = json.dumps([str(study)], ensure_ascii=False)
    args.config = [f"studies={quoted}", *(word for word in settings if "=" in word)]
    if retrain_older:
        args.config.append("retrain_older=True")
    args.targets = [*args.targets, *(word for word in settings if "=" not in word)]
    if chosen := _chosen_budget(budget, settings, args.targets):
        args.config.append(f"budget={chosen}")
    for target in args.targets:
        if "/" not in target and target not in _snakemake_targets():
            message = unknown("Snakemake target", target, _snakemake_targets())
            raise FairfoldError(f"{message} Or give a file's path.")
    if args.cores is None and args.jobs is None:
        args.cores = cli.parse_cores("all")
    if not (args.dryrun or args.verbose or args.printshellcmds):
        logger.addFilter(lambda record: record.levelno >= logging.WARNING or is_up_to_date(record))
    return bool(cli.args_to_api(args, parser))


def _snakemake_targets() -> list[str]:
    """Return the named Snakemake targets, which are the rules of the Snakefile itself."""
    return re.findall(r"^rule (\w+):", shipped.SNAKEFILE.read_text(encoding="utf-8"), re.MULTILINE)


@contextmanager
def _stderr_on_failure_only() -> Iterator[None]:
    """Hold back standard error, and print it only if the body exits the program."""
    held = io.StringIO()
    try:
        with redirect_stderr(held):
            yield
    except SystemExit:
        say(held.getvalue().rstrip())
        raise
