"""`info` and `loop_seam` for whatever `play` takes: also a clip, or a name that only a mixer knows."""

import os
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_audio.clips import files
from ecs_audio.clips.clip import Clip
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.files import SEAM_NEIGHBOURS, FileInfo, FileSource, Seam
from ecs_audio.errors import LoadError
from ecs_audio.mixer.core import newest_core
from ecs_audio.mixer.voices.requests import name_of


def info(source: FileSource | Clip | int) -> FileInfo:
    """Describe a sound, given its path, its bytes, its `Clip` or its catalogue id. Raises `LoadError`.

    A name that is no file from the working directory means what it does to the newest mixer, and an id with variants
    means the first. Only the header is read, unless it lacks a reliable length: then the frames are counted.
    """
    found = _resolve(source)
    if not isinstance(found, Resident):
        return files.info(found)
    channels = found.samples().shape[1]
    return FileInfo("samples", found.frequency, channels, found.frames, found.frames / found.frequency, None)


def loop_seam(source: FileSource | Clip | ArrayLike) -> Seam:
    """Tell whether a sound clicks when it loops, given its samples or anything that `info` takes.

    A file with loop points is judged at them. The worse channel counts, and silence is seamless.
    """
    found = _resolve(source)
    if not isinstance(found, Resident):
        return files.loop_seam(found)
    if found.frames <= 2 * SEAM_NEIGHBOURS:
        return files.loop_seam(found.original_frames(0, found.frames))
    ends = [found.original_frames(first, SEAM_NEIGHBOURS) for first in (0, found.frames - SEAM_NEIGHBOURS)]
    return files.loop_seam(np.concatenate(ends))


def _resolve(source: Any) -> Any:
    """What `files` takes, or the content of a clip that has no file."""
    core = newest_core()
    if type(source) is int:
        source = name_of(source)
    if core and isinstance(source, str | PurePath) and not os.path.isfile(source):  # noqa: PTH113 (it never raises)
        name = source if isinstance(source, str) else source.as_posix()
        entry = core.resolver.catalogue.get(name)
        name = entry.paths[0] if entry else name
        known = core.library.entries.get(name)
        source = known.clip if known and known.clip.status == "ready" else core.library.locate(name)
    if not isinstance(source, Clip):
        return source
    if source.status != "ready":
        raise LoadError(source.error or f"the clip {source.path} was released")
    if source._origin is not None:
        return source._origin
    if not isinstance(source._content, Resident):
        raise LoadError(f"{source.path} is a feed, which has no fixed length")
    return source._content
