"""Resampling a run of a line at an even step: two vectors are loaded as a window, and each tap is one permute.

A place is an index in fixed point, with 32 bits of fraction. Nothing here checks bounds. As with `lanes`, numba's
cache does not notice a change to this file.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from ctridge.projection.lanes import FUSE, LANES, address_of, repeated

RUN = LANES // 2
WINDOW = 2 * RUN
_WORD, _HALF_WORD = ir.IntType(64), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), RUN), ir.VectorType(_HALF_WORD, RUN)
_MANTISSA = 23


class _Run:
    """Emits the instructions for one run, whose lane 0 is at `place` in the line that starts at `line`."""

    def __init__(self, context: Any, builder: Any, kind: Any, place: Any, step: Any, mask: Any) -> None:
        self._context, self._builder, self._kind = context, builder, kind
        self.base = builder.and_(builder.ashr(place, _WORD(32)), mask)
        rest, step = (
            repeated(builder, builder.trunc(builder.ashr(one, _WORD(32 - _MANTISSA)), _HALF_WORD), _INTEGERS)
            for one in (builder.sub(place, builder.shl(self.base, _WORD(32))), builder.add(step, _WORD(256)))
        )
        places = builder.add(rest, builder.mul(step, _INTEGERS(list(range(RUN)))))
        self._indices = builder.lshr(places, _INTEGERS([_MANTISSA] * RUN))
        bits = builder.or_(builder.and_(places, _INTEGERS([2**_MANTISSA - 1] * RUN)), _INTEGERS([0x3F800000] * RUN))
        self.fractions_plus_one = builder.bitcast(bits, _FLOATS)

    def address(self, array: Any, start: Any) -> Any:
        return self._builder.bitcast(
            address_of(self._context, self._builder, self._kind, array, start), _FLOATS.as_pointer()
        )

    def window(self, array: Any, line: Any) -> list[Any]:
        starts = (self._builder.add(self._builder.add(line, self.base), _WORD(half)) for half in (0, RUN))
        return [self._builder.load(self.address(array, start), align=4) for start in starts]

    def tap(self, window: list[Any], offset: int) -> Any:
        """For each lane, the value `offset` past the whole part of its place."""
        builder = self._builder
        indices = builder.add(self._indices, _INTEGERS([offset] * RUN))
        if RUN == 16:  # LLVM does not find this instruction by itself.
            kind = ir.FunctionType(_FLOATS, [_FLOATS, _INTEGERS, _FLOATS])
            permute = get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.ps.512")
            return builder.call(permute, [window[0], indices, window[1]])
        inside, picked = builder.and_(indices, _INTEGERS([RUN - 1] * RUN)), [_FLOATS(None)] * 2
        for lane in map(_HALF_WORD, range(RUN)):
            at = builder.extract_element(inside, lane)
            picked = [
                builder.insert_element(one, builder.extract_element(half, at), lane)
                for one, half in zip(picked, window, strict=True)
            ]
        return builder.select(builder.icmp_signed("<", indices, _INTEGERS([RUN] * RUN)), *picked)

    def plus_product(self, total: Any, a: Any, b: Any) -> Any:
        product = self._builder.fmul(a, b, flags=FUSE)
        return product if total is None else self._builder.fadd(total, product, flags=FUSE)

    def add_to(self, array: Any, start: Any, a: Any, b: Any, more: Any = None) -> None:
        address = self.address(array, start)
        total = self._builder.load(address, align=4)
        total = total if more is None else self._builder.fadd(total, more)
        self._builder.store(self.plus_product(total, a, b), address, align=4)


@intrinsic
def blend_run(
    _: Any, out: Any, at: Any, lines: Any, line: Any, gap: Any, near: Any, far: Any, place: Any, step: Any, mask: Any
) -> Any:
    """Add to `out`, from `at` on, `near` times a line plus `far` times that `gap` later, interpolated linearly.

    The window starts at the whole part of `place`, less the bits that are not in `mask`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, at, lines, line, gap, near, far, *walk = args
        run, (near, far) = _Run(context, builder, signature.args[0], *walk), _spread(builder, near, far)
        halves = zip(run.window(lines, line), run.window(lines, builder.add(line, gap)), strict=True)
        window = [run.plus_product(run.plus_product(None, one, near), other, far) for one, other in halves]
        low, high = run.tap(window, 0), run.tap(window, 1)
        run.add_to(out, at, builder.fsub(run.fractions_plus_one, _FLOATS([1] * RUN)), builder.fsub(high, low), low)

    whole, real = types.int64, types.float32
    return types.void(out, whole, lines, whole, whole, real, real, whole, whole, whole), emit


def _spreading(taps: int) -> Any:
    """The transpose of `blend_run`, for a `step` at which ⌈2·step⌉ is `taps`. `slope` is 1/step.

    Each lane sums the values within a step of it, under a tent. `place` is where lane 0's tent begins.
    """

    @intrinsic
    def spread_run(
        _: Any,
        lines: Any,
        at: Any,
        gap: Any,
        near: Any,
        far: Any,
        values: Any,
        line: Any,
        place: Any,
        step: Any,
        mask: Any,
        slope: Any,
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lines, at, gap, near, far, values, line, *walk, slope = args
            run, (near, far, slope) = (
                _Run(context, builder, signature.args[0], *walk),
                _spread(builder, near, far, slope),
            )
            window, total, two = run.window(values, line), None, _FLOATS([2] * RUN)
            for tap in range(taps):
                rising = run.plus_product(
                    builder.fmul(slope, _FLOATS([tap + 2] * RUN)), run.fractions_plus_one, builder.fneg(slope)
                )
                falling = builder.fsub(two, rising)
                if tap == taps - 1:
                    weight = _either(builder, ">", falling, _FLOATS(None))
                else:
                    weight = rising if tap == 0 and taps > 2 else _either(builder, "<", rising, falling)
                total = run.plus_product(total, weight, run.tap(window, tap))
            run.add_to(lines, at, total, near)
            run.add_to(lines, builder.add(at, gap), total, far)

        whole, real = types.int64, types.float32
        return types.void(lines, whole, whole, real, real, values, whole, whole, whole, whole, real), emit

    return spread_run


spread_two, spread_three, spread_four = map(_spreading, (2, 3, 4))


def _spread(builder: Any, *values: Any) -> list[Any]:
    return [repeated(builder, value, _FLOATS) for value in values]


def _either(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
