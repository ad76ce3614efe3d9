"""Files as tools really write them, damaged files, and things that are not audio."""

import contextlib
import os
import re
import struct
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from ecs_audio import info
from ecs_audio.clips.formats.reader import open_reader
from ecs_audio.errors import LoadError
from tests.support import media

LIMIT = 10**7


def decode(source, limit=LIMIT):
    with open_reader(source, "the file") as reader:
        return reader.read_all(limit)


def saved(folder, data):
    (folder / "saved").write_bytes(data)
    return folder / "saved"


@pytest.mark.parametrize("options", ["-f wav", "-f wav -rf64 always", "-f flac", "-f aiff"])
def test_a_file_written_to_a_pipe(tmp_path, options):
    samples = media.noise(100_000, 2)
    with open_reader(saved(tmp_path, media.transcode("-", samples, options)), "piped") as reader:
        reader.seek(200_000)
        assert len(reader.read(10)) == 0
        reader.seek(99_990)
        np.testing.assert_allclose(reader.read(100), samples[99_990:], atol=1e-4)
        np.testing.assert_allclose(reader.read_all(LIMIT), samples, atol=1e-4)


@pytest.mark.parametrize("riff_size", [0, 36])
def test_a_wav_whose_sizes_were_never_filled_in(tmp_path, riff_size):
    data = bytearray(media.write_wav(tmp_path / "a.wav", media.sine(), subtype="PCM_16").read_bytes())
    data[4:8], data[40:44] = struct.pack("<I", riff_size), bytes(4)
    np.testing.assert_allclose(decode(saved(tmp_path, data)), media.sine(), atol=1e-4)


@pytest.mark.parametrize("options", ["-q:a 2", "-q:a 2 -write_xing 0", "-b:a 32k -write_xing 0"])
def test_an_mp3_behind_large_cover_art(tmp_path, options, capfd):
    samples = media.noise(144_000)
    samples[5000:] *= 0.001
    plain = media.transcode(tmp_path / "a.mp3", samples, options + " -id3v2_version 0")
    picture = b"\0image/png\0\3\0" + np.random.default_rng(0).bytes(1 << 20)
    frame = b"APIC" + struct.pack(">IH", len(picture), 0) + picture
    tag = media.id3_tag(frame)
    expected = media.ffmpeg_decode(plain, 1)
    with open_reader(saved(tmp_path, tag + plain.read_bytes() + b"TAG" + bytes(125)), "art") as reader:
        assert reader.frames == pytest.approx(len(expected), rel=0.1)
        assert reader.loop_points is None
        np.testing.assert_allclose(reader.read_all(LIMIT), expected, atol=1e-4)
    assert capfd.readouterr().err == ""


def test_an_mp3_after_padding(tmp_path):
    data = media.transcode(tmp_path / "a.mp3", media.sine(), "-id3v2_version 0").read_bytes()
    np.testing.assert_allclose(decode(saved(tmp_path, bytes(700) + data)), decode(data), atol=1e-6)


def test_mp3s_joined_end_to_end(tmp_path, capfd):
    samples = decode(saved(tmp_path, media.make(tmp_path, "mp3", media.sine()).read_bytes() * 2))
    assert 96_000 <= len(samples) < 102_000
    assert media.rms(samples[55_000:95_000]) == pytest.approx(0.354, abs=0.02)


@pytest.mark.parametrize(("format", "frames"), [("vorbis", 30_000), ("opus", 30_000), ("vorbis", 400_000)])
def test_chained_ogg(tmp_path, format, frames):
    name, options = media.FORMATS[format]
    options += " -q:a 10" if format == "vorbis" else ""
    first, second = (media.transcode(tmp_path / name, media.noise(frames, 2, n), options).read_bytes() for n in (0, 1))
    links = [first, second, second]
    expected = np.concatenate([decode(link) for link in links])
    with open_reader(saved(tmp_path, b"".join(links)), "chain") as reader:
        assert reader.frames == 3 * frames
        np.testing.assert_array_equal(reader.read_all(LIMIT), expected)
        for target in (frames - 5, 3 * frames - 5, frames, 7, 4 * frames, 2 * frames - 1):
            reader.seek(target)
            np.testing.assert_allclose(reader.read(100), expected[target : target + 100], atol=1e-6)


@pytest.mark.parametrize("format", ["vorbis", "mp3"])
def test_a_chain_that_changes_rate_and_channels_keeps_its_pitch(tmp_path, format):
    first = media.make(tmp_path, format, media.sine(24_000), 48_000).read_bytes()
    second = media.make(tmp_path, format, media.sine(22_050, 1000, 22_050, 2), 22_050).read_bytes()
    with open_reader(first + second, "chain") as reader:
        samples = reader.read_all(LIMIT)
        reader.seek(50_000)
        np.testing.assert_array_equal(reader.read(100), samples[50_000:50_100])
    assert len(samples) == pytest.approx(72_000, abs=5000 if format == "mp3" else 0)
    for part, hertz in (samples[4800:9600], 440), (samples[48_000:52_800], 1000):
        assert np.abs(np.fft.rfft(part, axis=0))[hertz // 10] / 2400 == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("format", ["wav", "aiff", "flac", "vorbis", "opus", "mp3", "aac", "webm"])
def test_a_cut_file_gives_what_is_there_and_one_warning(tmp_path, format, capfd, caplog):
    data = media.make(tmp_path, format, media.noise(200_000)).read_bytes()
    whole, path = decode(data), saved(tmp_path, data[: len(data) * 6 // 10])
    assert not caplog.records
    with open_reader(path, "cut") as reader:
        samples = reader.read_all(LIMIT)
        assert len(samples) == pytest.approx(len(media.ffmpeg_decode(path, 1)), abs=1152)
        np.testing.assert_allclose(samples, whole[: len(samples)], atol=1e-6)
        for target in (190_000, len(samples) - 10, len(samples) + 1, 100):
            reader.seek(target)
            np.testing.assert_allclose(reader.read(500), samples[target : target + 500], atol=1e-6)
    (warning,) = caplog.messages
    assert re.fullmatch(rf"cut: .*(cut short|damaged).* \({re.escape(str(path))}\)", warning)
    assert info(path).frames == len(samples)


@pytest.mark.parametrize("format", ["RF64", "W64", "AU", "CAF", "OGG", "FLAC", "MP3"])
def test_no_file_ends_early_without_a_warning(tmp_path, format, capfd, caplog):
    soundfile.write(tmp_path / "a", media.noise(100_000, 2), 48_000, format=format)
    data, random = (tmp_path / "a").read_bytes(), np.random.default_rng(4)
    assert len(decode(data)) == 100_000 and not caplog.records
    for at in [len(data) - 50, *random.integers(len(data) // 5, len(data), 6).tolist()]:
        for damaged in data[:at], data[:at] + bytes(len(data[at : at + 3000])) + data[at + 3000 :]:
            caplog.clear()
            with contextlib.suppress(LoadError):
                assert len(decode(damaged)) >= 100_000 or len(caplog.records) == 1, at


def test_a_long_cut_flac_knows_its_length_without_a_decode(tmp_path):
    data = media.make(tmp_path, "flac", media.noise(100_000), 8000).read_bytes()
    with open_reader(path := saved(tmp_path, data[: len(data) // 2]), "cut") as reader:
        assert reader.exact and reader.frames == len(media.ffmpeg_decode(path, 1))


def padded_wav(samples):
    """24-bit stereo in four bytes a sample."""
    format = media.chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 48_000, 384_000, 8, 24))
    return media.chunk(b"RIFF", b"WAVE" + format + media.chunk(b"data", np.array(samples, "<i4").tobytes()))


def test_samples_with_a_spare_byte_are_right_or_refused():
    values = np.array([-96, 23_052, 8_388_607, -8_360_672])
    assert (decode(padded_wav(values << 8)).ravel() * 2**23).tolist() == values.tolist()
    for low_aligned in values, values & 0xFFFFFF:
        with pytest.raises(LoadError, match="24-bit samples in 4 bytes"):
            decode(padded_wav(low_aligned))


@pytest.mark.parametrize("format", media.FORMATS)
def test_random_damage_gives_finite_samples_or_a_load_error(tmp_path, format, capfd):
    data = media.make(
        tmp_path, format, media.noise(150_000 if format in ("vorbis", "opus") else 6000), tags={"LOOPSTART": 10}
    ).read_bytes()
    random = np.random.default_rng(3)
    whole, played, refused = decode(data), 0, 0
    for trial in range(40):
        damaged = bytearray(data[: random.integers(1, 300)] if trial % 4 == 0 else data)
        for offset in random.integers(0, min(len(damaged), 120 if trial % 2 else len(data)), 3):
            damaged[offset] = random.integers(256)
        try:
            with open_reader(saved(tmp_path, damaged), "the file") as reader:
                assert reader.loop_points is None or reader.loop_points[0] < reader.loop_points[1]
                samples = reader.read_all(LIMIT)
        except LoadError as error:
            assert "cannot load the file: it" in str(error)
            refused += 1
        else:
            assert np.isfinite(samples).all()
            played += media.rms(samples) == pytest.approx(media.rms(whole), rel=0.3)
    assert played >= 2 and refused >= 2


def test_a_header_that_claims_days_costs_little_memory(tmp_path):
    data = bytearray(media.make(tmp_path, "flac", media.sine()).read_bytes())
    data[21] |= 0x0F
    tracemalloc.start()
    try:
        samples = decode(saved(tmp_path, data), limit=10**9)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(samples) == 48_000
    assert peak < 16 << 20


@pytest.mark.parametrize("container", ["wav", "flac"])
def test_a_whole_decode_has_a_limit(container):
    data = media.transcode("-", np.zeros((700_000, 1), np.float32), f"-f {container}")
    assert len(decode(data, limit=700_000)) == 700_000
    with pytest.raises(LoadError, match=r"the file.*too long.*699,999"):
        decode(data, limit=699_999)


def test_non_finite_samples_are_zeroed(tmp_path):
    path = media.write_wav(tmp_path / "a.wav", np.array([0.5, np.nan, np.inf, -1e300, -0.25]), subtype="DOUBLE")
    assert decode(path).ravel().tolist() == [0.5, 0, 0, 0, -0.25]
    media.write_wav(path, np.array([[0.5, 0.25, np.nan], [3e38, 0, 3e38]]))
    assert decode(path).tolist() == [[0.5, 0.25], [0, 0]]


@pytest.mark.parametrize(
    ("cause", "create"),
    [
        ("no such file", lambda path: None),
        ("directory", lambda path: path.mkdir()),
        ("FIFO", lambda path: os.mkfifo(path) if hasattr(os, "mkfifo") else pytest.skip("needs FIFOs")),
        ("empty", lambda path: path.touch()),
        ("not audio", lambda path: path.write_text("<html>Not found</html>" * 100)),
        ("not audio", lambda path: path.write_text("some notes", encoding="utf-16")),
        ("not audio", lambda path: path.write_bytes(np.random.default_rng(0).bytes(100_000))),
        ("not audio", lambda path: path.write_bytes(b"RIFF\4\0\0\0WEBP")),
        ("MIDI.*fluidsynth", lambda path: path.write_bytes(b"MThd\0\0\0\6" + bytes(20))),
        ("XM.*openmpt123", lambda path: path.write_bytes(b"Extended Module: a song")),
        ("IT.*openmpt123", lambda path: path.write_bytes(b"IMPMa song")),
        ("S3M.*openmpt123", lambda path: path.write_bytes(bytes(44) + b"SCRM")),
        ("MOD.*openmpt123", lambda path: path.write_bytes(bytes(1080) + b"M.K.")),
        ("git lfs pull", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1")),
        ("0 frames", lambda path: media.write_wav(path, np.zeros(0))),
        ("0 frames", lambda path: path.write_bytes(media.with_sampler_loop(empty_wav(path), 0, 9))),
        ("9 channels", lambda path: media.write_wav(path, np.zeros((10, 9)))),
        ("999 Hz", lambda path: media.write_wav(path, np.zeros(10), 999)),
        ("768,001 Hz", lambda path: media.write_wav(path, np.zeros(10), 768_001)),
    ],
)
def test_the_error_names_the_file_and_the_cause(tmp_path, cause, create, capfd):
    create(tmp_path / "a.mp3")
    with pytest.raises(LoadError, match=f"sounds/door.*{cause}") as raised:
        open_reader(tmp_path / "a.mp3", "sounds/door")
    assert str(tmp_path / "a.mp3") in str(raised.value)
    assert capfd.readouterr().err == ""


def empty_wav(path):
    return media.write_wav(path, np.zeros(0)).read_bytes()


def test_an_ogg_of_no_frames(tmp_path):
    with pytest.raises(LoadError, match="the file"):
        decode(media.make(tmp_path, "vorbis", media.sine(0)))


def test_missing_pyav_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(LoadError, match=r"the file.*ecs-audio\[av\]"):
        decode(b"\0\0\0\x18ftypM4A " + bytes(100))


@pytest.mark.parametrize("format", ["wav", "m4a"])
def test_a_closed_reader_refuses_to_read(tmp_path, format):
    reader = open_reader(media.make(tmp_path, format, media.sine(100)), "sine")
    reader.close()
    reader.close()
    with pytest.raises(LoadError, match="closed"):
        reader.read(1)
