"""What the mixer's half of a snapshot and the world's half are both made of."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ecs_audio.errors import SnapshotError
from ecs_audio.options import options_struct

SavedOptions: Any = options_struct("Options")
EntityId = Annotated[int, Meta(ge=1, le=2_000_000_000)]
BAD_DATA = (ValueError, TypeError, LookupError, NameError, OverflowError, RecursionError, msgspec.DecodeError)


class Saved(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """A part of a snapshot. It refuses unknown fields, which would be lost, and leaves out defaults.

    A snapshot is a tree, so the garbage collector need not follow it.
    """


def save_options(given: Mapping[str, Any]) -> SavedOptions:
    """The values must be as a check gave them. A snapshot equals its own JSON, so tuples become lists."""
    return SavedOptions(**{name: list(value) if type(value) is tuple else value for name, value in given.items()})


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    """Turns bad data into a `SnapshotError` that names the field."""
    try:
        yield
    except BAD_DATA as error:
        raise SnapshotError(f"{field}: {error}") from error.__cause__
