"""Resampling a run of a line at an even step: two vectors are loaded as a window, and each tap is one permute.

A place is an index in fixed point, with 32 bits of fraction. Nothing here checks bounds. As with `lanes`, numba's
cache does not notice a change to this file.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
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
        # A mask is negative, which the compiler cannot know. Constants it would load again for every run.
        self._minus_one = repeated(builder, builder.trunc(builder.ashr(mask, _WORD(63)), _HALF_WORD), _INTEGERS)
        mantissa, exponent = (builder.lshr(self._minus_one, _INTEGERS([bits] * RUN)) for bits in (9, 25))
        one = builder.shl(exponent, _INTEGERS([_MANTISSA] * RUN))
        self.one, bits = builder.bitcast(one, _FLOATS), builder.or_(builder.and_(places, mantissa), one)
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
        indices = builder.sub(self._indices, builder.mul(self._minus_one, _INTEGERS([offset] * RUN)))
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

    def add_to(self, array: Any, start: Any, a: Any, b: Any) -> None:
        address = self.address(array, start)
        self._builder.store(self.plus_product(self._builder.load(address, align=4), a, b), address, align=4)


@intrinsic
def blend_run(
    _: Any, out: Any, at: Any, lines: Any, starts: Any, weights: Any, place: Any, step: Any, mask: Any
) -> Any:
    """Add to `out`, from `at` on, a weighted sum of the lines at `starts`, interpolated linearly.

    The weights after the first are relative to it, which saves a product. The window starts at the whole part of
    `place`, less the bits that are not in `mask`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        out, at, lines, starts, weights, *walk = args
        run = _Run(context, builder, signature.args[0], *walk)
        (first, scale), *others = _weighted(builder, starts, weights)
        window = run.window(lines, first)
        for start, weight in others:
            window = [run.plus_product(*pair, weight) for pair in zip(window, run.window(lines, start), strict=True)]
        low, high = run.tap(window, 0), run.tap(window, 1)
        fractions = builder.fsub(run.fractions_plus_one, run.one)
        run.add_to(out, at, scale, run.plus_product(low, fractions, builder.fsub(high, low)))

    return types.void(out, types.int64, lines, starts, weights, *[types.int64] * 3), emit


def _spreading(taps: int) -> Any:
    """The transpose of a linear interpolation, for a `step` at which ⌈2·step⌉ is `taps`. `slope` is 1/step.

    Each lane sums the values within a step of it, under a tent. `place` is one past where lane 0's tent begins.
    The sums, times `weights`, are added to the lines at `starts`, from `at` on.
    """

    @intrinsic
    def spread_run(
        _: Any, lines: Any, at: Any, starts: Any, weights: Any, values: Any, line: Any, walk: Any, slope: Any
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lines, at, starts, weights, values, line, walk, slope = args
            run = _Run(context, builder, signature.args[0], *unpack_tuple(builder, walk))
            window, total, slope = run.window(values, line), None, repeated(builder, slope, _FLOATS)
            for tap in range(taps):
                rising = builder.fmul(slope, _FLOATS([tap + 2] * RUN))
                falling = builder.fsub(_FLOATS([2] * RUN), rising)
                rising = run.plus_product(rising, run.fractions_plus_one, builder.fneg(slope))
                falling = run.plus_product(falling, run.fractions_plus_one, slope)
                if tap == taps - 1:
                    weight = _either(builder, ">", falling, _FLOATS(None))
                else:
                    weight = rising if tap == 0 and taps > 2 else _either(builder, "<", rising, falling)
                total = run.plus_product(total, weight, run.tap(window, tap))
            for start, weight in _weighted(builder, starts, weights):
                run.add_to(lines, builder.add(start, at), total, weight)

        return types.void(lines, types.int64, starts, weights, values, types.int64, walk, types.float32), emit

    return spread_run


spread_two, spread_three, spread_four = map(_spreading, (2, 3, 4))


def _weighted(builder: Any, starts: Any, weights: Any) -> list[tuple[Any, Any]]:
    pairs = zip(unpack_tuple(builder, starts), unpack_tuple(builder, weights), strict=True)
    return [(start, repeated(builder, weight, _FLOATS)) for start, weight in pairs]


def _either(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
