"""Three short tracks with tempos and layers, and random calls on the music that plays them."""

import esper

from ecs_audio import encode
from tests.support.rig import RATE, tone

LEFT = {"stereo": True, "right": 0}
RIGHT = {"stereo": True, "left": 0}
TRACKS = {
    "a.wav": {"bpm": 665, "bars": 1, "first_beat": 0.05, "layers": {"top": "b.wav"}},
    "b.wav": {"bpm": 480, "layers": {"top": "c.wav"}},
    "c.wav": {"bpm": 900, "first_beat": 0.1, "bars": 1, "layers": {"top": "a.wav"}},
}
_LISTENERS = []  # esper cannot forget a handler while another world is current.


class HeardBeats:
    """The beat events of the current world."""

    def __init__(self, mixer):
        self.mixer = mixer
        self.beats = []
        self.times = []
        esper.set_handler("music_beat", self.on_beat)
        _LISTENERS.append(self)

    def on_beat(self, beat, bar):
        self.beats.append((beat, bar))
        self.times.append(self.mixer.heard_time)


def write_tracks(folder):
    for name, hertz in zip(TRACKS, (40, 62, 90), strict=True):
        (folder / name).write_bytes(encode(tone(hertz, RATE // 2, level=0.2), RATE, "wav"))


def repeatable_calls(chance, mixer):
    """Calls with random arguments, each of which a game may make again on every frame."""
    music = mixer.music
    name = chance.choice(list(TRACKS))
    options = TRACKS[name]
    fade = chance.choice([0, 0.1, 0.6])
    on = chance.choice([None, "beat", "bar", "end"])
    value = chance.uniform(0.6, 1.4)
    return [
        lambda: music.play(name, fade, on=on, **options),
        lambda: music.play(name, on=on, loop=value > 0.9, **options),
        lambda: music.play(name, fade, on=on, resume=True, **options),
        lambda: music.play(name, fade, on=on, in_step=True, **options),
        lambda: music.queue(name, **options),
        lambda: music.pause() if value < 0.9 else music.resume(),
        lambda: music.stop(fade) if value < 0.9 else None,
    ]


def random_call(chance, mixer):
    music = mixer.music
    name = chance.choice(list(TRACKS))
    fade = chance.choice([0, 0.1, 0.6])
    on = chance.choice([None, "beat", "bar", "end"])
    value = chance.uniform(0.6, 1.4)
    others = [
        lambda: music.set_layer("top", value, fade, on),
        lambda: music.stinger(name, on, gain=0.5, group="music" if value < 1.2 else "sfx"),
        lambda: mixer.set_gain(music.handle, value, fade),
        lambda: mixer.set_pitch(music.handle, value),
        lambda: mixer.set_loop(music.handle, value > 1),
        lambda: mixer.seek(music.handle, value / 4),
    ]
    chance.choice(repeatable_calls(chance, mixer) + others)()
