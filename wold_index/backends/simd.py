"""Vector operations that LLVM's auto-vectorizer does not find, written in portable LLVM IR.

LLVM splits each vector to fit the machine: AVX-512, AVX2, SSE or NEON. Arrays are C-contiguous,
and offsets count elements from an array's start.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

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
