"""The clock of trainings. It stands still while kernels are compiled or loaded."""

import time


class _Clock:
    def __init__(self) -> None:
        self._pauses, self._paused_at, self._lost = 0, 0.0, 0.0

    @property
    def paused(self) -> bool:
        return self._pauses > 0

    def now(self) -> float:
        return (self._paused_at if self.paused else time.perf_counter()) - self._lost

    def pause(self) -> None:
        """Pauses nest."""
        if not self.paused:
            self._paused_at = time.perf_counter()
        self._pauses += 1

    def resume(self) -> None:
        if self._pauses == 1:
            self._lost += time.perf_counter() - self._paused_at
        self._pauses -= 1


clock = _Clock()
