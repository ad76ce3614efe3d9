"""The mixer that a game holds."""

import dataclasses
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from ecs_audio.clips.archives import Traversable
from ecs_audio.clips.catalogue import Catalogue
from ecs_audio.clips.clip import Clip
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.feed import Feed
from ecs_audio.clips.formats.reader import MAX_FREQUENCY, MIN_FREQUENCY, decoders
from ecs_audio.clips.samples import as_samples
from ecs_audio.mixer.base.guard import guarded
from ecs_audio.mixer.base.reasons import Refusal
from ecs_audio.mixer.bulk import Bulk
from ecs_audio.mixer.buses.groups import MASTER
from ecs_audio.mixer.buses.lease import Lease
from ecs_audio.mixer.config import Config, Quality, VoiceCount, require_headphones
from ecs_audio.mixer.confinement import open_root
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.group import Group, GroupParts, Volumes
from ecs_audio.mixer.monitor.monitor import Monitor
from ecs_audio.mixer.monitor.reports import VoiceInfo, describe
from ecs_audio.mixer.music.music import Music
from ecs_audio.mixer.output import Output
from ecs_audio.mixer.owner import Owner, OwnerParts
from ecs_audio.mixer.space.geometry import Axes
from ecs_audio.mixer.space.listener import Listener
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.mixer.space.zone import Zone
from ecs_audio.mixer.states import States
from ecs_audio.mixer.voices.callbacks import Callbacks
from ecs_audio.mixer.voices.captions import Caption
from ecs_audio.mixer.voices.limits import keys_of
from ecs_audio.mixer.voices.requests import ClipLike, Request
from ecs_audio.mixer.voices.voice import Scope
from ecs_audio.names import clip_path
from ecs_audio.options import (
    Choice,
    Fraction,
    Gain,
    Hertz,
    Limit,
    Pitch,
    PlayKeywords,
    Seconds,
    checked,
    checked_name,
    checked_place,
)
from ecs_audio.suggestions import FixedAttributes
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.portaudio import PortAudioBackend

StrPath = str | os.PathLike[str]

_Rate = Annotated[int, Meta(ge=MIN_FREQUENCY, le=MAX_FREQUENCY)]
_Step = Annotated[float, Meta(ge=0, le=sys.float_info.max)]
_ByteCount = Annotated[int, Meta(ge=1, le=1 << 40)]
_Channels = Annotated[int, Meta(ge=1, le=8)]


class Audio(FixedAttributes):
    """A mixer: one output, its clips and the voices sounding on it. It is a context manager.

    - `frequency` (8,000 to 192,000) and `channels` (1, 2, 4, 6 or 8) are those of the mix.
    - `max_voices` (1 to 65,535) may sound at once.
    - A file shorter than `stream_seconds` is decoded whole, within a budget of `cache_bytes`; a longer one streams.
    - `backend` is a `PortAudioBackend` unless given. `device` is an id or a name. With `reconnect` off, a lost
      device is final.
    - `limiter` keeps the mix within full scale, and delays it by up to 64 frames.
    - `seed` takes what `numpy.random.default_rng` does, and fixes the variants and pitches drawn.
    - Relative paths resolve against `root`, else the working directory. `catalogue` gives ids to play.
      With `watch`, edits to it and to loaded files are heard while the game runs.
    - `axes` and `scale` (game units to a metre) describe the game's space. `hrtf` renders it for headphones, and
      `doppler` scales the Doppler shift: 1 is physical.
    - `quality="high"` resamples pitched voices with a band-limited filter.
    - `air` dulls distant voices: 1 is physical. With `split_screen`, up to four Listeners hear.
    - `pan_width` (0 to 1) narrows the pan of positioned voices on two channels, so that none is in one ear only.

    A value that makes no sense raises `ValueError` and changes nothing, here and in every method.
    """

    music: Music
    """The music deck."""
    volumes: Volumes
    """The player's sliders."""
    states: States
    """Named changes to the mix, each with a weight."""
    output: Output
    """The device."""
    monitor: Monitor
    """Meters, counts and recording."""
    bulk: Bulk
    """Setters that take arrays."""
    backend: Backend
    """The backend, whether given or made."""

    def __init__(
        self,
        frequency: int = 48000,
        channels: int = 2,
        max_voices: int = 256,
        stream_seconds: float = 10.0,
        backend: Backend | None = None,
        device: int | str | None = None,
        reconnect: bool = True,
        limiter: bool = True,
        seed: Any = None,
        root: StrPath | Traversable | None = None,
        *,
        cache_bytes: int = 512 << 20,
        catalogue: Catalogue | Mapping[str, Any] | StrPath | Traversable | None = None,
        axes: Axes = "y_up",
        scale: float | None = None,
        hrtf: bool = False,
        doppler: float = 0.0,
        quality: Quality = "cubic",
        air: float = 0.0,
        split_screen: bool = False,
        pan_width: float = 0.9,
        watch: bool = False,
    ) -> None:
        arguments = locals()
        config = Config(**{field.name: arguments[field.name] for field in dataclasses.fields(Config)})
        if backend is not None and not isinstance(backend, Backend):
            raise TypeError(f"backend must be an instance such as OfflineBackend(), not {backend!r}")
        self.backend = PortAudioBackend() if backend is None else backend
        self._callbacks = Callbacks()
        self._hrtf = config.hrtf
        self._scope = Scope()
        self._owners: dict[str, Owner] = {}
        core = Core(config, self.backend, self._callbacks)
        self._core = core
        self._guard = core.guard
        self._voices = core.voices
        self._groups = core.groups
        self._admission = core.admission
        self.music = Music(core.deck, core.guard, core.flush)
        self._group_parts = GroupParts(core.guard, core.controller, core.groups, core.ducking, core.stop_group)
        self._owner_parts = OwnerParts(
            core.guard,
            core.backend,
            core.library,
            core.resolver,
            core.spaces,
            core.groups,
            core.voices,
            core.admission,
            core.flush,
        )
        self.volumes = Volumes(core.guard, core.groups)
        self.states = States(core.guard, core.states)
        self.output = Output(core.backend, core.guard)
        self.bulk = Bulk(core.pool, core.guard)
        self.monitor = Monitor(
            core.guard,
            core.backend,
            core.library,
            core.voices,
            core.admission,
            core.recorder,
            core.update_timing,
            core.pass_timing,
            core.flush,
        )
        weakref.finalize(self, core.finalize)

    def _how_to_change(self, name: str) -> str:
        settings = {field.name for field in dataclasses.fields(Config)}
        return f". Pass it to Audio() or install(), as {name}=..." if name in settings else ""

    # The frame

    def update(self, dt: float | None = None) -> int:
        """Sends what changed, reaps ended voices, advances cooldowns, and returns the voices in use.

        Call it once a frame, outside the world's pause. With no `dt` it measures the step itself.
        """
        self._guard.run(self._core.update, None if dt is None else checked("dt", dt, _Step))
        # The game's functions run last, and outside the guard, since they may call the mixer.
        if self._callbacks.are_due and self._guard.is_free:
            self._callbacks.run()
            self.flush()
        return self.sounding()

    @guarded
    def flush(self) -> None:
        """Only sends what has changed. Changes that are sent together take effect on the same sample."""
        self._core.flush()

    @guarded
    def destroy(self) -> None:
        """Stops everything, closes the output and leaves every world. Safe twice, and so is forgetting it."""
        self._core.destroy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    # Voices

    def play(
        self,
        /,
        clip: ClipLike | None,
        on_end: Callable[[int], object] | None = None,
        *,
        on_marker: Callable[[int, str], object] | None = None,
        **options: Unpack[PlayKeywords],
    ) -> int:
        """Plays a `Clip`, a path (loaded on first use) or a catalogue id, with any of the `PlayOptions`.

        Returns a handle, which is harmless once stale, or 0 with the reason in `last_refusal`. `update` calls
        `on_end(handle)` once, however the voice ended. `at=time` starts it on the sample of a time on
        `mixer.time`, and `after=handle` when that voice ends. With `name=`, it replaces any sound of the same name.
        `update` calls `on_marker(handle, name)` as each of the clip's markers is heard.
        """
        receipt: list[Request] = []
        try:
            return self._guard.run(self._admission.play, self._scope, clip, options, on_end, on_marker, receipt) or 0
        except BaseException:
            if receipt:
                self._guard.run(self._admission.take_back, receipt[0])
            raise

    @property
    def last_refusal(self) -> Refusal | None:
        """Why the last request started nothing, or None if it did."""
        return self._admission.last_refusal

    def named(self, name: str) -> int:
        """The handle of the sound that was played with this `name`, or 0."""
        return self._scope.named(name)

    def stop(self, handle: int, fade_out: float = 0.0, *, at: float | None = None) -> None:
        """Stops a voice. With no fade its slot is free at once. With `at`, the fade or ramp begins on that sample."""
        self._guard.run(self._stop, handle, fade_out, at)

    def _stop(self, handle: int, fade_out: float, at: float | None) -> None:
        fade = checked("fade_out", fade_out, Seconds)
        frame = self._admission.frame_of(at)
        if voice := self._voices.get(handle):
            self._voices.stop(voice, fade, frame)
        else:
            self._voices.captions.remove_ended(lambda origin: origin.handle == handle)

    def stop_all(self, fade_out: float = 0.0) -> None:
        """Stops every voice, and the tails of reverbs and echoes. A looping `Sound` starts again on the next pass."""
        self.stop_group(MASTER, fade_out)

    def playing(self, handle: int) -> bool:
        """Whether the voice is still there. Paused, fading, scheduled and virtual ones are."""
        self._core.usage_warnings.check_sent()
        return self._voices.get(handle) is not None

    @guarded
    def pause(self, handle: int) -> None:
        """Pauses a voice where it is. It keeps its slot."""
        if voice := self._voices.get(handle):
            self._voices.set_paused(voice, True)

    @guarded
    def resume(self, handle: int, *, at: float | None = None) -> None:
        """Lifts the voice's own pause, now or on the sample of a time on `mixer.time`."""
        frame = self._admission.frame_of(at)
        if voice := self._voices.get(handle):
            self._voices.set_paused(voice, False, frame)

    def paused(self, handle: int) -> bool:
        """Whether anything pauses the voice: its own pause, its group's, a hold, or its world having been left."""
        voice = self._voices.get(handle)
        return voice is not None and self._voices.is_paused(voice)

    def virtual(self, handle: int) -> bool:
        """Whether a voice is without a slot for now. It keeps time, and comes back in step."""
        voice = self._voices.get(handle)
        return voice is not None and voice.is_virtual

    @guarded
    def set_gain(self, handle: int, gain: float, fade: float = 0.0, *, at: float | None = None) -> None:
        """Moves a voice's own gain, in a straight line from its present level. A catalogue's gain multiplies it.

        With `at`, the change begins on the sample of a time on `mixer.time`. It replaces any that is yet to come.
        """
        gain = checked("gain", gain, Gain)
        fade = checked("fade", fade, Seconds)
        frame = self._admission.frame_of(at)
        if voice := self._voices.get(handle):
            self._voices.set_gain(voice, gain, fade, frame)

    @guarded
    def set_pitch(self, handle: int, ratio: float, fade: float = 0.0) -> None:
        """Moves a voice's playback rate, in a straight line. A catalogue's pitch and the variance multiply it."""
        ratio = checked("pitch", ratio, Pitch)
        fade = checked("fade", fade, Seconds)
        if voice := self._voices.get(handle):
            self._voices.set_pitch(voice, ratio, fade)

    @guarded
    def set_position(self, handle: int, x: float, y: float, z: float = 0.0) -> None:
        """Places a voice, in game units. It glides there, and any pan from `set_stereo` goes."""
        place = checked_place(x, y, z)
        if voice := self._voices.get(handle):
            self._voices.set_position(voice, *place)

    @guarded
    def set_stereo(self, handle: int, left: float, right: float) -> None:
        """Gives a voice a gain for each front speaker, in place of any position."""
        changes = {"stereo": True, "left": checked("left", left, Gain), "right": checked("right", right, Gain)}
        self._change(handle, changes, positioned=False)

    @guarded
    def clear_spatial(self, handle: int) -> None:
        """Takes away a voice's position or pan."""
        self._change(handle, {"stereo": False}, positioned=False)

    @guarded
    def set_occlusion(self, handle: int, amount: float) -> None:
        """Makes a voice quieter and duller, from 0 to 1."""
        self._change(handle, {"occlusion": checked("occlusion", amount, Fraction)})

    @guarded
    def set_low_pass(self, handle: int, hz: float | None, fade: float = 0.0) -> None:
        """Moves the cutoff of a voice's own low-pass. None takes the filter away."""
        hz = None if hz is None else checked("hz", hz, Hertz)
        fade = checked("fade", fade, Seconds)
        if voice := self._voices.get(handle):
            self._voices.set_low_pass(voice, hz, fade)

    @guarded
    def set_loop(self, handle: int, loop: bool) -> None:
        """Makes a voice repeat, or lets it play out to its end."""
        self._change(handle, {"loop": bool(loop)})

    def _change(self, handle: int, changes: dict[str, Any], positioned: bool | None = None) -> None:
        voice = self._voices.get(handle)
        if voice is None:
            return
        differs = any(getattr(voice.options, name) != value for name, value in changes.items())
        if differs or (positioned is not None and positioned != self._voices.is_positioned(voice)):
            self._voices.change(voice, changes, positioned)

    def looping(self, handle: int) -> bool:
        """Whether a voice repeats."""
        voice = self._voices.get(handle)
        return voice is not None and voice.options.loop

    def seek(self, handle: int, seconds: float) -> bool:
        """Moves a voice within its clip. False, and no change, for a stale handle, a feed or a time past the end."""
        return self._guard.run(self._seek, handle, checked("seconds", seconds, Seconds)) or False

    def _seek(self, handle: int, seconds: float) -> bool:
        voice = self._voices.get(handle)
        if voice is None or type(voice.content) is FeedContent:
            return False
        if voice.content.exact and round(seconds * voice.content.frequency) > voice.content.frames:
            return False
        self._voices.seek(voice, round(seconds * self.frequency))
        return True

    def tell(self, handle: int, heard: bool = False) -> float | None:
        """Seconds into its clip that a voice has been mixed to or, with `heard`, that the player hears now."""
        return self._guard.run_now(self._tell, handle, heard)

    def _tell(self, handle: int, heard: bool) -> float | None:
        voice = self._voices.get(handle)
        if voice is None:
            return None
        playheads = self._voices.playheads
        if heard:
            frame = playheads.heard_position(voice, self.backend.heard_frame(), self._voices.is_paused(voice))
        else:
            frame = playheads.position(voice)
        return frame / self.frequency

    def sounding(self) -> int:
        """The slots in use. A virtual voice has none."""
        return self._core.pool.in_use

    def voice_list(self) -> list[VoiceInfo]:
        """Every voice that has a slot, oldest first."""
        return self._guard.run_now(self._describe_voices)

    def _describe_voices(self) -> list[VoiceInfo]:
        return [describe(voice, self._voices, self._groups, self._core.pool) for voice in self._voices.in_slots()]

    def captions(self) -> list[Caption]:
        """What a player should read now, loudest first. Each stays for at least 2 s, and equal texts merge."""
        self._guard.check()
        return [] if self._core.destroyed else self._guard.run_now(self._voices.captions.read)

    @guarded
    def reseed(self, seed: Any) -> None:
        """Starts the random stream again, as `Audio(seed=seed)` would."""
        self._core.resolver.reseed(seed)

    # The master

    @property
    def master_gain(self) -> float:
        """The gain of the whole mix. Writable."""
        return self.group_gain(MASTER)

    @master_gain.setter
    def master_gain(self, gain: float) -> None:
        self.set_group_gain(MASTER, gain)

    @property
    def muted(self) -> bool:
        """Silences the whole mix, and keeps its gain. Writable."""
        return self._groups.master.muted

    @muted.setter
    def muted(self, muted: bool) -> None:
        self.set_group_muted(MASTER, muted)

    @property
    def hrtf(self) -> bool:
        """Renders positioned voices for headphones. Writable while playing."""
        return self._hrtf

    @hrtf.setter
    @guarded
    def hrtf(self, hrtf: bool) -> None:
        require_headphones(hrtf, self.channels)
        self._core.set_rendering(bool(hrtf), self.mono)
        self._hrtf = bool(hrtf)

    @property
    def mono(self) -> bool:
        """Gives both front speakers the whole mix, and overrides `hrtf`. Writable while playing."""
        return bool(self._core.controller.draft.mono)

    @mono.setter
    @guarded
    def mono(self, mono: bool) -> None:
        self._core.set_rendering(self._hrtf, bool(mono))

    @property
    def pan_width(self) -> float:
        """From 0 to 1: how far to the side a positioned voice may be panned on two channels. Writable while playing."""
        return self._core.spaces.pan_width

    @pan_width.setter
    @guarded
    def pan_width(self, width: float) -> None:
        self._core.spaces.pan_width = checked("pan_width", width, Fraction)

    @property
    def max_voices(self) -> int:
        """How many voices may sound at once."""
        return self._core.pool.capacity

    @property
    def frequency(self) -> int:
        """The rate of the mix."""
        return self._voices.frequency

    @property
    def channels(self) -> int:
        """The channels of the mix."""
        return self._core.controller.format.channels

    @property
    def available(self) -> bool:
        """Whether the output was working at the last update."""
        return self.backend.state == "playing"

    @property
    def failure_reason(self) -> str | None:
        """Why the output was lost, while it is. Never having had a device is no loss."""
        return self.backend.failure_reason

    @property
    def time(self) -> float:
        """The audio clock: seconds mixed so far."""
        return self._core.controller.clock() / self.frequency

    @property
    def heard_time(self) -> float:
        """The time on that clock which the player hears now. It is smooth, and never runs backwards."""
        return self.backend.heard_frame() / self.frequency

    @property
    def listener(self) -> Listener:
        """The ears: the `Listener` component that hears, if there is one. With none, write to this."""
        return self._core.spaces.worlds.listener() or self._core.spaces.listener

    @listener.setter
    def listener(self, listener: Listener) -> None:
        if not isinstance(listener, Listener):
            raise TypeError(f"listener must be a Listener, not {listener!r}")
        self._core.spaces.worlds.take_pose(listener)
        self._core.spaces.listener = listener

    @property
    def zones(self) -> tuple[Zone, ...]:
        """The Zones of a game with no world. Assign others."""
        table = self._core.zones.tables.get(self._core.spaces.default)
        return tuple(table.zones) if table else ()

    @zones.setter
    @guarded
    def zones(self, zones: Iterable[Zone]) -> None:
        self._core.zones.replace(self._core.spaces.default, list(zones))

    @property
    def walls(self) -> Walls | None:
        """The level's tiles. With no `Walls` entity, write to this."""
        return self._core.spaces.current().walls

    @walls.setter
    @guarded
    def walls(self, walls: Walls | None) -> None:
        if walls is not None and not isinstance(walls, Walls):
            raise TypeError(f"walls must be a Walls or None, not {type(walls).__name__}")
        self._core.spaces.walls = walls

    # Groups

    def group(self, name: str) -> Group:
        """A group's place in the tree, its effects, its meter and its ducks."""
        group = self._group(name)
        self._guard.run(self._groups.named, group.name)
        return group

    def _group(self, name: str) -> Group:
        """Unlike `group`, it does not make the group."""
        return Group(checked_name("group", name), self._group_parts)

    def groups(self) -> list[str]:
        """The groups that have been named so far, sorted. Past 1,024, those that are unused may be forgotten."""
        return sorted(self._groups.by_name.keys() - {MASTER})

    @guarded
    def set_group_gain(self, name: str, gain: float, fade: float = 0.0, *, at: float | None = None) -> None:
        """Scales a group's voices, present and future.

        With `at`, the change begins on the sample of a time on `mixer.time`. Several may wait, and a change with no
        `at` cancels them.
        """
        gain = checked("gain", gain, Gain)
        fade = checked("fade", fade, Seconds)
        frame = self._admission.frame_of(at)
        self._groups.set_gain(self._groups.named(name), gain, fade, frame)

    def group_gain(self, name: str) -> float:
        """The gain that a group has, or is fading to."""
        return self._group(name).gain

    @guarded
    def set_group_pitch(self, name: str, ratio: float, fade: float = 0.0) -> None:
        """Multiplies the pitch of a group's voices and its descendants', present and future: slow motion."""
        ratio = checked("pitch", ratio, Pitch)
        fade = checked("fade", fade, Seconds)
        self._groups.set_pitch(self._groups.named(name), ratio, fade)

    def set_group_muted(self, name: str, muted: bool) -> None:
        """Silences a group, and keeps its gain. Its voices run on."""
        self._group(name).muted = muted

    def group_muted(self, name: str) -> bool:
        """Whether the group itself is muted."""
        return self._group(name).muted

    def pause_group(self, name: str) -> None:
        """Pauses a group's voices, present and future. Their own pauses are a separate matter."""
        self._group(name).paused = True

    def resume_group(self, name: str) -> None:
        """Lifts a group's pause."""
        self._group(name).paused = False

    def group_paused(self, name: str) -> bool:
        """Whether the group itself is paused."""
        return self._group(name).paused

    def stop_group(self, name: str, fade_out: float = 0.0) -> None:
        """Stops a group's voices. Its settings stay."""
        self._group(name).stop(fade_out)

    def hold(self, keep: Iterable[str] = ("ui", "music")) -> Lease:
        """Pauses the voices sounding now, but for those under the `keep` groups, until the lease is released."""
        names = [keep] if isinstance(keep, str) else keep
        return self._core.holds.add({checked_name("group", name) for name in names})

    def owner(
        self, name: str, max_voices: int = 8, root: StrPath | Traversable | None = None, max_bytes: int | None = None
    ) -> Owner:
        """A scope for a scene or a mod, confined to `root`, else the mixer's. It closes an open one of that name.

        With `max_bytes`, it plays no larger file.
        """
        self._guard.check()
        name = checked_name("name", name)
        cap = checked("max_voices", max_voices, VoiceCount)
        max_bytes = None if max_bytes is None else checked("max_bytes", max_bytes, _ByteCount)
        folder = open_root(self._core.library.root, root)
        if name in self._owners:
            self._owners[name].close()
        self._owners = {name: owner for name, owner in self._owners.items() if not owner.closed}
        self._owners[name] = Owner(self._owner_parts, name, cap, folder, max_bytes)
        return self._owners[name]

    # Keys

    @guarded
    def set_limit(self, key: str, limit: Limit | None) -> None:
        """Limits a key, or lifts its limit with None."""
        if limit is not None and not isinstance(limit, Limit):
            raise TypeError(f"limit must be a Limit or None, not {limit!r}")
        self._voices.limits.set_limit(checked_name("key", key), limit, self._voices.live.values())

    def limit(self, key: str) -> Limit | None:
        """A key's limit."""
        return self._voices.limits.by_key.get(key)

    def key_count(self, key: str) -> int:
        """How many slots a key's voices have."""
        return sum(key in filter(None, keys_of(voice)) for voice in self._voices.in_slots())

    def keys(self) -> list[str]:
        """The keys that have a limit or a voice, sorted."""
        in_use = {key for voice in list(self._voices.live.values()) for key in keys_of(voice) if key}
        return sorted(in_use.union(self._voices.limits.by_key))

    # Clips. Any thread may call these.

    def load(self, path: ClipLike, stream: bool | None = None) -> Clip:
        """The one shared clip of a path. `stream` overrides the choice by length.

        For a catalogue id it loads every variant, and returns the first. Raises `LoadError`; the clip is then listed
        as failed, and the next `load` tries again.
        """
        names, declared = self._core.resolver.files_of(path)
        stream = declared if stream is None else checked("stream", stream, bool)
        clips = [self._core.library.load_whole(name, stream) for name in names]
        return clips[0]

    def preload(self, *paths: ClipLike) -> None:
        """Loads paths or catalogue ids in the background. A failure is logged."""
        for names, stream in [self._core.resolver.files_of(path) for path in paths]:
            for name in names:
                self._core.library.preload(name, stream)

    def reload(self, path: ClipLike) -> Clip:
        """Reads a clip's file again, for the voices that start from now on. On `LoadError` the old samples stay."""
        names, stream = self._core.resolver.files_of(path)
        library = self._core.library
        clips = [library.load_whole(name, None if name in library.entries else stream, again=True) for name in names]
        return clips[0]

    def unload(self, clip: ClipLike) -> None:
        """Releases a clip. Voices that are playing it play on, and its memory goes with the last of them."""
        for name in self._core.resolver.files_of(clip)[0]:
            if entry := self._core.library.entries.get(name):
                self._core.library.unload(entry)

    def load_bytes(self, name: str, data: bytes | bytearray | memoryview, stream: bool | None = None) -> Clip:
        """A clip from the bytes of a file, which `name` then plays. Raises `LoadError`."""
        name = checked_name("name", name)
        stream = checked("stream", stream, Choice)
        return self._core.library.add_bytes(name, data if type(data) is bytes else bytes(memoryview(data)), stream)

    def load_samples(self, name: str, array: ArrayLike, frequency: int) -> Clip:
        """A clip from a copy of samples of shape `(frames,)` or `(frames, channels)`. Integers are scaled."""
        name = checked_name("name", name)
        frequency = _checked_rate(frequency)
        return self._core.library.add_samples(name, as_samples(array), frequency)

    def open_feed(self, name: str, frequency: int, channels: int = 1, live: bool = False) -> Feed:
        """A clip that plays what the game writes to it. A `live` one, for chat, is never more than 0.25 s behind."""
        channels = checked("channels", channels, _Channels)
        live = checked("live", live, bool)
        return self._core.library.add_feed(checked_name("name", name), _checked_rate(frequency), channels, live)

    def clip(self, id: int) -> Clip | None:
        """This mixer's clip with that id."""
        return self._core.library.find(clip_path(id) or "")

    def clips(self) -> list[Clip]:
        """Every clip that this mixer has been asked for, by id. A released one that nothing holds may be left out."""
        return self._core.library.clips()

    def decoders(self) -> list[str]:
        """The formats that can be read here."""
        return decoders()


def core_of(mixer: Audio) -> Core:
    """For `MixerLink`, through which the worlds use a mixer."""
    return mixer._core


def _checked_rate(frequency: Any) -> int:
    whole = isinstance(frequency, float) and frequency.is_integer()
    return checked("frequency", int(frequency) if whole else frequency, _Rate)  # type: ignore[no-any-return]
