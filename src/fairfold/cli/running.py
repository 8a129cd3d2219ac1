"""`fairfold run`: Snakemake on the shipped workflow, without its running commentary."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from fairfold import shipped
from fairfold.protocol.study import find_study
from fairfold.workflow.console import say, show_summary
from fairfold.workflow.layout import RESULTS, slug


def run_study(study: str, cores: str, arguments: list[str]) -> int:
    """The exit status."""
    path = find_study(study).absolute()
    from snakemake import cli
    from snakemake.exceptions import WorkflowError, print_exception
    from snakemake.logging import logger

    arguments = ["--snakefile", str(shipped.SNAKEFILE), *arguments, "--cores", cores]
    with _stderr_on_failure_only():  # It announces the shipped profile.
        parser, args = cli.parse_args(arguments)
    args.config = [f"study={path}", *(args.config or [])]
    hush = _Hush()
    if not (args.dryrun or args.verbose or args.printshellcmds):
        logger.addFilter(hush)
    try:
        succeeded = cli.args_to_api(args, parser)
    except WorkflowError as error:
        print_exception(error)
        return 1
    if hush.nothing_to_do:
        say("Everything is up to date.\n")
        if not args.targets:
            results = RESULTS["smoke" if "budget=smoke" in args.config else "full"]
            show_summary(Path(results, slug(path.stem), "summary.txt"))
    return 0 if succeeded else 1


class _Hush(logging.Filter):
    nothing_to_do = False

    def filter(self, record: logging.LogRecord) -> bool:
        self.nothing_to_do |= record.getMessage().startswith("Nothing to be done")
        return record.levelno >= logging.WARNING


@contextmanager
def _stderr_on_failure_only() -> Iterator[None]:
    held = io.StringIO()
    try:
        with redirect_stderr(held):
            yield
    except BaseException:
        say(held.getvalue().rstrip())
        raise
