"""The splitting stage, and the share of test units that have a copy among the training units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairfold.bundle import Bundle, Json
from fairfold.errors import FairfoldError
from fairfold.fingerprint import fingerprint
from fairfold.protocol import splits
from fairfold.protocol.ingest import Dataset, stored_labels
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


def partition(store: Store, labels: Json, origin: Source | Generated) -> list[Split]:
    """The splits for the stored `labels`."""
    truth = stored_labels(store, labels)
    if len(truth.classes) < 2:
        raise FairfoldError(f"every label is '{truth.classes[0]}', so there is nothing to learn.")

    def make() -> Bundle:
        if isinstance(origin, Generated):
            made = splits.generate(truth, **vars(origin))
        else:
            try:
                splits.check_range(made := splits.read(path), len(truth))
            except FairfoldError as error:
                raise FairfoldError(f"{origin.location}: {error}") from None
        return Bundle(meta={"folds": [split.to_json() for split in made]})

    if isinstance(origin, Generated):
        inputs = {"generated": vars(origin)}
    else:
        path = origin.obtain(store, check=splits.read)
        inputs = {"file": {"content": digest_file(path)}}
    recipe = Recipe("splits", {"labels": labels["digest"], **inputs}, fingerprint(splits.__name__))
    return splits.parse(store.memo(recipe, make).meta["folds"])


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
