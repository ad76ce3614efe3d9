"""The game's own data, to JSON and back: its components, and the fields of its subclasses of `Sound`."""

import dataclasses
import json
import typing
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from ecs_audio.errors import SnapshotError
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.world.components import Disabled, Sound, Sounds

Codecs = Mapping[Any, tuple[Callable[[Any], Any], Callable[[Any], Any]]]


class Converter:
    """msgspec's conversions, with hooks for vectors, arrays and the game's codecs."""

    def __init__(self, components: Iterable[type], codecs: Codecs | None) -> None:
        self._codecs = dict(codecs or {})
        for kind, pair in self._codecs.items():
            is_pair = isinstance(pair, tuple | list) and len(pair) == 2 and all(map(callable, pair))
            if not (isinstance(kind, type) and is_pair):
                raise SnapshotError(f"codecs maps a type to (encode, decode), not {kind!r} to {pair!r}")
        self.kinds: dict[str, type] = {}
        """The game's types of component, by the name that they are saved under."""
        for kind in components:
            if kind in (Listener, Disabled) or (isinstance(kind, type) and issubclass(kind, Sound | Sounds)):
                continue
            if not (isinstance(kind, type) and (dataclasses.is_dataclass(kind) or self._coded_as(kind))):
                raise SnapshotError(f"components must be dataclass types, or have an entry in `codecs`, not {kind!r}")
            if self.kinds.setdefault(kind.__qualname__, kind) is not kind:
                raise SnapshotError(f"components has two types named {kind.__qualname__}")

    def _coded_as(self, kind: Any) -> type | None:
        """The nearest of a type and its bases that has a codec."""
        bases = getattr(typing.get_origin(kind) or kind, "__mro__", ()) if self._codecs else ()
        return next((base for base in bases if base in self._codecs), None)

    def save(self, value: Any, kind: Any) -> Any:
        """Raises for what `load` would not give back: better now than when the player loads."""
        if coded_as := self._coded_as(kind):
            return _as_json(self._call(coded_as, 0, value), _as_list)
        encoded: list[Any] = []

        def encode(item: Any) -> Any:
            if not isinstance(item, np.generic):
                encoded.append(item)
            coded_as = self._coded_as(type(item))
            return _as_json(self._call(coded_as, 0, item), _as_list) if coded_as else _as_list(item)

        def check(kind: Any, data: Any) -> Any:
            coded_as = self._coded_as(kind)
            origin = typing.get_origin(kind) or kind
            if encoded and origin is not object and isinstance(encoded[-1], origin):
                item = encoded.pop()
                if self._coded_as(type(item)) is not coded_as:
                    raise _unannotated(item)
                if coded_as:  # The game's decoder may load or register things, so saving never runs it.
                    return item
            return self._decode(kind, data)

        data = _as_json(value, encode)
        encoded.reverse()
        msgspec.convert(data, kind, str_keys=True, dec_hook=check)
        if encoded:
            raise _unannotated(encoded[-1])
        return data

    def load(self, data: Any, kind: Any) -> Any:
        if self._coded_as(kind):
            return self._decode(kind, data)
        return msgspec.convert(data, kind, strict=False, str_keys=True, dec_hook=self._decode)

    def _decode(self, kind: Any, data: Any) -> Any:
        origin = typing.get_origin(kind) or kind
        if coded_as := self._coded_as(kind):
            return self._call(coded_as, 1, _as_json(data, _as_list))  # A copy, which the game's object may keep.
        if isinstance(data, origin):
            return data
        if origin is np.ndarray:
            return _load_array(kind, data)
        if issubclass(origin, np.generic):
            return origin(data)
        if not _is_sized(origin):
            raise _needs_codec(origin)
        try:
            return origin(*msgspec.convert(data, list[int | float]))
        except TypeError:
            raise _needs_codec(origin) from None

    def _call(self, kind: type, way: int, value: Any) -> Any:
        try:
            return self._codecs[kind][way](value)
        except Exception as error:
            raise ValueError(f"the codec of {kind.__name__} raised {error!r}") from error


def _as_json(value: Any, hook: Callable[[Any], Any]) -> Any:
    """By way of Python's own JSON, which keeps an infinity or a NaN."""
    return json.loads(json.dumps(msgspec.to_builtins(value, str_keys=True, enc_hook=hook)))


def _as_list(item: Any) -> Any:
    """A vector or an array as a list, and one of numpy's numbers as Python's."""
    if isinstance(item, np.generic) or (isinstance(item, np.ndarray) and item.dtype.kind in "biuf"):
        return item.tolist()
    if _is_sized(type(item)) and not isinstance(item, Mapping) and all(isinstance(part, Real) for part in item):
        return list(item)
    raise _needs_codec(type(item))


def _is_sized(kind: type) -> bool:
    return hasattr(kind, "__len__") and hasattr(kind, "__getitem__")


def _load_array(kind: Any, data: Any) -> Any:
    """Its type of number is that of an annotation such as `NDArray[np.float32]`, else what JSON has."""
    array = np.array(data)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"an array holds numbers, not {data!r:.40}")
    scalars = [scalar for argument in typing.get_args(kind) for scalar in typing.get_args(argument)]
    return next((array.astype(scalar) for scalar in scalars if scalar in np.sctypeDict.values()), array)


def _needs_codec(kind: type) -> TypeError:
    return TypeError(f"a {kind.__name__} is not JSON-safe: pass codecs={{{kind.__name__}: (encode, decode)}}")


def _unannotated(item: Any) -> TypeError:
    return TypeError(f"a {type(item).__name__} would come back as another type: annotate its field with its own")
