"""Adjustments to the Snakemake process that hosts a run."""

import os
import sysconfig
from typing import Any


def expose_jobs() -> None:
    """Let the rules find this installation's `fairfold-job`, though no environment is active."""
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])


def drop_rate_limit(workflow: Any) -> None:
    """Local jobs need none, and no option turns it off.

    With it, each finished job leaves behind a timer that has Snakemake 9.27 weigh all the waiting
    jobs again every second. After a hundred jobs that took a tenth of a core.
    """
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None
