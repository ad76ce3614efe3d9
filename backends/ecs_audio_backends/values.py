"""The one check of a value that a game gives, to the mixer or to a device."""

import contextlib
import difflib
import numbers
import typing
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
import numpy as np

PLAIN_TYPES = frozenset({float, int, bool, str, type(None)})
_FLOATS = (float, np.floating)
_boxes: dict[int, Any] = {}


def plain(value: Any) -> Any:
    """Any library's numbers and vectors, as Python's own."""
    if type(value) in PLAIN_TYPES:
        return value
    if isinstance(value, _FLOATS):
        return float(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, numbers.Integral):
        return int(value)
    if hasattr(value, "__getitem__") and hasattr(value, "__len__") and not isinstance(value, bytes | Mapping):
        return [plain(item) if hasattr(item, "__float__") else item for item in value]
    if hasattr(value, "__float__"):
        with contextlib.suppress(Exception):  # It stays as it is, for the check to refuse.
            return float(value)
    return value


def _add_box(kind: Any) -> Any:
    """A struct with one field of this type. msgspec works out any other type anew on each call."""
    box = msgspec.defstruct("Value", [("value", kind)], array_like=True, gc=False)
    _boxes[id(kind)] = box  # Its annotations keep the type alive, so that the id stays the type's own.
    return box


def checked(name: str, value: Any, kind: Any) -> Any:
    """The value as its type wants it, or a ValueError that names it. `kind` must be a type that is made only once."""
    box = _boxes.get(id(kind)) or _add_box(kind)
    try:
        return msgspec.convert((value if type(value) in PLAIN_TYPES else plain(value),), box).value
    except msgspec.ValidationError as error:
        words = [word for word in typing.get_args(kind) if isinstance(word, str)]
        match = closest(value, words) if isinstance(value, str) else None
        hint = f". Did you mean `{match}`?" if match else ""
        raise ValueError(f"{name} cannot be {value!r:.80}: {str(error).partition(' - at ')[0]}{hint}") from None


def closest(word: str, known: Collection[str]) -> str | None:
    """The known word that is spelt most like this one, if any is near."""
    matches = difflib.get_close_matches(word, known, 1) or difflib.get_close_matches(word.lower(), known, 1)
    return matches[0] if matches else None
