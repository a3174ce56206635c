"""Sixteen float32 values that kernels treat as one number.

LLVM maps them onto whatever vector registers the CPU has. Unlike a loop left to its vectorizer,
they cannot fall back to scalar code, and they fix the order of every sum. Offsets count elements
of a C-contiguous float32 array, whatever its shape, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from wold_index.compiled import kernel

# numba's annotations describe how an intrinsic is defined, not how kernels call it.
intrinsic: Any = extending.intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _VECTOR)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), LANES), picks)
    )


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The sixteen elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=4)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Overwrite the sixteen elements from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES), emit


@intrinsic
def accumulate(_: Any, array: Any, offset: Any, step: Any, terms: Any) -> Any:
    """Add each of a tuple of lanes to the elements from offset + i·step on.

    A loop over a long tuple is not unrolled, and picks each term through a table of jumps.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for i in range(len(terms)):
            at = builder.add(values[1], builder.mul(values[2], values[2].type(i)))
            pointer = _pointer(context, builder, array, values[0], at)
            term = builder.extract_value(values[3], i)
            builder.store(builder.fadd(builder.load(pointer, align=4), term), pointer, align=4)

    return types.void(array, types.intp, types.intp, terms), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _LANES(types.float32), emit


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


def _each_lane(name: str, operands: int = 1) -> tuple[Any, Callable[..., Any]]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * operands)
        function = builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f32", fnty=kind)
        return builder.call(function, values)

    return _LANES(*[_LANES] * operands), emit


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once where the CPU can.

    Left to choose what to fuse, LLVM chooses differently for fresh and for cached kernels.
    """
    return _each_lane("fmuladd", 3)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    """`np.sqrt(lanes)`."""
    return _each_lane("sqrt")


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    """`np.abs(lanes)`."""
    return _each_lane("fabs")


@intrinsic
def at_least(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit set for each lane in which a ≥ b."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *values), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_LANES, _LANES), emit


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
        def rows_of(array_type: Any, array: Any, first: Any, gap: Any) -> list[Any]:
            offsets = [builder.add(first, builder.mul(gap, gap.type(i))) for i in range(LANES)]
            return [_pointer(context, builder, array_type, array, at) for at in offsets]

        rows = [builder.load(row, align=4) for row in rows_of(source, *values[:3])]
        zips = [[half + i // 2 + LANES * (i % 2) for i in range(LANES)] for half in (0, 8)]
        for _round in range(4):  # four perfect shuffles of 16 rows are a transposition
            rows = [_shuffle(builder, rows[i], rows[i + 8], z) for i in range(8) for z in zips]
        for row, pointer in zip(rows, rows_of(target, *values[3:]), strict=True):
            builder.store(row, pointer, align=4)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), emit


def _define(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take two sets of lanes."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _LANES(a, b), lambda context, builder, signature, ab: instruction(builder, *ab)

    @overload(function)
    def pick(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda a, b: apply(a, b)) if a == b == _LANES else None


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
