"""Matrix products for kernels, in forms that numba's `np.dot` does not offer.

One adds to its result in place, and another does half the work for a symmetric result. `_gemm`
and `write_gram` are defined in NumPy, and a kernel that calls one gets the BLAS routine instead.
A matrix may be transposed or a block of a larger one, as long as one of its axes is contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, overload, register_jitable

from fairfold.bundle import Array
from fairfold.jit import kernel

BAND = 16
"""A loop that transposes a matrix takes so many rows at a time, so that they stay in the cache."""
_AS_IS, _TRANSPOSED, _UPPER = np.frombuffer(b"NTU", np.uint8)
_SYMBOLS = {name: f"fairfold_{name}" for name in ("sgemm", "dgemm", "ssyrk", "dsyrk")}
"""The routines are linked by name and not by address, so that their callers can be cached."""

for _name, _symbol in _SYMBOLS.items():
    binding.add_symbol(_symbol, get_cython_function_address("scipy.linalg.cython_blas", _name))


@kernel
def add_product(a: Array, b: Array, out: Array) -> None:
    """Add a b to `out`, whose rows must be contiguous."""
    _gemm(a, b, True, out)


@kernel
def matmul(a: Array, b: Array) -> Array:
    """Return a b."""
    out = np.empty((a.shape[0], b.shape[1]), a.dtype)
    _gemm(a, b, False, out)
    return out


def _gemm(a: Array, b: Array, adds: bool, out: Array) -> None:
    out[:] = out + a @ b if adds else a @ b


def write_gram(a: Array, out: Array) -> None:
    """Write a aᵀ into `out`, which must be contiguous."""
    out[:] = a @ a.T


@overload(_gemm)  # type: ignore[untyped-decorator]
def _(a: Any, b: Any, adds: Any, out: Any) -> Callable[..., None]:
    gemm, real = _routine("gemm", out.dtype), out.dtype

    def compiled(a: Any, b: Any, adds: Any, out: Any) -> None:
        (rows, columns), depth, one, kept = out.shape, a.shape[1], real(1), real(adds)
        if not out.size:  # NumPy gives an empty array strides that BLAS refuses.
            return
        (flag_a, step_a), (flag_b, step_b), (_, step) = _layout(a), _layout(b), _layout(out)
        # BLAS is column-major, so it computes outᵀ = bᵀ aᵀ.
        gemm((flag_b, flag_a, columns, rows, depth, one, b, step_b, a, step_a, kept, out, step))

    return compiled


@overload(write_gram)  # type: ignore[untyped-decorator]
def _(a: Any, out: Any) -> Callable[..., None]:
    syrk, real = _routine("syrk", out.dtype), out.dtype

    def compiled(a: Any, out: Any) -> None:
        (rows, depth), (flag, step) = a.shape, _layout(a)
        flag = _TRANSPOSED if flag == _AS_IS else _AS_IS
        syrk((_UPPER, flag, rows, depth, real(1), a, step, real(0), out, max(rows, 1)))
        for start in range(0, rows, BAND):
            for column in range(min(start + BAND, rows)):
                for row in range(max(start, column), min(start + BAND, rows)):
                    out[column, row] = out[row, column]

    return compiled


@register_jitable  # type: ignore[untyped-decorator]
def _layout(a: Array) -> tuple[np.uint8, int]:
    """Return the flag and the leading dimension with which column-major BLAS reads aᵀ."""
    if a.strides[1] == a.itemsize:
        return _AS_IS, max(a.strides[0] // a.itemsize, a.shape[1], 1)
    return _TRANSPOSED, max(a.strides[1] // a.itemsize, a.shape[0], 1)


def _routine(name: str, real: Any) -> Any:
    """Return a function for kernels, which passes a tuple to a routine of BLAS by reference."""
    symbol = _SYMBOLS[{types.float32: "s", types.float64: "d"}[real] + name]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        for kind, value in zip(
            *signature.args, cgutils.unpack_tuple(builder, *values), strict=True
        ):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            elif kind == types.intp:
                pointer = cgutils.alloca_once_value(builder, builder.trunc(value, cgutils.int32_t))
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)
        return context.get_dummy_value()

    return intrinsic(lambda _, arguments: (types.void(arguments), generate))
