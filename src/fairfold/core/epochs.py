"""What the protocol assumes of a learner that trains by epochs."""

import json
import re

from fairfold.core.learner import Point
from fairfold.data.labels import TargetKind

STOPPING_PARAMETERS = ("stop_on", "patience", "epochs")
"""The hyper-parameters that decide when a training ends."""

DEFAULT_EPOCHS = 200
"""The `epochs` of a user's torch module, unless the study gives them."""


def without_stopping(point: Point) -> Point:
    return {name: value for name, value in point.items() if name not in STOPPING_PARAMETERS}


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
