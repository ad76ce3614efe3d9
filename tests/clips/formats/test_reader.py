"""Intact files: decoding, seeking and downmixing."""

import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from ecs_audio.clips.formats.reader import decoders, open_reader
from tests.support import media

LIMIT = 10**7


@pytest.fixture(scope="module", params=[*media.FORMATS, "mp3 without xing"])
def noise_file(request, tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("noise"), media.noise(350_001, 2)
    if request.param in media.FORMATS:
        return request.param, media.make(folder, request.param, samples)
    samples[20_000:] *= 0.001
    return "mp3", media.transcode(folder / "a.mp3", samples, "-q:a 4 -write_xing 0")


def test_decodes_as_ffmpeg_does(noise_file, capfd):
    format, path = noise_file
    expected = media.ffmpeg_decode(path, 2)
    with open_reader(path, "noise") as reader:
        assert (reader.format, reader.frequency, reader.channels) == (format, 48_000, 2)
        assert reader.loop_points is None
        assert not reader.exact or reader.frames == (350_001 if format == "m4a" else len(expected))
        samples = reader.read_all(LIMIT)
    assert samples.dtype == np.float32 and samples.flags.c_contiguous
    # Most versions of FFmpeg keep an MP4's padding.
    assert abs(len(samples) - len(expected)) <= (1024 if format == "m4a" else 0)
    np.testing.assert_allclose(samples[:350_000], expected[:350_000], atol=1e-3)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("in_memory", [False, True])
def test_blocks_and_seeks_equal_the_whole_decode(noise_file, in_memory, capfd):
    _, path = noise_file
    random = np.random.default_rng(1)
    with open_reader(path.read_bytes() if in_memory else path, "noise") as reader:
        whole = reader.read_all(LIMIT)
        reader.seek(0)
        blocks = [reader.read(4099) for _ in range(len(whole) // 4099 + 2)]
        np.testing.assert_allclose(np.concatenate(blocks), whole, atol=1e-6)
        end = len(whole)
        targets = [end - 1, end + 10**6, 1, end, end - 700, 0, 5000, 9000, 40_000]
        for target in [*targets, *random.integers(0, end, 2 if in_memory else 12).tolist()]:
            reader.seek(target)
            np.testing.assert_allclose(reader.read(2000), whole[target : target + 2000], atol=1e-6)


def test_200_vorbis_seeks_on_one_stream(tmp_path):
    with open_reader(media.make(tmp_path, "vorbis", media.noise(480_000)), "noise") as reader:
        whole = reader.read_all(LIMIT)
        for target in np.random.default_rng(2).integers(0, 480_000, 200).tolist():
            reader.seek(target)
            np.testing.assert_array_equal(reader.read(500), whole[target : target + 500])


def test_an_mp3_has_no_gap(tmp_path):
    with open_reader(media.make(tmp_path, "mp3", media.sine()), "sine") as reader:
        samples = reader.read_all(LIMIT)
    assert len(samples) == 48_000
    assert min(media.rms(part) for part in samples.reshape(100, -1)) > 0.3


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "AIFF"])
def test_every_sample_type_has_the_same_level(tmp_path, container):
    for subtype in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "IMA_ADPCM", "MS_ADPCM"]:
        if soundfile.check_format(container, subtype):
            soundfile.write(tmp_path / "a", media.sine(), 48_000, subtype, format=container)
            with open_reader(tmp_path / "a", "sine") as reader:
                samples = reader.read(48_000)
            assert media.rms(samples) == pytest.approx(0.354, abs=0.003), subtype
            assert np.array_equal(samples[:, 0], soundfile.read(tmp_path / "a", 48_000, dtype="float32")[0]), subtype


HALF = 0.5**0.5
LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT = (1, 0), (0, 1), (HALF, HALF), (0, 0), (HALF, 0), (0, HALF)
LAYOUTS = {
    "2.1": [LEFT, RIGHT, LFE],
    "3.0": [LEFT, RIGHT, CENTRE],
    "quad": [LEFT, RIGHT, REAR_LEFT, REAR_RIGHT],
    "5.1": [LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT],
    "6.1": [LEFT, RIGHT, CENTRE, LFE, (0.5, 0.5), REAR_LEFT, REAR_RIGHT],
    "7.1": [LEFT, RIGHT, CENTRE, LFE, REAR_LEFT, REAR_RIGHT, REAR_LEFT, REAR_RIGHT],
}


@pytest.mark.parametrize(
    ("format", "layout"),
    [
        *[(format, "5.1") for format in ("wav", "flac", "vorbis", "opus", "m4a")],
        *[("vorbis", layout) for layout in ("3.0", "quad", "6.1", "7.1")],
        *[("wav", layout) for layout in ("2.1", "7.1")],
    ],
)
def test_each_surround_channel_reaches_the_right_ears(tmp_path, format, layout):
    if format == "m4a":
        pytest.importorskip("av")
    channels = len(LAYOUTS[layout])
    one_after_another = np.kron(np.eye(channels, dtype=np.float32), media.sine(9600))
    name, options = media.FORMATS[format]
    raw = ["-f", "f32le", "-ar", 48_000, "-channel_layout", layout, "-i", "-"]
    media.ffmpeg(*raw, *options.split(), tmp_path / name, stdin=one_after_another.tobytes())
    with open_reader(tmp_path / name, "surround") as reader:
        assert reader.channels == channels
        turns = reader.read(channels * 9600).reshape(channels, 9600, 2)[:, 2400:7200]
    np.testing.assert_allclose(turns.std(axis=1) / 0.3536, LAYOUTS[layout], atol=0.05)


@pytest.mark.parametrize("name", ["A.WAV", "a.mp3", "a.raw", "a", "größe 音 100%.ogg", "a,b;[c]='d'.x"])
@pytest.mark.parametrize("format", ["flac", "m4a"])
def test_the_name_does_not_matter(tmp_path, name, format):
    path = media.make(tmp_path, format, media.sine(4800)).rename(tmp_path / name)
    with open_reader(path, name) as reader:
        assert reader.format == format
        assert media.rms(reader.read(4800)) == pytest.approx(0.354, abs=0.01)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require valid Unicode names")
def test_a_name_in_another_encoding(tmp_path):
    path = media.write_wav(tmp_path / "a.wav", media.sine(100)).rename(tmp_path / os.fsdecode(b"\xe9.wav"))
    with open_reader(path, "latin") as reader:
        np.testing.assert_array_equal(reader.read_all(LIMIT), media.sine(100))


def test_flac_inside_ogg(tmp_path):
    pytest.importorskip("av")
    with open_reader(media.transcode(tmp_path / "a.oga", media.sine(), "-c:a flac"), "sine") as reader:
        np.testing.assert_allclose(reader.read_all(LIMIT), media.sine(), atol=1e-4)


def test_decoders_lists_the_formats():
    assert decoders()[:6] == ["wav", "flac", "vorbis", "opus", "mp3", "aiff"]


def test_an_m4a_with_an_awkward_path_and_a_tag_that_is_not_utf8(tmp_path):
    name = "ö; a%b" if os.name == "nt" else "ö: a\\b "  # Windows forbids the colon and the backslash.
    path = media.make(tmp_path, "m4a", media.sine(4800), tags={"title": "\udcff\udcfe"}).rename(tmp_path / name)
    with open_reader(path, "awkward") as reader:
        assert media.rms(reader.read(4800)) == pytest.approx(0.354, abs=0.01)


def test_the_decoders_are_imported_only_when_a_file_needs_them():
    code = "import sys, ecs_audio; print(*{'av', 'soundfile', 'tinytag'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
