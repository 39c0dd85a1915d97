"""Vectors of fixed length for the compiled loops, which numba lacks.

They are plain LLVM vectors, which compile to whatever the processor has (AVX-512, AVX2 or NEON).
A loop over lanes would keep its running sums in memory, and often is not vectorised at all.
Arrays are C-contiguous and indexed as if flat. A number beside a vector fills every lane.
"""

import operator
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

_numba: Any = extending
_tools: Any = cgutils
_intrinsic: Callable[[Callable[..., Any]], Any] = _numba.intrinsic(prefer_literal=True)
_INT32 = ir.IntType(32)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, or every load from it would touch two."""
    room = np.zeros(prod(shape) + 64, dtype)
    skip = -room.ctypes.data % 64 // room.itemsize
    return room[skip : skip + prod(shape)].reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.real = isinstance(dtype, types.Float)
        bits = 1 if dtype == types.boolean else dtype.bitwidth
        lane = (
            (ir.DoubleType() if bits == 64 else ir.FloatType()) if self.real else ir.IntType(bits)
        )
        self.ir = ir.VectorType(lane, lanes)
        self.suffix = f"v{lanes}{'f' if self.real else 'i'}{bits}"
        super().__init__(f"Vector({dtype}, {lanes})")


_numba.register_model(Vector)(lambda dmm, kind: _numba.models.PrimitiveModel(dmm, kind, kind.ir))


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(_tools.get_or_insert_function(builder.module, shape, name), values)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, target: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), target.as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    number = context.cast(builder, value, given, kind.dtype)
    one = builder.insert_element(ir.Constant(kind.ir, None), number, _INT32(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT32, kind.lanes), None))


def _lanewise(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Let `function(vector, vector or number)` stand for `emit(builder, kind, left, right)`."""

    def typer(left: Any, right: Any) -> Vector | None:
        if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
            return Vector(types.boolean, left.lanes) if compares else left
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, given = signature.args
        return emit(builder, kind, values[0], _spread(context, builder, values[1], given, kind))

    _numba.type_callable(function)(lambda _: typer)
    _numba.lower_builtin(function, Vector, types.Any)(lower)


def _compare(sign: str, builder: Any, kind: Vector, left: Any, right: Any) -> Any:
    if kind.real:
        return builder.fcmp_ordered(sign, left, right)
    return (builder.icmp_signed if kind.dtype.signed else builder.icmp_unsigned)(sign, left, right)


def _arithmetic(name: str, builder: Any, kind: Vector, left: Any, right: Any) -> Any:
    """Unsigned sums stop at the largest that a lane holds, and their differences at 0."""
    if kind.real or kind.dtype.signed:
        return getattr(builder, "f" * kind.real + name)(left, right)
    return _llvm(builder, f"llvm.u{name}.sat.{kind.suffix}", kind.ir, left, right)


def _pick(sign: str, builder: Any, kind: Vector, left: Any, right: Any) -> Any:
    """Where either is NaN, this gives the right one."""
    return builder.select(_compare(sign, builder, kind, left, right), left, right)


_lanewise(operator.add, partial(_arithmetic, "add"))
_lanewise(operator.sub, partial(_arithmetic, "sub"))
_lanewise(operator.mul, partial(_arithmetic, "mul"))
_lanewise(operator.and_, lambda builder, _, left, right: builder.and_(left, right))
_lanewise(operator.or_, lambda builder, _, left, right: builder.or_(left, right))
_lanewise(operator.le, partial(_compare, "<="), compares=True)
_lanewise(operator.gt, partial(_compare, ">"), compares=True)
_lanewise(operator.eq, partial(_compare, "=="), compares=True)
_lanewise(min, partial(_pick, "<"))
_lanewise(max, partial(_pick, ">"))
_lanewise(
    operator.pow,
    lambda builder, kind, *values: _llvm(builder, f"llvm.pow.{kind.suffix}", kind.ir, *values),
)


@_intrinsic
def load(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    kind = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[0], values[1], kind.ir), align=1
        )

    return kind(array, types.int64, lanes), generate


@_intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = _address(context, builder, array, values[0], values[1], vector.ir)
        builder.store(builder.bitcast(values[2], vector.ir), place, align=1)

    return types.void(array, types.int64, vector), generate


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to fetch the cache line of an item, which need not exist."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = _address(context, builder, array, values[0], values[1], ir.IntType(8))
        _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, *map(_INT32, (0, 3, 1)))

    return types.void(array, types.int64), generate


@_intrinsic
def zeros(_: Any, dtype: Any, lanes: Any) -> Any:
    kind = Vector(dtype.dtype, lanes.literal_value)
    return kind(dtype, lanes), lambda *_: ir.Constant(kind.ir, None)


@_intrinsic
def converted(_: Any, vector: Any, dtype: Any) -> Any:
    """Integers as floats, or unsigned ones as wider ones."""
    kind = Vector(dtype.dtype, vector.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        to_float = builder.sitofp if vector.dtype.signed else builder.uitofp
        return (to_float if kind.real else builder.zext)(values[0], kind.ir)

    return kind(vector, dtype), generate


@_intrinsic
def repeated_pair(_: Any, array: Any, at: Any, times: Any) -> Any:
    """Two 16-bit items of an array, over and over."""
    words, kind = (
        Vector(types.uint32, times.literal_value),
        Vector(array.dtype, 2 * times.literal_value),
    )

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pair = builder.load(_address(context, builder, array, values[0], values[1], _INT32))
        return builder.bitcast(_spread(context, builder, pair, types.uint32, words), kind.ir)

    return kind(array, types.int64, times), generate


@_intrinsic
def pair_sums(_: Any, vector: Any) -> Any:
    """The sum of each two unsigned 16-bit lanes."""
    kind = Vector(types.int32, vector.lanes // 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        both = builder.bitcast(values[0], kind.ir)
        low, high = builder.and_(both, kind.ir(0xFFFF)), builder.lshr(both, kind.ir(16))
        return builder.add(low, high)

    return kind(vector), generate


@_intrinsic
def pair_dots(_: Any, left: Any, right: Any) -> Any:
    """The dot product of each two 16-bit lanes, read as signed. x86 has an instruction for it."""
    wide, kind = Vector(types.int32, left.lanes), Vector(types.int32, left.lanes // 2)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        products = builder.mul(*(builder.sext(value, wide.ir) for value in values))
        even, odd = (kind.ir(list(range(first, wide.lanes, 2))) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, p) for p in (even, odd)))

    return kind(left, right), generate


@_intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        filled = _spread(context, builder, values[1], chosen, otherwise)
        return builder.select(values[0], filled, values[2])

    return otherwise(condition, chosen, otherwise), generate


@_intrinsic
def look_up(_: Any, entries: Any, picks: Any) -> Any:
    """`entries[picks]`. A pick must be less than the number of lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = ir.Constant(entries.ir, ir.Undefined)
        for lane in map(_INT32, range(entries.lanes)):
            entry = builder.extract_element(values[0], builder.extract_element(values[1], lane))
            result = builder.insert_element(result, entry, lane)
        return result

    return entries(entries, picks), generate


@_intrinsic
def least_lane(_: Any, vector: Any) -> Any:
    """Which lane is least, to within rounding, among floats of which none is negative."""
    keys = Vector(types.uint64, vector.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # Such floats sort as their bits do. The lowest bits give way to the number of the lane.
        high = builder.and_(builder.bitcast(values[0], keys.ir), keys.ir(-keys.lanes))
        numbered = builder.or_(high, ir.Constant(keys.ir, list(range(keys.lanes))))
        least = _llvm(builder, f"llvm.vector.reduce.umin.{keys.suffix}", keys.ir.element, numbered)
        return builder.and_(least, keys.ir.element(keys.lanes - 1))

    return types.int64(vector), generate


@_intrinsic
def bits(_: Any, condition: Any) -> Any:
    """One bit for each lane, in words of 64."""
    words = Vector(types.uint64, -(-condition.lanes // 64))
    result = types.UniTuple(types.uint64, words.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        number = builder.bitcast(values[0], ir.IntType(condition.lanes))
        packed = builder.bitcast(builder.zext(number, ir.IntType(64 * words.lanes)), words.ir)
        parts = [builder.extract_element(packed, _INT32(word)) for word in range(words.lanes)]
        return context.make_tuple(builder, result, parts)

    return result(condition), generate


@_intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.uint64), generate
