"""Compiling hot loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from fairfold.kernel_cache import keep_compiled

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code for later processes.

    Two habits make an inner loop two to three times as fast. An unsigned index spares the test for
    a negative one. And an entry is never conditionally replaced by itself, since LLVM makes that a
    masked store, which is slow on AMD's processors. An operation that leaves the entry as it is,
    such as adding zero to a float, prevents that.
    """
    return cast(Function, keep_compiled(numba.njit(error_model="numpy")(function)))
