"""`fairfold status` and `fairfold report`: how far a study is, by what the store holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fairfold.bundle import Json
from fairfold.errors import counted
from fairfold.protocol.audit import audit
from fairfold.protocol.cells import Cell, Study
from fairfold.protocol.ingest import stored_labels
from fairfold.protocol.loading import Loaded
from fairfold.protocol.paper import identify
from fairfold.protocol.registry import load_task
from fairfold.protocol.replay import NotStoredError, ReadOnly, Replayed, replay
from fairfold.protocol.score import score_cell
from fairfold.protocol.study import load_study
from fairfold.report.summary import aligned
from fairfold.store.entries import default_root
from fairfold.store.files import write_text
from fairfold.workflow import journal
from fairfold.workflow.layout import RESULTS, slug
from fairfold.workflow.plan import Plan
from fairfold.workflow.specs import about_study


class _Standing(NamedTuple):
    cell: Cell
    loaded: Loaded | None
    replayed: Replayed

    @property
    def names(self) -> Json:
        variant = self.cell.variant
        features = self.loaded.dataset.features_name if self.loaded else variant.features
        return {
            "dataset": variant.name,
            "features": features or "default",
            "model": self.cell.model,
        }

    @property
    def is_finished(self) -> bool:
        return len(self.replayed.finals) == self.cell.variant.folds


def _standings(study: Study) -> Iterator[_Standing]:
    store, loaded = ReadOnly(default_root()), None
    for cell in study.cells:
        replayed = Replayed(0, [])
        with suppress(NotStoredError):
            if loaded is None or loaded.variant != cell.variant:
                loaded = None
                loaded = Loaded.of(store, study, cell.variant)
            replayed = replay(loaded, cell)
        yield _Standing(cell, loaded, replayed)


def status(name: str, smoke: bool) -> list[Json]:
    study = load_study(name, smoke)
    running = [job for job in journal.running(Plan.scratch) if job["study"] == study.name]

    def row(standing: _Standing) -> Json:
        cell, finals = standing.cell, standing.replayed.finals
        key = [cell.variant.name, cell.variant.features, cell.model]
        jobs = sum(job["key"] == key for job in running)
        faults = (final["status"] for final in finals if final["status"] != "ok")
        idle = "partly done" if standing.replayed.trainings else "waiting"
        return {
            **standing.names,
            "state": next(faults, "done") if standing.is_finished else "running" if jobs else idle,
            "folds": cell.variant.folds,
            "folds_done": len(finals),
            "trainings": study.trainings(cell),
            "trainings_done": standing.replayed.trainings,
            "jobs_running": jobs,
        }

    return [row(standing) for standing in _standings(study)]


def tabulate(rows: list[Json]) -> str:
    lines = [["data set", "features", "model", "state", "folds", "trainings"]]
    for row in rows:
        state = row["state"] + f" ({counted(row['jobs_running'], 'job')})" * bool(
            row["jobs_running"]
        )
        shares = (f"{row[f'{key}_done']:,} of {row[key]:,}" for key in ("folds", "trainings"))
        lines.append([row["dataset"], row["features"], row["model"], state, *shares])
    done, total = (sum(row[key] for row in rows) for key in ("trainings_done", "trainings"))
    return (
        f"{aligned(lines)}\n\n{done:,} of {counted(total, 'training')} done, {total - done:,} left."
    )


def write_report(name: str, smoke: bool) -> Path:
    """Of the cells that are finished. It lies beside the run's own report, and not in its place."""
    from fairfold.report.verdict.evidence import Evidence
    from fairfold.report.verdict.page import page

    study, cells, audits = load_study(name, smoke), [], dict[tuple[str, str], Json]()
    for standing in _standings(study):
        cell, loaded, names = standing.cell, standing.loaded, standing.names
        key = names["dataset"], names["features"]
        if loaded and key not in audits:
            with suppress(NotStoredError):
                found = audit(loaded.store, loaded.dataset, loaded.labels, loaded.splits())
                audits[key] = {"names": names, **found}
        scored: Json = {
            "metrics": cell.variant.metrics,
            "oracle": "oracle" in cell.branches,
            "folds": [],
        }
        if loaded and standing.is_finished:
            task, labels = (
                load_task(loaded.dataset.task),
                stored_labels(loaded.store, loaded.labels),
            )
            metrics = {metric: task.metric(metric) for metric in cell.variant.metrics}
            seen = audits.get(key, {}).get("seen")
            scored = score_cell(standing.replayed.finals, labels, metrics, seen)
        cells.append({"names": names, "identity": identify(study, cell), **scored})
    path = Path(RESULTS["smoke" if smoke else "full"], slug(study.name), "report-so-far.html")
    evidence = Evidence.of(cells, audits.values())
    write_text(path, page(about_study(study), evidence, ReadOnly(default_root()), {}))
    return path
