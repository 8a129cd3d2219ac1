"""The clock of trainings. It stands still while kernels are compiled or loaded."""

import time


class _Clock:
    def __init__(self) -> None:
        self._pauses = 0
        self._paused_at = self._lost = (0.0, 0.0)

    @property
    def paused(self) -> bool:
        return self._pauses > 0

    def now(self) -> float:
        return self._read()[0]

    def cpu(self) -> float:
        """It also stands still while other processes have the processor."""
        return self._read()[1]

    def pause(self) -> None:
        """Pauses nest."""
        if not self.paused:
            self._paused_at = self._read()
        self._pauses += 1

    def resume(self) -> None:
        self._pauses -= 1
        if not self.paused:
            wall, cpu = self._paused_at
            self._lost = time.perf_counter() - wall, time.process_time() - cpu

    def _read(self) -> tuple[float, float]:
        if self.paused:
            return self._paused_at
        return time.perf_counter() - self._lost[0], time.process_time() - self._lost[1]


clock = _Clock()
