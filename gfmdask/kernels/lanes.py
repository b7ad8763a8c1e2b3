"""Two types that numba lacks: a vector of 16 floats, and a bare pointer to load it from.

A Gaussian covers a few bins, too few for the compiler to vectorise a loop over them. `Lanes`
is LLVM's own vector type, so it is one register on AVX-512, two on AVX2 and four on Arm. It
takes + - * / with its like and with numbers, and its sums have one fixed order.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16
TILE = WIDTH * WIDTH

Lanes = Any
Pointer = Any
"""Indexed like an array, but passed in one word, with no length and no reference count."""

intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic
"""Kernels call these without their first parameter, which is numba's."""

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_WORDS = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _LanesType("Lanes")


def _shuffle(builder: Any, a: Any, b: Any, order: Any) -> Any:
    return builder.shuffle_vector(a, b, _WORDS([int(lane) for lane in order]))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return lower


def _define_operator(instruction: str, *functions: Any) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for function in functions:
        type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
            lower_builtin(function, *kinds)(lower)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        for half in 8, 4, 2, 1:
            a = combine(builder, a, _shuffle(builder, a, a, (i ^ half for i in range(WIDTH))))
        return builder.extract_element(a, ir.IntType(32)(0))

    return _lowering(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(values[0], [index]), _FLOATS.as_pointer())


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The first element of a contiguous array, which the caller must keep alive."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), lower


@intrinsic
def advanced(_: Any, start: Any, count: Any) -> Any:
    """The pointer `count` elements further on."""
    return start(start, types.intp), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


@intrinsic
def load(_: Any, source: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(types.CPointer(types.float32), index), lower


@intrinsic
def store(_: Any, target: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _as_lanes(context, builder, values[2], value)
        builder.store(lanes, _address(context, builder, signature, values), align=4)

    return types.void(types.CPointer(types.float32), index, value), lower


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _LANES(number), _lowering(lambda builder, a: a)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ... 15."""
    return _LANES(), lambda *_: _FLOATS([float(lane) for lane in range(WIDTH)])


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _LANES(a, b, then, otherwise), _lowering(_less)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane; `b` where either is NaN."""
    return _LANES(a, b), _lowering(lambda builder, a, b: _less(builder, a, b, a, b))


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater in each lane; `b` where either is NaN."""
    return _LANES(a, b), _lowering(lambda builder, a, b: _less(builder, b, a, a, b))


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
        return builder.call(root, [a])

    return _LANES(a), _lowering(emit)


@intrinsic
def total(_: Any, a: Any) -> Any:
    return types.float32(a), _reduction(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def least(_: Any, a: Any) -> Any:
    return types.float32(a), _reduction(lambda builder, a, b: _less(builder, a, b, a, b))


@intrinsic
def totals(_: Any, source: Any, index: Any) -> Any:
    """The sums of 16 consecutive vectors, one in each lane, for the cost of four lone sums."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, signature, values)
        rows = [builder.load(cgutils.gep(builder, first, i), align=4) for i in range(WIDTH)]
        while len(rows) > 1:
            rows = [
                builder.fadd(*(_shuffle(builder, a, b, range(i, 2 * WIDTH, 2)) for i in (0, 1)))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows[0]

    return _LANES(types.CPointer(types.float32), index), lower


@intrinsic
def as_exponent(_: Any, a: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of `a`."""

    def emit(builder: Any, a: Any) -> Any:
        words = builder.shl(builder.bitcast(a, _WORDS), _WORDS([23] * WIDTH))
        return builder.bitcast(words, _FLOATS)

    return _LANES(a), _lowering(emit)


@intrinsic
def split_float(_: Any, a: Any) -> Any:
    """m in [√½, √2) and the whole number e, such that a = m 2^e, for normal a > 0."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        root_half, places = _WORDS([0x3F3504F3] * WIDTH), _WORDS([23] * WIDTH)
        words = builder.bitcast(values[0], _WORDS)
        exponent = builder.ashr(builder.sub(words, root_half), places)
        mantissa = builder.bitcast(builder.sub(words, builder.shl(exponent, places)), _FLOATS)
        parts = mantissa, builder.sitofp(exponent, _FLOATS)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_LANES, 2)(a), lower
