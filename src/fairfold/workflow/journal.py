"""How jobs tell the running workflow of progress, warnings and faults: a JSON line for each."""

import atexit
import json
import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fairfold.bundle import Json

VARIABLE = "FAIRFOLD_JOURNAL"
"""Names the file. A job that is started by hand has none."""


class Writer(logging.Handler):
    """Forwards the log records that count trainings, and all from warnings up."""

    def __init__(self, path: Path, job: Json) -> None:
        super().__init__()
        self._path, self._job = path, job
        self._last_count = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        counts: Json = {
            key: vars(record)[key] for key in ("trained", "reused") if key in vars(record)
        }
        if counts:
            now = time.monotonic()
            event, self._last_count = {**counts, "seconds": now - self._last_count}, now
        elif record.levelno >= logging.WARNING:
            event = {"error" if record.levelno >= logging.ERROR else "warning": self.format(record)}
        else:
            return
        self._write(event)

    def announce(self, about: Json) -> None:
        """That this job is running, until its process ends."""
        self._write({"started": {**about, "host": socket.gethostname(), "pid": os.getpid()}})
        atexit.register(self._write, {"ended": True})

    def _write(self, event: Json) -> None:
        line = json.dumps({**self._job, **event}) + "\n"
        try:
            journal = os.open(self._path, os.O_WRONLY | os.O_APPEND)
        except OSError:
            return  # The run that was listening has ended, and the job's log has it all.
        with os.fdopen(journal, "wb", buffering=0) as file:
            file.write(line.encode())


class Reader:
    def __init__(self, path: Path) -> None:
        self.path, self._position = path, 0

    def new_events(self) -> Iterator[Json]:
        with self.path.open("rb") as file:
            file.seek(self._position)
            *lines, _unfinished = file.read().split(b"\n")
        for line in lines:
            self._position += len(line) + 1
            try:
                yield json.loads(line)
            except ValueError:
                continue  # Appends can interleave on a network file system.


def running(folder: Path) -> Iterator[Json]:
    """What the jobs that still run have announced. Those of other hosts are taken on trust."""
    for path in folder.glob("*.jsonl"):
        jobs = {}
        with suppress(FileNotFoundError):  # The run has just ended.
            for event in Reader(path).new_events():
                if event.keys() & {"started", "ended"}:
                    jobs[event["output"]] = event.get("started")
        for job in filter(None, jobs.values()):
            if job["host"] != socket.gethostname() or Path(f"/proc/{job['pid']}").exists():
                yield job
