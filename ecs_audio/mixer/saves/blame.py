"""Turning whatever went wrong into a `SnapshotError` that says where."""

import contextlib
from collections.abc import Iterator

import msgspec

from ecs_audio.errors import SnapshotError

BAD_DATA = (ValueError, TypeError, LookupError, NameError, OverflowError, RecursionError, msgspec.DecodeError)


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except BAD_DATA as error:
        raise SnapshotError(f"{field}: {error}") from error.__cause__
