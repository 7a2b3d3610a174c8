"""Vectors of unsigned integers for kernels, and a few instructions that Numba has no word for.

All of it is LLVM's portable IR, which becomes AVX-512, AVX2, SSE or NEON as the processor allows. Lanes
take `+ - & | ^ << == >=`, `min` and `max`; a scalar on the right is broadcast, and narrower lanes there are
widened. Nothing checks bounds, so each array that is read this way ends in `PADDING` spare elements.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LINE = 16  # 32-bit words in a cache line
PADDING = 64
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int, count: int) -> None:
        self.bits, self.count = bits, count
        super().__init__(f"Lanes({count} x u{bits})")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(self.bits), self.count)


register_model(Lanes)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, lanes.vector))


def _instruction(define: Callable[..., Any]) -> Any:
    """An intrinsic from a function of Numba types that gives the result's type and `emit(builder, *values)`.

    Each array argument reaches `emit` as a pointer to its first element.
    """

    def typed(context: Any, *kinds: Any) -> Any:
        result, emit = define(*kinds)

        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else emitted

        return result(types.StarArgTuple.from_types(kinds)), generate

    typed.__name__, typed.__doc__ = define.__name__, define.__doc__
    return intrinsic(prefer_literal=True)(typed)


def _resize(builder: Any, value: Any, bits: int) -> Any:
    """An integer cut or zero-extended to so many bits."""
    return (builder.trunc if value.type.width > bits else builder.zext)(value, ir.IntType(bits))


def _address(builder: Any, array: Any, index: Any, pointee: Any) -> Any:
    return builder.bitcast(builder.gep(array, [_resize(builder, index, 64)]), pointee.as_pointer())


def _as_lanes(builder: Any, value: Any, lanes: Lanes) -> Any:
    if isinstance(value.type, ir.VectorType):
        return builder.zext(value, lanes.vector)
    first = builder.insert_element(lanes.vector(None), _resize(builder, value, lanes.bits), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes.count)(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


@_instruction
def per_lines(array: Any, lines: Any) -> Any:
    """The array's elements in so many cache lines, as a constant."""
    count = lines.literal_value * LINE * 32 // array.dtype.bitwidth
    return types.literal(count), lambda b, *_: _I64(count)


@_instruction
def load(array: Any, start: Any, count: Any) -> Any:
    """`array[start:start + count]`, for a constant count."""
    lanes = Lanes(array.dtype.bitwidth, count.literal_value)
    return lanes, lambda b, array, start, _: b.load(_address(b, array, start, lanes.vector), align=1)


@_instruction
def load_bits(array: Any, start: Any) -> Any:
    """The 64 bits from `array[start]` on, one to a lane."""
    lanes = Lanes(1, 64)
    return lanes, lambda b, array, start: b.bitcast(
        b.load(_address(b, array, start, _I64), align=1), lanes.vector
    )


@_instruction
def store(array: Any, start: Any, values: Any) -> Any:
    lanes = Lanes(array.dtype.bitwidth, values.count)
    return types.none, lambda b, array, start, values: b.store(
        _as_lanes(b, values, lanes), _address(b, array, start, lanes.vector), align=1
    )


@_instruction
def zeros(bits: Any, count: Any) -> Any:
    lanes = Lanes(bits.literal_value, count.literal_value)
    return lanes, lambda b, *_: lanes.vector(None)


@_instruction
def pair(first: Any, second: Any) -> Any:
    """Two 64-bit integers as lanes."""
    lanes = Lanes(64, 2)
    return lanes, lambda b, first, second: b.insert_element(_as_lanes(b, second, lanes), first, _I32(0))


@_instruction
def signed_product(values: Any, factor: Any) -> Any:
    """Each lane times a scalar, all read as signed, in 64 bits."""
    wide = Lanes(64, values.count)
    return wide, lambda b, x, y: b.mul(b.sext(x, wide.vector), b.sext(_as_lanes(b, y, values), wide.vector))


@_instruction
def bit_mask(flags: Any) -> Any:
    """The result of a comparison as an integer, with a bit for each lane."""
    return types.int64, lambda b, values: _resize(b, b.bitcast(values, ir.IntType(flags.count)), 64)


@_instruction
def lowest_bit(word: Any) -> Any:
    """The number of the lowest bit that is set, or 64."""
    return types.int64, lambda b, word: b.cttz(word, cgutils.false_bit)


@_instruction
def count_bits(word: Any) -> Any:
    return types.int64, lambda b, word: b.ctpop(word)


@_instruction
def prefetch(array: Any, index: Any) -> Any:
    """Start fetching the cache line of `array[index]`, which need not exist."""
    for_reading, keep, as_data = _I32(0), _I32(3), _I32(1)
    return types.none, lambda b, array, index: _call(
        b,
        "llvm.prefetch.p0",
        ir.VoidType(),
        _address(b, array, index, ir.IntType(8)),
        for_reading,
        keep,
        as_data,
    )


def _across(name: str) -> Any:
    """The least or greatest lane as an unsigned number, which is then read as a signed one."""

    def reduce(lanes: Any) -> Any:
        function = f"llvm.vector.reduce.{name}.v{lanes.count}i{lanes.bits}"
        return types.int64, lambda b, values: b.sext(_call(b, function, lanes.vector.element, values), _I64)

    return _instruction(reduce)


def _define_operator(symbol: Any, emit: Callable[..., Any], bits: int | None = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        return Lanes(bits or left.bits, left.count) if isinstance(left, Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], _as_lanes(builder, values[1], signature.args[0]))

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, Lanes, types.Any)(generate)


least, greatest = _across("umin"), _across("umax")

_define_operator(min, lambda b, x, y: b.select(b.icmp_unsigned("<", x, y), x, y))
_define_operator(max, lambda b, x, y: b.select(b.icmp_unsigned(">", x, y), x, y))
_define_operator(operator.add, ir.IRBuilder.add)
_define_operator(operator.sub, ir.IRBuilder.sub)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.xor, ir.IRBuilder.xor)
_define_operator(operator.lshift, ir.IRBuilder.shl)
_define_operator(operator.eq, lambda b, x, y: b.icmp_unsigned("==", x, y), bits=1)
_define_operator(operator.ge, lambda b, x, y: b.icmp_unsigned(">=", x, y), bits=1)
