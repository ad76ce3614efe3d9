"""The effects that a group can run. Write a parameter while it sounds, and it glides there."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from ecs_audio.options import Fraction, Gain, Hertz, checked
from ecs_audio.suggestions import suggest
from ecs_audio_backends import reverb_tuning
from ecs_audio_backends.engine.audio.buses.effects import compressor, delay, filters, reverb
from ecs_audio_backends.engine.audio.buses.effects.registry import Kernel

MAX_DELAY_SECONDS = 2.0
MAX_CHAIN = 8

EFFECT_TYPES: "dict[str, type[Effect]]" = {}
"""Each class that names an engine function, by the name that snapshots give it."""

_edit_serials = itertools.count(1)
_last_edit = 0


def last_edit() -> int:
    """A number that changes whenever any effect does, so that a mixer need look at its effects only then."""
    return _last_edit


@dataclass
class Effect:
    """The base of the effects. A value out of range raises `ValueError`."""

    _kernel: ClassVar[Kernel]

    def __init_subclass__(cls) -> None:
        if "_kernel" in vars(cls):
            EFFECT_TYPES[cls.__name__] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        global _last_edit
        kinds = {field.name: field.type for field in dataclasses.fields(self)}
        if name not in kinds:
            raise AttributeError(f"{type(self).__name__} has no parameter {name!r}{suggest(name, kinds)}")
        object.__setattr__(self, name, checked(name, value, kinds[name]))
        _last_edit = next(_edit_serials)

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
        return (filters.cutoff_parameter(self.hz, frequency),)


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
        attack = _smoothing(self.attack, frequency)
        release = _smoothing(self.release, frequency)
        return math.log(self.threshold), 1 / self.ratio - 1, attack, release, self.gain


def _smoothing(seconds: float, frequency: int) -> float:
    """A one-pole filter's coefficient. Under a tenth of a millisecond, a compressor's gain would itself click."""
    return -math.expm1(-1 / (max(seconds, 1e-4) * frequency))


def checked_effects(effects: Iterable[Effect]) -> tuple[Effect, ...]:
    """The effects of one group."""
    if isinstance(effects, Effect):
        raise TypeError(f"effects is a list: write [{effects!r}]")
    items = tuple(effects)
    for item in items:
        if not isinstance(item, tuple(EFFECT_TYPES.values())):
            raise ValueError(f"an effect is one of {', '.join(EFFECT_TYPES)}, not {item!r}")
    if len(items) > MAX_CHAIN:
        raise ValueError(f"a group has at most {MAX_CHAIN} effects, not {len(items)}")
    return items


def take_alike(effects: list[Effect], model: Effect) -> Effect | None:
    """Takes the first effect of the model's kind out of a list."""
    for index, effect in enumerate(effects):
        if type(effect)._kernel is type(model)._kernel:
            return effects.pop(index)
    return None
