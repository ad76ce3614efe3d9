"""A Sound's life: from its fields to a voice, and from a voice's end back to the Sound."""

import contextlib
import itertools
import logging
import operator
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from ecs_audio.clips.clip import Entry
from ecs_audio.clips.content.base import Content
from ecs_audio.errors import LoadError
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.buses.groups import MASTER, Fade
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.voices.admission import USUAL_START
from ecs_audio.mixer.voices.poller import Poller
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.options import DEFAULTS, MAX_SECONDS
from ecs_audio.world.components import FINISHED, POLLED_NUMBERS, Sound, check_controls, has_place
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.positions import Positions
from ecs_audio.world.requests import check_numbers, component_at, is_one_shot, salvage
from ecs_audio.world.resuming import start_after_writes

log = logging.getLogger("ecs_audio")

ONE_SHOT_PATIENCE = 0.1
SWAP_FADE = Fade(0.0, 0.005)  # A new clip comes in as the old one ramps out.
_LOOP_START = Start(persistent=True)
_values_of: Callable[[Any], tuple[Any, ...]] = msgspec.structs.astuple  # Parsed options are a struct.
_PLACEMENT = frozenset({"spatial", "stereo", "left", "right"})


def fade_out_of(sound: Sound) -> float:
    fade = sound.fade_out
    return float(fade) if isinstance(fade, int | float | np.number) and 0 <= fade <= MAX_SECONDS else 0.0


class Emitters:
    """Starts, changes and stops the voices of one world's Sounds. Who is heard is the mixer's business."""

    def __init__(self, core: Core, scope: Scope, poller: Poller, positions: Positions | None) -> None:
        self._core = core
        self._scope = scope
        self._poller = poller
        self._positions = positions
        self._resolver = core.resolver
        self.finished: list[Emitter] = []
        self._starting: dict[Emitter, bool] = {}  # With whether to try again a clip that has failed.
        self.out_of_range: dict[Emitter, None] = {}
        """One-shots. The poller tells when each may have come in range."""
        self._loading: dict[str, dict[Emitter, None]] = {}
        self._without_output: dict[Emitter, bool] = {}
        self._library_revision = -1

    def sync(self, emitter: Emitter) -> None:
        """Makes an emitter match its Sound."""
        sound = emitter.sound
        playback = emitter.playback
        controls = emitter.playback.controls
        if emitter.replays != playback.replays:
            self._replay(emitter)
        if playback.resume is not None and playback.resume.over:
            playback.resume = None
            self._finish(emitter)
        if emitter.phase == "ended":
            return
        if not controls["playing"] or controls["clip"] is None or emitter.absent:
            self.silence(emitter)
            return
        old = emitter.request
        parsed = playback.parsed
        playback.parsed = None
        try:
            if parsed is None:
                check_controls(controls)
            if self._poller.bad_values:
                check_numbers(emitter.entity, sound, self._positions)
            request = self._resolver.resolve(controls["clip"], playback.given, parsed=parsed)
            if request.options.group is not None:
                self._core.groups.get(request.options.group)
            emitter.problem = None
        except (ValueError, TypeError) as error:
            self._complain(emitter, str(error))
            if emitter.voice is None or old is None:
                return
            request = salvage(self._resolver, sound, old)
        emitter.request = request
        if request.options.spatial is not None:
            emitter.positioned = request.options.spatial
        if emitter.voice is not None and old is not None:
            self._revise(emitter, emitter.voice, old, request)
            return
        emitter.paused = bool(controls["paused"])
        if emitter.phase == "idle":
            self._prepare(emitter, request)
        self._starting[emitter] = old is None

    def _replay(self, emitter: Emitter) -> None:
        outgoing = emitter.voice
        self.silence(emitter)
        if outgoing is not None:
            if outgoing.handle in self._core.voices.live:
                self._core.voices.supersede(outgoing, expendable=True)
            if outgoing.request.name != emitter.sound.clip:
                emitter.start = Start(fade=SWAP_FADE)
        emitter.replays = emitter.playback.replays
        emitter.phase = "idle"
        emitter.complained = False

    def _complain(self, emitter: Emitter, problem: str) -> None:
        if not emitter.complained:
            log.warning("The Sound %r on entity %d is invalid: %s", emitter.sound.clip, emitter.entity, problem)
        emitter.problem = problem
        emitter.complained = True
        if emitter.voice is None and is_one_shot(self._resolver, emitter.sound):
            self._finish(emitter)

    def _prepare(self, emitter: Emitter, request: Request) -> None:
        sound = emitter.sound
        playback = emitter.playback
        options = request.options
        follows = self._positions is not None and component_at(emitter.entity, self._positions) is not None
        if request.entry and not (follows or has_place(sound)) and request.entry.options.keys() & {*"xyz", "extent"}:
            place = sound.x, sound.y, sound.z = tuple(request.entry.options.get(axis, 0.0) for axis in "xyz")
            self._poller.set_place(emitter.row, *place)
            playback.placed = not options.stereo or any(place)
        if options.spatial is None:
            playback.placed = has_place(sound)
            emitter.positioned = not options.stereo if follows else playback.placed
        emitter.phase = "wanted"
        resume = playback.resume
        drawn = resume and resume.variation
        emitter.variation = request.refit(drawn) if drawn else self._resolver.vary(request)
        if resume is not None:
            playback.resume = None
            if resume.positioned is not None and options.spatial is None:
                emitter.positioned = resume.positioned
            emitter.start = start_after_writes(resume, emitter.entity, sound, self._positions)
            if resume.patience is not None:
                emitter.deadline = self._core.game_time + resume.patience
        elif options.fade_in:
            emitter.start = None

    def _revise(self, emitter: Emitter, voice: Voice, old: Request, request: Request) -> None:
        """Only what changed is sent, so what the game did through the handle stays."""
        voices = self._core.voices
        before = old.options
        options = request.options
        differs = map(operator.ne, _values_of(options), _values_of(before))
        names = itertools.compress(DEFAULTS, differs)
        changes = {name: getattr(options, name) for name in names if name not in POLLED_NUMBERS}
        if "group" in changes:
            voices.set_group(voice, self._core.groups.get(options.group or MASTER))
        if not _PLACEMENT.isdisjoint(changes):
            changes |= {name: getattr(options, name) for name in _PLACEMENT}
            self._poller.connect(emitter.row, voice.handle, emitter.positioned)
        if changes:
            voices.change(voice, changes, emitter.positioned if "spatial" in changes else None)
        if bool(emitter.playback.controls["paused"]) != emitter.paused:
            emitter.paused = not emitter.paused
            voices.set_paused(voice, emitter.paused)

    def follow_entry(self, emitter: Emitter) -> None:
        """Its voice has taken up an edit to the catalogue. So must any voice that follows, and a snapshot."""
        resolver = self._resolver
        old = emitter.request
        if old and old.asked and emitter.variation and old.name in resolver.catalogue:
            with contextlib.suppress(ValueError):  # It was logged for the voice.
                emitter.request = resolver.resolve(old.name, *old.asked)
                emitter.variation = emitter.request.refit(emitter.variation)

    def _load(self, emitter: Emitter, request: Request, path: str, retry: bool) -> tuple[Entry, Content] | None:
        """The emitter's clip, if it is at hand. If not, it waits for the clip."""
        library = self._core.library
        try:
            if not retry and (clip := library.find(path)) and clip.error:
                raise LoadError(clip.error)
            loaded = library.load(path, request.stream)
        except LoadError as error:
            self._core.library.complain(error)
            loaded = None
            emitter.refusal = Refusal.clip_unavailable
            if not request.options.loop:
                self._finish(emitter)
                return None
        if loaded is None:
            emitter.loading = True
            self._loading.setdefault(path, {})[emitter] = None
        elif emitter.loading:
            emitter.loading = False
            self._loading.get(path, {}).pop(emitter, None)
        return loaded

    def start_waiting(self) -> None:
        """Gives a voice to each emitter that wants one, and whose clip has come."""
        core = self._core
        library = self._core.library
        if self._loading and self._library_revision != library.revision:
            self._library_revision = library.revision
            for path in list(self._loading):
                for emitter in self._loading.pop(path):
                    self._starting.setdefault(emitter, False)
        if self._without_output and core.admission.has_output:
            self._starting = self._without_output | self._starting
            self._without_output = {}
        if self.out_of_range:
            now = core.game_time
            for emitter in [each for each in self.out_of_range if now > (each.deadline or 0.0)]:
                self._finish(emitter)
        if self._starting:
            starting = self._starting
            self._starting = {}
            has_output = core.admission.has_output
            for emitter, retry in starting.items():
                if emitter.deadline is not None:
                    self.out_of_range.pop(emitter, None)
                    if core.game_time > emitter.deadline:
                        self._finish(emitter)
                        continue
                self._start(emitter, retry, has_output)

    def _start(self, emitter: Emitter, retry: bool, has_output: bool) -> None:
        admission = self._core.admission
        request = emitter.request
        variation = emitter.variation
        assert request and variation
        if (loaded := self._load(emitter, request, variation.path, retry)) is None:
            return
        options = request.options
        start = emitter.start
        voice = None
        options.x, options.y, options.z, options.gain, options.pitch = self._poller.values(emitter.row)
        request.positioned = emitter.positioned
        if options.loop:
            start = _LOOP_START if start is None else msgspec.structs.replace(start, persistent=True)
        if has_output:
            voice = admission.start(self._scope, request, variation, loaded, start or USUAL_START, emitter.entity)
        else:
            admission.caption_without_output(self._scope, request, variation, emitter.entity)
        if voice is None:
            self._wait(emitter, request)
            return
        if emitter.paused and not (start and start.state and start.state.paused is False):
            self._core.voices.set_paused(voice, True)
        voice.tag = emitter
        emitter.voice = voice
        emitter.refusal = emitter.start = emitter.deadline = None
        emitter.last_handle = emitter.playback.voice = handle = voice.handle
        emitter.playback.handles += (handle,)
        self._poller.connect(emitter.row, handle, emitter.positioned)

    def _wait(self, emitter: Emitter, request: Request) -> None:
        """For one that has been refused."""
        admission = self._core.admission
        options = request.options
        emitter.refusal = admission.last_refusal if admission.has_output else Refusal.no_device
        if not options.loop and emitter.deadline is None:
            emitter.deadline = self._core.game_time + ONE_SHOT_PATIENCE
        if options.loop and options.caption is None:  # One with a caption is shown on each pass.
            self._without_output[emitter] = False
        elif emitter.refusal is Refusal.out_of_range:
            self.out_of_range[emitter] = None
            self._poller.set_gap(emitter.row, admission.last_gap)
        else:
            self._starting[emitter] = False

    def take_endings(self) -> None:
        """A loop that was stopped from outside starts again. Anything else has finished."""
        ended = self._scope.ended
        self._scope.ended = []
        for voice in ended:
            emitter = voice.tag
            if isinstance(emitter, Emitter) and emitter.request:
                self._detach(emitter)
                if emitter.replays != emitter.playback.replays:
                    continue
                if voice.ran_out or not emitter.request.options.loop:
                    self._finish(emitter)
                else:
                    self._starting[emitter] = False

    def _detach(self, emitter: Emitter) -> None:
        voice = emitter.voice
        playback = emitter.playback
        if voice is not None:
            voice.tag = emitter.voice = None
            self._poller.connect(emitter.row, 0, False)
            playback.handles = tuple(handle for handle in playback.handles if handle != voice.handle)
            if playback.voice == voice.handle:
                playback.voice = playback.handles[-1] if playback.handles else 0

    def _finish(self, emitter: Emitter) -> None:
        self._withdraw(emitter)
        emitter.phase = "ended"
        emitter.announced = False
        emitter.playback.voice = FINISHED
        emitter.playback.played_out = True
        self.finished.append(emitter)

    def silence(self, emitter: Emitter, fades: bool = True) -> None:
        """Stops an emitter's voice, and its wish for one."""
        voice = emitter.voice
        voices = self._core.voices
        if voice is not None:
            self._detach(emitter)
            if voice.handle in voices.live:
                voices.stop(voice, fade_out_of(emitter.sound) if fades else 0.0)
        self._withdraw(emitter)
        if emitter.phase == "wanted":
            emitter.phase = "idle"
        emitter.request = emitter.variation = emitter.refusal = emitter.problem = None

    def _withdraw(self, emitter: Emitter) -> None:
        emitter.deadline = emitter.start = None
        self._starting.pop(emitter, None)
        self._without_output.pop(emitter, None)
        self.out_of_range.pop(emitter, None)
        if emitter.loading and emitter.variation:
            self._loading.get(emitter.variation.path, {}).pop(emitter, None)
        emitter.loading = False
