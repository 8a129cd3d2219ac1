"""The standard deviation of a cell's scores: over its folds, or with one fold over its runs."""

from collections.abc import Iterable, Sequence
from statistics import pstdev

from fairfold.bundle import Json


def deviation(folds: Sequence[Json], metric: str) -> float | None:
    """Return the population standard deviation, or None if there is only one score.

    Runs that all predicted the same count as one. `folds` are those of a `scores.json`. That of
    release 0.1.0 has no scores of single runs.
    """
    if len(folds) == 1 and folds[0].get("runs_agree"):
        return None
    scored = folds if len(folds) > 1 else folds[0].get("runs", ())
    return pstdev(part["scores"][metric] for part in scored) if len(scored) > 1 else None


def spread_text(fold_counts: Iterable[int]) -> str:
    """Name the deviation and what it is taken over, given each cell's number of folds."""
    has_several = {count > 1 for count in fold_counts if count}
    over = "the folds"
    if has_several == {False}:
        over = "the seeds of the one split"
    elif False in has_several:
        over = "the folds, or over the seeds where there is one split"
    return f"population standard deviation over {over}"
