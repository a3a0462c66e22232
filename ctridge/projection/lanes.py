"""Sixteen float32 values as one numba value, so that a kernel can keep its sums in vector registers.

These are LLVM's portable vectors: one AVX-512 register, two of AVX2, four of NEON or SSE.
Nothing here checks bounds. numba's cache does not notice a change to this file: after one,
delete the `__pycache__` folder beside it.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ctridge.geometry import Array

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract",)


def aligned_zeros(*shape: int) -> Array:
    """Lines of at least the given length that start on a cache line, and are an odd number of them apart."""
    padded = (*shape[:-1], (math.ceil(shape[-1] / LANES) | 1) * LANES)
    memory = np.zeros(math.prod(padded) + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + math.prod(padded)].reshape(padded)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="ctridge.Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + LANES]`` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """``array.flat[start : start + LANES] = values``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(_VECTOR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(single, single, _INTEGERS(None))

    return _lanes(types.float32), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    """``a + b``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args)

    return _lanes(_lanes, _lanes), emit


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """``total + a·b``, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2], flags=_FUSE), flags=_FUSE)

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """``max(a, b)``, lane by lane, where b ≥ 0.

    Such floats compare like their bit patterns, and the integer units are otherwise idle.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = [builder.bitcast(value, _INTEGERS) for value in args]
        return builder.bitcast(builder.select(builder.icmp_signed(">", *bits), *bits), _VECTOR)

    return _lanes(_lanes, _lanes), emit
