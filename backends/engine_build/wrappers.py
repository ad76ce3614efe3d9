"""What the library exports: built-in functions for Python, callbacks for PortAudio, and its manifest."""

import ctypes
import typing
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from ecs_audio_backends.engine import dialect
from ecs_audio_backends.library import symbol

from .lowering import DialectError, Logic, call, lower
from .primitives import BYTES, F64, I32, I64, VOID, RowType, SpanType, call_python, make_span, python_name

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_METH_FASTCALL = 0x80
# Py_buffer: buf, obj, len, itemsize, and six words more.
_BUFFER = ir.LiteralStructType([BYTES, BYTES, I64, I64, ir.ArrayType(I64, 6)])
_PA_CONTINUE = 0
_PA_ABORT = 2


def _parameters(function: Logic) -> tuple[dict[str, Any], Any]:
    """Numba's type for each parameter, and the annotation of the result."""
    hints = typing.get_type_hints(function)
    code = function.__code__
    kinds = {}
    for name in code.co_varnames[: code.co_argcount]:
        hint = hints.get(name)
        if hint in _NUMBERS:
            kinds[name] = _NUMBERS[hint]
        elif hint in dialect.SPAN_ITEMS:
            kinds[name] = SpanType(dialect.SPAN_ITEMS[hint])
        elif hint in dialect.ROWS:
            kinds[name] = RowType(hint)
        else:
            raise DialectError(f"{function.__name__} cannot take {name}: {hint}")
    if hints.get("return") not in (*_NUMBERS, type(None)):
        raise DialectError(f"{function.__name__} must be annotated to return int, float, bool or None")
    return kinds, hints["return"]


class _Method:
    """Writes the body of one METH_FASTCALL function."""

    def __init__(self, module: Any, name: str) -> None:
        self.function = ir.Function(module, ir.FunctionType(BYTES, [BYTES, BYTES.as_pointer(), I64]), name)
        self.function.linkage = "internal"
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self._buffer = self.builder.alloca(_BUFFER)
        self.lookup = partial(python_name, self.builder)
        self.python = partial(call_python, self.builder)

    def text(self, text: str) -> Any:
        return cpu_target.target_context.insert_const_string(self.builder.module, text)

    def require(self, actual: Any, expected: Any, message: str | None = None) -> None:
        """Otherwise raises a TypeError, or with no message passes on the error that is set."""
        with cgutils.if_unlikely(self.builder, self.builder.icmp_unsigned("!=", actual, expected)):
            if message:
                self.python("PyErr_SetString", VOID, self.lookup("TypeError"), self.text(message))
            self.builder.ret(BYTES(None))

    def unbox(self, value: Any, kind: Any, name: str) -> Any:
        builder = self.builder
        if isinstance(kind, RowType | SpanType):
            # The caller holds the object, and the GIL, until the call is over.
            self.require(self.python("PyObject_GetBuffer", I32, value, self._buffer, I32(0)), I32(0))
            address, size, item_size = (
                builder.load(cgutils.gep_inbounds(builder, self._buffer, 0, n)) for n in (0, 2, 3)
            )
            self.python("PyBuffer_Release", VOID, self._buffer)
            if isinstance(kind, RowType):
                self.require(size, I64(ctypes.sizeof(kind.cls)), f"{name} must be a {kind.cls.__name__}")
                return address
            self.require(item_size, I64(kind.item_size), f"{name} must be an array of {kind.item}")
            return make_span(builder, address, builder.udiv(size, I64(kind.item_size)))
        if kind == types.float64:
            number = self.python("PyFloat_AsDouble", F64, value)
            suspect = builder.fcmp_ordered("==", number, F64(-1))
        else:
            number = self.python(
                *(("PyLong_AsLongLong", I64) if kind == types.int64 else ("PyObject_IsTrue", I32)), value
            )
            suspect = builder.icmp_signed("==", number, number.type(-1))
        with cgutils.if_unlikely(builder, suspect):
            self.require(self.python("PyErr_Occurred", BYTES), BYTES(None))
        return cgutils.is_not_null(builder, number) if kind == types.boolean else number

    def box(self, value: Any, kind: Any, hint: Any) -> Any:
        if hint not in _NUMBERS:
            self.python("Py_IncRef", VOID, self.lookup("None"))
            return self.lookup("None")
        value = cpu_target.target_context.cast(self.builder, value, kind, _NUMBERS[hint])
        if hint is bool:
            return self.python("PyBool_FromLong", BYTES, self.builder.zext(value, I64))
        return self.python("PyLong_FromLongLong" if hint is int else "PyFloat_FromDouble", BYTES, value)


def _unbox_arguments(method: _Method, name: str, kinds: dict[str, Any]) -> list[Any]:
    """A function may be bound to its first row. Its `self` is then that row's address, and it is given the rest."""
    builder = method.builder
    bound_to, given, count = method.function.args
    is_bound = cgutils.is_not_null(builder, bound_to)
    skipped = builder.zext(is_bound, I64)
    method.require(builder.add(count, skipped), I64(len(kinds)), f"{name} takes {len(kinds)} arguments")

    def argument(index: int) -> Any:
        parameter, kind = list(kinds.items())[index]
        return method.unbox(builder.load(builder.gep(given, [builder.sub(I64(index), skipped)])), kind, parameter)

    if not isinstance(next(iter(kinds.values()), None), RowType):
        return [argument(index) for index in range(len(kinds))]
    row = cgutils.alloca_once(builder, BYTES)
    with builder.if_else(is_bound) as (bound, unbound):
        with bound:
            builder.store(builder.inttoptr(method.python("PyLong_AsLongLong", I64, bound_to), BYTES), row)
        with unbound:
            builder.store(argument(0), row)
    return [builder.load(row), *(argument(index) for index in range(1, len(kinds)))]


def add_entry(module: Any, function: Logic, windows: bool) -> None:
    """Exports a PyMethodDef."""
    kinds, result = _parameters(function)
    callee = lower(function, tuple(kinds.values()))
    method = _Method(module, symbol(function) + "_method")
    value = call(method.builder, callee, _unbox_arguments(method, function.__name__, kinds))
    method.builder.ret(method.box(value, callee.signature.return_type, result))
    fields = method.text(function.__name__), method.function, I32(_METH_FASTCALL), BYTES(None)
    definition = cgutils.global_constant(module, symbol(function), ir.Constant.literal_struct(fields), "")
    definition.storage_class = "dllexport" * windows


def add_callback(module: Any, function: Logic, windows: bool) -> None:
    """Exports a PaStreamCallback."""
    long = I32 if windows else I64
    kind = ir.FunctionType(I32, [I64, I64, long, F64.as_pointer(), long, BYTES])
    exported = ir.Function(module, kind, symbol(function))
    exported.linkage = "dllexport" * windows
    builder = ir.IRBuilder(exported.append_basic_block())
    input, output, frames, times, flags, user_data = exported.args
    now, dac_time = (builder.load(builder.gep(times, [I64(index)])) for index in (1, 2))
    arguments = user_data, input, output, builder.zext(frames, I64), builder.zext(flags, I64), dac_time, now
    ends = call(builder, lower(function, tuple(_parameters(function)[0].values())), arguments)
    builder.ret(builder.select(ends, I32(_PA_ABORT), I32(_PA_CONTINUE)))
