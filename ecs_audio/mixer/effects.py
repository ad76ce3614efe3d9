"""The module that released pickles name for the effects."""

from ecs_audio.effects import Compressor, Delay, HighPass, LowPass, Reverb

__all__ = ["Compressor", "Delay", "HighPass", "LowPass", "Reverb"]
