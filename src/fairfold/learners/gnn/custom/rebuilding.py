"""Checking that a user's module is the same network when it is built again from its `state_dict`.

Scores and exported models come from such a copy, since a training stores nothing but that.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array
from fairfold.errors import FairfoldError
from fairfold.learners.gnn.engine.numerics import numerics
from fairfold.learners.gnn.engine.states import UnsavableError, encode
from fairfold.learners.gnn.engine.variables import plain_attributes
from fairfold.learners.gnn.learner import NeuralLearner, Trained
from fairfold.learners.gnn.training_loop import TrainingLoop, evaluate

_REBUILT, _REPEATED = 1e-3, 1e-5
"""The share of the largest output by which a copy may differ, and a second pass of that copy."""


def check_storable(name: str, module: nn.Module) -> None:
    """Raise an error if a module's `state_dict` has anything but dense tensors."""
    for key, value in module.state_dict().items():
        if not torch.is_tensor(value) or value.layout != torch.strided:
            raise FairfoldError(
                f"`{key}` in the state_dict of {name} cannot be stored, since it is no dense "
                "tensor. Register a sparse buffer with `persistent=False`, and keep any extra "
                "state in dense buffers."
            )


def check_rebuilt(name: str, learner: NeuralLearner, model: Trained, loop: TrainingLoop) -> None:
    """Raise an error if a copy with the loop's weights gives other validation outputs than it.

    A module that draws random numbers in evaluation cannot be judged, and passes.
    """
    copy = learner.rebuilt(model, loop.batcher)

    def outputs() -> Array:
        with numerics():
            return evaluate(copy, loop.validation_batches)[0]

    first = outputs()
    if _agree(first, loop.validation_outputs, _REBUILT) or not _agree(first, outputs(), _REPEATED):
        return
    suspects = ", ".join(sorted({f"`{n}`" for n in _differing_attributes(loop.network, copy)}))
    raise FairfoldError(
        f"{name} gives other outputs when it is built again from its state_dict, so its scores "
        "would not be those of the trained network. Keep each tensor or number that is random, or "
        "that training changes, in a buffer (`register_buffer`), and layers in an `nn.ModuleList`."
        + (f" These attributes differ: {suspects}." if suspects else "")
    )


def _agree(ours: Array, theirs: Array, share: float) -> bool:
    if not np.isfinite(theirs).all():  # The training has diverged, and is recorded as such.
        return True
    return bool(np.abs(ours - theirs).max() <= share * np.abs(theirs).max())


def _differing_attributes(trained: nn.Module, copy: nn.Module) -> Iterator[str]:
    """Yield the names of the plain attributes whose numbers differ between two networks."""
    of_copy = plain_attributes(copy)
    for (path, name), value in plain_attributes(trained).items():
        if _numbers(value) != _numbers(of_copy.get((path, name))):
            yield name


def _numbers(value: object) -> object:
    """Return the numbers in a value in a form that `==` compares, or None if it has none."""
    if isinstance(value, nn.Module):
        return _numbers(value.state_dict())
    if isinstance(value, dict | list | tuple):
        return [_numbers(part) for part in (value.values() if isinstance(value, dict) else value)]
    with suppress(UnsavableError):
        arrays: dict[str, Array] = {}
        return encode(value, arrays), [array.tobytes() for array in arrays.values()]
    return None
