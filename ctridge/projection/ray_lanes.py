"""A run of a ray's steps at once. A step touches two neighbouring pixels, which take a lane each.

A place is a flat index in fixed point, with 32 bits of fraction. As with `lanes`, numba's cache does not notice
a change to this file.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ctridge.projection.lanes import FUSE, INTEGERS, LANES, VECTOR, Lanes, address_of, repeated

RUN = LANES // 2
_WORD, _HALF_WORD, _PAIR = ir.IntType(64), ir.IntType(32), ir.VectorType(ir.FloatType(), 2)


def _weights(builder: Any, place: Any, step: Any) -> Any:
    """1 − fraction and fraction, for each step of the run."""
    fraction, advance = (repeated(builder, builder.trunc(one, _HALF_WORD), INTEGERS) for one in (place, step))
    fractions = builder.add(fraction, builder.mul(advance, INTEGERS([lane // 2 for lane in range(LANES)])))
    shares = builder.sitofp(builder.lshr(fractions, INTEGERS([1] * LANES)), VECTOR)
    rises = builder.fmul(shares, VECTOR([-(2.0**-31), 2.0**-31] * RUN), flags=FUSE)
    return builder.fadd(rises, VECTOR([1, 0] * RUN), flags=FUSE)


def _pairs(context: Any, builder: Any, kind: Any, pixels: Any, place: Any, step: Any) -> list[Any]:
    """The address of each step's two pixels."""
    addresses = []
    for _ in range(RUN):
        addresses.append(address_of(context, builder, kind, pixels, builder.ashr(place, _WORD(32))))
        place = builder.add(place, step)
    return addresses


@intrinsic
def gather_run(_: Any, pixels: Any, place: Any, step: Any, total: Any) -> Any:
    """`total`, plus the run's weighted pixels."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(_WORD, RUN)(None)
        for index, address in enumerate(_pairs(context, builder, signature.args[0], *args[:3])):
            pair = builder.load(builder.bitcast(address, _WORD.as_pointer()), align=4)
            words = builder.insert_element(words, pair, _HALF_WORD(index))
        weighted = builder.fmul(builder.bitcast(words, VECTOR), _weights(builder, *args[1:3]), flags=FUSE)
        return builder.fadd(args[3], weighted, flags=FUSE)

    return Lanes(pixels, types.int64, types.int64, Lanes), emit


@intrinsic
def scatter_run(_: Any, pixels: Any, place: Any, step: Any, value: Any) -> Any:
    """Add `value`, weighted, to the run's pixels."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shares = builder.fmul(_weights(builder, *args[1:3]), repeated(builder, args[3], VECTOR))
        for index, address in enumerate(_pairs(context, builder, signature.args[0], *args[:3])):
            pair = builder.bitcast(address, _PAIR.as_pointer())
            added = builder.shuffle_vector(shares, shares, ir.VectorType(_HALF_WORD, 2)([2 * index, 2 * index + 1]))
            builder.store(builder.fadd(builder.load(pair, align=4), added), pair, align=4)

    return types.void(pixels, types.int64, types.int64, types.float32), emit
