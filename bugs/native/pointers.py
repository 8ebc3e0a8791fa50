"""The few things that compiled code needs and Numba's Python lacks: pointer arithmetic, casts, indirect calls."""

from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument

Floats = Any  # a pointer to float64
Ints = Any  # a pointer to int32

INT64 = ir.IntType(64)


@intrinsic
def at(_: Any, base: Any, offset: Any) -> Any:
    """The pointer to `base[offset]`, for a pointer or a flat array."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = context.make_array(base)(context, builder, args[0]).data if isinstance(base, types.Array) else args[0]
        return builder.gep(start, [context.cast(builder, args[1], offset, types.int64)])

    return types.CPointer(base.dtype)(base, offset), codegen


@intrinsic
def load_address(_: Any, pointer: Any) -> Any:
    """The 64-bit address stored at a pointer of any type."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], INT64.as_pointer()), align=4)

    return types.int64(pointer), codegen


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(types.int64), codegen


@intrinsic
def call(_: Any, address: Any, memory: Any, row: Any) -> Any:
    """Call the kernel at `address`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [args[1].type, args[2].type])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(types.int64, memory, row), codegen


@intrinsic
def call_with(_: Any, address: Any, argument: Any) -> Any:
    """Call the C function at `address`, from one 64-bit word to another."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.call(builder.inttoptr(args[0], ir.FunctionType(INT64, [INT64]).as_pointer()), args[1:])

    return types.int64(types.int64, types.int64), codegen


@intrinsic
def to_bits(_: Any, number: Any) -> Any:
    return types.int64(types.float64), lambda _c, builder, _s, args: builder.bitcast(args[0], INT64)


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _c, builder, _s, args: builder.bitcast(args[0], ir.DoubleType())
