"""The optimiser and the scheduler that the grid point of a user's module names."""

import inspect
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import nn
from torch.optim import lr_scheduler

from fairfold.bundle import Json
from fairfold.core.keywords import keywords_read
from fairfold.core.learner import Point
from fairfold.core.library_errors import failing_as
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.custom import settings
from fairfold.learners.gnn.engine.optimisers import Optimiser, OptimiserConfig
from fairfold.learners.gnn.engine.stopping import Validation

log = logging.getLogger(__name__)

KEYWORDS = {"learning_rate": "lr", "weight_decay": "weight_decay"}
"""The settings that go to the optimiser, and the keywords under which it gets them."""
_SETTING_THEIR_OWN_RATE = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)


@dataclass(frozen=True, kw_only=True)
class UserOptimiserConfig(OptimiserConfig):
    """The optimiser and scheduler that a grid point names."""

    module: type
    score: str
    """The validation score that a scheduler with the mode `max` watches."""
    point: Point
    """It has a learning rate or a weight decay only if the study gives one."""

    def build(self, network: nn.Module, device: str) -> Optimiser:
        optimiser = self._optimiser(network)
        scheduler = self._scheduler(optimiser)
        return _ScheduledOptimiser(optimiser, scheduler, self.score, self.module.__name__)

    def _optimiser(self, network: nn.Module) -> Any:
        make = settings.resolve_call(self.point["optimiser"], "optimiser", self.module, torch.optim)
        keywords = self._keywords(make)
        optimiser = make(list(network.parameters()), **keywords)
        groups = getattr(optimiser, "param_groups", [])
        # A value that went into `**kwargs` may have been dropped or overwritten on its way.
        for setting, keyword in KEYWORDS.items():
            if keyword in keywords and keyword not in make.parameters and groups:
                value = keywords[keyword]
                if all(group.get(keyword, 0) != value for group in groups):
                    raise _no_effect(setting, f"the optimiser {make.text} does not pass it on")
        is_decay_given = "weight_decay" in self.point or "weight_decay" in make.call.keywords
        if type(optimiser) is torch.optim.AdamW and not is_decay_given:
            _warn_of_plain_adam()
        return optimiser

    def _keywords(self, make: settings.BoundCall) -> Json:
        """Return the rate and the decay for an optimiser, or raise if a given one cannot go to it.

        A setting that the study does not give goes only to a parameter of its name.
        """
        keywords, read = {}, keywords_read(make.function)
        for setting, keyword in KEYWORDS.items():
            if setting not in self.point:
                if keyword in make.parameters and keyword not in make.call.keywords:
                    keywords[keyword] = settings.TRAINING[setting][1]
            elif keyword in make.call.keywords:
                raise _no_effect(setting, f"the optimiser {make.text} sets `{keyword}` itself")
            elif read is None or keyword in read:
                keywords[keyword] = self.point[setting]
            elif self.point[setting]:
                raise _no_effect(setting, f"the optimiser {make.text} takes no `{keyword}`")
        return keywords

    def _scheduler(self, optimiser: Any) -> Any:
        if not (text := self.point["scheduler"]):
            return None
        scheduler = settings.resolve_call(text, "scheduler", self.module, lr_scheduler)(optimiser)
        if isinstance(scheduler, _SETTING_THEIR_OWN_RATE) and "learning_rate" in self.point:
            raise _no_effect("learning_rate", f"the scheduler {text} sets every rate itself")
        return scheduler


def is_scheduled_by_validation(module: type, point: Point) -> bool:
    """Return whether a point's scheduler may watch the validation scores.

    A function that makes a scheduler may, since only calling it would tell.
    """
    if not (text := point.get("scheduler")):
        return False
    make = settings.resolve_call(text, "scheduler", module, lr_scheduler).function
    return not isinstance(make, type) or issubclass(make, lr_scheduler.ReduceLROnPlateau)


def _no_effect(setting: str, reason: str) -> FairfoldError:
    return FairfoldError(f"`{setting}` would have no effect, since {reason}. Change one of them.")


@cache
def _warn_of_plain_adam() -> None:
    log.warning("Warning: AdamW is plain Adam here, since `weight_decay` is 0 unless it is given.")


class _ScheduledOptimiser(Optimiser):
    """Any torch optimiser, with an optional learning-rate scheduler that steps after each epoch."""

    def __init__(self, optimiser: Any, scheduler: Any, score: str, model: str) -> None:
        self._optimiser, self._scheduler, self._score = optimiser, scheduler, score
        self._subject = f"training {model} with {type(optimiser).__name__}"
        closure = inspect.signature(optimiser.step).parameters.get("closure")
        requires_closure = closure is not None and closure.default is closure.empty
        self._needs_closure = requires_closure or isinstance(optimiser, torch.optim.LBFGS)

    def minimise(self, backward: Callable[[], Any], learning_rate: float) -> None:
        """Take a step. An optimiser such as LBFGS computes the gradients as often as it needs."""

        def closure() -> Any:
            self._optimiser.zero_grad()
            return backward().detach()

        with failing_as(self._subject):
            if self._needs_closure:
                self._optimiser.step(closure)
            else:
                super().minimise(backward, learning_rate)

    def step(self, learning_rate: float) -> None:
        """Take a step. `learning_rate` is ignored, since the scheduler sets the rate."""
        self._optimiser.step()
        self._optimiser.zero_grad()

    def end_epoch(self, validation: Validation) -> None:
        with failing_as(f"the scheduler {type(self._scheduler).__name__}"):
            if isinstance(self._scheduler, lr_scheduler.ReduceLROnPlateau):
                self._step_on_plateau(self._scheduler, validation)
            elif self._scheduler:
                self._scheduler.step()

    def _step_on_plateau(self, scheduler: Any, validation: Validation) -> None:
        if scheduler.mode == "min":
            scheduler.step(validation["loss"])
            return
        if self._score not in validation:
            raise FairfoldError(
                "write `mode='max'` in the `scheduler`, so that it gets the metric."
            )
        if scheduler.threshold_mode == "rel" and math.isfinite(scheduler.best):
            # torch asks for best × (1 + threshold), which is worse than a best below 0.
            scheduler.threshold = math.copysign(scheduler.threshold, scheduler.best)
        scheduler.step(validation[self._score])

    def state(self) -> Any:
        return [part.state_dict() for part in (self._optimiser, self._scheduler) if part]

    def restore(self, state: Any) -> None:
        self._optimiser.load_state_dict(state[0])
        if self._scheduler:
            self._scheduler.load_state_dict(state[1])
