"""Small integers for clip paths and group names. They hold within one process, so never store them."""

import os
import threading

from ecs_audio.options import checked_name


class _Ids:
    """Gives each name a number, the first time that it is seen."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._ids: dict[str, int] = {}
        self._names: list[str] = []
        self._lock = threading.Lock()

    def id_of(self, name: object) -> int:
        text = checked_name(self._what, name)
        with self._lock:
            if text not in self._ids:
                self._names.append(text)
                self._ids[text] = len(self._names)
            return self._ids[text]

    def name_of(self, id: int) -> str | None:
        return self._names[id - 1] if 0 < id <= len(self._names) else None


_clips = _Ids("path")
_groups = _Ids("group")


def clip_id(path: str | os.PathLike[str]) -> int:
    """The id of a path, from 1 up. The file need not exist."""
    return _clips.id_of(path)


def clip_path(id: int) -> str | None:
    """The path of an id, or None for one that was never given out."""
    return _clips.name_of(id)


def group_id(name: str) -> int:
    """The id of a group, from 1 up."""
    return _groups.id_of(name)


def group_name(id: int) -> str | None:
    """The group of an id, or None for one that was never given out."""
    return _groups.name_of(id)
