import esper
import pytest

from ecs_audio import Disabled, Gains, Listener, Silence, Sound, Walls, encode, observe, why_silent
from tests.support.rig import NEAR_EAR, RATE, TEN_MS, tone


def lose_the_device(mixer, entity, sound):
    mixer.backend.state = "silent"


def fill_the_pool(mixer, entity, sound):
    mixer.play("dc", gain=0, priority=1)


def write(**values):
    def act(mixer, entity, sound):
        for name, value in values.items():
            setattr(sound, name, value)

    return act


def build_a_wall(mixer, entity, sound):
    mixer.walls = Walls([[1] * 9] * 9, tile=1, origin=(-4.5, -4.5))
    sound.spatial, sound.x, sound.z = True, 9, 9
    mixer.listener.x = mixer.listener.z = -1


CAUSES = [
    (None, write()),
    (None, write(gain=0.0011)),
    ("no_backend", lambda mixer, entity, sound: mixer.destroy()),
    ("no_device", lose_the_device),
    ("not_resident", write(clip="missing.ogg")),
    ("not_resident", lambda mixer, entity, sound: setattr(sound, "clip", mixer.open_feed("feed", RATE))),
    ("never_started", write(playing=False)),
    ("refused", fill_the_pool),
    ("paused", write(paused=True)),
    ("paused", lambda mixer, entity, sound: mixer.pause_group("sfx")),
    ("ended", write(clip="blip", loop=False)),
    ("gain_zero", write(gain=0.0009)),
    ("gain_zero", write(stereo=True, left=0, right=0)),
    ("group_silent", lambda mixer, entity, sound: mixer.set_group_muted("sfx", True)),
    ("group_silent", lambda mixer, entity, sound: mixer.volumes.update(sfx=0)),
    ("master_silent", lambda mixer, entity, sound: setattr(mixer, "muted", True)),
    ("out_of_range", write(spatial=True, x=60)),
    ("out_of_range", write(spatial=True, x=49.99)),
    ("behind_wall", build_a_wall),
    ("disabled", lambda mixer, entity, sound: esper.add_component(entity, Disabled())),
    ("invalid", write(clip="sine", gain=float("nan"))),
]


def test_every_reason_has_a_cause_here():
    assert {reason for reason, _ in CAUSES} == {None, *Silence}


@pytest.mark.parametrize("at_first", [True, False])
@pytest.mark.parametrize(("reason", "cause"), CAUSES)
def test_each_reason_agrees_with_the_render(make, reason, cause, at_first):
    world, sound = make(world=True, max_voices=1), Sound("dc", loop=True, group="sfx")
    entity = esper.create_entity(sound)
    assert why_silent(sound) == "never_started"
    if not at_first:
        world.frame()
    cause(world.mixer, entity, sound)
    loudest = abs(world.frames(2)[800 + TEN_MS :]).max()
    assert why_silent(sound) == reason and (loudest > 0.5e-3) == (reason is None)
    if reason != "no_backend":
        source = observe().sources[0]
        assert (source.entity, source.silence, bool(source.detail)) == (entity, reason, reason is not None)


def test_handles(rig):
    mixer = rig.mixer
    fading, later, short = rig.dc(fade_in=5), rig.dc(at=9), mixer.play("blip")
    rig.render(200)
    assert [why_silent(handle) for handle in (fading, later, short)] == ["gain_zero", "never_started", "ended"]
    rig.render(200)
    assert why_silent(fading, mixer) is None and why_silent(short) == "ended"
    assert why_silent(mixer.play("dc", x=99)) == "out_of_range"
    assert observe().sources[0].gain.voice == pytest.approx(400 / 5 / RATE)


def test_a_refused_one_shot_keeps_its_reason(make):
    world, sound = make(world=True), Sound("dc", x=99)
    assert why_silent(sound) == "never_started"
    esper.create_entity(sound)
    world.frames(10)
    assert sound.voice < 0 and why_silent(sound) == "out_of_range"


def test_observe_counts_the_copy_that_music_shares_once(make_rig, tmp_path):
    (tmp_path / "song.wav").write_bytes(encode(tone(50, 11 * RATE), RATE, "wav"))
    rig = make_rig(root=tmp_path, world=True)
    rig.mixer.music.play("song.wav")
    rig.frames(2)
    (source,) = observe().sources
    assert 11 * RATE * 4 <= source.bytes <= 13.1 * RATE * 4  # With the head, of up to 2 s.


def test_observe_reports_each_stage_and_prints_a_table(world):
    world.mixer.set_group_gain("sfx", 0.5)
    world.mixer.master_gain = 0.8
    ears = esper.create_entity(Listener(x=1))
    esper.create_entity(Sound("dc", x=26.5, gain=0.4, group="sfx"))
    world.mixer.pause(world.mixer.play(world.add("two\nlines", [0.5])))
    out = world.frames(2)
    report = observe()
    source = report.sources[0]
    assert (report.listener.x, report.listener.entity, report.listener.forward) == (1, ears, (0, 0, -1))
    assert (source.gain, source.distance, source.bytes) == (Gains(0.4, 0.5, 0.5, 0.8), 25.5, 4 * RATE)
    assert out[-1, 1] == pytest.approx(0.5 * NEAR_EAR * source.gain.effective) == report.levels.peak
    assert str(report).splitlines() == [
        "1 of 2 sources audible; ears at (1, 0, 0)",
        "entity  clip          group  at     voice  distance  groups  master  state",
        "2       dc            sfx    0.033  0.400  0.500     0.500   0.800   audible",
        r"-       'two\nlines'  -      0.000  1.000  1.000     1.000   0.800   paused: its own pause",
    ]


def test_what_is_fading_is_still_heard(world):
    sound = Sound("dc", loop=True, group="sfx", fade_out=1)
    esper.create_entity(sound)
    world.frame()
    world.mixer.set_group_gain("sfx", 0, fade=0.1)
    sound.playing = False
    assert world.frame()[-1, 0] > 0.4 and why_silent(sound) is None
    assert world.frames(6)[-1, 0] == 0 and why_silent(sound) is not None
