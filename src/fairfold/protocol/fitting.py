"""Running a learner on one group of grid points. This module is part of every training's key."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.clock import clock
from fairfold.errors import FairfoldError
from fairfold.protocol.learner import Fit, Fold, Inputs, Learner, Point


class OutOfTime(BaseException):
    """Not an Exception, so that no learner catches it by accident."""


def fit_group(
    learner: Learner[Any, Any],
    inputs: Inputs[Any],
    fold: Fold,
    points: Sequence[Point],
    seed: int,
    test: Array | None,
    time_limit: float | None,
) -> Iterator[tuple[Point, Bundle]]:
    """Each point's result as it finishes. With `test` units it includes the model.

    A point's `seconds` are those that its group had taken by then, and its `own_seconds` those
    since the point before. If the former pass the limit, OutOfTime is raised.
    """
    fits = iter(learner.fit_group(inputs, fold, points, seed))
    pending = list(points)
    seconds = 0.0
    while pending:
        started = clock.now()
        with _alarm(None if time_limit is None else time_limit - seconds):
            fit = next(fits, None)
        seconds += (own := clock.now() - started)
        if time_limit is not None and seconds > time_limit:
            raise OutOfTime
        if fit is None or fit.point not in pending:
            raise FairfoldError(f"{type(learner).__name__} must yield one fit for each point.")
        pending.remove(fit.point)
        yield (
            fit.point,
            _result(learner, inputs, fold, fit, test, {"seconds": seconds, "own_seconds": own}),
        )


def _result(
    learner: Learner[Any, Any],
    inputs: Inputs[Any],
    fold: Fold,
    fit: Fit[Any],
    test: Array | None,
    times: Json,
) -> Bundle:
    arrays = {"validation": np.asarray(learner.predict(fit.model, inputs, fold.validation.units))}
    expected = (len(fold.validation.labels.codes), len(fold.classes))
    if arrays["validation"].shape != expected:
        raise FairfoldError(
            f"{type(learner).__name__}.predict gave the shape {arrays['validation'].shape}, not "
            f"{expected}: a row for each target and a column for each class."
        )
    meta = {**times, "report": fit.report.meta}
    if test is not None:
        arrays["test"] = np.asarray(learner.predict(fit.model, inputs, test))
    finite = all(np.isfinite(probabilities).all() for probabilities in arrays.values())
    if test is not None and (saved := learner.save(fit.model)) is not None:
        arrays |= saved.nested("model")
        meta["model"] = saved.meta
    return Bundle(arrays | fit.report.nested("report"), {"diverged": not finite, **meta})


@contextmanager
def _alarm(seconds: float | None) -> Iterator[None]:
    """Interrupt the body after `seconds` by the clock, and so never inside the compiler."""
    if seconds is None:
        yield
        return

    deadline = clock.now() + seconds

    def interrupt(*_: object) -> None:
        if not clock.paused and clock.now() >= deadline:
            raise OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-3), 1e8), 0.1)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
