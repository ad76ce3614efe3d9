"""The effects that a group can run. Write a parameter while it sounds, and it glides there."""

import dataclasses
import itertools
import math
from collections import deque
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from ecs_audio.options import Fraction, Gain, Hertz, checked
from ecs_audio_backends import reverb_tuning
from ecs_audio_backends.engine.audio.buses.effects import compressor, delay, filters, reverb
from ecs_audio_backends.engine.audio.buses.effects.registry import Kernel

MAX_DELAY_SECONDS = 2.0

EFFECT_TYPES: "dict[str, type[Effect]]" = {}
"""Each class that names an engine function, by the name that snapshots give it."""

_edit_serials = itertools.count(1)
_edits = deque([(0, 0)], maxlen=1024)  # The latest: a serial, and the id of the effect.


def edits_since(serial: int) -> tuple[int, set[int] | None]:
    """The newest serial, and the ids of the effects that were edited after this one, or None if too many were."""
    if _edits[-1][0] == serial:
        return serial, set()
    edits = list(_edits)
    count = edits[-1][0] - serial
    return edits[-1][0], {edited for _, edited in edits[-count:]} if count < len(edits) else None


@dataclass
class Effect:
    """The base of the effects. A value out of range raises `ValueError`."""

    _kernel: ClassVar[Kernel]

    def __init_subclass__(cls) -> None:
        if "_kernel" in vars(cls):
            EFFECT_TYPES[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        kinds = {field.name: field.type for field in dataclasses.fields(self)}
        if name not in kinds:
            raise AttributeError(f"{type(self).__name__} has no parameter {name!r}")
        object.__setattr__(self, name, checked(name, value, kinds[name]))
        _edits.append((next(_edit_serials), id(self)))

    def _parameters(self, frequency: int) -> tuple[float, ...]:
        """The numbers that its engine function reads. Each glides in a straight line."""
        raise NotImplementedError

    def _lines(self, frequency: int, planes: int) -> tuple[int, int]:
        """How many delay lines it needs, and their length in frames."""
        return 0, 0


@dataclass
class _Filter(Effect):
    """What the two filters share."""

    hz: Hertz
    """The cutoff, where the level is 3 dB down. It is held below half the mixer's rate."""

    def _parameters(self, frequency: int) -> tuple[float, ...]:
        return (math.log(math.tan(math.pi * min(self.hz / frequency, 0.49))),)


@dataclass
class LowPass(_Filter):
    """A second-order Butterworth filter that takes away what is above `hz`."""

    _kernel = filters.run_low_pass


@dataclass
class HighPass(_Filter):
    """A second-order Butterworth filter that takes away what is below `hz`."""

    _kernel = filters.run_high_pass


@dataclass
class Delay(Effect):
    """Echoes, added to the sound."""

    _kernel = delay.run_delay
    time: Annotated[float, Meta(ge=0.001, le=MAX_DELAY_SECONDS)] = 0.25
    """Seconds between echoes, from 0.001 to 2."""
    feedback: Annotated[float, Meta(ge=0, le=0.99)] = 0.4
    """Each echo's level over the one before, up to 0.99."""
    wet: Fraction = 0.5
    """The first echo's level."""

    def _parameters(self, frequency: int) -> tuple[float, ...]:
        return round(self.time * frequency), self.feedback, self.wet

    def _lines(self, frequency: int, planes: int) -> tuple[int, int]:
        return planes, round(MAX_DELAY_SECONDS * frequency)


@dataclass
class Reverb(Effect):
    """A room's reverberation, added to the sound."""

    _kernel = reverb.run_reverb
    decay: Annotated[float, Meta(ge=0.2, le=30)] = 1.5
    """Seconds to fall by 60 dB at 1 kHz, from 0.2 to 30."""
    wet: Fraction = 0.25
    """Its level, against the sound's own."""
    damping: Fraction = 0.3
    """How much sooner the treble dies. At 0.3, 8 kHz lasts about 0.6 of `decay`."""
    dry: Fraction = 1.0
    """The level of the sound itself. At 0, only the reverberation is left."""
    size: Annotated[float, Meta(ge=reverb_tuning.MIN_SIZE, le=reverb_tuning.MAX_SIZE)] | None = None
    """The room's width, from 1 to 100 metres. It sets the first reflections, and how fast the tail builds.

    Unset, it is 7.5 m for each second of `decay`. More than 30 m for each second counts as that.
    """

    def _parameters(self, frequency: int) -> tuple[float, ...]:
        return self.wet, self.dry, *reverb_tuning.tune(self.decay, self.size, self.damping, frequency)

    def _lines(self, frequency: int, planes: int) -> tuple[int, int]:
        return reverb.MEMORY_LINES, int(reverb_tuning.LONGEST_DELAY * frequency)


@dataclass
class Compressor(Effect):
    """Turns down what is above a threshold. It follows the peaks of the loudest channel."""

    _kernel = compressor.run_compressor
    threshold: Annotated[float, Meta(ge=1e-6, le=1e4)] = 0.25
    """The peak level at which it begins: linear, not in decibels."""
    ratio: Annotated[float, Meta(ge=1, le=1e6)] = 4.0
    """This many decibels over the threshold come out as one."""
    attack: Annotated[float, Meta(ge=0, le=10)] = 0.01
    """Seconds to follow 63% of a rise."""
    release: Annotated[float, Meta(ge=0, le=10)] = 0.1
    """Seconds to follow 63% of a fall."""
    gain: Gain = 1.0
    """Make-up gain, applied afterwards."""

    def _parameters(self, frequency: int) -> tuple[float, ...]:
        # Any quicker, and the gain itself would click.
        attack, release = (-math.expm1(-1 / (max(time, 1e-4) * frequency)) for time in (self.attack, self.release))
        return math.log(self.threshold), 1 / self.ratio - 1, attack, release, self.gain
