"""What every saved voice has, be it a Sound's, a one-shot or a track: its draw and its progress."""

import msgspec

from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.saves.schema import SavedDraw, SavedFade, SavedProgress
from ecs_audio.mixer.voices.capture import FULL_LEVEL
from ecs_audio.mixer.voices.requests import Variation
from ecs_audio.mixer.voices.voice import Start
from ecs_audio.options import MAX_SECONDS


def save_variation(variation: Variation) -> SavedDraw:
    return SavedDraw(variation.path, variation.pitch, variation.gain, variation.start)


def load_variation(saved: SavedDraw) -> Variation:
    return Variation(saved.path, saved.pitch, saved.gain, saved.start)


def save_start(start: Start, into: SavedProgress) -> None:
    into.position = None if start.seconds is None else min(MAX_SECONDS, start.seconds)
    if start.seconds is not None and start.fade and start.fade.seconds:
        into.fade = SavedFade(start.fade.level, start.fade.seconds)
    into.waiting = not start.resumes
    into.voice = start.state
    if start.state and start.state.place:  # A snapshot equals its own JSON, which has no tuples.
        into.voice = msgspec.structs.replace(start.state, place=list(start.state.place))


def load_start(saved: SavedProgress) -> Start:
    fade = None if saved.position is None else FULL_LEVEL
    if fade and saved.fade:
        fade = Fade(min(1.0, saved.fade.level), saved.fade.seconds)
    was_virtual = saved.waiting and saved.position is not None
    return Start(saved.position, fade, resumes=not saved.waiting, persistent=was_virtual, state=saved.voice)
