"""A run of float32 values as one numba value, so that a kernel can keep its sums in vector registers.

These are LLVM's portable vectors, which it splits over as many registers as the processor needs.
Nothing here checks bounds. numba's cache does not notice a change to this file: after one,
delete the `__pycache__` folder beside it.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from ctridge.arrays import Array

_FEATURES = config.CPU_FEATURES if config.CPU_FEATURES is not None else get_host_cpu_features()
# Two registers for each value hide the latency of a multiply-add. AVX2 has too few for that, and would spill them.
LANES = 32 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 16

VECTOR = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_CACHE_LINE = 16
FUSE = ("contract",)


def aligned_zeros(*shape: int) -> Array:
    """Lines of at least the given length that start on a cache line, and are an odd number of them apart."""
    padded = (*shape[:-1], (math.ceil(shape[-1] / _CACHE_LINE) | 1) * _CACHE_LINE)
    memory = np.zeros(math.prod(padded) + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _CACHE_LINE
    return memory[start : start + math.prod(padded)].reshape(padded)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="ctridge.Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


Lanes = _LanesType()


def address_of(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), VECTOR.as_pointer())


def repeated(builder: Any, value: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + LANES]`` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature.args[0], *args[:2]), align=4)

    return Lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """``array.flat[start : start + LANES] = values``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature.args[0], *args[:2]), align=4)

    return types.void(array, types.intp, Lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeated(builder, args[0], VECTOR)

    return Lanes(types.float32), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    """``a + b``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args)

    return Lanes(Lanes, Lanes), emit


@intrinsic
def add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    """``total + a·b``, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2], flags=FUSE), flags=FUSE)

    return Lanes(Lanes, Lanes, Lanes), emit


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """``max(a, b)``, lane by lane, where b ≥ 0.

    Such floats compare like their bit patterns, and the integer units are otherwise idle.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = [builder.bitcast(value, INTEGERS) for value in args]
        return builder.bitcast(builder.select(builder.icmp_signed(">", *bits), *bits), VECTOR)

    return Lanes(Lanes, Lanes), emit


@intrinsic
def summed(_: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = args[0]
        while (half := values.type.count // 2) > 0:
            order = ir.VectorType(ir.IntType(32), half)
            values = builder.fadd(
                *(builder.shuffle_vector(values, values, order([*range(at, at + half)])) for at in (0, half))
            )
        return builder.extract_element(values, ir.IntType(32)(0))

    return types.float32(Lanes), emit
