"""Dividing the grid point of a user's module into training settings and constructor arguments."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Annotated, Any, Literal

from pydantic import Field

from fairfold.bundle import Json
from fairfold.calls import Call, parse_call
from fairfold.core.epochs import DEFAULT_EPOCHS, STOPPING_PARAMETERS, training_key
from fairfold.core.keywords import check_read, keywords_read
from fairfold.core.learner import Point
from fairfold.core.library_errors import failing_as
from fairfold.errors import FairfoldError, unknown
from fairfold.type_checks import checked

_Count = Annotated[int, Field(ge=1)]
_Amount = Annotated[float, Field(ge=0)]
TRAINING: dict[str, tuple[Any, Any]] = {
    "learning_rate": (Annotated[float, Field(gt=0)], 1e-3),
    "weight_decay": (_Amount, 0),
    "batch_size": (_Count, 32),
    "epochs": (_Count, DEFAULT_EPOCHS),
    "patience": (_Count, 30),
    "stop_on": (Literal["loss", "accuracy", "metric", "last"], "loss"),
    "transforms": (list[str], []),
    "integer_features": (bool, False),
    "optimiser": (str, "Adam"),
    "scheduler": (str | None, None),
    "auxiliary_loss": (str | _Amount | None, None),
}
"""The type and the default of each training setting."""
OPTIONAL: dict[str, Any] = {
    "clip_norm": _Amount,
    "warmup_epochs": Annotated[int, Field(ge=0)],
    "scheduler_step": Literal["epoch", "batch"],
    "planned_epochs": _Count,
}
"""The type of each setting that has no default. A constructor that names one gets it instead."""

_COUNT_NAMES = {
    "$features": (
        "num_features num_node_features in_channels in_features in_feats in_dim input_dim inputs "
        "features"
    ),
    "$classes": "num_classes n_classes classes out_channels out_dim output_dim",
    "$endpoints": "num_tasks n_tasks",
    "$edge_features": "edge_dim num_edge_features edge_features",
}
"""For each count, the usual names of the constructor parameter that takes it.

Unless the point passes the count itself, the first of these that a constructor has receives it.
"""
_MISNAMED = {
    "lr": "learning_rate",
    "optimizer": "optimiser",
    **dict.fromkeys(("num_epochs", "n_epochs", "max_epochs"), "epochs"),
}
"""Common names for training settings, and what they are called here."""


def with_defaults(point: Point) -> Json:
    """Check the types of a point's training settings, and add defaults for the missing ones."""
    for name in point.keys() & TRAINING.keys():
        _check_type(name, point[name], TRAINING[name][0])
    return {name: default for name, (_, default) in TRAINING.items()} | dict(point)


def for_training(network: type, point: Point) -> Json:
    """Return a point without the keys that go to the constructor of `network`."""
    names = _training_names(network)
    return {name: value for name, value in point.items() if name in names}


@cache
def _training_names(network: type) -> tuple[str, ...]:
    read = keywords_read(network) or inspect.signature(network).parameters
    return (*TRAINING, *(name for name in OPTIONAL if name not in read))


def _check_type(name: str, value: Any, kind: Any) -> None:
    try:
        checked(value, kind)
    except ValueError as error:
        raise FairfoldError(f"`{name}`: {error}") from None


def arguments_for(network: type, point: Point) -> Json:
    """Return the arguments for the constructor of `network`, or raise if a key is wrong or missing.

    The counts stay as the placeholders, such as `$features`.
    """
    parameters = inspect.signature(network).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    training = _training_names(network)
    for name in OPTIONAL.keys() & point.keys() & {*training}:
        _check_type(name, point[name], OPTIONAL[name])
    given = {name: value for name, value in point.items() if name not in training}
    for name, value in given.items():
        if name in _MISNAMED and name not in named:
            raise FairfoldError(f"unknown key '{name}'. Did you mean '{_MISNAMED[name]}'?")
        if name not in named and all(p.kind is not p.VAR_KEYWORD for p in parameters):
            raise FairfoldError(f"{network.__name__}: {unknown('key', name, [*named, *training])}")
        if isinstance(value, str) and value.startswith("$") and value not in _COUNT_NAMES:
            raise FairfoldError(f"`{name}`: {unknown('count', value, _COUNT_NAMES)}")
    for count, names in _COUNT_NAMES.items():
        if count not in given.values():
            receiver = next((name for name in names.split() if name in named), None)
            if receiver and (count != "$endpoints" or _counts_outputs(named[receiver], given)):
                given = {receiver: count} | given
    for name, parameter in named.items():
        if name not in given and parameter.default is parameter.empty:
            if name not in TRAINING:
                raise FairfoldError(
                    f"{network.__name__} needs `{name}`. Give it a value, a list of values, or one "
                    f"of {', '.join(_COUNT_NAMES)}."
                )
            given[name] = with_defaults(point)[name]
    return given


def _counts_outputs(parameter: inspect.Parameter, given: Json) -> bool:
    """Return whether a parameter such as `num_tasks` is left to say how many outputs there are."""
    is_open = "$classes" not in given.values() and parameter.default == 1
    return is_open or parameter.default is parameter.empty


def check_arguments(network: type, point: Point) -> None:
    """Raise an error if the constructor's `**kwargs` would swallow a key of the point."""
    training = _training_names(network)
    check_read(network, (name for name in point if name not in training), also=training)


def with_counts(arguments: Json, counts: Mapping[str, int]) -> Json:
    """Replace placeholders such as `$features` by their counts, and copy the other values."""
    return {
        name: counts.get(value, value) if isinstance(value, str) else deepcopy(value)
        for name, value in arguments.items()
    }


@dataclass(frozen=True)
class BoundCall:
    """A call as a study writes it, with the class or function that it names."""

    text: str
    what: str
    """The kind of thing that it is, for error messages."""
    call: Call
    function: Callable[..., Any]

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    def __call__(self, *first: Any, **keywords: Any) -> Any:
        """Make the call, with the positional arguments `first` in front of its own."""
        arguments, keywords = (*first, *self.call.arguments), keywords | self.call.keywords
        try:
            inspect.signature(self.function).bind(*arguments, **keywords)
        except TypeError as error:
            raise FairfoldError(f"the {self.what} {self.text}: {error}.") from None
        with failing_as(f"the {self.what} {self.text}"):
            return self.function(*arguments, **keywords)


def resolve_call(text: str, what: str, network: type, library: ModuleType | None) -> BoundCall:
    """Return the call in `text`, such as `StepLR(50)`, ready to be made.

    The name is looked up in the network's own module, and then in `library`. `what` says in error
    messages what kind of thing is expected.
    """
    if (call := parse_call(text)) is None:
        raise FairfoldError(
            f"expected the {what} as a name or a call with plain arguments, found {text!r}."
        )
    known = (vars(library) if library else {}) | vars(sys.modules[network.__module__])
    if not callable(known.get(call.name)):
        public = (name for name, value in known.items() if callable(value) and name[0] != "_")
        raise FairfoldError(unknown(what, call.name, public))
    return BoundCall(text, what, call, known[call.name])


def is_told_when_it_stops(network: type, point: Point) -> bool:
    """Return whether the constructor gets `epochs` or the like, and so depends on that value."""
    return not arguments_for(network, point).keys().isdisjoint(STOPPING_PARAMETERS)


def shared_trainings(network: type, points: Sequence[Point]) -> Iterable[Sequence[Point]]:
    """Group the points that differ only in when they stop, unless the constructor is told that."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        key = training_key(point) + json.dumps(arguments_for(network, point), sort_keys=True)
        groups.setdefault(key, []).append(point)
    return groups.values()
