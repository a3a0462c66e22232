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

RUN = max(LANES // 2, 8)  # One register of AVX2 or AVX-512.
WINDOW, SEVERAL = 2 * RUN, 4
_WORD, _HALF_WORD = ir.IntType(64), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), RUN), ir.VectorType(_HALF_WORD, RUN)
_MANTISSA = 23


class _Runs:
    """Emits the instructions for some runs in a row, whose first lane is at `place`.

    The first window starts `lag` before that, less its fraction and the bits that are not in `mask`. Each later one
    starts a vector on, and so shares half of the last.
    """

    def __init__(self, context: Any, builder: Any, kind: Any, place: Any, step: Any, mask: Any, lag: Any) -> None:
        self._context, self._builder, self._kind, self._run = context, builder, kind, 0
        self._base = builder.and_(builder.ashr(builder.sub(place, lag), _WORD(32)), mask)
        rest, step, self._advance = (
            repeated(builder, builder.trunc(builder.ashr(one, _WORD(32 - _MANTISSA)), _HALF_WORD), _INTEGERS)
            for one in (
                builder.sub(place, builder.shl(self._base, _WORD(32))),
                builder.add(step, _WORD(256)),
                builder.mul(step, _WORD(RUN)),
            )
        )
        self._places = builder.add(rest, builder.mul(step, _INTEGERS(list(range(RUN)))))
        # A mask is negative, which the compiler cannot know. Constants it would load again for every run.
        self._minus_one = repeated(builder, builder.trunc(builder.ashr(mask, _WORD(63)), _HALF_WORD), _INTEGERS)
        self._mantissa, exponent = (builder.lshr(self._minus_one, _INTEGERS([bits] * RUN)) for bits in (9, 25))
        self._one = builder.shl(exponent, _INTEGERS([_MANTISSA] * RUN))

    def next(self) -> None:
        self._places, self._run = self._builder.add(self._places, self._advance), self._run + 1

    def fractions(self, plus_one: bool = False) -> Any:
        bits = self._builder.or_(self._builder.and_(self._places, self._mantissa), self._one)
        more, one = (self._builder.bitcast(value, _FLOATS) for value in (bits, self._one))
        return more if plus_one else self._builder.fsub(more, one)

    def vector(self, array: Any, line: Any, index: int) -> Any:
        """Run k's window is vectors k and k + 1."""
        return self._builder.load(self._address(array, self._builder.add(line, self._base), index), align=4)

    def tap(self, window: list[Any], offset: int) -> Any:
        """For each lane, the value `offset` past the whole part of its place."""
        builder, window = self._builder, window[:: -1 if self._run % 2 else 1]  # Only an index's lowest bits count.
        indices = builder.lshr(self._places, _INTEGERS([_MANTISSA] * RUN))
        indices = builder.sub(indices, builder.mul(self._minus_one, _INTEGERS([offset] * RUN)))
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
        in_first = builder.icmp_signed("==", builder.and_(indices, _INTEGERS([RUN] * RUN)), _INTEGERS(None))
        return builder.select(in_first, *picked)

    def plus_product(self, total: Any, a: Any, b: Any) -> Any:
        product = self._builder.fmul(a, b, flags=FUSE)
        return product if total is None else self._builder.fadd(total, product, flags=FUSE)

    def add_to(self, array: Any, start: Any, a: Any, b: Any) -> None:
        address = self._address(array, start, self._run)
        self._builder.store(self.plus_product(self._builder.load(address, align=4), a, b), address, align=4)

    def _address(self, array: Any, start: Any, vectors: int) -> Any:
        start = self._builder.add(start, _WORD(vectors * RUN))
        address = address_of(self._context, self._builder, self._kind, array, start)
        return self._builder.bitcast(address, _FLOATS.as_pointer())


def _blending(count: int) -> Any:
    """Add to `count` runs of `out`, from `at` on, a weighted sum of the lines at `starts`, interpolated linearly.

    The weights after the first are relative to it, which saves a product. `walk` has the last arguments of `_Runs`.
    """

    @intrinsic
    def blend_runs(_: Any, out: Any, at: Any, lines: Any, starts: Any, weights: Any, walk: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            out, at, lines, starts, weights, walk = args
            runs = _Runs(context, builder, signature.args[0], *unpack_tuple(builder, walk))
            (first, scale), *others = _weighted(builder, starts, weights)
            vectors = [runs.vector(lines, first, index) for index in range(count + 1)]
            for start, weight in others:
                vectors = [
                    runs.plus_product(one, runs.vector(lines, start, k), weight) for k, one in enumerate(vectors)
                ]
            for index in range(count):
                low, high = (runs.tap(vectors[index : index + 2], offset) for offset in (0, 1))
                runs.add_to(out, at, scale, runs.plus_product(low, runs.fractions(), builder.fsub(high, low)))
                runs.next()

        return types.void(out, types.int64, lines, starts, weights, walk), emit

    return blend_runs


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
            run = _Runs(context, builder, signature.args[0], *unpack_tuple(builder, walk))
            window, total, slope = (
                [run.vector(values, line, k) for k in (0, 1)],
                None,
                repeated(builder, slope, _FLOATS),
            )
            for tap in range(taps):
                rising = builder.fmul(slope, _FLOATS([tap + 2] * RUN))
                falling = builder.fsub(_FLOATS([2] * RUN), rising)
                rising = run.plus_product(rising, run.fractions(plus_one=True), builder.fneg(slope))
                falling = run.plus_product(falling, run.fractions(plus_one=True), slope)
                if tap == taps - 1:
                    weight = _either(builder, ">", falling, _FLOATS(None))
                else:
                    weight = rising if tap == 0 and taps > 2 else _either(builder, "<", rising, falling)
                total = run.plus_product(total, weight, run.tap(window, tap))
            for start, weight in _weighted(builder, starts, weights):
                run.add_to(lines, builder.add(start, at), total, weight)

        return types.void(lines, types.int64, starts, weights, values, types.int64, walk, types.float32), emit

    return spread_run


blend_one, blend_several = map(_blending, (1, SEVERAL))
spread_two, spread_three, spread_four = map(_spreading, (2, 3, 4))


def _weighted(builder: Any, starts: Any, weights: Any) -> list[tuple[Any, Any]]:
    pairs = zip(unpack_tuple(builder, starts), unpack_tuple(builder, weights), strict=True)
    return [(start, repeated(builder, weight, _FLOATS)) for start, weight in pairs]


def _either(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
