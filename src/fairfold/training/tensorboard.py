"""Event files for TensorBoard, with one run for each training.

They are written without a thread or an open file, so a forked or killed job loses nothing.
"""

import json
import logging
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fairfold.core.learner import Point
from fairfold.errors import FairfoldError

log = logging.getLogger(__name__)

VARIABLE = "FAIRFOLD_TENSORBOARD"
"""The environment variable that asks jobs for event files. It is in no key and in no spec."""
FOLDER = "tensorboard"
"""The folder of the event files, among a study's results."""
_LONGEST_NAME = 200
"""The most bytes of a run's name. File systems take 255."""


def check_installed() -> None:
    """Raise a `FairfoldError` unless TensorBoard can be imported."""
    if find_spec("tensorboard") is None:
        raise FairfoldError(
            "TensorBoard is not installed. Install it with `pip install 'fairfold[tensorboard]'`."
        )


@dataclass
class EventFile:
    """A new file in the folder of a run. It takes the place of what earlier files show there."""

    folder: Path
    _path: Path | None = None
    _has_failed: bool = False

    def write(self, step: int, scalars: Mapping[str, float]) -> None:
        """Append the scalars of one step, but for NaN. A failure to write only gives a warning."""
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        if self._has_failed:
            return
        now, events = time.time(), []
        if self._path is None:
            self._path = self.folder / f"events.out.tfevents.{time.time_ns()}"
            events.append(Event(wall_time=now, file_version="brain.Event:2"))
            events.append(Event(wall_time=now, session_log=SessionLog(status=SessionLog.START)))
        values = (
            Summary.Value(tag=t, simple_value=v) for t, v in scalars.items() if not math.isnan(v)
        )
        events.append(Event(wall_time=now, step=step, summary=Summary(value=values)))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                for event in events:
                    RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            self._has_failed = True
            log.warning("Warning: TensorBoard misses a training: %s.", error.strerror)


@dataclass(frozen=True)
class Board:
    """Names the runs of one model on one outer fold."""

    folder: Path
    varied: Sequence[str] = ()
    """The hyper-parameters that tell the trainings of its search apart."""

    def run(self, purpose: str, point: Point, digest: str) -> EventFile:
        """Return a file for a training. Its `digest` keeps it apart from others of that name."""
        settings = (f"{name}={_text(point[name])}" for name in self.varied if name in point)
        name = re.sub(r"[^\w .,=+()-]", "_", " ".join([purpose, *settings]))
        short = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
        return EventFile(self.folder / f"{short} {digest[:6]}")


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)
