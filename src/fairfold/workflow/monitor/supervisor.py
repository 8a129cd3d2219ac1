"""The start and the end of a run: its lease, and whether a failed run should be restarted."""

import atexit
import os
import shlex
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fairfold.code_digest.sources import listed_files, own_sources
from fairfold.core.members import classes_in
from fairfold.errors import FairfoldError
from fairfold.runner.upgrade import upgrade_notes
from fairfold.training import tensorboard
from fairfold.workflow import outdated, snakemake_internals, staleness
from fairfold.workflow.fork_server.control import serving
from fairfold.workflow.monitor import lease
from fairfold.workflow.monitor.console import Console, say
from fairfold.workflow.monitor.costs import cost_table
from fairfold.workflow.monitor.dry_run import shorten_dry_run
from fairfold.workflow.plan import Plan

_FULL_BYTES = 2**20

LOST = "the store has lost something that can be made again"
CUT_SHORT = "the cluster has cut off jobs that were making progress"

restart_reasons: set[str] = set()
"""The reasons why this process's failed run would get further if it were started again."""


class Supervisor:
    """Handles the start, the success and the failure of a Snakemake run."""

    def __init__(self, plan: Plan, workflow: Any) -> None:
        self._plan, self._workflow = plan, workflow
        self.console = Console(plan, workflow)
        self._lease: lease.Lease | None = None
        self._is_interrupted = False
        self._fork_server = ExitStack()

    def prepare(self) -> None:
        """Print the studies' costs and sizes, and clear up after dead runs, before planning."""
        if costs := cost_table([*map(self._plan.name_of, self._plan.studies)], self._plan.budget):
            say(costs)
        say(self._plan.size())
        for study in self._plan.studies:
            for note in upgrade_notes(self._plan.store, study, self._plan.name_of(study)):
                say(note)
        if self._workflow.output_settings.dryrun:
            shorten_dry_run(self._workflow)
        else:
            lease.clear_dead(self._plan.folders, say)
        self._plan.renew_stamps()

    def start(self) -> None:
        """Take the lease, register the studies with the store, and start showing progress."""
        plan, workflow = self._plan, self._workflow
        learners = {
            c for study in plan.studies for cell in study.cells for c in classes_in(cell.learner)
        }
        files = [path for c in learners for path in (own_sources(c) | listed_files(c)).values()]
        if not workflow.local_exec:  # Each cluster job starts Snakemake, which rereads the studies.
            files += map(plan.file_of, plan.studies)
        atexit.register(self._warn_if_disk_is_full)
        try:
            self._lease = lease.Lease.take(
                plan.folders, files, snakemake_internals.slurm_name(workflow)
            )
            plan.register(snakemake_internals.job_versions(workflow))
            self._clear_outdated()
        except (FairfoldError, OSError) as error:
            sys.exit(f"Error: {error}")
        os.environ[lease.VARIABLE] = str(self._lease.folder)
        if workflow.local_exec and not workflow.deployment_settings.deployment_method:
            self._fork_server.enter_context(serving())
        for number in (signal.SIGINT, signal.SIGTERM):
            self._watch(number)
        snakemake_internals.drop_rate_limit(workflow)
        if os.environ.get(tensorboard.VARIABLE):
            for folder in plan.folders:
                command = ["tensorboard", "--logdir", f"{folder}/{tensorboard.FOLDER}"]
                say(f"To follow the trainings: {shlex.join(command)}")
        self.console.start(self._lease.folder)

    def succeed(self) -> None:
        self.console.succeed()
        self._release()

    def fail(self) -> None:
        """Release the lease, and record any reasons to restart."""
        self.console.fail()
        self._release()
        if not self._is_interrupted:
            if any(map(staleness.is_marked_stale, self._plan.folders)):
                restart_reasons.add(LOST)
            if not self._workflow.local_exec and self.console.was_cut_short():
                restart_reasons.add(CUT_SHORT)

    def _clear_outdated(self) -> None:
        """Remove the tables and figures of earlier versions of the studies."""
        plan, dag, rules = self._plan, self._workflow.dag, self._workflow.rules
        planned = {Path(path) for job in dag.needrun_jobs() for path in job.output}
        current = {Path(path) for job in dag.jobs for path in job.output} - planned

        def is_output(path: Path) -> bool:
            return any(rule.is_producer(str(path)) for rule in rules)

        for study, folder in zip(plan.studies, map(Path, plan.folders), strict=True):
            for note in outdated.clear(folder, plan.version(study), current, planned, is_output):
                say(note)

    def _watch(self, number: int) -> None:
        """Wrap the handler of a signal, so that an interrupted run is not restarted."""
        if callable(handler := signal.getsignal(number)):

            def note(*arguments: Any) -> None:
                self._is_interrupted = True
                handler(*arguments)

            signal.signal(number, note)

    def _release(self) -> None:
        self._fork_server.close()
        if self._lease:
            self._lease.release()
            os.environ.pop(lease.VARIABLE, None)

    def _warn_if_disk_is_full(self) -> None:
        """Warn at exit if a disk is full.

        The lease is not released here. If Snakemake itself has crashed, the next run needs it to
        find the jobs that were left behind.
        """
        for folder in {Path.cwd(), self._plan.store.root.absolute()}:
            if folder.exists() and shutil.disk_usage(folder).free < _FULL_BYTES:
                say(f"The disk of {folder} is full. Make room, and the same command resumes.")
                return
