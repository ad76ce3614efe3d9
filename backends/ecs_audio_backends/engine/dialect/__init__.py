"""The little language that the engine is written in: rows of C memory, and functions that are compiled ahead of time.

A row's annotations give its layout:

    int, float    64 bits
    Shared        an int that crosses threads: whoever sees a new value sees all that was written before it
    Gains         32 float32, inline
    another row   inline; it cannot hold a span, as Python makes a new object each time it is read
    Ref[row]      the address of a row made by `new`, which someone else keeps alive. It is null until it is set
    Floats        address and length of a float32 array
    Shorts        the same, of int16
    Ints, Doubles the same, of int64 and float64. Python reads the field as a memoryview, whose items are plain numbers
    list[row]     address and length of a `table`

The last four are *spans*. Logic can index them, take their `len`, and slice them with both ends given.
"""

import ctypes
import functools
import operator
import typing
import weakref
from collections.abc import Callable, MutableSequence
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
AnyRow = TypeVar("AnyRow", bound="Row")

MAX_WIDTH = 32  # For both channels of a wide voice, on an ambisonic bus.
_CACHE_LINE = 64
_LONG_ROW = 4 * _CACHE_LINE
Floats = NDArray[np.float32]
Shorts = NDArray[np.int16]
Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]
Gains = Annotated[MutableSequence[float], "inline"]
Shared = Annotated[int, "shared"]
Ref = Annotated[AnyRow, "ref"]

SPAN_ITEMS: dict[Any, type] = {Floats: np.float32, Shorts: np.int16, Ints: np.int64, Doubles: np.float64}

ROWS: list[type["Row"]] = []
LOGIC: list[Callable[..., Any]] = []
INLINING: dict[Callable[..., Any], bool] = {}  # Where it is not left to the compiler.
ENTRIES: list[Callable[..., Any]] = []
CALLBACKS: list[Callable[..., Any]] = []
TUNED: dict[Callable[..., Any], Callable[..., Any]] = {}
_rows_by_address: dict[int, "weakref.ref[Row]"] = {}


class Row(ctypes.Structure):
    """A C struct that reads the same from Python and from compiled code."""

    # Field name -> (kind, row class or numpy type or None, byte offset).
    layout: ClassVar[dict[str, tuple[str, Any, int]]]


def _ref_property(stored: str) -> property:
    address_of = operator.attrgetter(stored)

    def read(self: Row) -> Row | None:
        reference = _rows_by_address.get(address_of(self))
        return reference() if reference else None

    def write(self: Row, target: Row | None) -> None:
        setattr(self, stored, 0 if target is None else ctypes.addressof(target))

    return property(read, write)


class _Span:
    """Writes a span's address and length. It has no `__get__`, so a read finds the items in the row's own dict."""

    def __init__(self, name: str, item: type) -> None:
        self._name = name
        self._item = item

    def __set__(self, row: Row, items: Any) -> None:
        if issubclass(self._item, Row):
            address = ctypes.addressof(items[0])
        else:
            items = np.asarray(items)
            if items.dtype != self._item or not items.flags.c_contiguous:
                raise TypeError(f"{self._name} must be a contiguous array of {self._item.__name__}")
            address = items.ctypes.data
        stored = getattr(row, "_" + self._name)
        fields = vars(row)
        span = address, len(items)
        kept = items.data if self._item in (np.int64, np.float64) else items
        stored[:], fields[self._name] = span, kept  # At once, or an interruption could leave a stale address.


class _Field(NamedTuple):
    """How an annotation is laid out. A field with a descriptor keeps its bytes under another name."""

    kind: str
    ctype: Any
    target: Any = None
    descriptor: object = None


def _field(name: str, hint: Any) -> _Field:
    if hint in (int, float):
        return _Field(hint.__name__, ctypes.c_int64 if hint is int else ctypes.c_double)
    if hint == Shared:
        return _Field("shared", ctypes.c_int64)
    if hint == Gains:
        return _Field("gains", ctypes.c_float * MAX_WIDTH)
    if typing.get_origin(hint) is Annotated:
        return _Field("ref", ctypes.c_int64, typing.get_args(hint)[0], _ref_property("_" + name))
    if hint in SPAN_ITEMS or typing.get_origin(hint) is list:
        item = SPAN_ITEMS.get(hint) or typing.get_args(hint)[0]
        return _Field("span", ctypes.c_int64 * 2, item, _Span(name, item))
    return _Field("row", hint, hint)


def row(cls: type[AnyRow]) -> type[AnyRow]:
    """Lays out a subclass of `Row` from its annotations."""
    hints = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    del hints["layout"]
    fields = {name: _field(name, hint) for name, hint in hints.items()}
    stored = {name: "_" + name if field.descriptor else name for name, field in fields.items()}
    cls._fields_ = _padded([(stored[name], field.ctype) for name, field in fields.items()])
    cls.layout = {name: (field.kind, field.target, getattr(cls, stored[name]).offset) for name, field in fields.items()}
    for name, field in fields.items():
        if field.descriptor:
            setattr(cls, name, field.descriptor)
    ROWS.append(cls)
    return cls


def _padded(members: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Pads a long row to whole cache lines, so that every row of a table has the same fields in each line.

    Their number is odd, as a table of rows with an even number would crowd one field into a part of the cache.
    """
    size = sum(ctypes.sizeof(ctype) for _, ctype in members)
    padding = (_CACHE_LINE - size) % (2 * _CACHE_LINE)
    if size > _LONG_ROW and padding:
        return [*members, ("_padding", ctypes.c_char * padding)]
    return members


def new(cls: type[AnyRow], **values: Any) -> AnyRow:
    """A row that others may refer to for as long as the caller holds it."""
    made = cls(**values)
    make_referable([made])
    return made


def make_referable(rows: list[AnyRow]) -> None:
    """Lets Python follow a `Ref` to each of these rows, for as long as it lives."""
    for each in rows:
        address = ctypes.addressof(each)
        _rows_by_address[address] = weakref.ref(each, functools.partial(_forget_row, _rows_by_address, address))


def _forget_row(known: dict[int, "weakref.ref[Row]"], address: int, dead: "weakref.ref[Row]") -> None:
    if known.get(address) is dead:  # Otherwise a new row has the address already.
        del known[address]


def table(cls: type[AnyRow], count: int, stable: bool = True, lazy: bool = False) -> list[AnyRow]:
    """Zeroed rows that lie one after another. `stable` makes an object for each, which Python indexes faster.

    A `lazy` table gets its pages as they are used, so it is not for the audio thread.
    """
    rows = (cls * count).from_buffer(_aligned(ctypes.sizeof(cls) * count, lazy).data)
    return list(rows) if stable else typing.cast("list[AnyRow]", rows)


def floats(count: int) -> Floats:
    """Zeroed samples."""
    return _aligned(4 * count).view(np.float32)


def shorts(count: int) -> Shorts:
    return _aligned(2 * count).view(np.int16)


def ints(count: int) -> Ints:
    return _aligned(8 * count).view(np.int64)


def doubles(count: int) -> Doubles:
    return _aligned(8 * count).view(np.float64)


def floats_at(address: int, count: int) -> Floats:
    """Samples that C code owns. A null address gives none."""
    return np.ctypeslib.as_array((ctypes.c_float * (count if address else 0)).from_address(address))


def _aligned(size: int, lazy: bool = False) -> NDArray[np.uint8]:
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    if not lazy:
        memory.fill(0)  # So that the audio thread takes no page faults.
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip + size]


def columns(rows: list[AnyRow]) -> NDArray[Any]:
    """A table as a structured array, for work on many rows at once."""
    return _view(type(rows[0]), ctypes.addressof(rows[0]), len(rows))


def as_columns(rows: list[AnyRow]) -> NDArray[Any]:
    """A copy of some rows, wherever they lie, as a structured array."""
    return np.frombuffer(b"".join(rows), _dtype(type(rows[0])))


@functools.lru_cache(maxsize=64)
def _view(cls: type[Row], address: int, count: int) -> NDArray[Any]:
    memory = (ctypes.c_char * (ctypes.sizeof(cls) * count)).from_address(address)
    return np.frombuffer(memoryview(memory), _dtype(cls))


_dtype = functools.cache(np.dtype)


def logic(function: Function) -> Function:
    """Marks a function that both paths run as it is written. It must not allocate, wait or raise."""
    LOGIC.append(function)
    return function


def kernel(function: Function) -> Function:
    """Logic that is never inlined, so that its loops have the registers to themselves."""
    INLINING[function] = False
    return logic(function)


def inline(function: Function) -> Function:
    """Logic that is always inlined, so that its constant arguments and its quads are known in its caller."""
    INLINING[function] = True
    return logic(function)


def entry(function: Function) -> Function:
    """Logic that Python can call in the library, through `library.bind`.

    Each parameter is annotated `int`, `float`, `bool`, a row class or an array span. The result is annotated `int`,
    `float`, `bool` or `None`.
    """
    ENTRIES.append(function)
    return logic(function)


def stream_callback(function: Function) -> Function:
    """Logic that the library exports as a PaStreamCallback.

    It takes the user data (a row), the addresses of the input and the output, the frames, the flags, the DAC time
    and the current time. It returns whether the stream is to end.
    """
    CALLBACKS.append(function)
    return logic(function)


def replaces(leaf: Callable[..., Any]) -> Callable[[Function], Function]:
    """Marks a tuned body, which is compiled in place of a leaf's numpy one. It runs as Python too, slowly."""

    def register(body: Function) -> Function:
        TUNED[leaf] = body
        return body

    return register


def copy_row(target: AnyRow, source: AnyRow) -> None:
    memoryview(target).cast("B")[:] = memoryview(source).cast("B")


def is_null(target: Row | None) -> bool:
    """Whether a `Ref` has yet to be set."""
    return target is None


def clear(block: Floats) -> None:
    block.fill(0.0)


def copy(target: Floats, block: Floats) -> None:
    """Copies all of `block` to the start of `target`. They may overlap."""
    target[: len(block)] = block


def flush_denormals() -> int:
    """Has this thread's processor treat denormal numbers as 0, as x86 is slow on them. Returns its former mode.

    Python cannot set the mode, so there the output is flushed as it is interleaved.
    """
    return 0


def restore_float_mode(mode: int) -> None:
    """Undoes `flush_denormals`."""
