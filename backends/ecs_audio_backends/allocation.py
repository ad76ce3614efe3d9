"""Allocates the engine's memory. The audio thread never does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from . import hrtf, kernels
from .engine.audio.buses.effects import reverb
from .engine.audio.buses.effects.registry import KERNELS, Kernel
from .engine.audio.mix.runs import MAX_TAPS
from .engine.dialect import AnyRow, columns, floats, new, table
from .engine.rows.common import AMBISONIC_WIDTH, MAX_CHUNK, MAX_PITCH, NEVER, STRIDE, Bus, Ramp
from .engine.rows.effects import EffectState
from .engine.rows.engine import Commit, Engine, Speaker
from .engine.rows.groups import EffectParams, GroupBus, GroupParams
from .engine.rows.mixing import BATCH, LOOKAHEAD, FilterMemory, Lane, MixState, Sinc
from .engine.rows.voices import Report, Slot, VoiceParams
from .layouts import AZIMUTHS
from .routing import playback_matrix

MAX_GROUPS = 1024
MAX_EFFECTS = 1024
METER_HISTORY = 1024
_EFFECT_STATE = 256  # Numbers that an effect may keep, besides its lines.
_RUNS = 128
_SPARE_TAILS = 32


@dataclass(frozen=True)
class Format:
    """The settings that fix the sizes of the engine's memory."""

    frequency: int = 48000
    channels: int = 2
    voices: int = 256
    limiter: bool = True
    hrtf: bool = False
    high_quality: bool = False

    @property
    def width(self) -> int:
        """Mono is mixed as a pair, and averaged on the way out."""
        return max(2, self.channels)


def build_engine(format: Format, compiled: bool) -> Engine:
    ramp = 1 << int(math.log2(0.008 * format.frequency))
    engine = new(Engine, frequency=format.frequency, channels=format.channels, ramp=ramp, chunk=min(ramp, MAX_CHUNK))
    engine.width = format.width
    stable = not compiled
    engine.commits = table(Commit, 256, stable=False)
    engine.voice_params = table(VoiceParams, 2 * format.voices + 1024, stable=False)
    engine.group_params = table(GroupParams, 2 * MAX_GROUPS + 2, stable=False)
    engine.effect_params = table(EffectParams, 4 * MAX_EFFECTS, stable=False)
    engine.reports = table(Report, format.voices, stable)
    engine.slots = table(Slot, format.voices, stable)
    engine.states = table(MixState, 2 * format.voices + _SPARE_TAILS, stable)
    columns(engine.states)["time"] = NEVER
    engine.memories = table(FilterMemory, len(engine.states), stable)
    columns(engine.states)["memory"] = np.arange(len(engine.states))
    engine.runs = table(MixState, _RUNS, stable)
    engine.peaks = floats(METER_HISTORY)

    engine.cubic = kernels.cubic_weights()
    engine.stereo_cubic = kernels.stereo_cubic_weights()
    engine.high_quality = format.high_quality
    engine.sincs = kernels.voice_sincs() if format.high_quality else table(Sinc, 1)
    if format.hrtf:
        prepare_hrtf(engine, ())
    clockwise = sorted(AZIMUTHS.get(format.channels, {0: 0}).items(), key=lambda speaker: speaker[1])
    engine.speakers = table(Speaker, len(clockwise))
    for speaker, (channel, degrees) in zip(engine.speakers, clockwise, strict=True):
        angle = math.radians(degrees)
        speaker.channel, speaker.side, speaker.front = channel, math.sin(angle), math.cos(angle)

    longest_read = int(MAX_PITCH) * STRIDE + MAX_TAPS
    engine.stitched, engine.signal, engine.decimated = (
        floats(2 * longest_read),
        floats(longest_read),
        floats(4 * STRIDE),
    )
    engine.scratch = floats((reverb.LINES + 2) * STRIDE)
    engine.silence = floats(2 * STRIDE)
    engine.counting = np.arange(STRIDE, dtype=np.float32)
    engine.lanes = table(Lane, _RUNS + LOOKAHEAD + BATCH)
    scratches = [floats(2 * STRIDE) for _ in range(BATCH)]
    for index, lane in enumerate(engine.lanes):
        lane.scratch = scratches[index % BATCH]
        lane.source = engine.silence

    limiter = engine.limiter
    limiter.span = min(32, ramp // 8) if format.limiter else 0
    limiter.gain = limiter.next_gain = 1.0
    limiter.delayed = keep(engine, build_bus(format.width, 2 * limiter.span))
    engine.slider.target = 1.0
    engine.mono_weights = playback_matrix(format.width, 1, alsa_order=False)[0]
    engine.reverb_bus = keep(engine, build_bus(format.width))
    engine.master = master = keep(engine, build_group(engine, None))
    master.next = master
    master.live = 1
    return engine


def keep(owner: object, row: AnyRow) -> AnyRow:
    """Makes a row live as long as its owner."""
    vars(owner).setdefault("kept", []).append(row)
    return row


def build_bus(width: int, lead: int = 0, frames: int = STRIDE) -> Bus:
    return new(
        Bus, samples=floats(width * (lead + frames)), width=width, stride=lead + frames, lead=lead, used_until=-NEVER
    )


def _some_planes(bus: Bus, first: int, width: int) -> Bus:
    samples = bus.samples[first * bus.stride : (first + width) * bus.stride]
    return new(Bus, samples=samples, width=width, stride=bus.stride, used_until=-NEVER)


def prepare_hrtf(engine: Engine, groups: Iterable[GroupBus]) -> None:
    """Loads the filters, and gives each group an ambisonic bus. The engine reads neither before a commit with HRTF."""
    if not engine.hrtf_taps:
        filters = hrtf.filters(engine.frequency)
        engine.hrtf = np.ascontiguousarray(filters[:, ::-1]).ravel()
        engine.hrtf_taps = filters.shape[1]
        for group in groups:
            group.ambisonic = keep(group, build_bus(AMBISONIC_WIDTH, engine.hrtf_taps))


def build_group(engine: Engine, parent: GroupBus | None) -> GroupBus:
    group = new(GroupBus)
    group.parent = group.former = group if parent is None else parent
    group.planes = planes = keep(group, build_bus(engine.width + 1))
    group.speakers = group.ambisonic = keep(group, _some_planes(planes, 0, engine.width))
    group.send = keep(group, _some_planes(planes, engine.width, 1))
    if engine.hrtf_taps:
        group.ambisonic = keep(group, build_bus(AMBISONIC_WIDTH, engine.hrtf_taps))
    group.gain.target = group.duck.target = group.trim.target = group.share.target = 1.0
    return group


def build_effect(kernel: Kernel, parameters: int, lines: int, line_frames: int) -> EffectState:
    """`line_frames` is the longest delay that it reads from a line."""
    frames = line_frames + MAX_CHUNK
    effect = new(EffectState, kind=KERNELS.index(kernel), lines=floats(lines * frames), line_frames=frames)
    effect.parameters, effect.state = table(Ramp, max(1, parameters)), floats(_EFFECT_STATE)
    effect.quiet_frames = effect.ring_frames = frames + MAX_CHUNK
    effect.next = effect
    return effect
