"""The clip that a game holds: its attributes, what is left of it once released, and whose file it plays."""

import gc
import tracemalloc
import zipfile

import numpy as np
import pytest

from ecs_audio import Audio, Catalogue, Cue, OfflineBackend, clip_id, encode
from ecs_audio.cli import main
from tests.support import media
from tests.support.rig import RATE
from tests.support.workers import LikeADevice


@pytest.mark.parametrize("kind", ["clip", "feed"])
def test_an_attribute_that_would_do_nothing_is_refused(make_rig, kind):
    mixer = make_rig().mixer
    clip = mixer.load("dc") if kind == "clip" else mixer.open_feed("dc", RATE)
    for name in "gain", "volume", "loop":
        with pytest.raises(AttributeError, match=rf"no attribute '{name}'.*`mixer.play`.*set_gain"):
            setattr(clip, name, 0.1)
    with pytest.raises(AttributeError, match=r"no attribute 'set_volume'.*set_gain"):
        clip.set_volume(0.1)
    for name in "path", "id", "status", "duration":
        with pytest.raises(AttributeError, match=rf"\.{name} cannot be changed$"):
            setattr(clip, name, 1)
    with pytest.raises(AttributeError, match="loop_start"):
        clip.loop_points = (0, 1)
    assert (clip.path, clip.status) == ("dc", "ready")


def test_released_clips_leave_nothing_behind(make_rig):
    mixer, samples = make_rig().mixer, np.zeros(10)

    def churn(names):
        for name in names:
            mixer.unload(mixer.load_samples(f"line {name}", samples, RATE))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before, after = churn(range(100)), churn(range(100, 2100))
    tracemalloc.stop()
    assert after - before < 2000 * 5 and len(mixer.clips()) == 4


def test_a_released_clip_is_still_the_one_of_its_name_while_it_is_held(make_rig, tmp_path):
    mixer, path = make_rig().mixer, media.write_wav(tmp_path / "a.wav", np.zeros(RATE))
    clip = mixer.load(path)
    mixer.unload(path)
    assert (clip.status, clip.duration) == ("released", 1) and clip in mixer.clips()
    assert mixer.clip(clip_id(path)) is clip is mixer.load(path) and clip.status == "ready"
    ids = [clip.id for clip in mixer.clips()]
    assert ids == sorted(ids)


@pytest.mark.parametrize("seconds", [0.1, 11])
@pytest.mark.parametrize("zipped", [True, False])
def test_a_mod_that_was_replaced_plays_its_new_sound(make_rig, tmp_path, zipped, seconds):
    rig = make_rig(frequency=8000)
    for level in 0.25, 0.25, -0.5:
        data = encode(np.full(int(seconds * 8000), level), 8000)
        (tmp_path / "draft").write_bytes(data)
        (tmp_path / "draft").replace(tmp_path / "a.wav")
        with zipfile.ZipFile(tmp_path / "mod.zip", "w") as archive:
            archive.writestr("a.wav", data)
        with zipfile.ZipFile(tmp_path / "mod.zip") as archive:
            with rig.mixer.owner("mod", root=zipfile.Path(archive) if zipped else tmp_path) as owner:
                owner.play("a.wav")
                assert rig.left(100)[50] == level
                loads = rig.mixer.monitor.profile().load.calls
                assert owner.play("a.wav") and rig.mixer.monitor.profile().load.calls == loads
            rig.render(1000)


@pytest.mark.parametrize("folder", [".", "assets"])
def test_check_and_the_mixer_find_the_same_catalogue(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "assets").mkdir()
    media.write_wav(tmp_path / "assets/a.wav", np.zeros(RATE))
    (tmp_path / "sounds.toml").write_text("[door]\npath = 'missing.wav'")
    (tmp_path / folder / "sounds.toml").write_text("[door]\npath = 'a.wav'")
    assert main(["check", "sounds.toml", "--root", "assets"]) == 0
    assert Catalogue.load("sounds.toml", "assets")["door"].paths == ("a.wav",)
    with Audio(backend=OfflineBackend(), catalogue="sounds.toml", root="assets") as mixer:
        assert mixer.load("door").duration == 1


def test_a_cue_with_a_byte_order_mark():
    cue = Cue.play("größe.wav", gain=0.5)
    assert Cue.parse(cue.to_json().encode("utf-8-sig")) == Cue.parse("\ufeff" + cue.to_json()) == cue


@pytest.mark.parametrize("seconds", [0.3, 3])
def test_a_short_file_that_states_no_length_is_decoded_only_until_it_has_a_copy(make_rig, tmp_path, seconds):
    (path := tmp_path / "a.flac").write_bytes(media.transcode("-", media.noise(int(seconds * RATE)), "-f flac"))
    rig, heard, decodes = make_rig(backend=LikeADevice()), [], []
    for _ in range(3):
        rig.mixer.play(path)
        rig.mixer.backend.let_workers_finish()
        heard.append(rig.left(int(seconds * RATE)))
        rig.render(1000), rig.render(1000)
        decodes.append(rig.mixer._core.library.pump.timing.calls)
    np.testing.assert_allclose(heard, [media.noise(int(seconds * RATE))[:, 0]] * 3, atol=1e-4)
    assert decodes[1] == decodes[2] and rig.mixer.load(path).resident
