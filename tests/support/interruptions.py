"""Breaks into a call at a chosen point, with `KeyboardInterrupt` or with a finalizer's calls, and then plays on.

The points of a call are the start of each line of ours that it runs, and each return from a function of ours but
the outermost.
"""

import collections
import contextlib
import functools
import gc
import linecache
import logging
import sys
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np

import ecs_audio
import ecs_audio_backends
from ecs_audio import Limit, Listener, LowPass, OfflineBackend, Sound, Sounds, Walls, Zone
from tests.support.rig import RATE

OURS = tuple(str(Path(package.__file__).parent) for package in (ecs_audio, ecs_audio_backends))
FRAME = 480
LEVEL = 0.5
"""Every clip has this value throughout, so the mix tells which voices are sounding."""
RIGHT = {"stereo": True, "left": 0.0, "right": 1.0}
LEFT = {"stereo": True, "left": 1.0, "right": 0.0}
_STEP = {"variants": ["short.wav", "dc"], "max_concurrent": 4, "markers": {"heel": 0.005}, "caption": "[Steps]"}
CATALOGUE = {"step": _STEP, "stride": _STEP}
"""The scene fills the limit of "step"."""


def write_files(folder):
    for name, seconds in {"short.wav": 0.03, "unloaded.wav": 0.1, "long.wav": 1.5}.items():
        (folder / name).write_bytes(ecs_audio.encode(np.full(round(seconds * RATE), LEVEL), RATE, "wav"))


@functools.cache
def _with_lines(path):
    return {number for number, line in enumerate(linecache.getlines(path), 1) if line.lstrip().startswith("with ")}


def run_with(call, point, action, within=OURS):
    """Runs `action` at that point of `call`. Returns the file, line and event of each point up to that one."""
    places = []
    entered = set()

    def on_call(frame, *_):
        return on_event if frame.f_code.co_filename.startswith(within) else None

    def on_event(frame, event, _):
        path = frame.f_code.co_filename
        line = frame.f_lineno
        if event == "line" and line in _with_lines(path):
            # A `with` line is traced again just before `__exit__`, where CPython handles no signal.
            entered.symmetric_difference_update({(frame, line)})
            if (frame, line) not in entered:
                return on_event
        has_ended = event == "return" and frame.f_back.f_code.co_filename == __file__
        if event != "exception" and not has_ended:
            places.append((path, line, event))
            if len(places) == point + 1:
                sys.settrace(None)
                action()
        return on_event

    gc.disable()  # A collection may run callbacks of ours, and the points must be the same on every run.
    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        call()
    finally:
        sys.settrace(before)
        gc.enable()
        entered.clear()
    return places


@dataclass
class Place:
    x: float
    y: float = 0.0


class Scene:
    """A small game. Bystanders sound on the left, and what the call is about on the right.

    All that has no steady level plays in the muted group "busy".
    """

    compiled = True

    def __init__(self, folder):
        esper.clear_database()
        self.backend = OfflineBackend(self.compiled)
        self.mixer = mixer = ecs_audio.install(
            backend=self.backend,
            root=folder,
            catalogue=CATALOGUE,
            position=Place,
            limiter=False,
            max_voices=20,
            stream_seconds=1,
            doppler=1,
            seed=0,
        )
        self.ends = collections.Counter()
        self.owed = set()
        mixer.load_samples("dc", np.full(RATE // 5, LEVEL), RATE)
        mixer.set_group_muted("busy", True)
        mixer.group("busy").effects = [LowPass(900)]
        mixer.group("busy").duck_under("speech")
        mixer.states.define("hurt", gain={"busy": 0.5}, low_pass={"busy": 600}, pitch={"busy": 0.9})
        mixer.states.define("indoors", low_pass={"busy": 2000})
        mixer.states["hurt"] = 1
        mixer.set_limit("shot", Limit(voices=1, replace=True))
        self.owner = mixer.owner("mod")
        self.bystander = self.play("dc", loop=True, gain=0.5, priority=5, **LEFT)
        self.doomed = self.play("dc", loop=True, gain=0.25, priority=5, **LEFT)
        self.subject = self.play("long.wav", loop=True, name="subject", priority=5, caption="[Hum]", **RIGHT)
        self.play("dc", after=self.subject, group="busy")
        self.play("dc", key="shot", group="busy")
        mixer.music.play("dc", fade=0, bpm=1200, layers={"top": "dc"}, gain=0.25, **RIGHT)
        self.build_level()
        self.frames(2)
        self.play("step", group="busy")
        self.frames(1)
        self.saved = ecs_audio.snapshot(positions=True, components=[Place])

    def build_level(self):
        self.ears = Place(0.5)
        esper.create_entity(Listener(), self.ears)
        esper.create_entity(Walls([[0, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]], tile=2, ceiling=3))
        esper.create_entity(Zone(radius=2, state="indoors"))
        esper.create_entity(Place(5, 1), Sound("step", every=(0.01, 0.02), scatter=1, group="busy"))
        self.sound = Sound("dc", loop=True, gain=0.125, priority=5, **RIGHT)
        self.entity = esper.create_entity(self.sound)
        self.walker = esper.create_entity(Place(5), Sounds(hum=Sound("long.wav", loop=True, group="busy")))
        esper.create_entity(Place(53), Sound("dc", loop=True, extent=(2, 2), group="busy"))
        esper.create_entity(Sound("step", group="busy", on_finish="despawn"))

    def play(self, clip, **options):
        handle = self.mixer.play(clip, lambda handle: self.ends.update([handle]), on_marker=lambda *_: None, **options)
        self.owed.add(handle)
        return handle

    def frames(self, count):
        parts = []
        for _ in range(count):
            esper.process()
            self.mixer.update(FRAME / RATE)
            parts.append(self.backend.render(FRAME))
        return np.concatenate(parts)

    def change_the_world(self):
        self.ears.x = 4
        self.sound.clip = "unloaded.wav"
        esper.delete_entity(self.walker)
        esper.create_entity(Sound("long.wav", loop=True, gain=0.0625, priority=5, **RIGHT))
        esper.create_entity(Place(3), Sound("step", group="busy", on_finish="remove"))

    def let_voices_end(self):
        self.mixer.stop(self.subject, 0.005)
        self.mixer.set_group_gain("busy", 0.5, fade=0.01)
        self.mixer.music.play("long.wav", on="beat", fade=0.01, gain=0.25, **RIGHT)
        self.mixer.flush()
        self.backend.render(6 * FRAME)
        self.play("dc", group="speech", gain=0)
        self.ears.x = 4

    def fill_the_pool(self):
        while self.mixer.sounding() < self.mixer.max_voices:
            self.play("dc", loop=True, group="busy", gain=0.01)

    def start_many_loops(self):
        """Up to the last row that the pool has, so that the next play makes it grow."""
        while self.mixer.sounding() + self.mixer.monitor.voice_accounting().virtual < 64:
            self.play("dc", loop=True, group="busy")

    def check(self, left):
        """Plays on. `left` is the level of the bystanders that should be sounding."""
        mixer = self.mixer
        heard = self.frames(14)
        assert np.allclose(heard[-FRAME:, 0], left), "a bystander is lost, or doubled"
        assert heard[:, 0].min() >= 0.5 * LEVEL - 1e-6, "a bystander dropped out"
        listed = [voice for voice in mixer.voice_list() if voice.stereo and voice.right]
        listed = [voice for voice in listed if ecs_audio.why_silent(voice.handle) is None]
        tracks = [voice for voice in listed if voice.group == "music"]
        layer = sum(track.applied * mixer.music.layer("top") for track in tracks if track.clip == "dc")
        right = LEVEL * (layer + sum(voice.applied for voice in listed))
        assert np.allclose(heard[-1, 1], right, atol=1e-4), f"the mix has {heard[-1, 1]}, and the list has {right}"
        is_playing = mixer.music.playing is not None and not mixer.paused(mixer.music.handle)
        assert len(tracks) == is_playing, "a track is silent, or stray"
        loops = [sound for _, sound in esper.get_component(Sound) if sound.loop and sound.stereo]
        owned = sorted((voice.handle, voice.clip, voice.gain) for voice in listed if voice.owned)
        assert owned == sorted((sound.voice, sound.clip, sound.gain) for sound in loops), "a Sound is silent, or stray"
        self.check_that_all_can_end_and_start_again()

    def check_that_no_loop_is_out_of_reach(self):
        self.mixer.flush()
        loops = [voice for voice in self.mixer.voice_list() if voice.loop and not voice.owned]
        handles = {voice.handle for voice in loops if voice.group != "music" and self.mixer.playing(voice.handle)}
        assert handles <= {*self.owed, self.mixer.named("subject")}, "a loop has no handle"

    def check_that_all_can_end_and_start_again(self):
        mixer = self.mixer
        esper.clear_database()
        self.frames(1)
        assert not [voice for voice in mixer.voice_list() if voice.owned and voice.loop], "a loop outlived its Sound"
        mixer.stop_all()
        mixer.group("busy").effects = []
        self.frames(2)
        mixer.set_group_muted("busy", False)
        assert np.abs(self.frames(2)).max() < 1e-6, "the engine plays something that the mixer does not know of"
        assert mixer.sounding() == mixer.monitor.voice_accounting().virtual == mixer.key_count("shot") == 0
        assert max(self.ends.values()) == 1 and len(self.owed - {0} - self.ends.keys()) <= 1, "on_end is not once each"
        esper.create_entity(Sound("unloaded.wav", loop=True, **LEFT))
        mixer.music.resume()
        mixer.music.play("long.wav", fade=0, **RIGHT)
        assert np.allclose(self.frames(2)[-1], LEVEL), "a later sound is silent"

    def finalize(self):
        """What an object's `__del__` might do."""
        mixer = self.mixer
        assert mixer.playing(self.bystander) and not mixer.paused(self.bystander) and mixer.tell(self.bystander) >= 0
        assert self.bystander in [voice.handle for voice in mixer.voice_list()]
        _ = mixer.music.playing, mixer.music.beat, mixer.captions(), mixer.load("unloaded.wav"), mixer.time
        mixer.stop(self.doomed)
        mixer.play("dc", loop=True, gain=0.125, priority=9, **LEFT)
        mixer.set_gain(self.subject, 0.5)
        mixer.hold(keep="master").release()
        mixer.group("busy").stop()
        mixer.set_group_gain("new", 0.5)
        mixer.music.resume()
        self.owner.close()
        mixer.flush()


def _music(scene, **options):
    return scene.mixer.music.play("long.wav", fade=0.02, gain=0.25, **options, **RIGHT)


def _fade_the_music_out(scene):
    scene.mixer.music.stop(0.1)
    scene.frames(1)


def _plan_a_change(scene):
    _music(scene, on="beat", bpm=1200, first_beat=0.01)
    scene.mixer.music.stinger("short.wav", group="busy")
    scene.frames(1)


def _stream_the_music(scene):
    _music(scene)
    scene.frames(3)


def _count(scene):
    mixer = scene.mixer
    group = mixer.group("busy")
    _ = mixer.monitor.voice_accounting(), mixer.monitor.profile(), mixer.clips(), mixer.key_count("shot")
    _ = mixer.groups(), dict(mixer.volumes), dict(mixer.states), group.gain, group.levels()
    _ = mixer.paused(scene.doomed), mixer.virtual(scene.doomed), mixer.looping(scene.doomed)
    _ = ecs_audio.why_silent(scene.doomed), ecs_audio.why_silent(scene.sound), ecs_audio.audience((0, 0), 9)


# For each call: what leads up to it, and the call.
CALLS = {
    "play": (None, lambda s: s.play("stride", loop=True, key="shot", fade_in=0.01, priority=5, **RIGHT)),
    "a refused play": (None, lambda s: s.play("step", loop=True, priority=5, **RIGHT)),
    "play a file": (None, lambda s: s.play("unloaded.wav", loop=True, name="subject", priority=5, **RIGHT)),
    "play in a full pool": (Scene.fill_the_pool, lambda s: s.play("long.wav", loop=True, priority=5, **RIGHT)),
    "play one too many": (Scene.start_many_loops, lambda s: s.play("dc", loop=True, priority=5, **RIGHT)),
    "play for an owner": (None, lambda s: s.owner.play("short.wav", loop=True, entity=s.walker, group="busy")),
    "play_one_shot": (None, lambda s: ecs_audio.play_one_shot(s.walker, "stride")),
    "stop": (None, lambda s: s.mixer.stop(s.subject)),
    "stop a group": (None, lambda s: s.mixer.stop_group("busy")),
    "seek": (None, lambda s: s.mixer.seek(s.subject, 1.0)),
    "set_loop": (None, lambda s: s.mixer.set_loop(s.subject, False)),
    "set_limit": (None, lambda s: s.mixer.set_limit("shot", None)),
    "music.play": (None, _music),
    "music.play on a beat": (None, lambda s: _music(s, on="beat")),
    "music.play in its fade": (_fade_the_music_out, lambda s: s.mixer.music.play("dc", 0.01)),
    "music.play over a change": (_plan_a_change, lambda s: s.mixer.music.play("dc")),
    "music.stinger": (None, lambda s: s.mixer.music.stinger("short.wav", group="busy")),
    "seek the music": (_stream_the_music, lambda s: s.mixer.seek(s.mixer.music.handle, 1.4)),
    "music.queue": (None, lambda s: s.mixer.music.queue("long.wav", gain=0.25, **RIGHT)),
    "music.set_layer": (None, lambda s: s.mixer.music.set_layer("top", 0.5, 0.01)),
    "music.pause": (None, lambda s: s.mixer.music.pause()),
    "music.stop": (None, lambda s: s.mixer.music.stop(0.01)),
    "set a state": (None, lambda s: s.mixer.states.__setitem__("hurt", 0.5)),
    "ask": (None, lambda s: (s.mixer.tell(s.doomed, heard=True), ecs_audio.why_silent(entity=s.walker))),
    "look": (None, lambda s: (s.mixer.voice_list(), s.mixer.keys(), s.mixer.captions(), ecs_audio.observe())),
    "count": (None, _count),
    "load": (None, lambda s: s.mixer.load("unloaded.wav")),
    "reload": (None, lambda s: s.mixer.reload("long.wav")),
    "snapshot": (None, lambda s: ecs_audio.snapshot(positions=True)),
    "restore": (None, lambda s: ecs_audio.restore(s.saved, components=[Place])),
    "the pass": (Scene.change_the_world, lambda s: esper.process()),
    "update": (Scene.let_voices_end, lambda s: s.mixer.update(FRAME / RATE)),
}


@contextlib.contextmanager
def nothing_logged(level):
    records = []
    handler = logging.Handler(level)
    handler.emit = records.append
    logging.getLogger("ecs_audio").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("ecs_audio").removeHandler(handler)
    assert not records, logging.Formatter().format(records[0])


@contextlib.contextmanager
def _scene_for(name, folder):
    """Yields the scene and the call. Nothing may be logged as an error."""
    prepare, call = CALLS[name]
    scene = Scene(folder)
    with scene.mixer, nothing_logged(logging.ERROR):
        if prepare:
            prepare(scene)
        yield scene, lambda: call(scene)


def list_points(name, folder):
    """The place in the source of each point. It also checks that the scene is right when nothing breaks in."""
    for _ in range(2):  # The first run of a call may fill caches.
        with _scene_for(name, folder) as (scene, call):
            places = run_with(call, -1, None)
            assert not (name.startswith("play") and scene.mixer.last_refusal), "the call starts no voice"
            scene.check(left=0.75 * LEVEL)
    return places


def interrupt(name, point, folder):
    """Returns whether the call got as far as that point."""
    raised = []

    def press_ctrl_c():
        raised.append(KeyboardInterrupt())
        raise raised[0]

    with _scene_for(name, folder) as (scene, call):
        # Python drops what is raised in a weak reference's callback, but nothing of ours may.
        dropped = []
        hook, sys.unraisablehook = sys.unraisablehook, dropped.append
        try:
            run_with(call, point, press_ctrl_c)
            assert dropped or not raised, "the KeyboardInterrupt was swallowed"
        except KeyboardInterrupt as error:
            if error not in raised:
                raise
        finally:
            sys.unraisablehook = hook
        reached = bool(raised)
        raised.clear()  # Its traceback would keep alive what the call had made.
        if reached and not dropped and name.startswith("play"):
            scene.check_that_no_loop_is_out_of_reach()
        scene.check(left=0.75 * LEVEL)
    return reached


def finalize(name, point, folder):
    """Returns whether the call got as far as that point."""
    with _scene_for(name, folder) as (scene, call):
        reached = len(run_with(call, point, scene.finalize)) > point
        scene.check(left=(0.625 if reached else 0.75) * LEVEL)
    return reached
