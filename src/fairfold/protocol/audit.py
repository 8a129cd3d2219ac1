"""Whether a data set can support a claim: its balance, leaks, duplicates and best score."""

from collections.abc import Sequence

import numpy as np

from fairfold.bundle import Array, Bundle, Json
from fairfold.code_digest.digests import code_digest
from fairfold.core.registry import load_task
from fairfold.core.stable_ids import id_of
from fairfold.data.labels import Labels
from fairfold.errors import listed
from fairfold.ingest.stages import Dataset, StoredLabels
from fairfold.protocol.giveaways import giveaways
from fairfold.protocol.split_warnings import split_warnings
from fairfold.protocol.splits import Split
from fairfold.store.keys import Recipe


def audit(dataset: Dataset, stored_labels: StoredLabels, folds: Sequence[Split]) -> Json:
    """Describe a data set's classes, repairs and duplicates on its folds. Shares are in percent."""
    store, stored, labels = stored_labels.store, stored_labels.bundle, stored_labels.labels
    task, built = load_task(dataset.task), store.follow(dataset.features).meta
    inputs = {"task": id_of(dataset.task), **dataset.digests}
    recipe = Recipe("copies", inputs, code_digest(dataset.task))
    data = dataset.load(store)
    found = store.memo(recipe, lambda: task.copies(data)).load()
    features = task.unit_features(data)
    leaks = giveaways(*features, labels) if features else []
    notes = [_giveaway_note(leaks)] if leaks else []
    repairs = [f"{count:,} {repair}" for repair, count in stored.meta["repairs"].items()]
    notes += [*repairs, *built.get("notes", [])]
    about: Json = {
        "units": len(labels),
        "classes": len(labels.classes),
        "class_counts": labels.counts(),
        "width": built.get("width"),
        "majority": 100 * max(labels.counts().values()) / len(labels.codes),
        "grouped": "groups" in stored.arrays,
        "imbalance": _imbalance(labels, folds),
        "copies": {view: _duplicates(found, view, labels, folds) for view in found.meta},
        "notes": [*notes, *split_warnings(folds, labels, stored_labels.groups)],
        "giveaways": leaks,
        "digests": dataset.digests | {"labels": stored_labels.pointer["digest"]},
    }
    if "features" not in found.meta:
        return about | {"test_copies": None, "seen": None}
    first = found.arrays["features.first"]
    known = (first[np.append(fold.train, fold.validation)] for fold in folds)
    seen = [f.test[np.isin(first[f.test], k)].tolist() for f, k in zip(folds, known, strict=True)]
    return about | {"test_copies": about["copies"]["features"]["test_copies"], "seen": seen}


def _giveaway_note(features: Sequence[str]) -> str:
    names = listed([f"'{name}'" for name in features], most=5)
    return (
        f"a single feature gives a class away ({names}), so the scores mean little unless it is "
        "known before the class is"
    )


def _duplicates(found: Bundle, view: str, labels: Labels, folds: Sequence[Split]) -> Json:
    """Count the duplicates among the labelled units, each of which has one target."""
    first, alike = found.arrays[f"{view}.first"], found.arrays[f"{view}.alike"]
    repeated = np.concatenate([np.isin(first[fold.test], first[fold.train]) for fold in folds])
    exact, by_colours = _tally(first, labels), _tally(alike, labels)
    pairs, agreeing = (int((n * (n - 1) // 2).sum()) for n in (exact.sum(axis=1), exact))
    return {
        "distinct": len(exact),
        "pairs": pairs,
        "conflicting_pairs": pairs - agreeing,
        "test_copies": 100 * float(repeated.mean()),
        "ceiling": 100 * int(exact.max(axis=1).sum()) / len(labels.codes),
        "wl_ceiling": 100 * int(by_colours.max(axis=1).sum()) / len(labels.codes),
        "undecided": found.meta[view]["undecided"],
    }


def _tally(kinds: Array, labels: Labels) -> Array:
    """Return how many units of each class every set of duplicates has."""
    _, rows = np.unique(kinds[np.diff(labels.offsets) > 0], return_inverse=True)
    table = np.zeros((rows.max() + 1, len(labels.classes)), np.int64)
    np.add.at(table, (rows, labels.codes), 1)
    return table


def _imbalance(labels: Labels, folds: Sequence[Split]) -> float:
    """Return the most points by which a class's share of a test fold differs from its own."""

    def shares(part: Labels) -> Array:
        return np.array([100 * count / len(part.codes) for count in part.counts().values()])

    return max(float(abs(shares(labels.take(f.test)) - shares(labels)).max()) for f in folds)
