"""An earlier import path of the interface of a task, which keeps working. See `fairfold.custom`."""

from fairfold.core.task import Reading, Task, Unseen, attachment
from fairfold.core.task import Scorer as Metric

__all__ = ["Metric", "Reading", "Task", "Unseen", "attachment"]
