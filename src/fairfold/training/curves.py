"""Reading the scores of each epoch from a stored training, whichever release stored it."""

from typing import NamedTuple, Self

from fairfold.bundle import Array, Json
from fairfold.store.entries import Entry
from fairfold.version import FIRST_VERSION

_ACCURACY = {"name": "accuracy", "title": "accuracy", "identity": "accuracy"}
_WEIGHTED = {"name": "weighted_accuracy", "title": "class-weighted accuracy", "identity": None}


class Curves(NamedTuple):
    """The scores of one training, each with a number for each epoch."""

    training_loss: Array | None
    """Release 0.1.0 did not store it."""
    validation_loss: Array
    scores: Array | None
    """The validation score by `metric`, or NaN for an epoch that has none."""
    metric: Json
    """The `name`, `title` and `identity` of the metric of the study that first ran the training."""
    best_epoch: int | None

    @classmethod
    def of(cls, entry: Entry) -> Self | None:
        """Return the curves of a training, or None if it has no epochs."""
        files, best_epoch = entry.record["files"], entry.meta.get("report", {}).get("best_epoch")

        def array(name: str) -> Array | None:
            return entry.array(f"report.{name}").copy() if f"report.{name}.npy" in files else None

        if (curve := array("curve")) is None or curve.ndim != 2 or best_epoch is None:
            return None
        if metric := entry.meta.get("observed"):
            return cls(array("training_loss"), curve[:, 0], array("metric"), metric, best_epoch)
        if entry.release != FIRST_VERSION or curve.shape[1] < 2:
            return cls(array("training_loss"), curve[:, 0], None, {}, best_epoch)
        metric = _WEIGHTED if entry.record["inputs"].get("weights") else _ACCURACY
        return cls(None, curve[:, 0], curve[:, 1], metric, best_epoch)
