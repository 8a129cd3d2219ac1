"""Reading a module's output as the scores that the loss of each kind of target takes.

Autograd tells whether a module returns logits, probabilities or their logarithms.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal

import torch
from torch import nn

from fairfold.data.labels import TargetKind
from fairfold.errors import FairfoldError

Scale = Literal["logits", "sigmoid", "probabilities", "log-probabilities"]
"""What an output holds. The outputs of a sigmoid are probabilities that need not add up to 1."""

_SOURCES: dict[str, Scale] = {
    "Sigmoid": "sigmoid",
    "Softmax": "probabilities",
    "LogSoftmax": "log-probabilities",
    "LogSigmoid": "log-probabilities",
}
_KEEPING_THE_SCALE = re.compile(
    "Squeeze|Unsqueeze|(Unsafe)?View|Reshape.*|Alias|T|Transpose|Permute|Expand|Clone|ToCopy|"
    "Select|Slice|Index(Select)?|Gather|Unbind|Split.*|Cat|Stack|Clamp.*|Mean"
)
"""The operations that rearrange, select, bound or average values."""
_CHANGES: dict[tuple[str, Scale], Scale] = {
    ("Exp", "log-probabilities"): "probabilities",
    ("Log", "probabilities"): "log-probabilities",
    ("Log", "sigmoid"): "log-probabilities",
    ("Rsub", "probabilities"): "probabilities",  # As in 1 - p.
    ("Rsub", "sigmoid"): "probabilities",
}
_ARITHMETIC = re.compile(f"Add|Sub|Rsub|Mul|Div|Neg|Sum|Pow|Sqrt|{_KEEPING_THE_SCALE.pattern}")
_WITH_DROPOUT = re.compile(f"NativeDropout|{_ARITHMETIC.pattern}")
_BOUNDED = {*_SOURCES, "Relu", "Softplus", "Exp", "Abs", "Tanh", "Hardtanh", "Hardsigmoid", "Elu"}
"""The activations that cannot give every number."""
_EPSILON = 1e-7


def scale_of(operation: Any) -> Scale:
    """Return the scale of a tensor, given its `grad_fn`."""
    name = _name(operation)
    if name in _SOURCES:
        return _SOURCES[name]
    keeps = _KEEPING_THE_SCALE.fullmatch(name)
    if not keeps and all(name != changing for changing, _ in _CHANGES):
        return "logits"
    scales = {scale_of(source) for source, _ in operation.next_functions if source}
    if scales == {"sigmoid", "probabilities"}:
        scales = {"probabilities"}
    scale = scales.pop() if len(scales) == 1 else "logits"
    return scale if keeps else _CHANGES.get((name, scale), "logits")


def _name(operation: Any) -> str:
    return operation.name().partition("Backward")[0] if operation else ""


def _last_steps(operation: Any, skipped: re.Pattern[str]) -> Iterator[str]:
    """Yield the names of the operations that a tensor comes from, beyond the `skipped` ones."""
    pending, seen = [operation], set[Any]()
    while pending:
        if skipped.fullmatch(name := _name(step := pending.pop())):
            sources = {source for source, _ in step.next_functions if source} - seen
            pending += sources
            seen |= sources
        else:
            yield name


def class_logits(output: torch.Tensor, scale: Scale) -> torch.Tensor:
    """Return logits for an output that has a column for each class."""
    if scale == "sigmoid":
        return output.logit(eps=_EPSILON)
    return output.clamp(min=1e-30).log() if scale == "probabilities" else output


def log_odds(output: torch.Tensor, scale: Scale) -> torch.Tensor:
    """Return the log-odds for an output that has, for each answer, only the chance of a yes."""
    if scale == "log-probabilities":
        return output - (-output.clamp(max=-_EPSILON).expm1()).log()
    return output if scale == "logits" else output.logit(eps=_EPSILON)


class OutputReader(ABC):
    """Reads the output of the module `name`, for one kind of target with so many `columns`."""

    column: str
    """What a column stands for, in messages."""

    def __init__(self, name: str, columns: int) -> None:
        self._name, self.columns = name, columns
        self._scale: Scale = "logits"

    def inspect(self, output: Any) -> None:
        """Note the scale of an output in evaluation, and refuse one that the loss cannot use."""
        self._scale = scale_of(getattr(output, "grad_fn", None))

    @abstractmethod
    def scores(self, output: torch.Tensor, graphs: int) -> torch.Tensor | None:
        """Return the scores with a row for each graph, or None if the shape is wrong."""

    def _as_columns(self, output: torch.Tensor, graphs: int, columns: int) -> torch.Tensor | None:
        is_right = (graphs, columns) in (tuple(output.shape), (*output.shape, 1))
        return output.reshape(graphs, columns) if is_right else None


class ClassReader(OutputReader):
    """Reads a logit for each class. Of two classes, the output may have only the second."""

    column = "class"

    def scores(self, output: torch.Tensor, graphs: int) -> torch.Tensor | None:
        scale = self._scale_now(output)
        if self.columns == 2 and (second := self._as_columns(output, graphs, 1)) is not None:
            return nn.functional.pad(log_odds(second, scale), (1, 0))
        return class_logits(output, scale) if output.shape == (graphs, self.columns) else None

    def _scale_now(self, output: torch.Tensor) -> Scale:
        """Return the scale of an output. A softmax may be applied only in evaluation, or training.

        Arithmetic that only a training adds to a softmax, such as dropout, keeps its scale.
        """
        if not output.grad_fn:
            return self._scale
        if (scale := scale_of(output.grad_fn)) != "logits" or self._scale == "logits":
            return scale
        last = set(_last_steps(output.grad_fn, _WITH_DROPOUT))
        return self._scale if last and last <= _SOURCES.keys() else scale


class NumberReader(OutputReader):
    """Reads a standardised number for each endpoint."""

    column = "endpoint"

    def inspect(self, output: Any) -> None:
        last = set(_last_steps(getattr(output, "grad_fn", None), _KEEPING_THE_SCALE))
        if last and last <= _BOUNDED:
            raise FairfoldError(
                f"{self._name} ends in {min(last)}, which cannot give every number. It learns the "
                "targets standardised to a mean of 0 and a deviation of 1, so remove that step."
            )

    def scores(self, output: torch.Tensor, graphs: int) -> torch.Tensor | None:
        return self._as_columns(output, graphs, self.columns)


class LabelReader(OutputReader):
    """Reads a logit for each endpoint. A final sigmoid is undone, so that none is applied twice."""

    column = "endpoint"

    def inspect(self, output: Any) -> None:
        super().inspect(output)
        last = set(_last_steps(getattr(output, "grad_fn", None), _ARITHMETIC))
        if self._scale == "logits" and last and last <= _SOURCES.keys():
            raise FairfoldError(
                f"{self._name} computes with the result of its {min(last)}, so its output is "
                "neither a logit nor known as a probability. Return what goes into that step."
            )
        if self._scale not in ("logits", "sigmoid") and output.dim() == 2:
            totals = log_odds(output, self._scale).sigmoid().sum(dim=1)
            if torch.allclose(totals, torch.ones_like(totals), atol=1e-4):
                raise FairfoldError(
                    f"{self._name} ends in a softmax over the endpoints, but a graph can be "
                    "positive for any number of them. Return the logits, or their sigmoid."
                )

    def scores(self, output: torch.Tensor, graphs: int) -> torch.Tensor | None:
        # A module may apply its sigmoid only in evaluation, or only in training.
        scale = scale_of(output.grad_fn) if output.grad_fn else self._scale
        columns = self._as_columns(output, graphs, self.columns)
        return None if columns is None else log_odds(columns, scale)


READERS: dict[TargetKind, type[OutputReader]] = {
    TargetKind.CLASSIFICATION: ClassReader,
    TargetKind.REGRESSION: NumberReader,
    TargetKind.MULTILABEL: LabelReader,
}
