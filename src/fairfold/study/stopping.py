"""Fitting a grid's `stop_on` to the kind of target, and refusing a rule that cannot apply."""

from collections.abc import Collection

from fairfold.data.labels import TargetKind
from fairfold.protocol.grid import Grid


def with_stopping_for(kind: TargetKind, grid: Grid) -> Grid:
    """Return a shipped grid for a kind of target. Without classes, `accuracy` becomes `metric`."""
    rules = grid.values("stop_on")
    if kind is TargetKind.CLASSIFICATION or "accuracy" not in rules:
        return grid
    return grid.with_axis([{"stop_on": "metric" if r == "accuracy" else r} for r in rules])


def check_stopping(kind: TargetKind, grid: Grid, given: Collection[str]) -> None:
    """Raise a ValueError if a stopping rule cannot apply. `given` has the study's parameters."""
    rules = grid.values("stop_on")
    if kind is TargetKind.REGRESSION and "accuracy" in rules:
        raise ValueError("a regression has no accuracy. Use `stop_on: metric`, or `loss`.")
    if rules == ["last"] and "patience" in given:
        raise ValueError("`patience` has no effect with `stop_on: last`. Remove either.")
