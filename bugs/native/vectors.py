"""Eight floats as one value. LLVM maps them to the machine's vector registers, whatever their width.

Short loops are where the automatic vectoriser gives up, and most of a model's loops are short.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from bugs.native.jit import inline
from bugs.native.pointers import Floats, at, intrinsic

WIDTH = 8
FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
INT32, INT64 = ir.IntType(32), ir.IntType(64)
ZEROS = ir.Constant(FLOATS, [0.0] * WIDTH)

Vector = Any


class VectorType(types.Type):
    pass


VECTOR = VectorType("eight floats")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _lanes(builder: Any, element: Callable[[int], Any]) -> Any:
    vector = ZEROS
    for lane in range(WIDTH):
        vector = builder.insert_element(vector, element(lane), INT32(lane))
    return vector


def _load(builder: Any, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, FLOATS.as_pointer()), align=8)


@intrinsic
def load(_: Any, pointer: Any) -> Any:
    return VECTOR(pointer), lambda _c, builder, _s, args: _load(builder, args[0])


@intrinsic
def store(_: Any, pointer: Any, vector: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.bitcast(args[0], FLOATS.as_pointer()), align=8)

    return types.void(pointer, vector), codegen


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return VECTOR(types.float64), lambda _c, builder, _s, args: _lanes(builder, lambda lane: args[0])


@intrinsic
def gather(_: Any, memory: Any, cells: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def element(lane: int) -> Any:
            return builder.load(builder.gep(args[0], [builder.load(builder.gep(args[1], [INT32(lane)]))]))

        return _lanes(builder, element)

    return VECTOR(memory, cells), codegen


@intrinsic
def shuffle(_: Any, pointer: Any, picks: Any) -> Any:
    """Of the eight floats at `pointer`, lane k takes the one that bits 3k to 3k + 2 of `picks` name."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, word = ir.VectorType(INT64, WIDTH), ir.Constant(ir.VectorType(INT64, WIDTH), None)
        for lane in range(WIDTH):
            word = builder.insert_element(word, args[1], INT32(lane))
        shifted = builder.lshr(word, ir.Constant(kind, [3 * lane for lane in range(WIDTH)]))
        places = builder.and_(shifted, ir.Constant(kind, [WIDTH - 1] * WIDTH))
        if "+avx512f" in context.codegen().magic_tuple()[2]:
            name = "llvm.x86.avx512.permvar.df.512"
            permute = cgutils.get_or_insert_function(builder.module, ir.FunctionType(FLOATS, [FLOATS, kind]), name)
            return builder.call(permute, [_load(builder, args[0]), places])
        return _lanes(
            builder, lambda k: builder.load(builder.gep(args[0], [builder.extract_element(places, INT32(k))]))
        )

    return VECTOR(pointer, types.int64), codegen


@intrinsic
def times(_: Any, a: Any, b: Any) -> Any:
    return VECTOR(a, b), lambda _c, builder, _s, args: builder.fmul(*args)


@intrinsic
def add_product(_: Any, sofar: Any, a: Any, b: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2], flags=["contract"]), flags=["contract"])

    return VECTOR(sofar, a, b), codegen


@intrinsic
def unless_zero(_: Any, test: Any, vector: Any, otherwise: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_unordered("!=", args[0], ZEROS), args[1], args[2])

    return VECTOR(test, vector, otherwise), codegen


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        folded = args[0]
        for half in (4, 2, 1):
            halves = (ir.Constant(ir.VectorType(INT32, half), list(range(first, first + half))) for first in (0, half))
            folded = builder.fadd(*(builder.shuffle_vector(folded, folded, places) for places in halves))
        return builder.extract_element(folded, INT32(0))

    return types.float64(vector), codegen


@intrinsic
def differ(_: Any, a: Any, b: Any) -> Any:
    """In any lane. NaN differs from itself."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("!=", *args), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, ir.IntType(WIDTH)(0))

    return types.boolean(a, b), codegen


@inline
def copy(target: Floats, source: Floats, count: int) -> None:
    """`count` is in whole vectors here and below."""
    for k in range(0, count, WIDTH):
        store(at(target, k), load(at(source, k)))


@inline
def dot(a: Floats, b: Floats, count: int) -> float:
    result = splat(0.0)
    for k in range(0, count, WIDTH):
        result = add_product(result, load(at(a, k)), load(at(b, k)))
    return total(result)
