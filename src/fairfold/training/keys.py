"""The keys of a learner's work: what decides each result, and nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from fairfold.bundle import Array, Json
from fairfold.code_digest.digests import CodeDigest, code_digest
from fairfold.core.epochs import watches_metric
from fairfold.core.learner import Fold, Labelled, Point, Step
from fairfold.core.members import Member, split_members
from fairfold.core.own_metrics import metric_identity
from fairfold.core.scoring import Metric
from fairfold.core.stable_ids import id_of
from fairfold.data.labels import Values
from fairfold.import_path import ImportPath
from fairfold.ingest.stages import Dataset
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe, digest, digest_integers
from fairfold.training.code import import_path_of, loader_code, training_code
from fairfold.training.first_release import FirstRelease

TrainingRecipe = Callable[[Point, int | None], Recipe]
"""Gives the recipe of one training from its grid point and seed."""


@dataclass(frozen=True)
class Keys:
    """Makes the recipes of one learner's work on one data set."""

    store: Store
    dataset: Dataset
    learner: str
    device: str
    metric: str = ""

    def trainings(
        self, fold: Fold, test: Array | None, revealed: Labelled | None
    ) -> TrainingRecipe:
        """Return the function that gives the recipe of each training on this fold."""
        shared = {
            **fold_digests(fold),
            "test": None if test is None else digest_integers(test),
            "device": self.device,
        }
        if revealed is not None:
            shared["revealed"] = digest([revealed.labels.classes, revealed.labels.codes.tolist()])

        def recipe(point: Point, seed: int | None) -> Recipe:
            inputs = {**shared, "point": dict(point), "seed": seed}
            if watches_metric(point, fold.train.labels.kind):
                inputs["metric"] = self._metric
            return self._reusable("trainings", inputs)

        return recipe

    def preparation(self, needs: Point) -> Recipe:
        return self._reusable("preparations", {"needs": dict(needs)})

    def step(self, fold: Fold, step: Step, after: Mapping[str, str]) -> Recipe:
        """Return the recipe of a step. `after` has the digests of the results that it reads.

        The key names the step's function and not the learner, so that learners share their steps.
        """
        inputs = {**self.dataset.digests, **fold_digests(fold), "after": dict(after)}
        function = ImportPath.parse(import_path_of(step.build))
        if not function.is_shipped:  # It may read the files that the study lists.
            learner = ImportPath.parse(self.learner)
            function = function._replace(folders=learner.folders, files=learner.files)
        code = self._with_loader(code_digest(str(function)))
        equivalents = partial(self._first_release.steps, inputs, step)
        return Recipe("steps", inputs | self.step_identity(step), code, equivalents)

    def step_identity(self, step: Step) -> Json:
        """Return what tells a step from others on the same fold."""
        settings = {
            name: _member_identity(value, self.device) if isinstance(value, Member) else value
            for name, value in step.settings.items()
        }
        return {"step": id_of(import_path_of(step.build)), "settings": settings}

    def count(self, fold: Fold, point: Point) -> Recipe:
        """Return the recipe of a point's number of parameters."""
        return Recipe("counts", self._identity | fold_digests(fold) | {"point": point}, self._code)

    def no_count(self) -> Recipe:
        """Return the recipe of a note that the learner counts its parameters at no point."""
        return Recipe("counts", self._identity, self._code)

    def grid(self, **inputs: Any) -> Recipe:
        """Return the recipe of a note that some work is done for a whole grid."""
        return Recipe("grids", self._identity | inputs, self._code)

    def _reusable(self, kind: str, inputs: Json) -> Recipe:
        equivalents = partial(self._first_release.learners_work, kind, inputs)
        return Recipe(kind, self._identity | inputs, self._code, equivalents)

    def _with_loader(self, code: CodeDigest) -> CodeDigest:
        loader = loader_code(self.dataset.task)
        source = {name: part for name, part in loader.parts.items() if name not in loader.libraries}
        parts = {**code.parts, **loader.libraries, "the task's loader": digest(source)[:16]}
        return CodeDigest(dict(sorted(parts.items())), code.modules)

    @cached_property
    def _identity(self) -> Json:
        return self.dataset.digests | _learner_identity(self.learner, self.device)

    @cached_property
    def _metric(self) -> list[str]:
        """The metric's identity, and the code that computes it. A user's task may have its own."""
        task = self.dataset.task
        code = import_path_of(Metric) if ImportPath.parse(task).is_shipped else task
        return [metric_identity(self.metric), digest(code_digest(code).parts)]

    @cached_property
    def _code(self) -> CodeDigest:
        return self._with_loader(training_code(self.learner))

    @cached_property
    def _first_release(self) -> FirstRelease:
        return FirstRelease(self.store, self.dataset, self.learner, self.device)


def fold_digests(fold: Fold) -> Json:
    """Return what a key holds of a fold: its units and their labels, and the class weights."""
    return {
        "classes": fold.classes,
        "train": _digest_part(fold.train),
        "validation": _digest_part(fold.validation),
        "weights": fold.weights,
    }


def _digest_part(part: Labelled) -> str:
    arrays = part.units, part.labels.codes, part.labels.offsets
    if not isinstance(labels := part.labels, Values):
        return digest_integers(*arrays)
    # Numbers count by their bits, of which NaN has several.
    bits = np.where(labels.present, labels.values, np.inf).astype(np.float64).view(np.int64)
    return f"{labels.kind} {digest_integers(*arrays, bits.ravel())}"


@cache
def _learner_identity(learner: str, device: str) -> Json:
    whole, members = split_members(learner)
    identities = [_member_identity(member, device) for member in members]
    return {"learner": id_of(whole)} | ({"members": identities} if members else {})


def _member_identity(member: Member, device: str) -> Json:
    return {
        **_learner_identity(member.learner, device),
        "code": digest(training_code(member.learner).parts),
        "grid": digest(member.axes),
        "metric": metric_identity(member.metric),
        "seed": member.seed,
        "device": device,
    }
