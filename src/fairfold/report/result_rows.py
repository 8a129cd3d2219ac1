"""The rows of the files in `tables/`. Only `trials` has timings; the rest repeat byte for byte."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from statistics import fmean, median_low, pstdev

from fairfold.bundle import Json
from fairfold.data.labels import TargetKind
from fairfold.report.scales import scale_of
from fairfold.report.spread import deviation
from fairfold.training.result import Status

_OWN_COLUMNS = {
    *("dataset", "features", "model", "fold", "status"),
    *("metric", "score", "validation", "selected", "epochs", "best_epoch"),
    *("seconds", "cpu_seconds", "parameters"),
}
"""The columns that the tables fill themselves. A parameter of such a name gets a prefix."""


def scores(cells: Iterable[Json], exact: bool = False) -> Iterator[Json]:
    """Yield a row for each metric of each cell, from the contents of `scores.json` files.

    It has the mean and the population standard deviation over the folds, or neither if any failed.
    With one fold the deviation is over its final runs, and the table gets the column `std_over`.
    With a metric that is best when low, it gets the column `better`. The numbers are rounded
    unless `exact` is set, for a caller that rounds them itself.
    """
    cells = list(cells)
    has_single_fold = any(len(cell["folds"]) == 1 for cell in cells)
    has_error = any(scale_of(cell, name).sign < 0 for cell in cells for name in cell["metrics"])
    for cell in cells:
        folds = cell["folds"]
        over = {"std_over": "folds" if len(folds) > 1 else "runs"} if has_single_fold else {}
        failures = [fold["status"] for fold in folds if fold["status"] != Status.OK]
        for metric in folds[0]["scores"]:
            values = [fold["scores"][metric] for fold in folds]
            mean = None if failures else fmean(values)
            std = None if failures else deviation(folds, metric)
            better = "higher" if scale_of(cell, metric).higher_is_better else "lower"
            yield {
                **cell["names"],
                "metric": metric,
                "mean": mean if exact else rounded_score(mean),
                "std": std if exact else rounded_score(std, like=mean),
                "folds": len(folds),
                "status": failures[0] if failures else Status.OK,
                **over,
                **({"better": better} if has_error else {}),
                **_oracle_mark(cell),
                **({"parameters": median_low(counts)} if (counts := counts_of(cell)) else {}),
            }


def folds(cells: Iterable[Json]) -> Iterator[Json]:
    """Yield a row for each outer fold of each cell, with its first metric and selected point."""
    for cell in cells:
        for fold in cell["folds"]:
            metric, score = next(iter(fold["scores"].items()))
            chosen = fold["chosen"]
            yield {
                **cell["names"],
                "fold": fold["fold"],
                "metric": metric,
                "score": rounded_score(score),
                "validation": rounded_score(chosen["validation"]) if chosen else None,
                "status": fold["status"],
                **_oracle_mark(cell),
                **({**_count(chosen["report"]), **_parameters(chosen)} if chosen else {}),
            }


def runs(cells: Iterable[Json]) -> Iterator[Json]:
    """Yield a row for each final run, and one without a run for each fold that failed.

    `score` is by the first metric, and each further one has a column `score_METRIC`.
    """
    for cell in cells:
        first, *further = cell["metrics"]
        for fold in cell["folds"]:
            for number, run in enumerate(fold["runs"] or [{"scores": fold["scores"]}]):
                yield {
                    **cell["names"],
                    "fold": fold["fold"],
                    "run": number if fold["runs"] else None,
                    "metric": first,
                    "score": rounded_score(run["scores"][first]),
                    "status": fold["status"],
                    "epochs": run.get("epochs"),
                    "best_epoch": run.get("best_epoch"),
                    **_oracle_mark(cell),
                    **{f"score_{name}": rounded_score(run["scores"][name]) for name in further},
                    **_count(run),
                }


def endpoints(cells: Iterable[Json]) -> Iterator[Json]:
    """Yield a row for each endpoint and metric of each cell that has endpoints.

    The mean and the deviation are over the folds in which the endpoint has a score. A cell that
    failed has one row without an endpoint.
    """
    for cell in cells:
        folds = cell["folds"]
        if cell.get("kind", TargetKind.CLASSIFICATION) == TargetKind.CLASSIFICATION or not folds:
            continue
        failure = next((fold["status"] for fold in folds if fold["status"] != Status.OK), None)
        for endpoint in [None] if failure else folds[0]["endpoints"]:
            parts = [] if failure else [fold["endpoints"][endpoint] for fold in folds]
            for metric in cell["metrics"]:
                values = [v for part in parts if (v := part["scores"][metric]) is not None]
                mean = fmean(values) if values else None
                yield {
                    **cell["names"],
                    "endpoint": endpoint,
                    "metric": metric,
                    "mean": rounded_score(mean),
                    "std": rounded_score(pstdev(values), like=mean) if len(values) > 1 else None,
                    "folds": len(values),
                    "labels": sum(part["labels"] for part in parts),
                    "status": failure or Status.OK,
                    **_oracle_mark(cell),
                }


def trials(selections: Iterable[Json]) -> Iterator[Json]:
    """Yield a row for each grid point that model selection tried on each outer fold."""
    for selection in selections:
        for index, trial in enumerate(selection["trials"]):
            report = trial["report"]
            yield {
                **selection["names"],
                "fold": selection["fold"],
                "validation": rounded_score(trial["validation"]),
                "selected": index == selection["winner"],
                "status": trial["status"],
                "epochs": report.get("epochs"),
                "best_epoch": report.get("best_epoch"),
                "seconds": _rounded(trial["seconds"]),
                "cpu_seconds": _rounded(trial.get("cpu_seconds")),
                **_count(report),
                **_parameters(trial),
                **{name: value for name, value in report.items() if name not in _OWN_COLUMNS},
            }


def datasets(audits: Iterable[Json]) -> Iterator[Json]:
    """Yield a row for each data set and choice of features, from its `audit.json`."""
    for about in audits:
        yield {
            **about["names"],
            "units": about["units"],
            "classes": about["classes"],
            "width": about["width"],
            "majority": _rounded(about["majority"]) if about["metric"] == "accuracy" else None,
            "test_copies": _rounded(about["test_copies"]),
            "notes": "; ".join(about["notes"]),
            **(_of_endpoints(about) if "endpoints" in about else {}),
        }


ROWS: dict[str, Callable[[Iterable[Json]], Iterator[Json]]] = {
    "scores": scores,
    "folds": folds,
    "runs": runs,
    "endpoints": endpoints,
    "trials": trials,
    "datasets": datasets,
}
"""The function that yields the rows of each file in `tables/`, by the file's name."""


def counts_of(cell: Json) -> list[int]:
    """Return the number of parameters of each of a cell's final runs, if its model has a count."""
    counts = (run.get("parameters") for fold in cell["folds"] for run in fold.get("runs", ()))
    return [count for count in counts if type(count) is int]


def _count(report: Json) -> Json:
    """Return the column `parameters`. A study in which no model has a count lacks it."""
    return {} if report.get("parameters") is None else {"parameters": report["parameters"]}


def _of_endpoints(about: Json) -> Json:
    """Return the columns that only a data set with endpoints has, from its audit."""
    return {
        "task_type": about["kind"],
        "endpoints": len(about["endpoints"]),
        "missing": sum(endpoint["missing"] for endpoint in about["endpoints"].values()),
        "constant": rounded_score(about["constant"].get(about["metric"])),
    }


def _oracle_mark(cell: Json) -> Json:
    """Return the column `oracle` for an oracle's cell. A study without one lacks the column."""
    return {"oracle": True} if cell.get("oracle") else {}


def _parameters(trial: Json) -> Mapping[str, object]:
    """Return a trial's grid point as columns, with the value that the learner took for `auto`."""
    return {
        f"param_{name}" if name in _OWN_COLUMNS else name: (
            trial["report"].get(name, value) if value == "auto" else value
        )
        for name, value in trial["point"].items()
    }


def rounded_score(value: float | None, like: float | None = None) -> float | None:
    """Round a score to four decimals, or to the digits that a small one, or `like`, needs."""
    size = abs(like or value or 0)
    if value is None or not 0 < size < 0.01:
        return _rounded(value)
    return round(value, 3 - math.floor(math.log10(size)))


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
