"""Saving and restoring what training changes in a network.

That is its parameters, its buffers, and any other attribute, such as a step count.
"""

import hashlib
import inspect
import random
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import nn

from fairfold.bundle import Array, Json
from fairfold.learners.gnn.engine.states import UnsavableError, encode

_MODULE_ATTRIBUTES = frozenset(vars(nn.Module()))
_DEPTH = 5
"""How many objects deep a change is looked for."""


class NetworkState:
    """The changing state of a network. Create it before training, to note initial attributes."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._initial = plain_attributes(network)
        self._contents = {
            place: _contents(value)
            for place, value in self._initial.items()
            if not _is_savable(value)
        }

    def state(self) -> Json:
        """Return the network's parameters, buffers and other attributes.

        An attribute that cannot be saved is left out if it is still the object that the constructor
        made, since the constructor will make it again. If it was replaced, or anything inside it
        has changed, `UnsavableError` is raised.
        """
        attributes = []
        for (path, name), value in plain_attributes(self._network).items():
            is_same = self._initial.get((path, name)) is value
            if _is_savable(value):
                attributes.append((path, name, value, is_same))
            elif not is_same or self._has_changed(path, name, value):
                raise UnsavableError(f"the {type(value).__name__} `{name}`")
        parameters = {name: tensor.data for name, tensor in self._network.named_parameters()}
        buffers = dict(self._network.named_buffers())
        frozen = [name for name, p in self._network.named_parameters() if not p.requires_grad]
        return {
            "parameters": parameters,
            "frozen": frozen,
            "buffers": buffers,
            "attributes": attributes,
        }

    def restore(self, state: Json) -> None:
        """Load a state. Tensors are filled in place if possible, since others may hold views."""
        network, buffers = self._network, dict(self._network.named_buffers())
        for name, tensor in network.named_parameters():
            tensor.data.copy_(state["parameters"][name])
            tensor.requires_grad_(name not in state["frozen"])
        for name, saved in state["buffers"].items():
            if name in buffers and buffers[name].shape == saved.shape:
                buffers[name].data.copy_(saved)
            else:
                path, _, name = name.rpartition(".")
                network.get_submodule(path).register_buffer(name, saved)
        for path, name, value, is_same in state["attributes"]:
            if not (is_same and _copy_into(self._initial.get((path, name)), value)):
                vars(network.get_submodule(path))[name] = value

    def _has_changed(self, path: str, name: str, value: Any) -> bool:
        return _changes_with_use(value) or _contents(value) != self._contents.get((path, name))


def plain_attributes(network: nn.Module) -> dict[tuple[str, str], Any]:
    """Return each attribute that is not torch's own, by its module's path and its name."""
    return {
        (path, name): value
        for path, module in network.named_modules()
        for name, value in vars(module).items()
        if name not in _MODULE_ATTRIBUTES
    }


def _is_savable(value: Any) -> bool:
    with suppress(UnsavableError):
        encode(value, {})
        return True
    return False


def _contents(value: Any, depth: int = _DEPTH) -> Any:
    """Return a description of what an object holds, which differs once that has changed.

    Layers, parameters and code count by their identity. The first two are saved in their own right.
    """
    arrays: dict[str, Array] = {}
    with suppress(UnsavableError):
        tree = repr(encode(value, arrays))
        return tree, [hashlib.sha256(array.tobytes()).digest() for array in arrays.values()]
    if not depth or isinstance(value, nn.Module | nn.Parameter | type | ModuleType):
        return id(value)
    if type(value).__module__ == "torch_geometric.inspector":  # It only caches signatures.
        return id(value)
    if _changes_with_use(value):
        return object()
    if isinstance(value, dict | list | tuple | set | deque):
        parts = list(value.items() if isinstance(value, dict) else value)
    elif isinstance(value, FunctionType):
        parts = list(inspect.getclosurevars(value).nonlocals.values())
    else:
        parts = list(getattr(value, "__dict__", {}).values())
    return type(value), [_contents(part, depth - 1) for part in parts]


def _copy_into(shared: Any, saved: Any) -> bool:
    """Copy `saved` into `shared` in place, and return whether that was possible.

    It is for tensors and random generators, which layers tend to share.
    """
    if isinstance(shared, torch.Tensor) and shared.shape == saved.shape:
        if not shared.equal(saved):  # A constant may be a view that cannot be written to.
            shared.data.copy_(saved)
    elif isinstance(shared, torch.Generator):
        shared.set_state(saved.get_state())
    elif isinstance(shared, np.random.Generator):
        shared.bit_generator.state = saved.bit_generator.state
    elif isinstance(shared, random.Random):
        shared.setstate(saved.getstate())
    else:
        return False
    return True


def _changes_with_use(value: Any) -> bool:
    """Return whether an unsavable value changes with use, although it stays the same object."""
    return isinstance(value, np.random.RandomState | Iterator)
