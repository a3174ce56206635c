"""Sixteen float32 values that kernels treat as one number.

LLVM maps them onto whatever vector registers the CPU has. Unlike a loop left to its vectorizer,
they cannot fall back to scalar code, and they fix the order of every sum. Offsets count elements
of a C-contiguous float32 array, whatever its shape, and are not checked.

Without AVX-512, sixteen lanes take two registers, and a loop with many values runs out of them. It
can take REGISTER lanes at a time instead, which changes no result: each lane does the same sums.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from wold_index.compiled import REGISTER, kernel

# numba's annotations describe how an intrinsic is defined, not how kernels call it.
intrinsic: Any = extending.intrinsic

LANES = 16
# Rounds that zip a square's upper rows with its lower ones, and so transpose it. AVX2 is quick only
# at moving a register's halves whole, or at zipping within them.
_ZIPS = {
    16: 4 * [[[half + i // 2 + 16 * (i % 2) for i in range(16)] for half in (0, 8)]],
    8: [
        [[0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]],
        *2 * [[[0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]]],
    ],
}


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width


_LANES = _LanesType(LANES)


def _vector(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _vector(front_type.width))


def _pointer(
    context: Any, builder: Any, width: int, array_type: Any, array: Any, offset: Any
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _vector(width).as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


def _sources(width: int) -> tuple[Any, Any]:
    """The two ways to make lanes. `total`, `largest`, `choose` and `larger` need all sixteen."""

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        """The elements from `offset` on."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_pointer(context, builder, width, array, *values), align=4)

        return _LanesType(width)(array, types.intp), emit

    @intrinsic
    def spread(_: Any, number: Any) -> Any:
        """`number` in every lane."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = builder.insert_element(_vector(width)(None), values[0], ir.IntType(32)(0))
            return _shuffle(builder, first, first, [0] * width)

        return _LanesType(width)(types.float32), emit

    return load, spread


load, spread = _sources(LANES)
load_register, spread_register = _sources(REGISTER)


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Overwrite the elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _pointer(context, builder, lanes.width, array, *values[:2])
        builder.store(values[2], pointer, align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def accumulate(_: Any, array: Any, offset: Any, step: Any, terms: Any) -> Any:
    """Add each of a tuple of lanes to the elements from offset + i·step on.

    A loop over a long tuple is not unrolled, and picks each term through a table of jumps.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for i in range(len(terms)):
            at = builder.add(values[1], builder.mul(values[2], values[2].type(i)))
            pointer = _pointer(context, builder, terms[i].width, array, values[0], at)
            term = builder.extract_value(values[3], i)
            builder.store(builder.fadd(builder.load(pointer, align=4), term), pointer, align=4)

    return types.void(array, types.intp, types.intp, terms), emit


@intrinsic
def added(_: Any, sums: Any, terms: Any) -> Any:
    """Two tuples of lanes, added in pairs. Unlike sums in an array, these can stay in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = ([builder.extract_value(each, i) for each in values] for i in range(len(sums)))
        return context.make_tuple(builder, sums, [builder.fadd(*pair) for pair in pairs])

    return sums(sums, sums), emit


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _reduction(instruction: Callable[[Any, Any, Any], Any]) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (lanes,) = values
        for step in (8, 4, 2, 1):
            partners = _shuffle(builder, lanes, lanes, [lane ^ step for lane in range(LANES)])
            lanes = instruction(builder, lanes, partners)
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return types.float32(_LANES), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return _reduction(ir.IRBuilder.fadd)


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""
    return _reduction(_greater)


@intrinsic
def choose(_: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    """`np.where(a < b, if_less, otherwise)`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return _LANES(*[_LANES] * 4), emit


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """`np.maximum(a, b)`."""
    return _LANES(_LANES, _LANES), lambda context, builder, signature, ab: _greater(builder, *ab)


def _each_lane(name: str, lanes: Any, operands: int = 1) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type] * operands)
        function = builder.module.declare_intrinsic(f"llvm.{name}.v{lanes.width}f32", fnty=kind)
        return builder.call(function, values)

    return lanes(*[lanes] * operands), emit


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once where the CPU can.

    Left to choose what to fuse, LLVM chooses differently for fresh and for cached kernels.
    """
    return _each_lane("fmuladd", a, 3)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    """`np.sqrt(lanes)`."""
    return _each_lane("sqrt", lanes)


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    """`np.abs(lanes)`."""
    return _each_lane("fabs", lanes)


@intrinsic
def at_least(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which a ≥ b."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *values), ir.IntType(a.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.uint64), lambda context, builder, signature, a: builder.ctpop(*a)


@intrinsic
def transpose(_: Any, source: Any, start: Any, step: Any, target: Any, to: Any, stride: Any) -> Any:
    """Copy a 16×16 block, with rows at start + i·step, to columns of rows at to + i·stride."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def rows_of(kind: Any, block: Any, top: int, left: int) -> list[Any]:
            array, first, gap = block
            first = builder.add(first, gap.type(left))
            steps = (builder.mul(gap, gap.type(top + i)) for i in range(REGISTER))
            offsets = (builder.add(first, step) for step in steps)
            return [_pointer(context, builder, REGISTER, kind, array, at) for at in offsets]

        for y, x in product(range(0, LANES, REGISTER), repeat=2):
            rows = [builder.load(row, align=4) for row in rows_of(source, values[:3], y, x)]
            for zips in _ZIPS[REGISTER]:
                pairs = zip(rows, rows[REGISTER // 2 :], strict=False)
                rows = [_shuffle(builder, *pair, picks) for pair in pairs for picks in zips]
            for row, pointer in zip(rows, rows_of(target, values[3:], x, y), strict=True):
                builder.store(row, pointer, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


def _define(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take two sets of lanes."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, ab: instruction(builder, *ab)

    @overload(function)
    def pick(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if a == b and isinstance(a, _LanesType) else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


@kernel()
def aligned_zeros(size: int) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no load of lanes straddles two."""
    spare = np.zeros(size + LANES, np.float32)
    first = -np.intp(spare.ctypes.data // 4) % LANES
    return spare[first : first + size]
