"""Allocates the engine's memory. The audio thread never does."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from . import hrtf, kernels
from .engine.audio.buses.effects import filters, reverb
from .engine.audio.buses.effects.registry import KERNELS, Kernel
from .engine.dialect import AnyRow, columns, floats, ints, is_null, make_referable, new, table
from .engine.rows.common import AMBISONIC_WIDTH, MAX_CHUNK, MAX_PITCH, NEVER, ONE, STRIDE, Bus, Ramp
from .engine.rows.effects import EffectState
from .engine.rows.engine import Commit, Engine, Speaker
from .engine.rows.groups import EffectParams, GroupBus, GroupParams
from .engine.rows.mixing import BATCH, LOOKAHEAD, FilterMemory, MixState, Run
from .engine.rows.resampling import MAX_TAPS, RateConverter, Sinc
from .engine.rows.reverbs import ROOM_PLANES, ReverbBank, ReverbMix, RunningReverb
from .engine.rows.voices import Report, Slot, VoiceParams
from .layouts import AZIMUTHS
from .routing import playback_matrix

MAX_GROUPS = 1024
MAX_EFFECTS = 1024
METER_HISTORY = 1024
_EFFECT_STATE = 256  # Numbers that an effect may keep, besides its lines.
_RUNS = 128 + 1  # One is kept spare.
_SPARE_DECLICKS = 32


@dataclass(frozen=True)
class Format:
    """The settings that fix the sizes of the engine's memory."""

    frequency: int = 48000
    channels: int = 2
    voices: int = 256
    limiter: bool = True
    hrtf: bool = False
    high_quality: bool = False
    listeners: int = 1

    @property
    def width(self) -> int:
        """Mono is mixed as a pair, and averaged on the way out."""
        return max(2, self.channels)

    @property
    def send_planes(self) -> int:
        return self.listeners + ROOM_PLANES


def build_engine(format: Format, compiled: bool) -> Engine:
    engine = new(Engine, frequency=format.frequency, channels=format.channels, width=format.width)
    engine.send_planes = format.send_planes
    engine.ramp = 1 << int(math.log2(0.008 * format.frequency))
    engine.chunk = min(engine.ramp, MAX_CHUNK)
    _add_rings(engine, format.voices)
    _add_slots(engine, format.voices, stable=not compiled)
    _add_resamplers(engine, format.high_quality)
    _add_scratch(engine)
    _add_speakers(engine)
    if format.hrtf:
        prepare_hrtf(engine, ())
    _add_master(engine, format.limiter)
    return engine


def _add_rings(engine: Engine, voices: int) -> None:
    engine.commits = table(Commit, 256, stable=False)
    engine.voice_params = table(VoiceParams, 2 * voices + 1024, stable=False)
    engine.group_params = table(GroupParams, 2 * MAX_GROUPS + 2, stable=False)  # One for each bus.
    engine.effect_params = table(EffectParams, 4 * MAX_EFFECTS, stable=False)


def _add_slots(engine: Engine, voices: int, stable: bool) -> None:
    engine.reports = table(Report, voices, stable)
    engine.slots = table(Slot, voices, stable)
    engine.states = table(MixState, 2 * voices + _SPARE_DECLICKS, stable)
    engine.memories = table(FilterMemory, 2 * len(engine.states), stable)  # The second half is for wide voices.
    engine.runs = table(Run, _RUNS, stable)
    engine.snapshots = table(MixState, _RUNS, stable)
    if stable:
        make_referable(engine.states + engine.snapshots)
    states = columns(engine.states)
    states["time"] = NEVER
    states["memory"] = np.arange(len(states))


def _add_resamplers(engine: Engine, high_quality: bool) -> None:
    engine.cubic = kernels.cubic_weights()
    engine.stereo_cubic = kernels.stereo_cubic_weights()
    engine.high_quality = high_quality
    if high_quality:
        engine.voice_filters = kernels.voice_filters()


def _add_scratch(engine: Engine) -> None:
    longest_read = int(MAX_PITCH) * STRIDE + MAX_TAPS
    engine.stitched = floats(2 * longest_read)
    engine.signal = floats(2 * longest_read)
    engine.decimated = floats(kernels.MAX_RATIO * STRIDE + MAX_TAPS)
    engine.filtered = floats(2 * len(engine.decimated))
    engine.scratch = floats((reverb.LINES + 2) * STRIDE)
    engine.silence = floats(2 * STRIDE)
    engine.counting = np.arange(STRIDE, dtype=np.float32)
    engine.queue = ints(_RUNS + LOOKAHEAD + BATCH)
    engine.batch_signals = floats(BATCH * 2 * STRIDE)


def _add_speakers(engine: Engine) -> None:
    clockwise = sorted(AZIMUTHS.get(engine.channels, {0: 0}).items(), key=lambda speaker: speaker[1])
    engine.speakers = table(Speaker, len(clockwise))
    for speaker, (channel, degrees) in zip(engine.speakers, clockwise, strict=True):
        speaker.channel = channel
        speaker.side = math.sin(math.radians(degrees))
        speaker.front = math.cos(math.radians(degrees))


def _add_master(engine: Engine, has_limiter: bool) -> None:
    limiter = engine.limiter
    limiter.span = min(32, engine.ramp // 8) if has_limiter else 0
    limiter.gain = 1.0
    limiter.next_gain = 1.0
    limiter.delayed = keep(engine, build_bus(engine.width, 2 * limiter.span))
    engine.peaks = floats(METER_HISTORY)
    engine.slider.target = 1.0
    engine.mono_weights = playback_matrix(engine.width, 1, alsa_order=False)[0]
    master = keep(engine, build_group(engine, None))
    engine.master = master
    master.next = master
    master.live = 1


def build_converter(width: int, step: float, frames: int) -> RateConverter:
    """For reading `step` frames for each one that it makes. Its backlog holds `frames` besides those of the filter."""
    converter = new(RateConverter, step=round(step * ONE))
    converter.sinc = keep(converter, new(Sinc) if step == 1 else kernels.device_sinc(step))
    if step != 1:
        converter.filled = converter.sinc.taps // 2 - 1
    converter.backlog = keep(converter, build_bus(width, 0, MAX_TAPS + frames))
    converter.converted = keep(converter, build_bus(width))
    return converter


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
        responses = hrtf.filters(engine.frequency)
        engine.hrtf = np.ascontiguousarray(responses[:, ::-1]).ravel()
        engine.hrtf_loudness = hrtf.loudness_weights(responses, engine.frequency).ravel()
        engine.hrtf_taps = responses.shape[1]
        for group in groups:
            group.ambisonic = keep(group, build_bus(AMBISONIC_WIDTH, engine.hrtf_taps))


def build_group(engine: Engine, parent: GroupBus | None) -> GroupBus:
    group = new(GroupBus)
    above = group if parent is None else parent
    group.parent = above
    group.former = above
    planes = keep(group, build_bus(engine.width + engine.send_planes))
    group.planes = planes
    planes.width = engine.width
    speakers = keep(group, _some_planes(planes, 0, engine.width))
    group.speakers = speakers
    group.ambisonic = speakers
    group.sends = keep(group, _some_planes(planes, engine.width, engine.send_planes))
    if engine.hrtf_taps:
        group.ambisonic = keep(group, build_bus(AMBISONIC_WIDTH, engine.hrtf_taps))
    for ramp in (group.gain.ramp, group.adjustment, group.trim, group.share):
        ramp.target = 1.0
    return group


def prepare_low_pass(group: GroupBus) -> None:
    """Gives a group the filter that states use. The engine does not read it before a commit that lowers its cutoff."""
    if is_null(group.low_pass):
        group.low_pass = keep(group, build_effect(filters.run_low_pass, 1, 0, 0))


def build_effect(kernel: Kernel, parameters: int, lines: int, line_frames: int) -> EffectState:
    """`line_frames` is the longest delay that it reads from a line."""
    frames = line_frames + MAX_CHUNK
    effect = new(EffectState, kind=KERNELS.index(kernel), lines=floats(lines * frames), line_frames=frames)
    effect.parameters = table(Ramp, max(1, parameters))
    effect.state = floats(_EFFECT_STATE)
    effect.quiet_frames = frames + MAX_CHUNK
    effect.ring_frames = effect.quiet_frames
    effect.next = effect
    return effect


def build_reverb_bank(engine: Engine, count: int) -> ReverbBank:
    """Its reverbs have no memory until `prepare_reverb`."""
    bank = new(ReverbBank, reverbs=table(RunningReverb, count), sounded_until=np.full(engine.send_planes, -NEVER))
    # The game writes a mix before the audio thread reads it, so the page is there by then.
    bank.mixes = table(ReverbMix, count * len(engine.commits), stable=False, lazy=True)
    bank.bus = keep(bank, build_bus(engine.width))
    return bank


def prepare_reverb(engine: Engine, reverb: RunningReverb, effect: EffectState) -> None:
    reverb.effect = effect
    reverb.feeds = table(Ramp, engine.send_planes)
    reverb.speakers = table(Ramp, engine.width)
    reverb.ambisonic = table(Ramp, AMBISONIC_WIDTH)
