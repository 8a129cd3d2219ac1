"""What the rules need to know of the studies: their files, and a spec for each job.

A spec is the JSON that a job is started with. It includes a digest of the job's code, and of any
file of the user's, since Snakemake would miss a change in either. Specs are parameters of the
rules, so a job runs again exactly when its spec changes, and the store then spares what it can.
"""

import json
import os
import re
import sysconfig
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from fairfold.bundle import Json
from fairfold.errors import FairfoldError, counted, unknown
from fairfold.fingerprint import fingerprint
from fairfold.protocol.catalogue import catalogue
from fairfold.protocol.sources import Source
from fairfold.protocol.study import Cell, Study, load_study
from fairfold.store.entries import Store, default_root
from fairfold.store.files import read_json, write_text
from fairfold.store.keys import digest
from fairfold.workflow.jobs import STAGES
from fairfold.workflow.layout import RESULTS, slug

Wildcards = Mapping[str, str]

_LEVELS = ("study", "dataset", "features", "model")


class Plan:
    scratch = Path(".snakemake/fairfold")

    def __init__(self, config: Mapping[str, Any]) -> None:
        if strays := config.keys() - {"study", "studies", "budget"}:
            raise FairfoldError(unknown("--config key", min(strays), ["study", "budget"]))
        if (budget := config["budget"]) not in RESULTS:
            raise FairfoldError(unknown("budget", budget, RESULTS))
        names = [config["study"]] if "study" in config else config["studies"]
        self.smoke = budget == "smoke"
        self.results = RESULTS[budget]
        self.store = Store(default_root())
        self.studies = [load_study(str(name), self.smoke) for name in names]
        self._origin = cache(self._digest_origin)
        # Every cell, under each prefix of its wildcards.
        self._cells: dict[tuple[str, ...], list[tuple[Study, Cell]]] = {}
        for study in self.studies:
            for cell in study.cells:
                key = tuple(_wildcards(study, cell).values())
                for length in range(len(key) + 1):
                    self._cells.setdefault(key[:length], []).append((study, cell))

    def size(self) -> str:
        return "\n".join(
            f"{study.name}: {counted(len(study.cells), 'cell')} and "
            f"{counted(sum(map(study.trainings, study.cells)), 'training')}, "
            "less those that the store holds."
            for study in self.studies
        )

    def constraint(self, wildcard: str) -> str:
        """A pattern for the values that `wildcard` really takes."""
        values = {_wildcards(study, cell)[wildcard] for study, cell in self._cells[()]}
        return "|".join(map(re.escape, sorted(values)))

    def every(self, pattern: str) -> Callable[[Wildcards], list[str]]:
        """An input function: `pattern` with the job's wildcards, and all values of the others."""

        def paths(wildcards: Wildcards) -> Iterator[str]:
            for study, cell in self._matching(wildcards):
                for fold in range(cell.variant.folds):
                    yield pattern.format(**_wildcards(study, cell), fold=fold)

        return lambda wildcards: list(dict.fromkeys(paths(wildcards)))

    def unless_local(self, pattern: str) -> Callable[[Wildcards], list[str]]:
        """An input function: `pattern` if the data set has to be downloaded or generated."""

        def paths(wildcards: Wildcards) -> list[str]:
            _, cell = self._matching(wildcards)[0]
            return (
                [] if cell.variant.data.source.kind == "local" else self.every(pattern)(wildcards)
            )

        return paths

    def spec(self, stage: str) -> Callable[[Wildcards], str]:
        """A parameter function: the spec for a job of `stage`."""

        def spec(wildcards: Wildcards) -> str:
            study, cell = self._matching(wildcards)[0]
            return json.dumps(
                {
                    "stage": stage,
                    **_subject(study, cell, dict(wildcards)),
                    "store": str(self.store.root),
                    "task": study.task,
                    "made_from": self._origin(stage, _key(wildcards)),
                    **self._settings(stage, study, cell, dict(wildcards)),
                }
            )

        return spec

    def priority(self, wildcards: Wildcards) -> int:
        """Data stages have 0 and so go first, to fail early. Then the cheaper a cell the sooner."""
        study, cell = self._matching(wildcards)[0]
        counts = cell.variant.data.published
        size = counts.get("graphs", 1) * (counts.get("mean_nodes", 1) + counts.get("mean_edges", 0))
        return -round(size * study.trainings(cell))

    def stamp(self, wildcards: Wildcards) -> str:
        """A file that is newer than the study's results whenever they cannot be trusted.

        That is so if Snakemake has lost its record of the specs, and this file with it, or if the
        store has lost data that the results point to.
        """
        return str(self.scratch / self.results / f"{wildcards['study']}.stamp")

    def renew_stamps(self) -> None:
        for study in self.studies:
            stamp = Path(self.stamp({"study": slug(study.name)}))
            if not stamp.exists() or not self._store_holds_data(study):
                write_text(stamp, uuid.uuid4().hex)  # Snakemake ignores a mere touch.

    @staticmethod
    def expose_jobs() -> None:
        """Let rules find this installation's `fairfold-job`, though no environment is active."""
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

    def _store_holds_data(self, study: Study) -> bool:
        wildcards = {"study": slug(study.name)}
        folder = self.results + "/{study}/data/{dataset}"
        views = {"reading.json": ("structure", "labels"), "{features}/dataset.json": ("features",)}
        try:
            return all(
                self.store.holds(read_json(path)[role])
                for view, roles in views.items()
                for path in map(Path, self.every(f"{folder}/{view}")(wildcards))
                for role in roles
                if path.exists()
            )
        except (ValueError, KeyError):
            return False

    def _matching(self, wildcards: Wildcards) -> list[tuple[Study, Cell]]:
        return self._cells[_key(wildcards)]

    def _digest_origin(self, stage: str, key: tuple[str, ...]) -> str:
        """The code and the part of the study behind a job, those of the jobs before it included:
        Snakemake cannot see that one of them has changed once its output is deleted."""
        study, cell = self._cells[key][0]
        modules = list(dict.fromkeys(STAGES.values()))
        jobs = [f"fairfold.workflow.jobs.{m}" for m in modules[: modules.index(STAGES[stage]) + 1]]
        parts: list[object] = [fingerprint(*jobs, study.task)]
        if STAGES[stage] == "data":
            parts.append(cell.variant if len(key) > 2 else cell.variant.data)
        else:
            parts += [study.protocol, study.device]
            parts += [(cell, fingerprint(cell.learner)) for _, cell in self._cells[key]]
        return digest(repr(parts))

    def _settings(self, stage: str, study: Study, cell: Cell, wildcards: Wildcards) -> Json:
        protocol, variant, data = study.protocol, cell.variant, cell.variant.data
        training = {"learner": cell.learner, "seed": protocol.seed, "limit": protocol.time_limit}
        training["device"] = study.device
        match stage:
            case "download" | "read":
                source = asdict(data.source)
                return {"source": source, "threshold": data.threshold, "published": data.published}
            case "features":
                return {
                    "name": variant.features,
                    "vocabulary": variant.vocabulary,
                    "customary": catalogue().customary_features(),
                }
            case "split":
                origin = "file" if isinstance(variant.splits, Source) else "generated"
                return {origin: asdict(variant.splits)}
            case "cut":
                return {"fold": int(wildcards["fold"])}
            case "prepare":
                return {**training, "axes": cell.grid.axes}
            case "select":
                return {**training, "axes": cell.grid.axes, "trainings": len(cell.grid)}
            case "retrain":
                fresh = protocol.fresh_validation
                return {**training, "trainings": protocol.final_runs, "fresh_validation": fresh}
            case "table":
                return {"table": wildcards["table"]}
            case "summary":
                smoke = " (a smoke run: these scores mean nothing)" if self.smoke else ""
                return {"title": study.name + smoke}
            case _:
                return {}


def planned_trainings(params: Mapping[str, str]) -> dict[str, int]:
    """The trainings of the job that has these parameters, under the name of its cell."""
    spec = json.loads(params.get("spec") or "{}")
    return {spec["cell"]: spec["trainings"]} if "trainings" in spec else {}


def _wildcards(study: Study, cell: Cell) -> dict[str, str]:
    names = (study.name, cell.variant.data.name, cell.variant.features or "default", cell.model)
    return dict(zip(_LEVELS, map(slug, names), strict=True))


def _subject(study: Study, cell: Cell, wildcards: Wildcards) -> Json:
    """What a job is about, in the user's own names: for the tables and for messages."""
    names, text = {}, study.name
    if "dataset" in wildcards:
        names["dataset"] = text = cell.variant.data.name
    if "features" in wildcards and cell.variant.features:
        text += f" ({cell.variant.features})"
    if "model" in wildcards:
        names["model"], text = cell.model, f"{cell.model} on {text}"
    fold = f", fold {wildcards['fold']}" if "fold" in wildcards else ""
    return {"names": names, "cell": text, "subject": text + fold}


def _key(wildcards: Wildcards) -> tuple[str, ...]:
    values = dict(wildcards)
    return tuple(values[level] for level in _LEVELS if level in values)
