"""The figure of predicted against true values, for regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairfold.bundle import Json
from fairfold.report.analysis.plots import shortened
from fairfold.report.analysis.results import DatasetResults, Result, StudyResults
from fairfold.report.figures import panels
from fairfold.store.entries import Store

_COLUMNS = 5
_MOST_PANELS = 40


class _Panel(NamedTuple):
    dataset: DatasetResults
    endpoint: str
    result: Result

    @property
    def sample(self) -> Json:
        return dict(self.result.content["sample"][self.endpoint])


def predictions(study_results: StudyResults, _: Store) -> Figure | None:
    """Plot the test predictions of the first final runs against the true values.

    Each endpoint has a panel for each model. If that makes too many, only the best models of each
    data set are shown, and then only its first endpoints.
    """
    datasets = [d for d in study_results.datasets if d.ranked and "sample" in d.ranked[0].content]
    if not (every := _panels(datasets)):
        return None
    shown, models = every, max(len(dataset.ranked) for dataset in datasets)
    endpoints = max(len(dataset.ranked[0].endpoints) for dataset in datasets)
    remarks = {}
    while len(shown) > _MOST_PANELS and models * endpoints > 1:
        if models > 1:
            models -= 1
            remarks["models"] = "the best model" if models == 1 else f"the best {models} models"
        else:
            endpoints -= 1
            remarks["endpoints"] = f"the first {endpoints} of the endpoints"
        shown = _panels(datasets, models, endpoints)
    columns = _COLUMNS // models * models or _COLUMNS  # So that a model keeps its place in a row.
    figure, axes = panels(len(shown), columns, (2.1, 2.35))
    for axis, panel in zip(axes, shown, strict=True):
        _draw(axis, panel, [other for other in shown if other[:2] == panel[:2]])
        axis.collections[0].set_color(f"C{study_results.models.index(panel.result.model)}")
    title = "The test predictions of each fold's first final run"
    if any(len(panel.sample["true"]) < panel.sample["of"] for panel in shown):
        title += f" (a sample of {max(len(panel.sample['true']) for panel in shown):,})"
    title += ". The scores are means over all runs."
    if remarks:
        title += f"\nShown for each data set: {', and '.join(remarks.values())}."
    figure.suptitle(title, wrap=True)
    figure.set_layout_engine("constrained", h_pad=0.08)
    figure.supxlabel("true", fontsize="medium")
    figure.supylabel("predicted", fontsize="medium")
    return figure


def _panels(
    datasets: Sequence[DatasetResults], models: int | None = None, endpoints: int | None = None
) -> list[_Panel]:
    """Return the panels of the best `models` on the first `endpoints` that have a test label."""
    found = (
        _Panel(dataset, endpoint, result)
        for dataset in datasets
        for endpoint in dataset.ranked[0].endpoints[:endpoints]
        for result in dataset.results
        if result in dataset.ranked[:models]
    )
    return [panel for panel in found if panel.sample["true"]]


def _draw(axis: Axes, panel: _Panel, alike: Sequence[_Panel]) -> None:
    """Draw one panel, with the limits that it shares with those `alike`, and the diagonal."""
    true, predicted, result = panel.sample["true"], panel.sample["predicted"], panel.result
    opacity = float(np.clip(12 / np.sqrt(len(true)), 0.3, 0.8))
    axis.scatter(true, predicted, s=6, alpha=opacity, linewidths=0, rasterized=True)
    values = np.concatenate([true, *(other.sample["predicted"] for other in alike)])
    margin = 0.05 * (np.ptp(values) or abs(values[0]) or 1)
    limits = values.min() - margin, values.max() + margin
    axis.plot(limits, limits, color="black", lw=0.6)
    axis.set(xlim=limits, ylim=limits)
    axis.locator_params(nbins=4)
    axis.tick_params(labelsize="small")
    lines = [panel.dataset.title, *([panel.endpoint] if len(result.endpoints) > 1 else [])]
    score = f"{result.metric_name} {panel.dataset.endpoint_text(result, panel.endpoint)}"
    lines = [*map(shortened, lines), f"{shortened(result.model, 16)}: {score}"]
    axis.set_title("\n".join(lines), fontsize="small")
