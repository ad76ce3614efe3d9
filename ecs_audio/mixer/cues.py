"""Commands for an owner, which cross a network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from typing_extensions import Unpack

from ecs_audio.errors import CueError
from ecs_audio.options import Gain, Options, Seconds, given_options, options_struct, storable
from ecs_audio_backends.values import plain

Text = TypeVar("Text", bound=str | bytes | bytearray)

MAX_CUE_BYTES = 4096
_Text = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
_Options: Any = options_struct("Options")


class _Play(msgspec.Struct, tag="play", tag_field="action", forbid_unknown_fields=True):
    """A play cue, as it is sent."""

    clip: _Text
    name: _Text | None = None
    options: _Options = msgspec.field(default_factory=_Options)


class _Stop(msgspec.Struct, tag="stop", tag_field="action", forbid_unknown_fields=True):
    """A stop cue, as it is sent."""

    name: _Text | None = None
    fade: Seconds = 0.0


class _SetGain(msgspec.Struct, tag="gain", tag_field="action", forbid_unknown_fields=True):
    """A gain cue, as it is sent."""

    name: _Text
    gain: Gain
    fade: Seconds = 0.0


_Wire = _Play | _Stop | _SetGain


@dataclass(frozen=True)
class Cue:
    """A JSON-safe command for `Owner.apply`. Anything wrong with one raises `CueError`."""

    action: Literal["play", "stop", "gain"]
    clip: str | None = None
    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    gain: float | None = None
    fade: float = 0.0

    def __post_init__(self) -> None:
        self.to_json()

    @classmethod
    def play(cls, clip: str, name: str | None = None, **options: Unpack[Options]) -> "Cue":
        """Plays a path under the owner's root, or a catalogue id. A later cue can reach it by `name`."""
        return cls("play", clip, name, options)

    @classmethod
    def stop(cls, name: str | None = None, fade: float = 0.0) -> "Cue":
        """Stops the owner's sound of that name, and its unnamed sounds of that path or id. With None, all of them."""
        return cls("stop", name=name, fade=fade)

    @classmethod
    def set_gain(cls, name: str, gain: float, fade: float = 0.0) -> "Cue":
        """Changes the gain of the owner's sound of that name, and of its unnamed sounds of that path or id."""
        return cls("gain", name=name, gain=gain, fade=fade)

    def to_dict(self) -> dict[str, Any]:
        """The cue as plain data."""
        data = {name: plain(value) for name, value in vars(self).items() if value is not None and name != "options"}
        if not self.fade:
            del data["fade"]
        try:
            if self.options:
                data["options"] = storable(self.options)
            msgspec.convert(data, _Wire)
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise CueError(f"bad cue: {error}") from None
        return data

    def to_json(self) -> str:
        """The cue as JSON, of at most 4,096 bytes."""
        data = self.to_dict()
        try:
            return _require_small(msgspec.json.encode(data)).decode()
        except UnicodeError as error:
            raise CueError(f"bad cue: {error}") from None

    @classmethod
    def parse(cls, data: "Cue | Mapping[str, Any] | str | bytes") -> "Cue":
        """Checks what came from the network: JSON, or the data that it holds."""
        if isinstance(data, Cue):
            data = data.to_dict()
        try:
            if isinstance(data, str | bytes | bytearray):
                text = _require_small(data)
                encoded = text.encode() if isinstance(text, str) else text
                wire: Any = msgspec.json.decode(encoded.decode("utf-8-sig"), type=_Wire)
            else:
                wire = msgspec.convert(data, _Wire)
            fields = msgspec.structs.asdict(wire)
            if "options" in fields:
                fields["options"] = given_options(wire.options)
        except CueError:
            raise
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise CueError(f"bad cue: {str(error)[:200]}") from None
        return cls(wire.__struct_config__.tag, **fields)


def _require_small(data: Text) -> Text:
    if len(data) > MAX_CUE_BYTES:
        raise CueError(f"a cue is at most {MAX_CUE_BYTES} bytes, not {len(data)}")
    return data
