"""Teaches Numba the dialect: rows, spans, atomics and quads, each lowered to a few LLVM instructions."""

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable

from ecs_audio_backends.engine import dialect
from ecs_audio_backends.engine.dialect import quads
from ecs_audio_backends.library import PYTHON_FUNCTIONS, PYTHON_OBJECTS

I8 = ir.IntType(8)
I32 = ir.IntType(32)
I64 = ir.IntType(64)
F32 = ir.FloatType()
F64 = ir.DoubleType()
VOID = ir.VoidType()
BYTES = I8.as_pointer()
VECTOR = ir.VectorType(F32, 4)
_API_SYMBOL = "ecs_audio_python_api"  # Defined in the manifest, and filled in by the loader.
_API = [*PYTHON_FUNCTIONS, *PYTHON_OBJECTS]


class RowType(types.Type):  # type: ignore[misc]
    """A row, held as its address."""

    def __init__(self, cls: type[dialect.Row]) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__.partition('.engine.')[2]}.{cls.__name__}")


class SpanType(types.Type):  # type: ignore[misc]
    """Rows of one class or numbers of one numpy type, held as an address and a length."""

    def __init__(self, cls: type) -> None:
        if issubclass(cls, dialect.Row):
            self.item = RowType(cls)
            self.item_size = ctypes.sizeof(cls)
        else:
            self.item = numba.from_dtype(np.dtype(cls))
            self.item_size = np.dtype(cls).itemsize
        super().__init__(f"Span({self.item})")


class QuadType(types.Type):  # type: ignore[misc]
    """Four float32 in a vector register."""


FLOATS = SpanType(np.float32)
QUAD = QuadType("Quad")
SPAN = ir.LiteralStructType([BYTES, I64])
for _kind, _llvm in ((RowType, BYTES), (SpanType, SPAN), (QuadType, VECTOR)):
    register_model(_kind)(lambda manager, kind, llvm=_llvm: models.PrimitiveModel(manager, kind, llvm))


def _field_type(row: RowType, name: str) -> Any:
    kind, target, _ = row.cls.layout[name]
    simple = {"int": types.int64, "shared": types.int64, "float": types.float64}
    return simple.get(kind) or (FLOATS if kind == "gains" else SpanType(target) if kind == "span" else RowType(target))


def python_name(builder: Any, name: str) -> Any:
    """The address of one of the interpreter's functions or objects."""
    api = builder.module.globals.get(_API_SYMBOL) or ir.GlobalVariable(builder.module, BYTES, _API_SYMBOL)
    return builder.load(builder.gep(api, [I64(_API.index(name))]))


def call_python(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.bitcast(python_name(builder, name), kind.as_pointer()), arguments)


def _field_address(builder: Any, row: RowType, value: Any, name: str, llvm: Any) -> Any:
    return builder.bitcast(builder.gep(value, [I64(row.cls.layout[name][2])], inbounds=True), llvm.as_pointer())


def make_span(builder: Any, address: Any, length: Any) -> Any:
    return builder.insert_value(builder.insert_value(SPAN(ir.Undefined), address, 0), length, 1)


@infer_getattr
class _RowFields(AttributeTemplate):  # type: ignore[misc]
    key = RowType

    def generic_resolve(self, row: RowType, name: str) -> Any:
        return _field_type(row, name) if name in row.cls.layout else None


def _read_field(context: Any, builder: Any, row: RowType, value: Any, name: str) -> Any:
    kind = row.cls.layout[name][0]
    if kind in ("row", "gains"):
        address = _field_address(builder, row, value, name, I8)
        return address if kind == "row" else make_span(builder, address, I64(dialect.MAX_WIDTH))
    address = _field_address(builder, row, value, name, context.get_value_type(_field_type(row, name)))
    return builder.load_atomic(address, "seq_cst", 8) if kind == "shared" else builder.load(address)


def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    row, given = signature.args
    value = context.cast(builder, arguments[1], given, _field_type(row, name))
    address = _field_address(builder, row, arguments[0], name, value.type)
    if row.cls.layout[name][0] == "shared":
        builder.store_atomic(value, address, "seq_cst", 8)
    else:
        builder.store(value, address)


lower_getattr_generic(RowType)(_read_field)
lower_setattr_generic(RowType)(_write_field)


def _define(function: Any, result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], None]:
    """Gives `function` a native body for arguments of these kinds. `result` is a type, or makes one from theirs."""

    def register(emit: Callable[..., Any]) -> None:
        def resolve(*given: Any) -> Any:
            if len(given) == len(kinds) and all(map(isinstance, given, kinds)):
                return result if isinstance(result, types.Type) else result(*given)
            return None

        typers = (lambda: resolve(), lambda a: resolve(a), lambda a, b: resolve(a, b), lambda a, b, c: resolve(a, b, c))
        type_callable(function)(lambda context: typers[len(kinds)])

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = emit(_Site(context, builder, signature.args, arguments))
            return context.get_dummy_value() if value is None else value

        for choice in itertools.product(*(kind if isinstance(kind, tuple) else [kind] for kind in kinds)):
            lower_builtin(function, *choice)(lower)

    return register


class _Site:
    """One call that is being lowered."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.context = context
        self.builder = builder
        self.kinds = kinds
        self.values = values

    def cast(self, index: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[index], self.kinds[index], kind)

    def length(self, index: int = 0) -> Any:
        return self.builder.extract_value(self.values[index], 1)

    def item(self, llvm: Any, index: Any = None, count: Any = None, checked: bool = True) -> Any:
        """The address of `count` items in the span that is the first argument."""
        builder = self.builder
        index = self.cast(1, types.int64) if index is None else index
        if checked and numba.config.BOUNDSCHECK:
            end = builder.add(index, I64(1) if count is None else count)
            outside = builder.or_(
                builder.icmp_unsigned(">", index, end), builder.icmp_unsigned(">", end, self.length())
            )
            with cgutils.if_unlikely(builder, outside):
                self._abort(f"The engine went out of bounds in {self.context.fndesc.qualname}.")
        stride = ir.ArrayType(I8, self.kinds[0].item_size).as_pointer()
        items = builder.bitcast(builder.extract_value(self.values[0], 0), stride)
        return builder.bitcast(builder.gep(items, [index], inbounds=checked), llvm.as_pointer())

    def _abort(self, message: str) -> None:
        text = self.context.insert_const_string(self.builder.module, message)
        for name, result, arguments in ("puts", I32, [text]), ("fflush", I32, [BYTES(None)]), ("abort", VOID, []):
            kind = ir.FunctionType(result, [BYTES] * len(arguments))
            self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)

    def shuffle(self, *picks: int) -> Any:
        return self.builder.shuffle_vector(*self.values, ir.Constant(ir.VectorType(I32, 4), picks))


Integer = types.Integer
Number = types.Number
_define(len, types.int64, SpanType)(lambda site: site.length())
_define(operator.is_, types.boolean, RowType, RowType)(lambda site: site.builder.icmp_unsigned("==", *site.values))
_define(operator.is_not, types.boolean, RowType, RowType)(lambda site: site.builder.icmp_unsigned("!=", *site.values))


@_define(operator.getitem, lambda span, index: span.item, SpanType, Integer)
def _get_item(site: _Site) -> Any:
    item = site.kinds[0].item
    return (
        site.item(I8) if isinstance(item, RowType) else site.builder.load(site.item(site.context.get_value_type(item)))
    )


@_define(operator.getitem, lambda span, ends: span, SpanType, types.SliceType)
def _get_slice(site: _Site) -> Any:
    """Both ends must be given, and must lie within the span."""
    ends = site.context.make_helper(site.builder, site.kinds[1], site.values[1])
    count = site.builder.sub(ends.stop, ends.start)
    return make_span(site.builder, site.item(I8, ends.start, count), count)


@_define(operator.setitem, types.none, SpanType, Integer, (Number, types.Boolean))
def _set_item(site: _Site) -> None:
    value = site.cast(2, site.kinds[0].item)
    site.builder.store(value, site.item(value.type))


@_define(dialect.copy_row, types.none, RowType, RowType)
def _copy_row(site: _Site) -> None:
    """Inline, as a call would cost as much as the copy."""
    arguments = [*site.values, I64(ctypes.sizeof(site.kinds[0].cls)), cgutils.false_bit]
    kind = ir.FunctionType(VOID, [argument.type for argument in arguments])
    site.builder.call(
        cgutils.get_or_insert_function(site.builder.module, kind, "llvm.memcpy.inline.p0.p0.i64"), arguments
    )


@_define(dialect.copy, types.none, SpanType, SpanType)
def _copy(site: _Site) -> None:
    source = site.builder.extract_value(site.values[1], 0)
    cgutils.raw_memmove(
        site.builder, site.item(I8, I64(0), site.length(1)), source, site.length(1), site.kinds[0].item_size
    )


@_define(dialect.clear, types.none, SpanType)
def _clear(site: _Site) -> None:
    cgutils.memset(
        site.builder,
        site.builder.extract_value(site.values[0], 0),
        site.builder.mul(site.length(), I64(site.kinds[0].item_size)),
        0,
    )


for _operator, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_operator, QUAD, QuadType, QuadType)(
        lambda site, name=_instruction: getattr(site.builder, name)(*site.values, flags=["contract"])
    )
_define(operator.getitem, types.float32, QuadType, Integer)(lambda site: site.builder.extract_element(*site.values))
_define(quads.evens, QUAD, QuadType, QuadType)(lambda site: site.shuffle(0, 2, 4, 6))
_define(quads.lows, QUAD, QuadType, QuadType)(lambda site: site.shuffle(0, 1, 4, 5))
_define(quads.highs, QUAD, QuadType, QuadType)(lambda site: site.shuffle(2, 3, 6, 7))
_define(quads.odds, QUAD, QuadType, QuadType)(lambda site: site.shuffle(1, 3, 5, 7))
_define(quads.zip_lows, QUAD, QuadType, QuadType)(lambda site: site.shuffle(0, 4, 1, 5))
_define(quads.shifted, QUAD, QuadType, QuadType)(lambda site: site.shuffle(3, 4, 5, 6))
_define(quads.pair_sums, QUAD, QuadType, QuadType)(
    lambda site: site.builder.fadd(site.shuffle(0, 2, 4, 6), site.shuffle(1, 3, 5, 7))
)
_define(quads.magnitude_bits, types.int32, SpanType, Integer)(
    lambda site: site.builder.and_(site.builder.load(site.item(I32)), I32(0x7FFFFFFF))
)
_define(quads.from_bits, types.float64, Integer)(
    lambda site: site.builder.fpext(site.builder.bitcast(site.cast(0, types.int32), F32), F64)
)


@_define(quads.load, QUAD, SpanType, Integer)
def _load(site: _Site) -> Any:
    if site.kinds[0].item == types.int16:
        shorts = site.builder.load(site.item(ir.VectorType(ir.IntType(16), 4), count=I64(4)), align=2)
        return site.builder.sitofp(shorts, VECTOR)
    return site.builder.load(site.item(VECTOR, count=I64(4)), align=4)


@_define(quads.skip_bytes, FLOATS, SpanType, Integer)
def _skip_bytes(site: _Site) -> Any:
    builder = site.builder
    offset = site.cast(1, types.int64)
    skipped = builder.lshr(offset, I64(2))
    left = builder.select(
        builder.icmp_unsigned("<", skipped, site.length()), builder.sub(site.length(), skipped), I64(0)
    )
    return make_span(builder, builder.gep(builder.extract_value(site.values[0], 0), [offset]), left)


@_define(quads.store, types.none, SpanType, Integer, QuadType)
def _store(site: _Site) -> None:
    site.builder.store(site.values[2], site.item(VECTOR, count=I64(4)), align=4)


def _broadcast(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 4)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(I32, 4), [0] * 4))


_define(quads.splat, QUAD, Number)(lambda site: _broadcast(site.builder, site.cast(0, types.float32)))


@_define(quads.fractions, QUAD, Integer, Integer, Integer)
def _fractions(site: _Site) -> Any:
    builder = site.builder
    position, step, bits = (site.cast(index, types.int32) for index in range(3))
    one = builder.shl(I32(1), bits)
    steps = builder.mul(_broadcast(builder, step), ir.Constant(ir.VectorType(I32, 4), [0, 1, 2, 3]))
    positions = builder.add(_broadcast(builder, position), steps)
    parts = builder.and_(positions, _broadcast(builder, builder.sub(one, I32(1))))
    return builder.fdiv(builder.sitofp(parts, VECTOR), _broadcast(builder, builder.sitofp(one, F32)))


def _prefetch(site: _Site, locality: int) -> None:
    kind = ir.FunctionType(VOID, [BYTES, I32, I32, I32])
    function = cgutils.get_or_insert_function(site.builder.module, kind, "llvm.prefetch.p0")
    site.builder.call(function, [site.item(I8, checked=False), I32(0), I32(locality), I32(1)])


_define(quads.prefetch, types.none, SpanType, Integer)(lambda site: _prefetch(site, 0))
_define(quads.prefetch_far, types.none, SpanType, Integer)(lambda site: _prefetch(site, 1))


_define(dialect.is_null, types.boolean, RowType)(lambda site: cgutils.is_null(site.builder, site.values[0]))


def _call_manifest(site: _Site, name: str, result: Any) -> Any:
    """Calls a function that the manifest defines for each processor."""
    kind = ir.FunctionType(result, [value.type for value in site.values])
    return site.builder.call(cgutils.get_or_insert_function(site.builder.module, kind, name), site.values)


_define(dialect.flush_denormals, types.int64)(lambda site: _call_manifest(site, "ecs_audio_flush_denormals", I64))


@_define(dialect.restore_float_mode, types.none, Integer)
def _restore_float_mode(site: _Site) -> None:
    _call_manifest(site, "ecs_audio_set_float_mode", VOID)


@_define(dialect.floats_at, FLOATS, Integer, Integer)
def _floats_at(site: _Site) -> Any:
    address = site.cast(0, types.int64)
    count = site.cast(1, types.int64)
    count = site.builder.select(cgutils.is_null(site.builder, address), I64(0), count)
    return make_span(site.builder, site.builder.inttoptr(address, BYTES), count)


@lower_builtin(math.pow, types.float64, types.float64)  # type: ignore[untyped-decorator]
def _pow(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """C's own. LLVM takes its intrinsic to be cheap, and would call it even where a branch skips it."""
    kind = ir.FunctionType(F64, [F64] * 2)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, "pow"), values)


def _chooser(comparison: str) -> Callable[..., Any]:
    """`min` or `max` of some numbers. Numba's own are whole functions, which it would compile for each use."""

    def choose(*numbers: float) -> None:
        """Only a name for Numba to know it by."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = choose

        def generic(self, kinds: tuple[Any, ...], keywords: Any) -> Any:
            kind = types.int64 if all(isinstance(kind, Integer) for kind in kinds) else types.float64
            return kind(*[kind] * len(kinds)) if len(kinds) > 1 and not keywords else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compare = builder.icmp_signed if signature.return_type == types.int64 else builder.fcmp_ordered
        return functools.reduce(
            lambda best, value: builder.select(compare(comparison, value, best), value, best), values
        )

    infer_global(choose, types.Function(Template))
    lower_builtin(choose, types.VarArg(Number))(emit)
    return choose


BUILTINS = {"min": _chooser("<"), "max": _chooser(">")}
