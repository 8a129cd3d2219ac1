"""Trainings done, and an estimate of the time left."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from fairfold.bundle import Json


class Progress:
    def __init__(self, planned: Mapping[str, int], workers: int | None) -> None:
        """`planned` has the number of trainings of each cell. A cluster's `workers` are unknown."""
        self._planned, self._workers = planned, workers
        self.trained: Counter[str] = Counter()
        self.reused: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)

    def count(self, event: Json) -> None:
        cell = event["cell"]
        self.trained[cell] += event.get("trained", 0)
        # A job may find what a shard, or its own first attempt, has been counted for.
        left = self._planned.get(cell, 0) - self.trained[cell]
        self.reused[cell] = max(min(self.reused[cell] + event.get("reused", 0), left), 0)
        if event.get("trained"):
            self._seconds[cell] += event["seconds"]

    @property
    def done(self) -> int:
        return self.trained.total() + self.reused.total()

    def line(self) -> str:
        line = f"{self.done:,} of {sum(self._planned.values()):,} trainings done"
        if self.reused.total():
            line += f" ({self.reused.total():,} from the store)"
        return line + self._time_left()

    def _time_left(self) -> str:
        """Each cell goes at its own pace. One not yet begun is likely to be slower than the mean,
        since cheap cells go first."""
        if not self.trained.total():
            return ""
        mean_pace = sum(self._seconds.values()) / self.trained.total()
        seconds, guessed = 0.0, False
        for cell, planned in self._planned.items():
            left = max(planned - self.trained[cell] - self.reused[cell], 0)
            if self.trained[cell]:
                seconds += left * self._seconds[cell] / self.trained[cell]
            elif left:
                seconds, guessed = seconds + left * mean_pace, True
        about = duration(seconds / (self._workers or 1)) + " or more" * guessed
        return f", about {about} left" if self._workers else f", about {about} of computing left"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
