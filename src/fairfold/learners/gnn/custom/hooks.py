"""The classes and functions that a study names for a user's module, such as its transforms."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from fairfold.calls import Call, parse_call, split_source
from fairfold.core.importing import resolve
from fairfold.core.library_errors import failing_as
from fairfold.core.user_code import own_import_path
from fairfold.errors import FairfoldError, unknown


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

    Unless it has a file or a module in front, the name is looked up in the network's own module,
    and then in `library`. `what` says in error messages what kind of thing is expected.
    """
    source, plain = split_source(text)
    if (call := parse_call(plain)) is None:
        raise FairfoldError(
            f"expected the {what} as a name or a call with plain arguments, found {text!r}."
        )
    if source:
        known = {call.name: _imported(f"{source}:{call.name}")}
    else:
        known = (vars(library) if library else {}) | vars(sys.modules[network.__module__])
    if not callable(known.get(call.name)):
        public = (name for name, value in known.items() if callable(value) and name[0] != "_")
        raise FairfoldError(unknown(what, call.name, public))
    return BoundCall(text, what, call, known[call.name])


def _imported(reference: str) -> Any:
    """Import `module:name`. A study has put its files on the path, but `check --set` has not."""
    try:
        return resolve(own_import_path(reference, Path()) if ".py:" in reference else reference)
    except ValueError as error:
        raise FairfoldError(str(error)) from None


def transform_of(call: BoundCall) -> Callable[[Any], Any]:
    """Return the transform that a call makes, or the function itself if it takes the graph."""
    takes_graph = next(iter(call.parameters), None) in ("data", "graph")
    return call if takes_graph and not isinstance(call.function, type) else call()


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of a function, or those of a torch module's `forward`."""
    called = function.forward if isinstance(function, nn.Module) else function
    return inspect.signature(called).parameters
