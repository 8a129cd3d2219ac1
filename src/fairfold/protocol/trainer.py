"""Trainings through the store. While it holds every answer, the learner is never imported."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from fairfold.bundle import Array, Bundle, Json
from fairfold.errors import FairfoldError
from fairfold.fingerprint import Fingerprint, fingerprint
from fairfold.protocol import fitting
from fairfold.protocol.ingest import Dataset
from fairfold.protocol.learner import Fold, Inputs, Labelled, Learner, Point
from fairfold.protocol.registry import load_learner
from fairfold.store.entries import Entry, Store
from fairfold.store.keys import Recipe, digest

log = logging.getLogger(__name__)


class Status(StrEnum):
    OK = "ok"
    DIVERGED = "diverged"
    OUT_OF_RESOURCES = "OOR"


@dataclass(frozen=True)
class Training:
    """The stored record of one training."""

    entry: Entry

    @property
    def status(self) -> Status:
        if self.entry.record["kind"] == "timeouts":
            return Status.OUT_OF_RESOURCES
        return Status.DIVERGED if self.entry.meta["diverged"] else Status.OK

    def probabilities(self, part: str) -> Array:
        """For the `validation` or the `test` units."""
        return self.entry.load().arrays[part]

    def summary(self) -> Json:
        return {
            "status": self.status,
            "seconds": self.entry.meta["seconds"],
            "report": self.entry.meta.get("report", {}),
            "record": self.entry.address,
        }


@dataclass(frozen=True)
class Trainer:
    """Trains one learner on one data set."""

    store: Store
    dataset: Dataset
    target: str
    """The learner's import string."""
    time_limit: float | None = None
    device: str = "cpu"

    def prepare(self, points: Sequence[Point]) -> Entry:
        """Do the label-free work for a grid, before its folds start side by side."""

        def prepare_each() -> Bundle:
            for needs, _ in self._by_needs(points):
                self._prepared(needs)
            return Bundle()

        recipe = self._recipe("grids", points=digest(points))
        return self.store.get(recipe) or self.store.put(recipe, prepare_each())

    def stored(
        self, fold: Fold, points: Sequence[Point], seed: int, test: Array | None = None
    ) -> list[Training | None]:
        """What the store holds for each point."""
        recipe = self._recipes(fold, test)
        # A deterministic learner stores without the seed. Trying both spares asking the learner.
        entries = (
            self.store.get(recipe(point, seed))
            or self.store.get(recipe(point, None))
            or self.store.get(self._timeout(recipe(point, seed)))
            for point in points
        )
        return [Training(entry) if entry else None for entry in entries]

    def train(
        self, fold: Fold, points: Sequence[Point], seed: int, test: Array | None = None
    ) -> list[Training]:
        """One training for each point. With `test` units it predicts them and keeps the model."""
        trainings = dict(
            zip(map(digest, points), self.stored(fold, points, seed, test), strict=True)
        )
        missing = [point for point in points if trainings[digest(point)] is None]
        if reused := len(points) - len(missing):
            log.info("%d trainings are in the store.", reused, extra={"reused": reused})
        if missing:
            recipe = self._recipes(fold, test)
            stored_seed = None if self.learner.deterministic else seed
            self.store.explain_miss(recipe(missing[0], stored_seed))
            for point, result in self._fit(fold, missing, seed, test):
                if result is None:
                    result = Bundle(meta={"seconds": self.time_limit})
                    entry = self.store.put(self._timeout(recipe(point, seed)), result)
                else:
                    entry = self.store.put(recipe(point, stored_seed), result)
                trainings[digest(point)] = training = Training(entry)
                log.info("%s: %s", training.status, dict(point), extra={"trained": 1})
        return [training for training in trainings.values() if training]

    def groups(self, points: Sequence[Point]) -> list[list[Point]]:
        """The sets of points that share work."""
        by_needs = self._by_needs(points)
        groups = [list(group) for _, sharing in by_needs for group in self.learner.group(sharing)]
        if sorted(digest(p) for group in groups for p in group) != sorted(map(digest, points)):
            raise FairfoldError(f"{self.target}.group must put each point into one group.")
        return groups

    def _fit(
        self, fold: Fold, points: Sequence[Point], seed: int, test: Array | None
    ) -> Iterator[tuple[Point, Bundle | None]]:
        """Each point with its result, or with None if it ran out of time."""
        for needs, sharing in self._by_needs(points):
            inputs = Inputs(self.data, self._prepared(needs), self.device)
            for group in self.groups(sharing):
                unfinished = list(group)
                try:
                    for point, result in fitting.fit_group(
                        self.learner, inputs, fold, group, seed, test, self.time_limit
                    ):
                        unfinished.remove(point)
                        yield point, result
                except fitting.OutOfTime:
                    yield from ((point, None) for point in unfinished)

    def _recipes(self, fold: Fold, test: Array | None) -> Callable[[Point, int | None], Recipe]:
        """A function from a point and a seed to the recipe of its training."""
        shared = {
            "classes": fold.classes,
            "train": _digest_part(fold.train),
            "validation": _digest_part(fold.validation),
            "test": None if test is None else digest(test.tolist()),
            "device": self.device,
        }
        return lambda point, seed: self._recipe("trainings", **shared, point=dict(point), seed=seed)

    def _by_needs(self, points: Sequence[Point]) -> list[tuple[Point, list[Point]]]:
        sets: dict[str, tuple[Point, list[Point]]] = {}
        for point in points:
            needs = dict(self.learner.needs(point))
            sets.setdefault(digest(needs), (needs, []))[1].append(point)
        return list(sets.values())

    def _prepared(self, needs: Point) -> Bundle:
        recipe = self._recipe("preparations", needs=needs)
        return self.store.memo(recipe, lambda: self.learner.prepare(self.data, needs)).load()

    def _recipe(self, kind: str, **inputs: Any) -> Recipe:
        inputs = {**self.dataset.digests, "learner": self.target, **inputs}
        return Recipe(kind, inputs, training_code(self.target))

    def _timeout(self, training: Recipe) -> Recipe:
        """A timeout holds only for its own limit, so another limit tries again."""
        return replace(
            training, kind="timeouts", inputs={**training.inputs, "limit": self.time_limit}
        )

    @cached_property
    def learner(self) -> Learner[Any, Any]:
        return load_learner(self.target)

    @cached_property
    def data(self) -> Any:
        return self.dataset.load(self.store)


def training_code(learner: str) -> Fingerprint:
    return fingerprint(learner, fitting.__name__)


def _digest_part(part: Labelled) -> str:
    return digest([part.units.tolist(), part.labels.codes.tolist(), part.labels.offsets.tolist()])
