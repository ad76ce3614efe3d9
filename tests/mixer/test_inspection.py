"""`info` and `loop_seam` take what `play` does."""

import numpy as np
import pytest

from ecs_audio import Catalogue, FileInfo, LoadError, encode, info, loop_seam
from tests.support import media


def test_a_clip_an_id_and_a_path_under_the_root(make_rig, tmp_path):
    wav = media.with_sampler_loop(encode(media.sine(1025, 100, 8000), 8000), 200, 999)
    (tmp_path / "hum.wav").write_bytes(wav)
    mixer = make_rig(root=tmp_path, catalogue=Catalogue({"hum": {"variants": ["hum.wav", "gone.wav"]}})).mixer
    expected = FileInfo("wav", 8000, 1, 1025, 1025 / 8000, (0.025, 0.125))
    assert info("hum") == info("hum.wav") == expected
    for source in mixer.load("hum.wav"), mixer.load_bytes("packed", wav), "packed", "hum":
        assert info(source) == expected and loop_seam(source).seamless
    with pytest.raises(LoadError, match="no such file") as raised:
        info("gone.wav")
    assert str(tmp_path / "gone.wav") in str(raised.value)


def test_a_file_in_the_working_directory_comes_first(make_rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_rig()
    assert info("blip").frames == 100
    (tmp_path / "blip").write_bytes(encode(np.zeros(7), 8000))
    assert info("blip").frames == 7


@pytest.mark.parametrize("rate", [44_100, 48_000])
@pytest.mark.parametrize(("frames", "is_seamless"), [(300, True), (4000, True), (4050, False)])
def test_a_clip_of_samples_is_judged_at_its_own_rate(make_rig, rate, frames, is_seamless):
    wave = 0.5 * np.cos(2 * np.pi / 100 * np.arange(frames))
    clip = make_rig().add("wave", wave, rate)
    assert info(clip) == FileInfo("samples", rate, 1, frames, frames / rate, None)
    assert loop_seam(clip).seamless is is_seamless
    assert loop_seam(clip).ratio == pytest.approx(loop_seam(wave).ratio, rel=1e-4)


def test_a_feed_and_a_released_clip_are_refused(make_rig):
    rig = make_rig()
    rig.mixer.unload(clip := rig.add("gone", np.zeros(10)))
    for source, cause in (rig.mixer.open_feed("chat", 48_000), "feed"), (clip, "released"):
        with pytest.raises(LoadError, match=cause):
            info(source)
