"""Vector operations that LLVM's auto-vectorizer does not find, written in portable LLVM IR.

LLVM splits each vector to fit the machine: AVX-512, AVX2, SSE or NEON. Arrays are C-contiguous,
and offsets count elements from an array's start.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument
LANES = 64
BYTE, WORD, INT, LONG = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _load(builder: Any, address: Any, offset: Any, element: Any, lanes: int) -> Any:
    vector = ir.VectorType(element, lanes)
    return builder.load(
        builder.bitcast(builder.gep(address, [offset]), vector.as_pointer()), align=1
    )


def _call(builder: Any, name: str, *values: Any) -> Any:
    """An LLVM intrinsic whose result has the type of its first argument."""
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(lanes))(lanes))


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT(0))
    return _pick(builder, one, one, [0] * lanes)


@intrinsic
def sum_of_gaps(_: Any, values: Any, offset: Any, query: Any, octets: Any) -> Any:
    """Σ |values[offset + j] − query[j]| over j < 8·octets, in float64 and in one fixed order."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = _address(context, builder, values, args[0], args[1])
        target = _address(context, builder, query, args[2], LONG(0))
        doubles = ir.VectorType(ir.DoubleType(), 8)
        total = cgutils.alloca_once_value(builder, doubles(None))
        with cgutils.for_range(builder, args[3]) as loop:
            start = builder.mul(loop.index, LONG(8))
            x = _load(builder, row, start, context.get_data_type(values.dtype), 8)
            x = x if x.type == doubles else builder.fpext(x, doubles)
            gaps = builder.fsub(x, _load(builder, target, start, ir.DoubleType(), 8))
            gaps = _call(builder, "llvm.fabs.v8f64", gaps)
            builder.store(builder.fadd(builder.load(total), gaps), total)
        sums = builder.load(total)
        for step in (1, 2, 4):
            sums = builder.fadd(sums, _pick(builder, sums, sums, (i ^ step for i in range(8))))
        return builder.extract_element(sums, INT(0))

    return types.float64(values, types.int64, query, types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element's cache line in. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INT(0), INT(3), INT(1)])  # to read, to keep, data

    return types.void(array, types.int64), generate


@intrinsic
def lane_bounds(_: Any, block: Any, low: Any, high: Any, query: Any, limit: Any, out: Any) -> Any:
    """The L1 distances from a code to 64 boxes, and a bit mask of those at most `limit`.

    out[lane] = Σ_g max(0, block[low + 64·g + lane] − q[g], q[g] − block[high + 64·g + lane])

    With `high` = `low` the boxes are points. `query` holds each byte of q four times in a uint32.
    Two groups at a time are added in a byte that saturates, which can only lower a bound.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lows, highs = (_address(context, builder, block, args[0], start) for start in args[1:3])
        code = context.make_array(query)(context, builder, args[3])
        octets, words = ir.VectorType(BYTE, LANES), ir.VectorType(WORD, LANES // 2)

        def gaps(group: Any) -> Any:
            q = builder.load(builder.gep(code.data, [group]))
            q = builder.bitcast(_spread(builder, q, LANES // 4), octets)
            start = builder.mul(group, LONG(LANES))
            below = _call(
                builder, "llvm.usub.sat.v64i8", _load(builder, lows, start, BYTE, LANES), q
            )
            above = _call(
                builder, "llvm.usub.sat.v64i8", q, _load(builder, highs, start, BYTE, LANES)
            )
            return builder.or_(below, above)

        # Widening bytes is slow. Instead a word sums even + 256·odd, and another sums odd alone.
        both, odd = (cgutils.alloca_once_value(builder, words(None)) for _ in range(2))
        with cgutils.for_range_slice(builder, LONG(0), code.nitems, LONG(2)) as (group, _):
            pair = gaps(group), gaps(builder.add(group, LONG(1)))
            pair = builder.bitcast(_call(builder, "llvm.uadd.sat.v64i8", *pair), words)
            builder.store(builder.add(builder.load(both), pair), both)
            builder.store(builder.add(builder.load(odd), builder.lshr(pair, words(8))), odd)
        odd = builder.load(odd)
        even = builder.sub(builder.load(both), builder.shl(odd, words(8)))
        sums = _pick(builder, even, odd, (i // 2 + i % 2 * LANES // 2 for i in range(LANES)))

        target = _address(context, builder, out, args[5], LONG(0))
        builder.store(sums, builder.bitcast(target, sums.type.as_pointer()), align=2)
        limits = _spread(builder, builder.trunc(args[4], WORD), LANES)
        return builder.bitcast(builder.icmp_unsigned("<=", sums, limits), LONG)

    offset = types.int64
    return types.int64(block, offset, offset, query, types.int64, out), generate


@intrinsic
def true_lanes(_: Any, flags: Any, offset: Any) -> Any:
    """64 bools as a bit mask."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _load(builder, _address(context, builder, flags, *args), LONG(0), BYTE, LANES)
        return builder.bitcast(builder.icmp_unsigned("!=", lanes, lanes.type(None)), LONG)

    return types.int64(flags, types.int64), generate


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The number of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate
