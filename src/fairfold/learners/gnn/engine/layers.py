"""A list of modules that keeps the type of its members."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic, TypeVar

from torch import nn

Layer = TypeVar("Layer", bound=nn.Module)


class Layers(nn.ModuleList, Generic[Layer]):
    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[Layer]: ...
