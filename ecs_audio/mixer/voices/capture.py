"""Capturing a voice as a `Start`, from which `Admission.start` makes its twin in any mixer."""

import copy
import math
from collections.abc import Callable, Collection
from typing import Any

import msgspec

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.voices.state import HANDLE_OPTIONS, UNTOUCHED, Course, Scheduled, VoiceState
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import MAX_GAIN, MAX_SECONDS, MIN_PITCH, PlayOptions
from ecs_audio_backends.controller import progress_of
from ecs_audio_backends.engine.control.rows import POSITIONED, VoiceRow
from ecs_audio_backends.engine.rows.common import NEVER, Ramp
from ecs_audio_backends.engine.shared.one_pole import coefficient_for
from ecs_audio_backends.engine.shared.ramps import aim
from ecs_audio_backends.engine.shared.transport import ramp_time

FULL_LEVEL = Fade(1.0, 0.0)
_TIMED = ("equal_power", "halted", "starts_in", "resumes_in", "next_gain", "stop", "fade_out", "ends_in")


class Basis(msgspec.Struct):
    """What a voice's twin will be started with. Only what differs from this is captured."""

    options: PlayOptions
    numbers: tuple[float, float, float, float, float]
    """Its x, y, z, gain and pitch."""
    positioned: bool
    paused: bool = False
    pausing: bool = False
    """It is about to be paused, so its twin will not run first."""


class Capture:
    """Reads a voice's state, which changes nothing, and writes it to a voice that is about to be admitted."""

    def __init__(self, pool: Pool, voices: Voices) -> None:
        self._pool = pool
        self._voices = voices
        self._frequency = voices.frequency
        # Each `inspect` fills the same row, and ctypes is slow to make these views of it.
        self._transport = transport = pool.row.inspected.transport
        self._gain = transport.gain
        self._pitch = transport.pitch
        self._low_pass = transport.low_pass
        self._envelope = transport.envelope

    def start_of(self, voice: Voice, basis: Basis | None = None, positions: bool = True) -> Start:
        """The basis defaults to its request. Without `positions`, it is `from_the_top`."""
        if basis is None:
            asked = voice.request.options
            basis = Basis(asked, (asked.x, asked.y, asked.z, asked.gain, asked.pitch), voice.request.positioned)
        playheads = self._voices.playheads
        row = self._pool.inspect(voice.handle)
        frame = playheads.position(voice) if voice.sources else playheads.in_clip(voice, row.frame)
        time = ramp_time(self._transport, row.time)
        fields = self._settings(voice, row, time, basis)
        fade = self._read_schedule(row, time, basis, fields)
        start = Start(
            frame / self._frequency, fade, resumes=not row.is_new, state=VoiceState(**fields) if fields else None
        )
        return start if positions else from_the_top(start)

    def seconds_left(self, voice: Voice | None) -> float:
        """Until a voice ends, at the pitch that it is heading for. A loop that nothing stops takes for ever."""
        seconds = 0.0
        while voice is not None:
            frames = voice.content.extent(voice.options)[0] - self._voices.playheads.position(voice)
            row = self._pool.inspect(voice.handle)
            transport = row.transport
            speed = max(MIN_PITCH, transport.pitch.target * transport.group_pitch.target * row.pitch_factor)
            ends_at = max(row.time, transport.start_at, transport.resume_at) + frames / speed
            ends_at = min(ends_at, transport.ends_at, transport.stop_at + transport.stop_frames)
            seconds += max(0.0, ends_at - row.time) / self._frequency
            voice = voice.leader
        return seconds

    def _settings(self, voice: Voice, row: VoiceRow, time: int, basis: Basis) -> dict[str, Any]:
        asked = basis.options
        fields: dict[str, Any] = {}
        x, y, z, gain, pitch = basis.numbers
        if self._gain.target != gain or time < self._gain.end:
            fields["gain"] = self._course(self._gain, time, float)
        if self._pitch.target != pitch or time < self._pitch.end:
            fields["pitch"] = self._course(self._pitch, time, float)
        if self._low_pass.target != self._coefficient_of(asked.low_pass) or time < self._low_pass.end:
            fields["low_pass"] = self._course(self._low_pass, time, self._time_constant)
        if row.own_pause != basis.paused:
            fields["paused"] = not basis.paused
        if (row.placement == POSITIONED) != basis.positioned:
            fields["positioned"] = not basis.positioned
        if row.x != x or row.y != y or row.z != z:
            fields["place"] = row.x, row.y, row.z
        if voice.options is not asked:
            for name in HANDLE_OPTIONS:
                if (value := getattr(voice.options, name)) != getattr(asked, name):
                    fields[name] = value
        return fields

    def _read_schedule(self, row: VoiceRow, time: int, basis: Basis, fields: dict[str, Any]) -> Fade:
        """Adds what is yet to come to the fields, and returns what is left of the fade-in."""
        transport = self._transport
        seconds = self._seconds
        paused = self._transport.paused
        now = transport.paused_at if paused else row.time
        if transport.equal_power:
            fields["equal_power"] = True
        if (paused or basis.pausing) and transport.begun:
            fields["halted"] = True
        if transport.start_at > now:
            fields["starts_in"] = seconds(transport.start_at - now)
        if transport.resume_at > now:
            fields["resumes_in"], fields["halted"] = seconds(transport.resume_at - now), bool(transport.begun)
        if transport.gain_at < NEVER:
            fields["next_gain"] = Scheduled(
                seconds(transport.gain_at - now), transport.next_gain, seconds(transport.next_gain_frames)
            )
        if transport.stop_at < NEVER:
            fields["stop"] = Scheduled(seconds(transport.stop_at - now), 0.0, seconds(transport.stop_frames))
        if transport.ends_at < NEVER:
            fields["fade_out"] = self._course(transport.envelope, time, float)
            fields["ends_in"] = seconds(transport.ends_at - row.time)
        elif time < self._envelope.end:
            course = self._course(transport.envelope, time, float)
            return Fade(course.level, course.seconds)
        return FULL_LEVEL

    def _course(self, ramp: Ramp, time: int, convert: Callable[[float], float]) -> Course:
        level, frames, target = progress_of(ramp, time)
        if not frames:
            return Course(convert(target))
        return Course(convert(target), max(0.0, min(MAX_GAIN, convert(level))), self._seconds(frames))

    def _seconds(self, frames: int) -> float:
        return max(0.0, min(MAX_SECONDS, frames / self._frequency))

    def _coefficient_of(self, hz: float | None) -> float:
        return coefficient_for(1.0, hz, self._frequency) if hz and 2 * hz < self._frequency else 1.0

    def _time_constant(self, coefficient: float) -> float:
        return math.sqrt(max(0.0, 1.0 - coefficient)) / (coefficient * self._frequency)

    def _coefficient(self, time_constant: float) -> float:
        return coefficient_for((2.0 * time_constant * self._frequency) ** 2, self._frequency, self._frequency)

    def apply(self, voice: Voice, state: VoiceState) -> None:
        """For a voice whose row is filled in, and which has not been admitted yet."""
        pool = self._pool
        voices = self._voices
        handle = voice.handle
        frames = self._voices.frames
        voice.options = options = copy.copy(voice.options)
        for name in HANDLE_OPTIONS:
            if (value := getattr(state, name)) is not None:
                setattr(options, name, value)
        voices.write_options(voice, voice.request.positioned if state.positioned is None else state.positioned)
        if state.place:
            voices.move(voice, *state.place)

        row = pool.unsent_row(handle)
        now = pool.row.now
        transport = row.transport
        for ramp, course, convert in (
            (transport.gain, state.gain, float),
            (transport.pitch, state.pitch, float),
            (transport.low_pass, state.low_pass, self._coefficient),
            (transport.envelope, state.fade_out, float),
        ):
            if course:  # Its ramps stand at the time 0 until it runs.
                aim(ramp, 0, convert(course.level), convert(course.target), frames(course.seconds))
        if state.gain:
            row.peak_gain = max(state.gain.level, state.gain.target)
        if state.fade_out:
            transport.ends_at = now + frames(state.ends_in)
        transport.equal_power |= state.equal_power
        transport.begun = state.halted

        if state.paused:
            pool.set_pause(handle, True, row.commands.resume_at)
        if state.resumes_in is not None:
            pool.set_pause(handle, bool(state.paused), now + frames(state.resumes_in))
        if state.starts_in is not None:
            pool.schedule_start(handle, now + frames(state.starts_in))
        if due := state.next_gain:
            voices.set_gain(voice, due.target, due.seconds, now + frames(due.delay))
        if due := state.stop:
            pool.schedule_stop(handle, now + frames(due.delay), frames(due.seconds))
        voice.stopped = bool(state.stop or state.fade_out)


def from_the_top(start: Start) -> Start:
    """A start at the clip's beginning, with no schedule, and with each fade at its end."""
    state = start.state
    if state is None:
        return Start(resumes=True)
    courses = {"gain": state.next_gain or state.gain, "pitch": state.pitch, "low_pass": state.low_pass}
    state = msgspec.structs.replace(state, **{name: Course(to.target) for name, to in courses.items() if to})
    return without(Start(resumes=True, state=state), _TIMED)


def without(start: Start, fields: Collection[str]) -> Start:
    """A start with some fields of its state back at their defaults."""
    if start.state is None or not fields:
        return start
    state = msgspec.structs.replace(start.state, **{name: getattr(UNTOUCHED, name) for name in fields})
    return msgspec.structs.replace(start, state=None if state == UNTOUCHED else state)
