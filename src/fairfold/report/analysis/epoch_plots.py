"""The figure of each model's losses and validation score by epoch."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fairfold.bundle import Array, Json
from fairfold.report.analysis.plots import shortened
from fairfold.report.analysis.results import StudyResults
from fairfold.report.epochs import Run, runs_of
from fairfold.report.figures import panels
from fairfold.store.entries import Store

_MOST_RUNS = 3
_MOST_CELLS = 24
_TRAINING: Json = {"color": "C0", "linestyle": "--"}
_VALIDATION: Json = {"color": "C3"}
_BEST: Json = {"color": "black", "marker": "o", "markersize": 4, "linestyle": "none"}


def epochs(study_results: StudyResults, store: Store) -> Figure | None:
    """Plot the two losses, and beside them the validation score, of each model that has epochs.

    If there are too many, only the best models of each data set are shown.
    """
    by_dataset = [
        [
            (f"{shortened(result.model)} on {shortened(dataset.title)}", runs)
            for result in dataset.ranked
            if (runs := [*islice(runs_of(result.content, store), _MOST_RUNS)])
        ]
        for dataset in study_results.datasets
    ]
    if not (models := max(map(len, by_dataset))):
        return None
    while models > 1 and sum(len(cells[:models]) for cells in by_dataset) > _MOST_CELLS:
        models -= 1
    shown = [cell for cells in by_dataset for cell in cells[:models]]
    figure, axes = panels(2 * len(shown), 4, (2.55, 2.2))
    for (title, runs), left, right in zip(shown, axes[::2], axes[1::2], strict=True):
        _draw_losses(left, runs)
        _draw_scores(right, runs)
        left.set_title(title, loc="left", fontsize="medium")
    for panel in axes:
        panel.set_xlabel("epoch")
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))

    title = f"The first final run, and faintly up to {_MOST_RUNS - 1} more"
    if any(run.number is None for _, runs in shown for run in runs):
        title += ".\nFor a refit, the winners of model selection are shown"
    if len(shown) < sum(map(len, by_dataset)):
        title += f".\nShown for each data set: the best {models} of the models with epochs"
    figure.suptitle(title)
    looks = {"training": _TRAINING, "validation": _VALIDATION, "best epoch, which is kept": _BEST}
    handles = [Line2D([], [], **look) for look in looks.values()]
    figure.legend(handles, looks, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_losses(panel: Axes, runs: Sequence[Run]) -> None:
    for place, run in enumerate(runs):
        curves = run.curves
        _draw(panel, curves.training_loss, None, place, _TRAINING)
        _draw(panel, curves.validation_loss, curves.best_epoch, place, _VALIDATION)
    is_stored = any(run.curves.training_loss is not None for run in runs)
    panel.set_ylabel("loss" if is_stored else "loss\n(training loss not stored)")
    losses = np.concatenate([line.get_ydata() for line in panel.lines])
    # A spike would flatten all else.
    if len(finite := losses[np.isfinite(losses)]) and (top := 5 * np.median(finite)) > 0:
        bottom, highest = panel.get_ylim()
        if top < highest:
            panel.set_ylim(max(bottom, finite.min() - 0.05 * top), top)


def _draw_scores(panel: Axes, runs: Sequence[Run]) -> None:
    """Draw the runs that were scored by the same metric as the first, under that metric's name."""
    first = runs[0]
    for place, run in enumerate(run for run in runs if run.curves.metric == first.curves.metric):
        _draw(panel, run.curves.scores, run.curves.best_epoch, place, _VALIDATION)
    if first.curves.scores is None:
        panel.set_visible(False)
    remark = "\n(not the study's metric)" if first.is_other_metric else ""
    panel.set_ylabel(f"validation {shortened(first.metric_title)}{remark}")


def _draw(panel: Axes, scores: Array | None, best: int | None, place: int, look: Json) -> None:
    """Draw one curve, faintly unless it is of the first run, with a dot on its `best` epoch."""
    if scores is None:
        return
    weight: Json = {"alpha": 0.25, "zorder": 1} if place else {"zorder": 3}
    dot: Json = {"marker": "."} if len(scores) == 1 else {}
    panel.plot(np.arange(len(scores)) + 1, scores, lw=1.1, **look, **weight, **dot)
    if best:
        panel.plot([best], [scores[best - 1]], **_BEST, **weight)
