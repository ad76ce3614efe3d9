"""The module that released pickles of a catalogue name for a track's settings."""

from ecs_audio.clips.music_settings import MusicSettings as Piece

__all__ = ["Piece"]
