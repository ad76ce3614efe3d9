"""Small integers for clip paths and group names. They hold within one process, so never store them."""

import itertools
import os

from ecs_audio.options import checked_name


class _Ids:
    """Gives each name a number, the first time that one is asked for. It takes no lock, so a finalizer may call it."""

    def __init__(self, what: str) -> None:
        self._what = what
        self.ids: dict[str, int] = {}
        self.names: dict[int, str] = {}
        self._numbers = itertools.count(1)

    def id_of(self, name: object) -> int:
        text = checked_name(self._what, name)
        if text not in self.ids:
            number = next(self._numbers)
            self.names[number] = text
            self.ids.setdefault(text, number)  # If another thread was quicker, its number stands.
        return self.ids[text]


_clips = _Ids("path")
_groups = _Ids("group")


def clip_id(path: str | os.PathLike[str]) -> int:
    """The id of a path, from 1 up. The file need not exist."""
    return _clips.id_of(path)


def known_clip_id(path: str) -> int | None:
    """The id of a path, or None if nobody has asked for it. An id is kept for ever, so this gives none out."""
    return _clips.ids.get(path)


def clip_path(id: int) -> str | None:
    """The path of an id, or None for one that was never given out."""
    return _clips.names.get(id)


def group_id(name: str) -> int:
    """The id of a group, from 1 up."""
    return _groups.id_of(name)


def group_name(id: int) -> str | None:
    """The group of an id, or None for one that was never given out."""
    return _groups.names.get(id)
