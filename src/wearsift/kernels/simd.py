"""A strip of float32 values that numba keeps in vector registers.

The code here is plain LLVM vector arithmetic, which LLVM lowers to AVX-512, AVX2 or NEON alike.
Offsets count floats from the start of a C-contiguous array, and nothing checks them.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = numba.config.CPU_FEATURES
_FEATURES = get_host_cpu_features() if _FEATURES is None else _FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
# Four strips of sums and one of operands must fit the registers: 16 on AVX2, 32 elsewhere.
STRIP = 64 if LANES == 16 else 16
QUARTER = STRIP // 4

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_STRIP = ir.VectorType(_FLOAT, STRIP)
_FUSE = ("contract",)
Lowered = tuple[Any, Callable[..., Any]]


class StripType(types.Type):
    pass


strip = StripType("strip")
register_model(StripType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _STRIP))


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: strip if a == b == strip else None)
    lower_builtin(symbol, strip, strip)(
        lambda _, builder, __, pair: getattr(builder, instruction)(*pair, flags=_FUSE)
    )


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")


def _pick(builder: Any, a: Any, b: Any, positions: Iterable[int]) -> Any:
    chosen = list(positions)
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(chosen))(chosen))


def _repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _pick(builder, single, single, [0] * count)


def _addresser(context: Any, builder: Any, kind: Any, array: Any) -> Callable[[Any, int], Any]:
    """A function from an offset and a length to the address of that vector in the array."""
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"strips live in C-contiguous float32 arrays, not {kind}")
    data = context.make_array(kind)(context, builder, array).data
    return lambda offset, length: builder.bitcast(
        builder.gep(data, [offset]), ir.VectorType(_FLOAT, length).as_pointer()
    )


def _every(builder: Any, offset: Any, stride: Any, count: int) -> list[Any]:
    return [builder.add(offset, builder.mul(stride, stride.type(i))) for i in range(count)]


@intrinsic
def splat(_: Any, value: Any) -> Lowered:
    """A strip of one value."""
    return strip(types.float32), lambda _, builder, __, values: _repeat(builder, values[0], STRIP)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Lowered:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        at = _addresser(context, builder, array, values[0])
        return builder.load(at(values[1], STRIP), align=4)

    return strip(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Lowered:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        at = _addresser(context, builder, array, values[0])
        builder.store(values[2], at(values[1], STRIP), align=4)

    return types.void(array, types.intp, strip), lower


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Lowered:
    """Start to bring a cache line in."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _addresser(context, builder, array, values[0])(values[1], 1)
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(hint, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(array, types.intp), lower


@intrinsic
def where_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Lowered:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", values[0], _STRIP(None)), *values[1:])

    return strip(strip, strip, strip), lower


@intrinsic
def load_quarters(_: Any, array: Any, offset: Any, stride: Any) -> Lowered:
    """Four quarter strips that lie `stride` apart, side by side. Stride 0 repeats one."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        at = _addresser(context, builder, array, values[0])
        a, b, c, d = (
            builder.load(at(i, QUARTER), align=4) for i in _every(builder, values[1], values[2], 4)
        )
        half = range(2 * QUARTER)
        return _pick(builder, _pick(builder, a, b, half), _pick(builder, c, d, half), range(STRIP))

    return strip(array, types.intp, types.intp), lower


@intrinsic
def store_quarter_sums(_: Any, array: Any, offset: Any, stride: Any, strips: Any) -> Lowered:
    """Sum each quarter of four strips, and store the 4 x 4 sums in rows `stride` apart."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        at = _addresser(context, builder, array, values[0])
        parts = [
            _pick(builder, whole, whole, range(start, start + QUARTER))
            for whole in cgutils.unpack_tuple(builder, values[3])
            for start in range(0, STRIP, QUARTER)
        ]
        # Each round halves the parts by adding neighbours, and keeps the sums in order.
        evens, odds = range(0, 2 * QUARTER, 2), range(1, 2 * QUARTER, 2)
        while len(parts) * QUARTER > 16:
            parts = [
                builder.fadd(_pick(builder, a, b, evens), _pick(builder, a, b, odds))
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        rows = [_pick(builder, p, p, range(i, i + 4)) for p in parts for i in range(0, QUARTER, 4)]
        for row, start in zip(rows, _every(builder, values[1], values[2], 4), strict=True):
            builder.store(row, at(start, 4), align=4)

    return types.void(array, types.intp, types.intp, strips), lower


@intrinsic
def transpose_block(
    _: Any, source: Any, starts: Any, column: Any, present: Any, target: Any, offset: Any, room: Any
) -> Lowered:
    """Turn a LANES x LANES block of `source`, whose rows begin at `starts + column`, into strips.

    Columns from `present` on are read as 0, and those from `room` on are not written.
    """

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        read = _addresser(context, builder, source, values[0])
        write = _addresser(context, builder, target, values[4])
        begins = context.make_array(starts)(context, builder, values[1]).data
        column, present, offset, room = (values[i] for i in (2, 3, 5, 6))
        vector, lanes = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INDEX, LANES)
        limit = _repeat(builder, builder.trunc(present, _INDEX), LANES)
        mask = builder.icmp_signed("<", lanes(list(range(LANES))), limit)
        masked_load = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(vector, [vector.as_pointer(), _INDEX, mask.type, vector]),
            f"llvm.masked.load.v{LANES}f32.p0",
        )
        rows = []
        for i in range(LANES):
            start = builder.add(builder.load(builder.gep(begins, [_INDEX(i)])), column)
            rows.append(
                builder.call(masked_load, [read(start, LANES), _INDEX(4), mask, vector(None)])
            )
        half = LANES // 2
        for _ in range(half.bit_length()):  # log2(LANES) perfect shuffles transpose a square
            rows = [
                _pick(builder, a, b, (first + i // 2 + i % 2 * LANES for i in range(LANES)))
                for a, b in zip(rows[:half], rows[half:], strict=True)
                for first in (0, half)
            ]
        for i, start in enumerate(_every(builder, offset, offset.type(STRIP), LANES)):
            with builder.if_then(builder.icmp_signed(">", room, room.type(i // 4 * 4))):
                builder.store(rows[i], write(start, LANES), align=4)

    index = types.intp
    return types.void(source, starts, index, index, target, index, index), lower
