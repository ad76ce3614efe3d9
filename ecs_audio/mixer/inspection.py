"""`info` and `loop_seam` for whatever `play` takes: also a clip, or a name that only a mixer knows."""

from pathlib import Path, PurePath
from typing import Any

from numpy.typing import ArrayLike

from ecs_audio.clips import files
from ecs_audio.clips.clip import Clip, ready_version
from ecs_audio.clips.content.resident import Resident
from ecs_audio.clips.files import FileInfo, FileLike
from ecs_audio.clips.origins import is_file
from ecs_audio.clips.seams import SEAM_REACH, Seam, judge_seam
from ecs_audio.errors import LoadError
from ecs_audio.mixer.core import newest_core
from ecs_audio.mixer.voices.requests import name_of


def info(source: FileLike | Clip | int) -> FileInfo:
    """Describe a sound, given its path, its bytes, its `Clip` or its catalogue id. Raises `LoadError`.

    If there is no such file, the name is looked up in the mixer that was made last. An id with variants means its
    first. Only the header is read, unless it lacks a reliable length: then the frames are counted.
    """
    found = _resolve(source)
    if not isinstance(found, Resident):
        return files.info(found)
    channels = found.samples().shape[1]
    return FileInfo("samples", found.frequency, channels, found.frames, found.frames / found.frequency, None)


def loop_seam(source: FileLike | Clip | ArrayLike) -> Seam:
    """Tell whether a sound clicks when it loops, given its samples or anything that `info` takes.

    A file with loop points is judged at them. The worse channel counts, and silence is seamless.
    """
    found = _resolve(source)
    if not isinstance(found, Resident):
        return files.loop_seam(found)
    ending = found.original_frames(max(0, found.frames - SEAM_REACH), SEAM_REACH)
    return judge_seam(ending, found.original_frames(0, SEAM_REACH), found.frames)


def _resolve(sound: Any) -> Any:
    """What `files` takes, or the content of a clip that has no file."""
    if type(sound) is int:
        sound = name_of(sound)
    if isinstance(sound, str | PurePath) and not is_file(Path(sound)):
        sound = _in_newest_mixer(sound)
    if not isinstance(sound, Clip):
        return sound
    version = ready_version(sound)
    if version.origin is not None:
        return version.origin
    if not isinstance(version.content, Resident):
        raise LoadError(f"{sound.path} is a feed, which has no fixed length")
    return version.content


def _in_newest_mixer(path: str | PurePath) -> Any:
    """The clip or the file that a name means to the mixer that was made last."""
    core = newest_core()
    if core is None:
        return path
    name = path if isinstance(path, str) else path.as_posix()
    if entry := core.resolver.catalogue.get(name):
        name = entry.paths[0]
    clip = core.library.find(name)
    return clip if clip and clip.status == "ready" else core.library.locate(name)
