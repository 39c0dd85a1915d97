"""The vector operations of the scan, as numba intrinsics.

They are plain LLVM vector code, which compiles to whatever the processor has (AVX-512, AVX2 or
NEON). A loop written in numba would keep its running sums in memory rather than in registers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 128
"""Exemplars in a tile. Rows of this length keep a tile of DNA or protein in the first cache."""
WORD = 64

_intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
_tools: Any = cgutils
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _vector_at(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@_intrinsic
def lanes_within(
    _: Any, tile: Any, base: Any, offsets: Any, first: Any, count: Any, ceiling: Any
) -> Any:
    """Add the rows of `tile` at `base + offsets[first : first + count]`, saturating.

    Returns one bit for each lane whose sum is at most `ceiling`, in words of 64.
    """
    words = types.UniTuple(types.uint64, LANES // WORD)
    signature = words(tile, types.int64, offsets, types.int64, types.int64, tile.dtype)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits = tile.dtype.bitwidth
        vector = ir.VectorType(ir.IntType(bits), LANES)
        add = _tools.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 2), f"llvm.uadd.sat.v{LANES}i{bits}"
        )
        rows = builder.gep(_data(context, builder, tile, arguments[0]), [arguments[1]])
        starts = builder.gep(_data(context, builder, offsets, arguments[2]), [arguments[3]])
        total = _tools.alloca_once(builder, vector)
        builder.store(ir.Constant(vector, None), total)
        with _tools.for_range(builder, arguments[4]) as loop:
            start = builder.zext(builder.load(builder.gep(starts, [loop.index])), _INT64)
            row = builder.load(_vector_at(builder, rows, start, vector), align=1)
            builder.store(builder.call(add, [builder.load(total), row]), total)
        one = builder.insert_element(ir.Constant(vector, None), arguments[5], _INT32(0))
        ceilings = builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT32, LANES), None))
        within = builder.icmp_unsigned("<=", builder.load(total), ceilings)
        masks = []
        for word in range(0, LANES, WORD):
            picks = ir.Constant(ir.VectorType(_INT32, WORD), list(range(word, word + WORD)))
            masks.append(builder.bitcast(builder.shuffle_vector(within, within, picks), _INT64))
        return context.make_tuple(builder, words, masks)

    return signature, generate


@_intrinsic
def look_up_word(
    _: Any, out: Any, at: Any, table: Any, start: Any, symbols: Any, first: Any
) -> Any:
    """`out[at + i] = table[start + symbols[first + i]]` for 64 lanes, every symbol being below 64.

    The table is read 64 entries at a time, so it needs that much room after `start`.
    """
    signature = types.void(out, types.int64, table, types.int64, symbols, types.int64)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def place(kind: Any, argument: int) -> Any:
            vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), WORD)
            data = _data(context, builder, kind, arguments[argument])
            return _vector_at(builder, data, arguments[argument + 1], vector)

        entries = builder.load(place(table, 2), align=1)
        picks = builder.load(place(symbols, 4), align=1)
        result = ir.Constant(entries.type, ir.Undefined)
        for lane in map(_INT32, range(WORD)):
            entry = builder.extract_element(entries, builder.extract_element(picks, lane))
            result = builder.insert_element(result, entry, lane)
        builder.store(result, place(out, 0), align=1)

    return signature, generate


@_intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.uint64), generate
