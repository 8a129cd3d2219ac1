"""The figures that any study has. Each function returns None if there is nothing to show."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairfold.bundle import Array
from fairfold.report.analysis.results import DatasetResults, Result, StudyResults
from fairfold.report.analysis.sentences import p_value, ranked_datasets
from fairfold.report.analysis.statistics import LEVEL, Ranking
from fairfold.report.figures import panels, plain_log_axis, style
from fairfold.store.entries import Store

_LONGEST_NAME = 28


def folds(study_results: StudyResults, _: Store) -> Figure | None:
    """Plot the test score of each fold, or each seed of one split, and the mean's 95% interval."""

    def draw(panel: Axes, dataset: DatasetResults) -> None:
        shown = [result for result in dataset.results if result.status == "ok"]
        for row, result in enumerate(shown):
            scores = result.scores
            if len(scores) == 1 and (runs := result.folds[0].get("runs")):
                scores = [run["scores"][result.metric] for run in runs]
            offsets = np.linspace(0.12, 0.38, len(scores))
            panel.plot(scores, row + offsets, "o", color="C0", markersize=3, alpha=0.7)
            panel.errorbar(result.mean, row - 0.1, xerr=_error_bar(result), fmt="kD", ms=4, lw=1)
        panel.set_yticks(range(len(shown)), [shortened(result.label) for result in shown])
        panel.set(ylim=(len(shown) - 0.4, -0.6), xlabel=f"test {shown[0].scale.heading}")
        panel.locator_params(axis="x", nbins=5)

    datasets = [d for d in study_results.datasets if any(r.status == "ok" for r in d.results)]
    most_models = max(len(dataset.results) for dataset in study_results.datasets)
    has_several = {len(r.folds) > 1 for d in datasets for r in d.results if r.folds}
    points = " or ".join("fold's" if folds else "seed's" for folds in sorted(has_several)[::-1])
    title = f"Each {points} score, and the mean with its 95% interval"
    return panel_per_dataset(datasets, draw, title, height=0.9 + 0.32 * most_models)


def cost(study_results: StudyResults, _: Store) -> Figure | None:
    """Plot each cell's mean test score against the CPU seconds of all its trainings.

    A data set on which some trainings lack them has wall-clock seconds for all its models.
    """
    models = study_results.models

    def draw(panel: Axes, dataset: DatasetResults) -> None:
        has_cpu = all(result.cpu_seconds is not None for result in dataset.ranked)
        for result in dataset.ranked:
            seconds = (result.cpu_seconds or 0.0) if has_cpu else result.seconds
            look = style(models.index(result.model))
            panel.errorbar(max(seconds, 0.01), result.mean, _error_bar(result), lw=1, **look)
        plain_log_axis(panel)
        clock = "CPU" if has_cpu else "wall-clock"
        panel.set_xlabel(f"{clock} seconds of all trainings")
        panel.set(ylabel=f"test {dataset.ranked[0].scale.heading}")

    datasets = [dataset for dataset in study_results.datasets if dataset.ranked]
    figure = panel_per_dataset(datasets, draw, "Score against cost, with 95% intervals")
    return with_legend(figure, models, [r.model for r in study_results.results if r.competes])


def learning_curves(study_results: StudyResults, store: Store) -> Figure | None:
    """Plot the lowest validation loss so far against the epoch, for models that have epochs.

    Each fold gives its first final run, or its winning trial if the final runs had no validation
    part. A run that has stopped keeps its last value.
    """
    models = study_results.models
    losses = {
        result: per_fold
        for result in study_results.results
        if result.competes and (per_fold := _validation_losses(result, store))
    }

    def draw(panel: Axes, dataset: DatasetResults) -> None:
        last_medians = []
        for result in (result for result in dataset.ranked if result in losses):
            epochs = np.arange(max(map(len, losses[result]))) + 1
            padded = [np.pad(loss, (0, len(epochs) - len(loss)), "edge") for loss in losses[result]]
            lowest_so_far = np.fmin.accumulate(padded, axis=1)
            low, median, high = np.quantile(lowest_so_far, [0.25, 0.5, 0.75], axis=0)
            look = style(models.index(result.model))
            panel.plot(epochs, median, lw=1.3, markevery=[-1], **look)
            panel.fill_between(epochs, low, high, color=look["color"], alpha=0.2, lw=0)
            last_medians.append(median[-1])
        plain_log_axis(panel)
        panel.set(xlabel="epoch", ylabel="lowest validation loss so far")
        bottom, top = panel.get_ylim()
        panel.set_ylim(
            max(bottom, 0.5 * min(last_medians)), min(top, 2.5 * max(last_medians) + 0.5)
        )

    datasets = [d for d in study_results.datasets if any(r in losses for r in d.ranked)]
    title = "The first final runs"
    if any(fold.get("refitted") for result in losses for fold in result.folds):
        title = "The selected settings, before any refit"
    if any(len(result.folds) > 1 for result in losses):
        title += ": median and quartiles over the folds"
    figure = panel_per_dataset(datasets, draw, title)
    return with_legend(figure, models, [result.model for result in losses])


def _validation_losses(result: Result, store: Store) -> list[Array]:
    """Return each fold's validation loss by epoch, or nothing if the model has no epochs."""
    parts = (fold["chosen"] if fold.get("refitted") else fold for fold in result.folds)
    runs = (store.follow({"address": part["record"]}).load().arrays for part in parts)
    return [run["report.curve"][:, 0] for run in runs if "report.curve" in run]


def ranks(study_results: StudyResults, _: Store) -> Figure | None:
    """Draw a critical-difference diagram (Demšar 2006) for each task with enough data sets."""
    if not (rankings := list(study_results.rankings())):
        return None
    most_models = max(len(models) for _, models, _ in rankings)
    figure, axes = panels(len(rankings), 1, (7, 1.1 + 0.3 * most_models))
    for panel, (datasets, models, ranking) in zip(axes, rankings, strict=True):
        _draw_ranks(panel, models, ranking)
        panel.set_title(
            f"Mean rank over {ranked_datasets(datasets)}. Friedman: {p_value(ranking.p)}. "
            f"Critical difference: {ranking.critical_difference:.2f}"
        )
    figure.supxlabel("A bar joins models that cannot be told apart.", fontsize="medium")
    return figure


def cliques(ranking: Ranking) -> list[tuple[float, float]]:
    """Return the widest spans of mean ranks within which no difference is significant.

    One span covers all the models unless Friedman's test is significant.
    """
    reach = ranking.critical_difference if ranking.p < LEVEL else np.inf
    low_of_high: dict[float, float] = {}
    for low in sorted(ranking.ranks):
        within = [rank for rank in ranking.ranks if low <= rank <= low + reach]
        if len(within) > 1:
            low_of_high.setdefault(max(within), low)
    return [(low, high) for high, low in low_of_high.items()]


def _draw_ranks(panel: Axes, models: Sequence[str], ranking: Ranking) -> None:
    """Draw a bar for each clique, and a line from each model's rank to its name at one side."""
    spans, count = cliques(ranking), len(models)
    for row, (low, high) in enumerate(spans, start=1):
        panel.plot([low - 0.03, high + 0.03], [0.5 * row] * 2, color="C0", lw=4, zorder=3)
    for place, (rank, model) in enumerate(sorted(zip(ranking.ranks, models, strict=True))):
        is_left = 2 * place < count
        depth = 0.5 * len(spans) + 1 + min(place, count - 1 - place)
        end = 0.9 if is_left else count + 0.1
        panel.plot([rank, rank, end], [0, depth, depth], color="black", lw=0.8, clip_on=False)
        label = f" {shortened(model)} ({rank:.2f}) "
        panel.text(end, depth, label, ha="right" if is_left else "left", va="center")
    panel.set(xlim=(1, count), ylim=(0.5 * len(spans) + 1 + count / 2, 0), yticks=[])
    panel.set_xticks(range(1, count + 1))
    panel.xaxis.tick_top()
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set_visible(True)


def panel_per_dataset(
    datasets: Sequence[DatasetResults],
    draw: Callable[[Axes, DatasetResults], None],
    title: str,
    height: float = 2.6,
) -> Figure | None:
    """Return a figure in which `draw` has filled a panel for each data set, or None if none."""
    if not datasets:
        return None
    figure, axes = panels(len(datasets), 2 if len(datasets) == 4 else 3, (3.4, height))
    for panel, dataset in zip(axes, datasets, strict=True):
        draw(panel, dataset)
        panel.set_title(shortened(dataset.title))
    figure.suptitle(title)
    return figure


def with_legend(figure: Figure | None, names: Sequence[str], shown: Sequence[str]) -> Figure | None:
    """Add a legend of the series in `shown`. A series' place in `names` decides its style."""
    if figure:
        handles = {
            name: Line2D([], [], **style(index))
            for index, name in enumerate(names)
            if name in shown
        }
        # The leading space keeps matplotlib from hiding a label that starts with "_".
        labels = [f" {shortened(name)}" for name in handles]
        figure.legend(handles.values(), labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """Replace the middle of a name that is too long for a figure by an ellipsis."""
    end = longest // 3
    return name if len(name) <= longest else f"{name[: longest - end - 1]}…{name[-end:]}"


def _error_bar(result: Result) -> Array:
    """Return the distances from the mean to the two ends of its interval, or zeros without one."""
    low, high = result.interval or (result.mean, result.mean)
    return np.array([[result.mean - low], [high - result.mean]]).clip(0)
