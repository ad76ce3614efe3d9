"""An emitter's life: from what a world asks of it to a voice, and from that voice's end back to the world."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic

import msgspec

from ecs_audio.mixer.buses.groups import Fade
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.link.emitter import AnyEmitter, EmitterProgress
from ecs_audio.mixer.link.loader import PassLoader
from ecs_audio.mixer.link.poller import Poller
from ecs_audio.mixer.link.repeats import Repeats
from ecs_audio.mixer.link.starter import Starter
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.capture import from_the_top
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.options import DEFAULTS, MASTER, Point, starts_positioned

_SWAP_FADE = Fade(0.0, 0.005)  # A new clip comes in as the old one ramps out.
_POLLED = frozenset({"x", "y", "z", "gain", "pitch"})
_PLACEMENT = frozenset({"spatial", "stereo", "left", "right"})
_values_of: Callable[[Any], tuple[Any, ...]] = msgspec.structs.astuple  # Parsed options are a struct.


class Emitters(Generic[AnyEmitter]):
    """Starts, changes and stops the voices of one world's Sounds. Which of them get slots is the pool's business."""

    def __init__(self, core: Core, scope: Scope, space: Space) -> None:
        self._core = core
        self._scope = scope
        self._space = space
        self._poller = Poller(core.pool)
        self.numbers = self._poller.numbers
        self.has_bad_number = self._poller.has_bad_number
        self._loader = PassLoader(core.library, core.backend.deterministic)
        self._repeats: Repeats[AnyEmitter] = Repeats(core, scope, space, self._poller, self._loader)
        self.shots_that_end_with = self._repeats.shots_that_end_with
        self._starter = Starter(core, scope, space, self._poller, self._loader, self._repeats)
        self._by_row: dict[int, AnyEmitter] = {}
        """An emitter exists from when it is put here until it is taken out."""
        self._free_rows: list[int] = []
        self._heard_from = space.last_good
        self._defaults_revision = core.groups.defaults_revision
        self._last_resolved: dict[str, tuple[Mapping[str, Any], Request]] = {}
        """For each clip, the last options that this pass has resolved, and their request."""

    def __iter__(self) -> Iterator[AnyEmitter]:
        return iter(self._by_row.values())

    def add(self, emitter: AnyEmitter) -> None:
        emitter.row = self._free_rows.pop() if self._free_rows else len(self._by_row)
        self._poller.clear_row(emitter.row)
        self._by_row[emitter.row] = emitter

    def remove(self, emitter: AnyEmitter) -> None:
        """For one that has been stopped."""
        del self._by_row[emitter.row]
        self._free_rows.append(emitter.row)

    # The numbers that change on every frame

    def set_order(self, emitters: list[AnyEmitter]) -> None:
        """That in which `poll` is given their numbers. It must be set again after any `add` or `remove`."""
        self._poller.set_order([emitter.row for emitter in emitters])

    def poll(self, columns: list[list[Any]]) -> list[AnyEmitter]:
        """Takes every x, y, z, gain and pitch, and returns the emitters for which `play` must be called again."""
        listener_moved = self._space.distance_from(self._heard_from) if self._starter.out_of_range else 0.0
        self._heard_from = self._space.last_good
        self._last_resolved.clear()
        rows = self._poller.poll(columns, listener_moved)
        self._repeats.follow()
        changed = [self._by_row[row] for row in rows]
        if self._defaults_revision != self._core.groups.defaults_revision:
            changed += [emitter for emitter in self if emitter.repeat and self._has_old_defaults(emitter)]
            self._defaults_revision = self._core.groups.defaults_revision
        return changed

    def place_of_entry(self, clip: str) -> Point | None:
        """The place that the catalogue gives a clip, other than the origin."""
        entry = self._core.resolver.catalogue.get(clip)
        if entry is None:
            return None
        x, y, z = (entry.options.get(axis, 0.0) for axis in "xyz")
        return (x, y, z) if x or y or z else None

    def set_place(self, emitter: AnyEmitter, place: Point) -> None:
        """For one that has no voice yet."""
        self._poller.set_place(emitter.row, *place)

    # What a world asks for

    def play(
        self,
        emitter: AnyEmitter,
        clip: str,
        options: Mapping[str, Any],
        paused: bool,
        follows: bool,
        has_place: bool,
        resume: EmitterProgress | None,
    ) -> bool:
        """Changes an emitter's voice, or has it wait for one. `follows` says that its place is another component's.

        Returns False if the options do not suit this mixer, and the emitter has no voice to go on with.
        """
        old = emitter.request
        try:
            request = self._resolve(emitter, clip, options, resume)
        except ValueError as error:
            self.reject(emitter, clip, options, str(error))
            if emitter.voice is not None:
                self._set_paused(emitter, emitter.voice, paused)
            return emitter.voice is not None
        if request.options.every is not None:
            request = self._plan_repeats(emitter, request, options)
        elif emitter.repeat is not None:  # Its last repeat has been played.
            self.stop(emitter)
            self.finish(emitter)
            return True
        request.positioned = self._is_positioned(emitter, request, follows, has_place)
        if emitter.voice is not None and old is not None:
            self._revise(emitter, emitter.voice, old, request)
            self._set_paused(emitter, emitter.voice, paused)
            return True
        emitter.request = request
        emitter.paused = paused
        if emitter.phase == "idle":
            self._prepare(emitter, request, resume)
        self._starter.queue(emitter)
        return True

    def _resolve(
        self, emitter: AnyEmitter, clip: str, options: Mapping[str, Any], resume: EmitterProgress | None
    ) -> Request:
        """A voice keeps the group defaults that it started with. Each repeat is a new voice, and takes the present."""
        if emitter.request is not None and emitter.voice is not None and emitter.repeat is None:
            return self._core.resolver.resolve(clip, options, inherited=emitter.request.inherited)
        if resume is not None and resume.inherited is not None and resume.repeat is None:
            return self._core.resolver.resolve(clip, options, inherited=resume.inherited)
        return self._resolve_new(clip, options)

    def _resolve_new(self, clip: str, options: Mapping[str, Any]) -> Request:
        """Sounds that are spawned together are mostly alike, so the clip's last request is copied if it fits."""
        last = self._last_resolved.get(clip)
        if last is None or last[0] != options:
            last = options, self._core.resolver.resolve(clip, options)
            self._last_resolved[clip] = last
        request = msgspec.structs.replace(last[1])
        request.options = msgspec.structs.replace(request.options)  # type: ignore[type-var]
        return request

    def _plan_repeats(self, emitter: AnyEmitter, request: Request, options: Mapping[str, Any]) -> Request:
        """Returns the request for its timekeeper."""
        if emitter.repeat is None and emitter.phase == "wanted":
            self.stop(emitter)
        self._repeats.plan(emitter, request, options)
        return self._repeats.timekeeper_for(request)

    def _set_paused(self, emitter: AnyEmitter, voice: Voice, paused: bool) -> None:
        if paused != emitter.paused:
            self._core.voices.set_paused(voice, paused)
            emitter.paused = paused

    @staticmethod
    def _is_positioned(emitter: AnyEmitter, request: Request, follows: bool, has_place: bool) -> bool:
        options = request.options
        if emitter.phase == "wanted" and options.spatial is None and (emitter.positioned or options.stereo):
            return emitter.positioned
        placement = {"spatial": options.spatial, "stereo": options.stereo, "x": has_place or request.positioned}
        return starts_positioned(placement, follows)

    def _prepare(self, emitter: AnyEmitter, request: Request, resume: EmitterProgress | None) -> None:
        if resume is not None:
            if emitter.repeat is not None:
                emitter.repeat.begins = resume.repeat
                if resume.repeat is not None:
                    emitter.variation = self._repeats.first_variation(emitter.repeat)
            elif resume.variation is not None:
                emitter.variation = request.refit(resume.variation)
            emitter.start = resume.start
            if resume.positioned and request.options.spatial is None:
                request.positioned = True
            elif resume.positioned is False and request.options.spatial is None and request.options.stereo:
                request.positioned = False
            if resume.patience is not None:
                emitter.deadline = self._core.game_time + resume.patience
        elif request.options.fade_in:
            emitter.start = None
        emitter.phase = "wanted"

    def _revise(self, emitter: AnyEmitter, voice: Voice, old: Request, request: Request) -> None:
        """Only what has changed is sent, so what the game did through the handle stays."""
        voices = self._core.voices
        options = request.options
        differs = map(operator.ne, _values_of(options), _values_of(old.options))
        changes = {
            name: getattr(options, name) for name in itertools.compress(DEFAULTS, differs) if name not in _POLLED
        }
        if "group" in changes:
            try:
                voices.set_group(voice, self._core.groups.open(options.group or MASTER))
            except ValueError as error:  # The mixer has no room for it.
                emitter.complain(request.name, str(error))
                options.group = old.options.group
                del changes["group"]
        is_placed_anew = request.positioned != old.positioned or not _PLACEMENT.isdisjoint(changes)
        if is_placed_anew:
            changes |= {name: getattr(options, name) for name in _PLACEMENT}
        if changes:
            voices.change(voice, changes, request.positioned if is_placed_anew else None)
        emitter.request = request
        if is_placed_anew:
            self._poller.connect(emitter)

    def reject(self, emitter: AnyEmitter, clip: str | None, options: Mapping[str, Any], problem: str) -> None:
        """Logs what is wrong with an emitter. A one-shot that has not started ends, as it must not play late."""
        emitter.complain(clip, problem)
        entry = self._core.resolver.catalogue.get(clip or "")
        options = {**(entry.options if entry else {}), **options}
        if emitter.voice is None and not (options.get("loop") or options.get("every") or emitter.on_feed):
            self.finish(emitter)

    def stop(self, emitter: AnyEmitter, fade_out: float = 0.0) -> None:
        """Stops an emitter's voice, and its wish for one."""
        voices = self._core.voices
        if (voice := emitter.voice) is not None:
            if voice.handle in voices.live:
                if emitter.repeat is not None:
                    emitter.rhythm = self._repeats.rhythm_of(emitter, emitter.repeat, voice)
                voices.stop(voice, 0.0 if emitter.repeat else fade_out)
            self._detach(emitter)
        self._starter.withdraw(emitter)
        if emitter.phase == "wanted":
            emitter.phase = "idle"
        emitter.request = None
        emitter.variation = None
        emitter.repeat = None
        emitter.refusal = None
        emitter.problem = None
        emitter.on_feed = False

    def restart(self, emitter: AnyEmitter, fade_out: float, next_clip: object) -> None:
        """Stops it, and lets `play` start it again, even if it has ended."""
        outgoing = emitter.voice
        self.stop(emitter, fade_out)
        if outgoing is not None:
            if outgoing.handle in self._core.voices.live:
                self._core.voices.supersede(outgoing, expendable=True)
            if outgoing.request.name != next_clip:
                emitter.start = Start(fade=_SWAP_FADE)
        emitter.phase = "idle"
        emitter.complained = False

    def finish(self, emitter: AnyEmitter) -> None:
        """Ends one that has no voice."""
        self._starter.finish(emitter)

    def follow_entry(self, emitter: AnyEmitter) -> None:
        """Its voice has taken up an edit to the catalogue. So must any voice that follows, and a snapshot."""
        resolver = self._core.resolver
        old = emitter.request
        if old and old.asked and emitter.variation and old.name in resolver.catalogue:
            with contextlib.suppress(ValueError):  # It was logged for the voice.
                request = resolver.resolve(old.name, *old.asked, inherited=old.inherited)
                request.positioned = old.positioned
                emitter.request = request
                emitter.variation = request.refit(emitter.variation)

    def start_waiting(self) -> None:
        """Gives a voice to each emitter that wants one and can have it."""
        self._loader.begin_pass()
        self._starter.start_waiting()
        self._repeats.run()

    def keep_repeating(self) -> None:
        """In place of `start_waiting`, on a frame with no pass. The world's repeats go on, as its loops do."""
        self._loader.begin_pass()
        self._repeats.run()

    # Endings

    def take_finished(self) -> list[AnyEmitter]:
        """Those that have ended since the last call. A loop that was stopped from outside starts again instead."""
        while self._scope.ended:
            ended = self._scope.ended
            self._scope.ended = []
            for voice in ended:
                emitter: Any = voice.tag
                if emitter is not None and emitter.voice is voice:
                    self._take_ending(emitter, voice)
        finished = self._starter.finished
        if finished:
            self._starter.finished = []
        return finished

    def _take_ending(self, emitter: AnyEmitter, voice: Voice) -> None:
        if emitter.on_feed or emitter.repeat or (emitter.lasts and not voice.ran_out):
            self._starter.queue(emitter)
        else:
            self._starter.finish(emitter)
        self._detach(emitter)

    def _detach(self, emitter: AnyEmitter) -> None:
        if emitter.repeat is not None:
            self._repeats.end(emitter, emitter.repeat)
        if emitter.voice is not None:
            emitter.voice.tag = None
        emitter.voice = None
        self._poller.connect(emitter)

    def repair(self) -> None:
        """After an interruption. The world then calls `set_order`, and `play` or `stop` for every emitter."""
        voices = self._core.voices
        self._free_rows = [row for row in range(max(self._by_row, default=0)) if row not in self._by_row]
        self._poller.set_order([])
        for voice in list(self._scope.voices.values()):
            owner: Any = voice.tag
            if owner is not None and owner.voice is not voice:  # It was half started.
                voices.release(voice)
        for emitter in self:
            if (own := emitter.voice) is not None:
                own.tag = emitter
                if own.handle not in voices.live:
                    self._take_ending(emitter, own)
                elif emitter.repeat is not None:
                    self._repeats.repair(emitter, emitter.repeat)
            self._poller.connect(emitter)

    # Snapshots

    def progress_of(self, emitter: AnyEmitter, positions: bool) -> EmitterProgress | None:
        """None for one that has not begun. Without `positions`, a restored one starts from the top."""
        if emitter.phase != "wanted" or emitter.request is None or emitter.variation is None:
            return None
        core = self._core
        start = emitter.start or Start()
        patience = None if emitter.deadline is None else emitter.deadline - core.game_time
        if patience is not None and patience < 0:
            return EmitterProgress(over=True)
        if (voice := emitter.voice) is not None:
            if not (positions or emitter.lasts) and core.voices.is_stopping(voice):
                return EmitterProgress(over=True)  # This one-shot is fading out, and a restore must not replay it.
            start = core.admission.capture.start_of(voice, self._starter.fill_in(emitter), emitter.paused)
        repeat = self._repeats.progress_of(emitter, emitter.repeat, positions) if emitter.repeat else None
        if not positions:
            return EmitterProgress(emitter.variation, emitter.positioned, from_the_top(start), repeat=repeat)
        inherited = emitter.request.inherited if self._has_old_defaults(emitter) else None
        return EmitterProgress(emitter.variation, emitter.positioned, start, False, patience, repeat, inherited)

    def _has_old_defaults(self, emitter: AnyEmitter) -> bool:
        """Whether it started under other group defaults than it would now."""
        request = emitter.request
        return request is not None and request.inherited != self._core.groups.defaults_for(request.options.group)

    def start_restored(self) -> None:
        """Starts at once those whose voices must obey writes that come before the next pass.

        Those are the ones that repeat, and the ones whose voices differ from what a new one would be. One that cannot
        start yet loses what was done through its handle, as it would have by waiting for a new voice.
        """
        shots: dict[tuple[int | None, int], list[Voice]] = {}
        for voice in self._scope.voices.values():
            if voice.shot is not None:
                shots.setdefault((voice.entity, voice.shot.seed), []).append(voice)
        for emitter in self:
            if emitter.start is None:
                continue
            repeat = emitter.repeat
            if repeat is not None and repeat.begins is not None and repeat.begins.time is not None:
                self._repeats.take_restored_shots(emitter, repeat, shots.get((emitter.entity, repeat.begins.seed), []))
            elif emitter.start.state is None and not self._has_old_defaults(emitter):
                continue
            self._starter.start_now(emitter)
            if emitter.start is not None:
                emitter.start = msgspec.structs.replace(emitter.start, state=None)
