"""The splitting stage, and the share of test units that have a copy among the training units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairfold.bundle import Bundle, Json
from fairfold.errors import FairfoldError
from fairfold.fingerprint import fingerprint
from fairfold.protocol import splits
from fairfold.protocol.ingest import Dataset, stored_groups, stored_labels
from fairfold.protocol.registry import load_task
from fairfold.protocol.sources import Source
from fairfold.protocol.splits import Split
from fairfold.store.entries import Store
from fairfold.store.keys import Recipe, digest_file


@dataclass(frozen=True)
class Generated:
    folds: int
    validation: float
    seed: int
    repeats: int = 1


def partition(store: Store, labels: Json, origin: Source | Generated) -> list[Split]:
    """The splits for the stored `labels`."""
    truth = stored_labels(store, labels)
    if not truth.classes:
        raise FairfoldError("no class labels were found. In a table, name the column as `label`.")
    if len(truth.classes) < 2:
        raise FairfoldError(f"every label is '{truth.classes[0]}', so there is nothing to learn.")

    def stored(inputs: Json, make: Callable[[], list[Split]]) -> list[Split]:
        recipe = Recipe(
            "splits", {"labels": labels["digest"], **inputs}, fingerprint(splits.__name__)
        )
        entry = store.memo(recipe, lambda: Bundle(meta={"folds": [s.to_json() for s in make()]}))
        return splits.parse(entry.meta["folds"])

    if isinstance(origin, Generated):
        groups = stored_groups(store, labels)
        return stored(vars(origin), lambda: splits.generate(truth, **vars(origin), groups=groups))
    path = origin.obtain(store, check=splits.read)
    try:
        folds = stored({"file": digest_file(path)}, lambda: splits.read(path))
        splits.check_range(folds, len(truth))
        return splits.labelled_only(folds, truth)
    except FairfoldError as error:
        raise FairfoldError(f"{origin.location}: {error}") from None


def thin(
    store: Store, labels: Json, folds: Sequence[Split], size: int | None, seed: int
) -> list[Split]:
    """The folds with `size` labelled units each to learn from, or with all of them for None."""
    if size is None:
        return list(folds)
    truth = stored_labels(store, labels)
    return [splits.thinned(fold, truth, size, seed + n) for n, fold in enumerate(folds)]


def copied_share(store: Store, dataset: Dataset, folds: Sequence[Split]) -> float | None:
    """The percentage of test units that their fold trains on as well, under another position."""

    def find_copies() -> Bundle:
        copies = load_task(dataset.task).copies(dataset.load(store))
        return Bundle({} if copies is None else {"copies": copies})

    recipe = Recipe("copies", {"task": dataset.task, **dataset.digests}, fingerprint(dataset.task))
    copies = store.memo(recipe, find_copies).load().arrays.get("copies")
    if copies is None:
        return None
    copied = [np.isin(copies[fold.test], copies[fold.train]) for fold in folds]
    return 100 * float(np.concatenate(copied).mean())
