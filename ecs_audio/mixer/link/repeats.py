"""Sounds that repeat.

The emitter's own voice is a *timekeeper*, which is never heard. Each repeat is a *shot*: a one-shot, scheduled ahead.
"""

from collections.abc import Mapping
from typing import Any, Generic

import msgspec
import numpy as np

from ecs_audio.mixer.base.pool import grown
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.link.emitter import AnyEmitter, Repeat, RepeatProgress, Rhythm
from ecs_audio.mixer.link.loader import PassLoader
from ecs_audio.mixer.link.poller import Poller
from ecs_audio.mixer.link.repeat_draws import RepeatDraws
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.requests import Request, Variation
from ecs_audio.mixer.voices.state import Shot
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.options import PlayOptions, interval_range
from ecs_audio_backends.engine.control.pool import repeats
from ecs_audio_backends.engine.control.pool.repeats import RepeatRow, RepeatTable
from ecs_audio_backends.engine.dialect import table
from ecs_audio_backends.library import bind

# How far ahead repeats are scheduled: twice the last frame's length, within these bounds.
_LEAST_AHEAD_SECONDS = 0.06
_MOST_AHEAD_SECONDS = 0.25
_GRACE_SECONDS = 0.1
_FLICKER_SECONDS = 0.09  # A shorter stop is no tap of a key, but a flag such as `on_ground` that wavers.
_LONG_WAIT_SECONDS = 2.0
_LONG_WAIT_INTERVALS = 4
_PASSING_REFUSALS = (Refusal.key_limit, Refusal.cooldown, Refusal.voice_limit)
_TIMEKEEPER_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(("every", "key", "caption", "cone", "low_pass", "end", "loop_start")),
    **dict.fromkeys(("start", "fade_in"), 0.0),
    "loop": True,
    "walls": False,
}


def _with(options: PlayOptions, **changes: Any) -> PlayOptions:
    return msgspec.structs.replace(options, **changes)  # type: ignore[type-var]


class Repeats(Generic[AnyEmitter]):
    """Starts the repeats of one world's emitters on time."""

    def __init__(self, core: Core, scope: Scope, space: Space, poller: Poller, loader: PassLoader) -> None:
        self._core = core
        self._scope = scope
        self._space = space
        self._poller = poller
        self._loader = loader
        self._frequency = core.voices.frequency
        self._table = RepeatTable(rows=table(RepeatRow, 1, stable=False), due=np.zeros(1, np.int64))
        self._find_due = core.pool.bind(repeats.find_due)
        self._step = bind(repeats.step_repeat, core.pool.compiled, self._table)
        self._draws = RepeatDraws(core.geometry, core.pool.compiled)
        self._running: dict[int, AnyEmitter] = {}
        """By row, those that have a timekeeper."""
        self._sounding: dict[AnyEmitter, None] = {}
        """Those that have shots."""
        self._last_clock: int | None = None
        self._frame_seconds = 0.0
        self._followed_revision = 0

    # An emitter's life

    def timekeeper_for(self, request: Request) -> Request:
        """A loop that is in range wherever any repeat might be."""
        near, far = self._core.geometry.distances(request.options)
        reach = far + request.options.scatter
        options = _with(request.options, **_TIMEKEEPER_OPTIONS, ref_distance=near, max_distance=reach)
        return Request(request.name, options, request.positioned, inherited=request.inherited)

    def plan(self, emitter: AnyEmitter, request: Request, given: Mapping[str, Any]) -> None:
        """Takes up what an emitter is now asked to repeat."""
        every = request.options.every
        assert every is not None
        interval = interval_range(every)
        if emitter.repeat is None:
            emitter.repeat = Repeat(request, given, interval, self._after_flicker(emitter.rhythm, interval[1]))
            return
        repeat = emitter.repeat
        repeat.request = request
        repeat.given = given
        if interval != repeat.interval:
            repeat.interval = interval
            if emitter.voice is not None:
                self._change_interval(emitter, repeat)

    def _after_flicker(self, rhythm: Rhythm | None, longest: float) -> RepeatProgress | None:
        """Where a Sound takes up that was stopped only a moment ago. Starting afresh would repeat on every flicker."""
        if rhythm is None or self._core.game_time - rhythm.game_time > _FLICKER_SECONDS:
            return None
        wait = rhythm.progress.wait - (self._core.controller.clock() - rhythm.clock) / self._frequency
        return msgspec.structs.replace(rhythm.progress, wait=min(longest, max(0.0, wait)))

    def rhythm_of(self, emitter: AnyEmitter, repeat: Repeat, timekeeper: Voice) -> Rhythm:
        """For one that is about to stop, which calls off the repeats that have not begun."""
        row = self._table.rows[emitter.row]
        number = row.count
        due = row.next_at / self._frequency
        pending = self._pending(repeat)
        if pending and (shot := pending[0].shot) is not None:
            number = shot.number
            due = shot.due
        frame, clock = self._core.voices.playheads.whereabouts(timekeeper)
        return Rhythm(RepeatProgress(row.seed, number, due - frame / self._frequency), self._core.game_time, clock)

    def first_variation(self, repeat: Repeat) -> Variation:
        """Draws the seed. The timekeeper is started on the first repeat's clip, which is thus loaded in good time."""
        if repeat.begins is None:
            repeat.begins = RepeatProgress(seed=int(self._core.resolver.random.random() * (1 << 31)))
        return Variation(self._draws.variation(repeat.request, repeat.begins.seed, repeat.begins.count).path)

    def stand_in(self, repeat: Repeat) -> Variation | None:
        """For a timekeeper whose clip cannot be loaded: a variant that can, so that the other repeats are heard."""
        request = repeat.request
        paths = request.entry.paths if request.entry else ()
        return next((Variation(path) for path in paths if self._loader.load(path, request.stream)), None)

    def begin(self, emitter: AnyEmitter, repeat: Repeat) -> None:
        """For one that has just got its timekeeper."""
        assert repeat.begins is not None and emitter.voice is not None
        emitter.voice.shots = repeat.shots
        if emitter.row >= len(self._table.rows):
            self._table.due = np.zeros(2 * emitter.row + 16, np.int64)
            self._table.rows = grown(self._table.rows, len(self._table.due))
        shortest, longest = (seconds * self._frequency for seconds in repeat.interval)
        self._table.rows[emitter.row] = RepeatRow(
            handle=emitter.handle,
            seed=repeat.begins.seed,
            count=repeat.begins.count,
            next_at=repeat.begins.wait * self._frequency,
            shortest=shortest,
            longest=longest,
            was_out_of_range=repeat.begins.wait < 0,
        )
        self._running[emitter.row] = emitter

    def end(self, emitter: AnyEmitter, repeat: Repeat) -> None:
        """For one that loses its timekeeper."""
        self._cancel(repeat, self.shots_that_end_with(emitter))
        for voice in repeat.shots:
            voice.shot = None
        repeat.shots.clear()
        self._sounding.pop(emitter, None)
        if self._running.pop(emitter.row, None) and repeat.begins is not None:
            row = self._table.rows[emitter.row]
            row.handle = 0
            repeat.begins = RepeatProgress(repeat.begins.seed, row.count)  # For a timekeeper that starts again.

    def shots_that_end_with(self, emitter: AnyEmitter) -> list[Voice]:
        """The repeats that have begun ring out, unless they would stay paused for ever."""
        shots = self._live_shots(emitter.repeat) if emitter.repeat else []
        return [voice for voice in shots if self._is_pending(voice) or self._core.voices.is_paused_itself(voice)]

    def _change_interval(self, emitter: AnyEmitter, repeat: Repeat) -> None:
        """The interval that is under way stays. The repeat that ends it may have been scheduled, and so may others."""
        row = self._table.rows[emitter.row]
        row.shortest, row.longest = (seconds * self._frequency for seconds in repeat.interval)
        pending = self._pending(repeat)
        if pending and (shot := pending[0].shot) is not None:
            self._cancel(repeat, pending[1:])
            row.count = shot.number
            row.next_at = shot.due * self._frequency
            self._step(emitter.row)
        elif emitter.voice is not None:
            self._cut_long_wait(row, emitter.voice)

    def _cut_long_wait(self, row: RepeatRow, timekeeper: Voice) -> None:
        """An interval that follows a speed is huge at a standstill. Waiting it out would lose the next footsteps."""
        frame = self._core.voices.playheads.whereabouts(timekeeper)[0]
        if row.next_at - frame > max(_LONG_WAIT_SECONDS * self._frequency, _LONG_WAIT_INTERVALS * row.longest):
            row.next_at = frame + row.longest

    def _live_shots(self, repeat: Repeat) -> list[Voice]:
        return [voice for voice in repeat.shots if voice.handle in self._core.voices.live]

    def _pending(self, repeat: Repeat) -> list[Voice]:
        """The shots that are scheduled, and have not begun."""
        return [voice for voice in self._live_shots(repeat) if self._is_pending(voice)]

    def _is_pending(self, voice: Voice) -> bool:
        row = self._core.pool.inspect(voice.handle)
        transport = row.transport
        return transport.start_at > (transport.paused_at if transport.paused else row.time)

    def _cancel(self, repeat: Repeat, shots: list[Voice]) -> None:
        for voice in shots:
            self._core.voices.release(voice)
        repeat.shots[:] = self._live_shots(repeat)

    # A frame

    def follow(self) -> None:
        """After a poll, gives the shots the numbers of their Sounds."""
        if self._sounding and self._followed_revision != self._poller.revision:
            for emitter in list(self._sounding):
                self._follow(emitter)
            self._followed_revision = self._poller.revision

    def run(self) -> None:
        """Schedules the repeats that are due soon."""
        clock = self._core.controller.clock()
        if self._last_clock is not None:
            self._frame_seconds = min(1.0, (clock - self._last_clock) / self._frequency)
        self._last_clock = clock
        if not self._running:
            return
        seconds_ahead = min(_MOST_AHEAD_SECONDS, max(_LEAST_AHEAD_SECONDS, 2 * self._frame_seconds))
        horizon = round(seconds_ahead * self._frequency)
        count = self._find_due(self._table, horizon, _GRACE_SECONDS * self._frequency)
        for row in self._table.due[:count].tolist() if count else ():
            if row in self._running:
                self._schedule(self._running[row], horizon)

    def _follow(self, emitter: AnyEmitter) -> None:
        repeat = emitter.repeat
        voices = self._core.voices
        if repeat is not None and repeat.shots and repeat.shots[0].handle not in voices.live:
            repeat.shots[:] = self._live_shots(repeat)
        if repeat is None or not repeat.shots:
            del self._sounding[emitter]
            return
        numbers = self._poller.numbers(emitter)
        if numbers == repeat.numbers:
            return
        x, y, z, gain, pitch = numbers
        *_, old_gain, old_pitch = repeat.numbers
        repeat.numbers = numbers
        for voice in repeat.shots:  # The pool ignores one that has ended.
            if voice.shot is not None and not voice.shot.is_scattered:
                voices.move(voice, x, y, z)
            if gain != old_gain:
                voices.set_gain(voice, gain, 0.0)
            if pitch != old_pitch:
                voices.set_pitch(voice, pitch, 0.0)

    def _schedule(self, emitter: AnyEmitter, horizon: int) -> None:
        timekeeper = emitter.voice
        repeat = emitter.repeat
        voices = self._core.voices
        if repeat is None or timekeeper is None or voices.is_stopping(timekeeper):
            return
        row = self._table.rows[emitter.row]
        frame, clock = voices.playheads.whereabouts(timekeeper)
        speed = voices.playheads.speed(timekeeper)
        while (delay := round((row.next_at - frame) / speed)) <= horizon:
            if self._would_cut_too_early(repeat, delay):
                break
            gain = voices.gain_after(timekeeper, max(0, delay))  # The game may be fading it through the handle.
            if not self._shoot(emitter, repeat, row, gain, clock + delay if delay > 0 else None):
                break
            self._step(emitter.row)

    def _would_cut_too_early(self, repeat: Repeat, delay: int) -> bool:
        """A limit that replaces stops its oldest voice as soon as another is scheduled, so that waits while it can."""
        request = repeat.request
        if not self._core.voices.limits.would_stop_oldest((request.options.key, request.name)):
            return False
        return delay > 1.5 * self._frame_seconds * self._frequency or bool(self._pending(repeat))

    def _shoot(self, emitter: AnyEmitter, repeat: Repeat, row: RepeatRow, gain: float, at: int | None) -> bool:
        """Starts the next repeat. Returns False if the next pass should try it again."""
        admission = self._core.admission
        try:
            request = self._request(emitter, repeat, row, gain)
            variation = self._draws.variation(request, row.seed, row.count)
            if not (self._loader.has_time or self._loader.at_hand(variation.path)):
                return False
            if not admission.has_output:
                return True
            if (loaded := self._loader.load(variation.path, request.stream)) is None:
                emitter.refusal = Refusal.clip_unavailable
                return True
            voice = admission.start(self._scope, request, variation, loaded, Start(at=at), emitter.entity)
        except ValueError as error:  # The catalogue or the group's defaults have changed, and no longer suit it.
            emitter.complain(repeat.request.name, str(error))
            return True
        emitter.refusal = admission.last_refusal
        if voice is None:
            return emitter.refusal not in _PASSING_REFUSALS
        voice.shot = Shot(row.seed, row.count, row.next_at / self._frequency, _scatters(request.options))
        self._set_shots(emitter, repeat, [*self._live_shots(repeat), voice])
        return True

    def _set_shots(self, emitter: AnyEmitter, repeat: Repeat, shots: list[Voice]) -> None:
        repeat.shots[:] = shots
        repeat.numbers = self._poller.numbers(emitter)
        self._sounding[emitter] = None

    def _request(self, emitter: AnyEmitter, repeat: Repeat, row: RepeatRow, gain: float) -> Request:
        request = self._core.resolver.resolve(repeat.request.name, repeat.given)
        options = request.options
        x, y, z, _, options.pitch = self._poller.numbers(emitter)
        options.gain = gain
        options.every = None
        request.positioned = emitter.positioned
        if _scatters(options):
            centre = (x, y, z) if emitter.positioned else self._space.pose()[0]
            x, y, z = self._draws.place(centre, options.scatter, row.seed, row.count)
            request.positioned = True
        options.x = x
        options.y = y
        options.z = z
        return request

    # Snapshots

    def progress_of(self, emitter: AnyEmitter, repeat: Repeat, positions: bool) -> RepeatProgress | None:
        if emitter.voice is None:
            return repeat.begins
        row = self._table.rows[emitter.row]
        if not positions:
            return RepeatProgress(row.seed, row.count)
        time = self._core.voices.playheads.whereabouts(emitter.voice)[0] / self._frequency
        return RepeatProgress(row.seed, row.count, row.next_at / self._frequency - time, time, self._frame_seconds)

    def take_restored_shots(self, emitter: AnyEmitter, repeat: Repeat, voices: list[Voice]) -> None:
        """Its new timekeeper starts from 0, so their times are moved to suit."""
        assert repeat.begins is not None and repeat.begins.time is not None
        for voice in voices:
            assert voice.shot is not None
            voice.shot = msgspec.structs.replace(voice.shot, due=voice.shot.due - repeat.begins.time)
        self._set_shots(emitter, repeat, voices)
        self._frame_seconds = repeat.begins.frame_length
        self._last_clock = None

    def repair(self, emitter: AnyEmitter, repeat: Repeat) -> None:
        """After an interruption, for an emitter that has its timekeeper."""
        if self._running.get(emitter.row) is not emitter or self._table.rows[emitter.row].handle != emitter.handle:
            self.begin(emitter, repeat)
        self._sounding[emitter] = None
        last = repeat.shots[-1].shot if repeat.shots else None
        if last is not None and last.number == self._table.rows[emitter.row].count:
            self._step(emitter.row)


def _scatters(options: PlayOptions) -> bool:
    return options.scatter > 0 and options.spatial is not False
