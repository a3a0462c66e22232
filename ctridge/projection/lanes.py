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

from ctridge.geometry import Array

# Twice as many hide the latency of a multiply-add, where there are registers to hold them.
LANES = (
    32 if "+avx512f" in (config.CPU_FEATURES if config.CPU_FEATURES is not None else get_host_cpu_features()) else 16
)
PATCH = 6
SQUARE = 16  # The side of a tile that is transposed in registers.

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_PAIR = ir.VectorType(ir.FloatType(), 2)
_CACHE_LINE = 16
_FUSE = ("contract",)


def aligned_zeros(*shape: int) -> Array:
    """Lines of at least the given length that start on a cache line, and are an odd number of them apart."""
    padded = (*shape[:-1], (math.ceil(shape[-1] / _CACHE_LINE) | 1) * _CACHE_LINE)
    memory = np.zeros(math.prod(padded) + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _CACHE_LINE
    return memory[start : start + math.prod(padded)].reshape(padded)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="ctridge.Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


def _repeated(builder: Any, value: Any, vector: Any) -> Any:
    single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + LANES]`` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *args[:2]), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """``array.flat[start : start + LANES] = values``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature.args[0], *args[:2]), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeated(builder, args[0], _VECTOR)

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


@intrinsic
def transposed_tile(_: Any, source: Any, start: Any, stride: Any, target: Any, place: Any, pitch: Any) -> Any:
    """Copy a SQUARE × SQUARE tile, transposed. Each array comes with the tile's flat start and its lines' distance."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def line(side: int, index: int) -> Any:
            at = builder.add(args[side + 1], builder.mul(args[side + 2], args[side + 2].type(index)))
            address = _address(context, builder, signature.args[side], args[side], at)
            return builder.bitcast(address, ir.VectorType(ir.FloatType(), SQUARE).as_pointer())

        half, lines = SQUARE // 2, [builder.load(line(0, index), align=4) for index in range(SQUARE)]
        order = ir.VectorType(ir.IntType(32), SQUARE)
        zips = [order([first + k // 2 + k % 2 * SQUARE for k in range(SQUARE)]) for first in (0, half)]
        for _ in range(SQUARE.bit_length() - 1):  # Each perfect shuffle rotates the bits of (line, lane) by one.
            lines = [builder.shuffle_vector(lines[k], lines[k + half], mask) for k in range(half) for mask in zips]
        for index, values in enumerate(lines):
            builder.store(values, line(3, index), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


@intrinsic
def add_pair(_: Any, array: Any, start: Any, value: Any, share: Any) -> Any:
    """``array.flat[start : start + 2] += value·(1 − share, share)``, with one load and one store."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature.args[0], *args[:2]), _PAIR.as_pointer())
        value, share = (_repeated(builder, number, _PAIR) for number in args[2:])
        rise = builder.fmul(builder.fmul(value, _PAIR([-1, 1])), share, flags=_FUSE)
        added = builder.fadd(builder.fmul(value, _PAIR([1, 0])), rise, flags=_FUSE)
        builder.store(builder.fadd(builder.load(address, align=4), added), address, align=4)

    return types.void(array, types.intp, types.float32, types.float32), emit


@intrinsic
def add_patch(_: Any, array: Any, start: Any, stride: Any, across: Any, down: Any, real: Any, imaginary: Any) -> Any:
    """Add ``(real + i·imaginary)·down[y]·across[x]`` to PATCH × PATCH complex values, stored as pairs of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats, weights = (ir.VectorType(ir.FloatType(), count) for count in (2 * PATCH, PATCH))
        order = ir.VectorType(ir.IntType(32), 2 * PATCH)

        def at(which: int, offset: Any, vector: Any) -> Any:
            address = _address(context, builder, signature.args[which], args[which], offset)
            return builder.bitcast(address, vector.as_pointer())

        across, down = (builder.load(at(which, args[1].type(0), weights), align=4) for which in (3, 4))
        parts = [_repeated(builder, part, weights) for part in args[5:]]
        zipped = order([k // 2 + k % 2 * PATCH for k in range(2 * PATCH)])
        line = builder.shuffle_vector(*(builder.fmul(part, across) for part in parts), zipped)
        for y in range(PATCH):
            address = at(0, builder.add(args[1], builder.mul(args[2], args[2].type(y))), floats)
            added = builder.fmul(line, builder.shuffle_vector(down, down, order([y] * 2 * PATCH)), flags=_FUSE)
            builder.store(builder.fadd(builder.load(address, align=4), added, flags=_FUSE), address, align=4)

    return types.void(array, types.intp, types.intp, across, down, types.float32, types.float32), emit
