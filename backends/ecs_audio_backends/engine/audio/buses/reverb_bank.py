"""Runs the reverbs of rooms and Zones, from the master's send planes to its speakers."""

import math

from ...dialect import Floats, clear, copy, copy_row, logic
from ...rows.common import NEVER, Bus, Ramp
from ...rows.engine import Engine
from ...rows.reverbs import ReverbBank, RunningReverb
from ...shared.ramps import aim, level
from ...shared.sleep import is_asleep
from ..mix.blocks import add, plane, sane_peak, scale_by
from .effects.chain import QUIET, glide_frames, run_awake
from .effects.reverb import SPARE_ROW, filter_row, matrix_row, scale_tail
from .point_pan import find_point_pan

_LEAST_LOG_SCALE = -30.0  # Many commits may be taken at once.


@logic
def take_reverb_mixes(engine: Engine) -> None:
    """Takes the mixes that the latest commit names."""
    commit = engine.commit
    bank = commit.bank
    first = commit.mixes_from % len(engine.commits) * len(bank.reverbs)
    for index in range(commit.reverbs):
        reverb = bank.reverbs[index]
        ended_at = reverb.mix.ends_at
        mix = bank.mixes[first + index]
        if mix.log_scale != reverb.mix.log_scale:
            _rescale(reverb, math.exp(max(_LEAST_LOG_SCALE, mix.log_scale - reverb.mix.log_scale)))
        copy_row(reverb.mix, mix)
        if reverb.mix.ends_at == NEVER:
            _glide(reverb.gate, engine.now, 1.0, 0 if is_asleep(reverb.effect) else glide_frames(engine, 0))
        elif reverb.mix.ends_at != ended_at:
            left = max(engine.ramp, reverb.mix.ends_at - engine.now)
            aim(reverb.gate, engine.now, level(reverb.gate, engine.now), 0.0, left)


@logic
def _rescale(reverb: RunningReverb, factor: float) -> None:
    """Multiplies what a reverb holds and what it is fed, and divides its output, so that nothing sounds different."""
    scale_tail(reverb.effect, factor)
    reverb.filtered *= factor
    for index in range(len(reverb.feeds)):
        _scale_ramp(reverb.feeds[index], factor)
    _scale_ramp(reverb.diffuse, 1.0 / factor)
    for index in range(len(reverb.speakers)):
        _scale_ramp(reverb.speakers[index], 1.0 / factor)
    for index in range(len(reverb.ambisonic)):
        _scale_ramp(reverb.ambisonic[index], 1.0 / factor)


@logic
def _scale_ramp(ramp: Ramp, factor: float) -> None:
    ramp.origin *= factor
    ramp.target *= factor


@logic
def aim_reverbs(engine: Engine) -> None:
    """Sets each reverb's gains gliding to its mix."""
    bank = engine.commit.bank
    for index in range(engine.commit.reverbs):
        reverb = bank.reverbs[index]
        _aim_feeds(engine, bank, reverb)
        _aim_output(engine, reverb, 0 if is_asleep(reverb.effect) else glide_frames(engine, 0))


@logic
def _aim_feeds(engine: Engine, bank: ReverbBank, reverb: RunningReverb) -> None:
    """A feed from a silent plane is set at once, so that a sound which starts now rings from its first sample."""
    for index in range(len(reverb.feeds)):
        glide = glide_frames(engine, 0) if bank.sounded_until[index] + engine.ramp > engine.now else 0
        _glide(reverb.feeds[index], engine.now, float(reverb.mix.feeds[index]), glide)


@logic
def _aim_output(engine: Engine, reverb: RunningReverb, glide: int) -> None:
    now = engine.now
    _glide(reverb.diffuse, now, reverb.mix.diffuse, glide)
    _glide(reverb.coefficient, now, reverb.mix.panning.coefficient, glide)
    find_point_pan(engine, reverb.mix.panning)
    is_binaural = engine.commit.hrtf != 0 and engine.channels > 1
    for channel in range(len(reverb.speakers)):
        _glide(reverb.speakers[channel], now, 0.0 if is_binaural else float(engine.pan[channel]), glide)
    for channel in range(len(reverb.ambisonic)):
        _glide(reverb.ambisonic[channel], now, float(engine.pan[channel]) if is_binaural else 0.0, glide)


@logic
def _glide(ramp: Ramp, now: int, target: float, frames: int) -> None:
    """With no frames it also cuts short a glide that is under way."""
    if target != ramp.target or not frames:
        aim(ramp, now, level(ramp, now), target, frames)


@logic
def run_reverb_bank(engine: Engine, frames: int) -> None:
    bank = engine.commit.bank
    sends = engine.master.sends
    for index in range(sends.width):
        is_used = engine.width + index < engine.master.planes.width
        bank.peaks[index] = sane_peak(plane(sends, index, frames)) if is_used else 0.0
        if bank.peaks[index] > QUIET:
            bank.sounded_until[index] = engine.now + _frames_to_silence(plane(sends, index, frames))
    for index in range(engine.commit.reverbs):
        reverb = bank.reverbs[index]
        if reverb.gate.target or engine.now < reverb.gate.end:
            _run_reverb(engine, bank, reverb, frames)
        elif not is_asleep(reverb.effect):
            _forget_tail(reverb)


@logic
def _frames_to_silence(block: Floats) -> int:
    """Up to its last sample above QUIET. Whether rounding leaves exactly 0 would depend on the size of a block."""
    frames = len(block)
    while frames and abs(block[frames - 1]) <= QUIET:
        frames -= 1
    return frames


@logic
def _run_reverb(engine: Engine, bank: ReverbBank, reverb: RunningReverb, frames: int) -> None:
    now = engine.now
    bus = bank.bus
    loudest = 0.0
    for index in range(len(reverb.feeds)):
        feed = reverb.feeds[index]
        loudest = max(loudest, bank.peaks[index] * max(feed.target, level(feed, now)))
    if loudest <= QUIET and is_asleep(reverb.effect):
        return
    clear(bus.samples)
    for index in range(len(reverb.feeds)):
        if bank.peaks[index]:
            _add(plane(bus, 0, frames), plane(engine.master.sends, index, frames), reverb.feeds[index], now)
    copy(plane(bus, 1, frames), plane(bus, 0, frames))
    run_awake(engine, reverb.effect, bus, frames, loudest)
    _add_directed(engine, reverb, frames)
    speakers = engine.master.speakers
    for channel in range(bus.width):
        scale_by(plane(bus, channel, frames), reverb.gate, now)
        _add(plane(speakers, channel, frames), plane(bus, channel, frames), reverb.diffuse, now)
    speakers.used_until = max(speakers.used_until, now + frames)


@logic
def _add_directed(engine: Engine, reverb: RunningReverb, frames: int) -> None:
    """Adds the part of the tail that comes from one direction, muffled by any door that has shut on it."""
    now = engine.now
    tail = matrix_row(engine, SPARE_ROW, frames)
    coefficient = level(reverb.coefficient, now)
    slope = (level(reverb.coefficient, now + frames) - coefficient) / frames
    if coefficient < 1.0 or slope:
        reverb.filtered = filter_row(engine, SPARE_ROW, frames, coefficient, slope, reverb.filtered)
    else:
        reverb.filtered = float(tail[frames - 1])
    scale_by(tail, reverb.gate, now)
    _add_panned(engine.master.speakers, tail, reverb.speakers, now)
    if engine.decoding:
        _add_panned(engine.master.ambisonic, tail, reverb.ambisonic, now)


@logic
def _add_panned(bus: Bus, samples: Floats, gains: list[Ramp], now: int) -> None:
    for channel in range(len(gains)):
        if gains[channel].target or now < gains[channel].end:
            _add(plane(bus, channel, len(samples)), samples, gains[channel], now)
            bus.used_until = max(bus.used_until, now + len(samples))


@logic
def _add(target: Floats, samples: Floats, gain: Ramp, now: int) -> None:
    """For a ramp that ends on a tick."""
    start = level(gain, now)
    slope = (level(gain, now + len(samples)) - start) / len(samples)
    if start or slope:
        add(target, samples, start, slope)


@logic
def _forget_tail(reverb: RunningReverb) -> None:
    effect = reverb.effect
    clear(effect.lines)
    clear(effect.state)
    effect.quiet_frames = effect.ring_frames
    reverb.filtered = 0.0
