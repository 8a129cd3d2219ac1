"""What the rules ask of the studies: which files there are, and in which order to make them."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fairfold.core.branches import Branch
from fairfold.errors import FairfoldError, counted, unknown
from fairfold.runner.cleaning import environment
from fairfold.store.entries import Store, default_root
from fairfold.store.keys import digest
from fairfold.store.study_records import StudyRecord
from fairfold.study.budgets import Budget
from fairfold.study.cells import Cell, Study
from fairfold.study.load import find_study, load_study, stable_name
from fairfold.workflow import staleness
from fairfold.workflow.paths import LEVELS, slug, study_folder, wildcards_of
from fairfold.workflow.spec_builder import Job
from fairfold.workflow.specs import STAGES

Wildcards = Mapping[str, str]
Files = Callable[[Wildcards], list[str]]
"""A Snakemake input function."""

_CONFIG_KEYS = ("study", "budget", "retrain_older")
_NOTHING = "(?!)"
_RUNGS = " Each rung of halving counts as a training, so most of them are short."
_POINTER_FILES = (
    "data/{dataset}/reading.json",
    "data/{dataset}/{features}/dataset.json",
    "cells/{dataset}/{features}/{model}/others.json",
)


class Plan:
    """The studies of a run, from which the rules get their inputs, specs and priorities."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        if unknown_keys := config.keys() - {*_CONFIG_KEYS, "studies", "cluster"}:
            raise FairfoldError(unknown("--config key", min(unknown_keys), _CONFIG_KEYS))
        if not isinstance(retrain_older := config.get("retrain_older", False), bool):
            raise FairfoldError(f"`retrain_older` must be true or false, not {retrain_older!r}.")
        self.budget = Budget.named(config["budget"])
        names = [config["study"]] if "study" in config else config["studies"]
        names = _distinct_studies(map(str, names))
        self.results = self.budget.results
        self.store = Store(default_root(), retrain_older)
        self.studies = [load_study(name, self.budget) for name in names]
        self._names = {s.name: stable_name(n) for s, n in zip(self.studies, names, strict=True)}
        self.folders = [*map(study_folder, self.studies)]
        # Every cell, under each prefix of its wildcards.
        self._cells: dict[tuple[str, ...], list[tuple[Study, Cell]]] = {}
        for study in self.studies:
            for cell in study.cells:
                key = tuple(wildcards_of(study, cell).values())
                for length in range(len(key) + 1):
                    self._cells.setdefault(key[:length], []).append((study, cell))

    def register(self, versions: Mapping[str, str]) -> None:
        """Register the studies with the store, so that cleaning keeps their results.

        `versions` are those of the jobs' libraries, if the jobs run in another environment.
        """
        for study in self.studies:
            StudyRecord(
                self._names[study.name], study.budget, environment(study, versions)
            ).register(self.store)

    def name_of(self, study: Study) -> str:
        """Return the name under which the store knows a study."""
        return self._names[study.name]

    def file_of(self, study: Study) -> Path:
        return find_study(self.name_of(study))

    def size(self) -> str:
        """Return a line for each study, with its numbers of trainings and of scores."""
        return "\n".join(
            f"{study.name}: {counted(sum(map(study.trainings, study.cells)), 'training')} for "
            f"{counted(len(study.cells), 'score')} in the table. Any that are already stored are "
            "not run again." + (_RUNGS if any("halving" in c.strategy for c in study.cells) else "")
            for study in self.studies
        )

    def constraint(self, wildcard: str, branch: Branch | None = None) -> str:
        """Return a regex for the values of `wildcard`, in all cells or in those of a branch."""
        cells = (pair for pair in self._cells[()] if branch in (None, *pair[1].branches))
        values = {wildcards_of(study, cell)[wildcard] for study, cell in cells}
        return "|".join(map(re.escape, sorted(values))) or _NOTHING

    def every(self, pattern: str, where: Callable[[Cell], object] = bool) -> Files:
        """Return an input function that fills in `pattern` for each cell that matches a job.

        Only cells for which `where` holds are used. `{fold}` is the job's own fold if it has one,
        and otherwise every fold.
        """

        def paths(wildcards: Wildcards) -> Iterator[str]:
            given = dict(wildcards).get("fold")
            for study, cell in self.matching(wildcards):
                if where(cell):
                    values = wildcards_of(study, cell)
                    folds = (
                        [given] if given or "{fold}" not in pattern else range(cell.variant.folds)
                    )
                    yield from (pattern.format(**values, fold=fold) for fold in folds)

        return lambda wildcards: list(dict.fromkeys(paths(wildcards)))

    def in_branch(self, branch: Branch, pattern: str) -> Files:
        """Return an input function like `every`, for the cells that pass through `branch`."""
        return self.every(pattern, where=lambda cell: branch in cell.branches)

    def on_data(self, names: Collection[str], pattern: str) -> Files:
        """Return an input function like `every`, for the cells of these data sets."""
        return self.every(pattern, where=lambda cell: cell.variant.data.name in names)

    def unless_local(self, pattern: str) -> Files:
        """Return an input function like `every`, for downloaded or generated data sets."""
        return self.every(pattern, where=lambda cell: cell.variant.data.source.kind != "local")

    def curves(self, pattern: str) -> Files:
        """Return an input function that fills in `pattern` for each of a study's `curves`."""
        return lambda wildcards: [
            pattern.format(study=slug(study.name), quantity=quantity)
            for study in self.studies
            if dict(wildcards).get("study") in (None, slug(study.name))
            for quantity in study.curves
        ]

    def spec(self, stage: str, step: str = "") -> Callable[[Wildcards], str]:
        """Return a parameter function that gives the spec of a job of `stage`.

        `step` names the step that the job is to run, if any. Specs are cached, since Snakemake asks
        for each many times.
        """
        if stage not in STAGES:
            raise ValueError(unknown("stage", stage, STAGES))

        def job(*items: tuple[str, str]) -> Job:
            studies, cells = zip(*self.matching(dict(items)), strict=True)
            return Job(stage, dict(items), studies[0], cells)

        origin = cache(lambda *items: job(*items).origin())

        @cache
        def spec(*items: tuple[str, str]) -> str:
            levels = (item for item in items if item[0] in LEVELS)
            return job(*items).spec(self.store, origin(*levels), step).to_json()

        return lambda wildcards: spec(*wildcards.items())

    def priority(self, wildcards: Wildcards) -> int:
        """Return a training job's priority, which is higher for a cheaper cell.

        It is never above the 0 of the data stages, so that those run first and fail early.
        """
        study, cell = self.matching(wildcards)[0]
        counts = cell.variant.data.published
        units = cell.variant.labelled or counts.get("graphs", 1)
        size = units * (counts.get("mean_nodes", 1) + counts.get("mean_edges", 0))
        return -round(size * study.trainings(cell))

    def stamp(self, wildcards: Wildcards) -> str:
        """Return the path of the study's stamp, which `staleness` explains."""
        return str(staleness.stamp(f"{self.results}/{wildcards['study']}"))

    def renew_stamps(self) -> None:
        """Renew the stamp of each study whose results are stale."""
        for study, folder in zip(self.studies, self.folders, strict=True):
            patterns = (f"{self.results}/{{study}}/{name}" for name in _POINTER_FILES)
            files = (self.every(pattern)({"study": slug(study.name)}) for pattern in patterns)
            staleness.renew(folder, self.store, map(Path, itertools.chain(*files)))

    def version(self, study: Study) -> str:
        """Return a digest of all that a study's tables and figures follow from, with the code."""
        last = Job("report", {"study": slug(study.name)}, study, study.cells)
        return digest([last.origin(), study.curves, study.reduced_budget])

    def matching(self, wildcards: Wildcards) -> list[tuple[Study, Cell]]:
        """Return the cells that a job's wildcards match, each with its study."""
        values = dict(wildcards)
        return self._cells[tuple(values[level] for level in LEVELS if level in values)]


def _distinct_studies(names: Iterable[str]) -> list[str]:
    """Return each study once. Two files of one name are refused, since it names their results."""
    by_stem: dict[str, str] = {}
    for name in names:
        path = find_study(name)
        if not (first := find_study(by_stem.setdefault(path.stem, name))).samefile(path):
            raise FairfoldError(
                f"the studies {first} and {path} would share the results folder '{path.stem}'. "
                "Rename one of the files."
            )
    return list(by_stem.values())
