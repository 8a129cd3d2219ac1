"""What the protocol assumes of a learner that trains by epochs."""

import json
import re

from fairfold.calls import parse_call
from fairfold.core.learner import Point
from fairfold.data.labels import TargetKind

STOPPING_PARAMETERS = ("stop_on", "patience", "epochs")
"""The hyper-parameters that decide when a training ends."""

DEFAULT_EPOCHS = 200
"""The `epochs` of a user's torch module, unless the study gives them."""


COSINE = "cosine"
"""The `scheduler` that lowers the rate along half a cosine, over all the epochs."""

_LENGTHS = {
    "OneCycleLR": (1, ("total_steps", "epochs")),
    "CosineAnnealingLR": (0, ("T_max",)),
}
"""The schedulers that need their length, with its position in a call and its keywords."""


def without_stopping(point: Point) -> Point:
    """Return what decides the course of a training. A schedule's length is part of that."""
    kept = {name: value for name, value in point.items() if name not in STOPPING_PARAMETERS}
    return {**kept, **_plan(point)}


def stopped_at(point: Point, epochs: int) -> Point:
    """Return the point whose training is the first `epochs` of this one's, on the same schedule."""
    is_shorter = epochs < point.get("epochs", DEFAULT_EPOCHS)
    return {**point, **(_plan(point) if is_shorter else {}), "epochs": epochs}


def planned_epochs(point: Point) -> int:
    """Return the epochs over which a point's schedule runs, wherever its training is stopped."""
    return int(point.get("planned_epochs", point.get("epochs", DEFAULT_EPOCHS)))


def spans_the_epochs(scheduler: object) -> bool:
    """Return whether a `scheduler`, as a study writes it, depends on the number of epochs."""
    is_told = re.search(r"\$(epochs|steps)\b", str(scheduler)) is not None
    return is_told or scheduler == COSINE or missing_length(scheduler) is not None


def missing_length(scheduler: object) -> str | None:
    """Return the keyword for the length of a torch scheduler, if its call leaves that out."""
    if (call := parse_call(scheduler)) is None or call.name not in _LENGTHS:
        return None
    position, keywords = _LENGTHS[call.name]
    is_given = len(call.arguments) > position or any(name in call.keywords for name in keywords)
    return None if is_given else keywords[0]


def _plan(point: Point) -> Point:
    is_planned = spans_the_epochs(point.get("scheduler"))
    return {"planned_epochs": planned_epochs(point)} if is_planned else {}


def watches_metric(point: Point, kind: TargetKind) -> bool:
    """Return whether the study's metric can affect the result of a point.

    It can through `stop_on: metric`, or through a scheduler with the mode `max`, which watches the
    accuracy of classes and the metric of any other kind of target.
    """
    maximises = re.search("['\"]max['\"]", str(point.get("scheduler"))) is not None
    return point.get("stop_on") == "metric" or (maximises and kind is not TargetKind.CLASSIFICATION)


def training_key(point: Point) -> str:
    """Return a text that is equal for all points that differ only in when they stop."""
    return json.dumps(without_stopping(point), sort_keys=True)
