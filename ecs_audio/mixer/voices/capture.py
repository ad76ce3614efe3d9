"""Capturing a voice as a `Start`, from which `Admission.start` makes its twin in any mixer."""

import copy
import math
from collections.abc import Callable, Collection
from typing import Any

import msgspec

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.space.doppler import Doppler
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.state import HANDLE_OPTIONS, UNTOUCHED, Course, Pinned, Scheduled, VoiceState
from ecs_audio.mixer.voices.voice import Start, Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import MAX_GAIN, MAX_SECONDS, MIN_PITCH, PlayOptions
from ecs_audio_backends.controller import progress_of
from ecs_audio_backends.engine.control.rows import (
    ENVELOPE_RAMP,
    GAIN_RAMP,
    LOW_PASS_RAMP,
    PITCH_RAMP,
    POSITIONED,
    VoiceRow,
)
from ecs_audio_backends.engine.rows.common import NEVER, Ramp
from ecs_audio_backends.engine.rows.voices import UNSET
from ecs_audio_backends.engine.shared.one_pole import coefficient_for
from ecs_audio_backends.engine.shared.transport import ramp_time

FULL_LEVEL = Fade(1.0, 0.0)
_TIMED = (
    "equal_power",
    "halted",
    "starts_in",
    "resumes_in",
    "next_gain",
    "stop",
    "fade_out",
    "ends_in",
    "stop_fade",
    "copy_gain",
    "movement",
    "pinned",
)


class Capture:
    """Reads a voice's state, which changes nothing, and writes it to a voice that is about to be admitted."""

    def __init__(self, pool: Pool, voices: Voices, doppler: Doppler | None) -> None:
        self._pool = pool
        self._doppler = doppler
        self._voices = voices
        self._frequency = voices.frequency

    def start_of(
        self, voice: Voice, request: Request | None = None, paused: bool = False, positions: bool = True
    ) -> Start:
        """How to start a voice's twin. Without `positions`, the twin starts at the beginning of the clip.

        It holds only what differs from the twin's `request`, by default the voice's own, and from its being `paused`.
        """
        playheads = self._voices.playheads
        row = self._pool.inspect(voice.handle)
        frame = playheads.position(voice) if voice.sources else playheads.in_clip(voice, row.frame)
        time = ramp_time(row.transport, row.time)
        request = request or voice.request
        fields = self._ramps(row, time, request.options)
        fields |= self._history(voice, row)
        fields |= self._changes(voice, row, request, paused)
        fade = self._read_schedule(row, time, fields)
        start = Start(
            frame / self._frequency, fade, resumes=not row.is_new, state=VoiceState(**fields) if fields else None
        )
        return start if positions else from_the_top(start)

    def seconds_left(self, voice: Voice | None) -> float:
        """The time until a voice ends, at the pitch that it is heading for. It is vast for an endless loop."""
        seconds = 0.0
        while voice is not None:
            frames = voice.source_maker.bounds(voice.options).limit - self._voices.playheads.position(voice)
            row = self._pool.inspect(voice.handle)
            transport = row.transport
            speed = max(MIN_PITCH, transport.pitch.target * transport.group_pitch.target * row.pitch_factor)
            ends_at = max(row.time, transport.start_at, transport.resume_at) + frames / speed
            ends_at = min(ends_at, transport.ends_at, transport.stop_at + transport.stop_frames)
            seconds += max(0.0, ends_at - row.time) / self._frequency
            voice = voice.leader
        return seconds

    def _ramps(self, row: VoiceRow, time: int, asked: PlayOptions) -> dict[str, Any]:
        """The gain, the pitch and the filter, where they are fading or differ from what was asked."""
        fields: dict[str, Any] = {}
        transport = row.transport
        if transport.gain.target != asked.gain or time < transport.gain.end:
            fields["gain"] = self._course(transport.gain, time, float, row.asked_gain_frames)
        if transport.pitch.target != asked.pitch or time < transport.pitch.end:
            fields["pitch"] = self._course(transport.pitch, time, float, row.asked_pitch_frames)
        if transport.low_pass.target != self._coefficient_of(asked.low_pass) or time < transport.low_pass.end:
            fields["low_pass"] = self._course(transport.low_pass, time, self._time_constant, row.asked_low_pass_frames)
        return fields

    def _history(self, voice: Voice, row: VoiceRow) -> dict[str, Any]:
        """What a voice has gathered by playing, which no option gives."""
        fields: dict[str, Any] = {}
        if row.copy_gain != 1.0:
            fields["copy_gain"] = row.copy_gain
        if row.pinned:
            fields["pinned"] = Pinned(*(getattr(row.panning, name) for name in Pinned.__struct_fields__))
        can_be_heard = row.in_range or not voice.is_virtual  # Any other has time to measure its movement again.
        if self._doppler is not None and can_be_heard and (movement := self._doppler.save_voice(voice.handle)):
            fields["movement"] = movement
        if voice.stop_fade is not None:
            fields["stop_fade"] = voice.stop_fade
        if voice.shot is not None:
            fields["shot"] = voice.shot
        return fields

    @staticmethod
    def _changes(voice: Voice, row: VoiceRow, request: Request, paused: bool) -> dict[str, Any]:
        """What was set through the voice's handle, with no fade."""
        asked = request.options
        fields: dict[str, Any] = {}
        if row.own_pause != paused:
            fields["paused"] = not paused
        if (row.placement == POSITIONED) != request.positioned:
            fields["positioned"] = not request.positioned
        if (row.x, row.y, row.z) != (asked.x, asked.y, asked.z):
            fields["place"] = row.x, row.y, row.z
        if voice.options is not asked:
            for name in HANDLE_OPTIONS:
                if (value := getattr(voice.options, name)) != getattr(asked, name):
                    fields[name] = value
        return fields

    def _read_schedule(self, row: VoiceRow, time: int, fields: dict[str, Any]) -> Fade:
        """Adds what is yet to come to the fields, and returns what is left of the fade-in."""
        transport = row.transport
        seconds = self._seconds
        paused = transport.paused
        now = transport.paused_at if paused else row.time
        if transport.equal_power:
            fields["equal_power"] = True
        if paused and transport.begun:
            fields["halted"] = True
        if transport.start_at > now:
            fields["starts_in"] = seconds(transport.start_at - now)
        if transport.resume_at > now:
            fields["resumes_in"] = seconds(transport.resume_at - now)
            fields["halted"] = bool(transport.begun)
        if transport.gain_at < NEVER:
            fields["next_gain"] = Scheduled(
                seconds(transport.gain_at - now), transport.next_gain, seconds(transport.next_gain_frames)
            )
        if transport.stop_at < NEVER:
            fields["stop"] = Scheduled(seconds(transport.stop_at - now), 0.0, seconds(transport.stop_frames))
        if transport.ends_at < NEVER:
            fields["fade_out"] = self._course(transport.envelope, time, float)
            fields["ends_in"] = seconds(transport.ends_at - row.time)
        elif time < transport.envelope.end:
            course = self._course(transport.envelope, time, float)
            return Fade(course.level, course.seconds)
        return FULL_LEVEL

    def _course(self, ramp: Ramp, time: int, convert: Callable[[float], float], asked: int = 0) -> Course:
        level, frames, target = progress_of(ramp, time)
        if not frames:
            return Course(convert(target))
        level = max(0.0, min(MAX_GAIN, convert(level)))
        return Course(convert(target), level, self._seconds(frames), self._seconds(asked))

    def _seconds(self, frames: int) -> float:
        return max(0.0, min(MAX_SECONDS, frames / self._frequency))

    def _coefficient_of(self, hz: float | None) -> float:
        return coefficient_for(1.0, hz, self._frequency) if hz and 2 * hz < self._frequency else 1.0

    def _time_constant(self, coefficient: float) -> float:
        return math.sqrt(max(0.0, 1.0 - coefficient)) / (coefficient * self._frequency)

    def _coefficient(self, time_constant: float) -> float:
        return coefficient_for((2.0 * time_constant * self._frequency) ** 2, self._frequency, self._frequency)

    def apply(self, voice: Voice, state: VoiceState) -> None:
        """Gives a captured state to a voice whose row is filled in, and which has not been admitted yet."""
        self._apply_settings(voice, state)
        self._apply_fades(voice.handle, state)
        self._apply_schedule(voice, state)

    def _apply_settings(self, voice: Voice, state: VoiceState) -> None:
        voice.options = copy.copy(voice.options)
        for name in HANDLE_OPTIONS:
            if (value := getattr(state, name)) is not None:
                setattr(voice.options, name, value)
        self._voices.write_options(voice, voice.request.positioned if state.positioned is None else state.positioned)
        if state.place:
            self._voices.move(voice, *state.place)
        if state.pinned:
            self._pool.restore_pin(voice.handle, *msgspec.structs.astuple(state.pinned))

    def _apply_fades(self, handle: int, state: VoiceState) -> None:
        frames = self._voices.frames
        for ramp, course, convert in (
            (GAIN_RAMP, state.gain, float),
            (PITCH_RAMP, state.pitch, float),
            (LOW_PASS_RAMP, state.low_pass, self._coefficient),
            (ENVELOPE_RAMP, state.fade_out, float),
        ):
            if course:
                level = convert(course.level)
                target = convert(course.target)
                self._pool.restore_ramp(handle, ramp, level, target, frames(course.seconds), frames(course.asked))
        ends_at = self._pool.row.now + frames(state.ends_in) if state.fade_out else NEVER
        self._pool.restore_transport(handle, state.equal_power, state.halted, ends_at)

    def _apply_schedule(self, voice: Voice, state: VoiceState) -> None:
        pool = self._pool
        handle = voice.handle
        frames = self._voices.frames
        now = pool.row.now
        resume_at = UNSET if state.resumes_in is None else now + frames(state.resumes_in)
        pool.set_pause(handle, bool(state.paused), resume_at)
        if state.starts_in is not None:
            pool.schedule_start(handle, now + frames(state.starts_in))
        if due := state.next_gain:
            self._voices.set_gain(voice, due.target, due.seconds, now + frames(due.delay))
        if due := state.stop:
            pool.schedule_stop(handle, now + frames(due.delay), frames(due.seconds))
        voice.shot = state.shot
        voice.stopped = bool(state.stop or state.fade_out)
        voice.stop_fade = state.stop_fade if voice.stopped else None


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
