"""A call as a study writes it, such as `StepLR(50, gamma=0.5)`. It is parsed and never run."""

import ast
import re
from typing import Any, NamedTuple

_CALL = re.compile(r"\s*((?:[\w.]+:)?\w+)\s*(\(.*\))?\s*", re.DOTALL)

HOOKS = ("transforms", "train_transforms", "optimiser", "scheduler", "loss", "auxiliary_loss")
"""The settings of a user's torch module that are written as calls."""


class Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def split_source(text: str) -> tuple[str, str]:
    """Split `losses.py:focal(2)` into the file or module, which may be empty, and the call."""
    source = text.partition("(")[0].rpartition(":")[0]
    return source.strip(), text[len(source) + 1 :] if source else text


def parse_call(text: object) -> Call | None:
    """None unless it is a name, with or without arguments that are plain values."""
    if not isinstance(text, str) or not (match := _CALL.fullmatch(text)):
        return None
    try:
        call = ast.parse(f"f{match[2] or '()'}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            return None
        if any(word.arg is None for word in call.keywords):
            return None
        keywords = {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
        return Call(match[1], tuple(map(ast.literal_eval, call.args)), keywords)
    except (SyntaxError, ValueError, TypeError):
        return None
