"""The formats that need the `av` extra, and what FFmpeg is kept from doing."""

import gc
import re
import struct

import numpy as np
import psutil
import pytest

from ecs_audio import LoadError, decode, info
from ecs_audio.clips.formats.reader import open_reader
from tests.support import media

pytest.importorskip("av")

RATE = 32_000


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[(f"a.{suffix}", "") for suffix in ("wma", "wv", "tta", "ac3", "eac3", "spx", "mka")],
        ("a.dts", "-strict -2 -b:a 768k"),
        ("a.m4a", "-c:a alac"),
        ("a.caf", "-c:a alac"),
        ("a.wav", "-c:a adpcm_yamaha"),
    ],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_each_format_plays(tmp_path, name, options, channels, caplog):
    path = media.transcode(tmp_path / name, media.sine(RATE, rate=RATE, channels=channels), options, RATE)
    with open_reader(path, name) as reader:
        samples = reader.read_all(1 << 20)
        reader.seek(9000)
        np.testing.assert_array_equal(reader.read(500), samples[9000:9500])
    assert (reader.frequency, samples.shape[1]) == (RATE, channels) and not caplog.records
    assert len(samples) == pytest.approx(RATE, abs=2048)
    assert np.abs(np.fft.rfft(samples[8000:24_000], axis=0))[220] / 8000 == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("name", ["a.wv", "a.wma", "a.spx"])
def test_a_cut_file_is_logged(tmp_path, name, caplog):
    data = media.transcode(tmp_path / name, media.noise(4 * RATE), "", RATE).read_bytes()
    assert 0 < info(data[: len(data) * 2 // 3]).duration < 3
    assert len(caplog.messages) == 1 and re.search("cut short|damaged", caplog.text)


@pytest.mark.parametrize("name", ["a.m4a", "a.spx"])
@pytest.mark.parametrize("frames_read", [0, 10, 10**6])
def test_closing_lets_go_of_the_file_with_no_collection(tmp_path, monkeypatch, name, frames_read):
    path = media.transcode(tmp_path / name, media.sine(4800))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    open_before = psutil.Process().num_fds() if psutil.POSIX else 0
    gc.disable()
    try:
        for origin in path, path.read_bytes():
            with open_reader(origin, name) as reader:
                reader.read(frames_read)
                reader.seek(1)
                reader.read(frames_read)
        path.unlink()  # Windows refuses this for an open file.
        assert not psutil.POSIX or psutil.Process().num_fds() <= open_before
    finally:
        gc.enable()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("disguise", [b"", b"\xff\xf1", b"OggS", b"wvpk", b"\0\0\0\x08ftyp", b"RIFF\0\0\0\0WAVE"])
@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile a.aac\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.aac\n#EXT-X-ENDLIST\n"],
)
def test_a_file_cannot_play_another_that_it_names(tmp_path, disguise, text):
    media.make(tmp_path, "aac", media.sine(4800))
    (path := tmp_path / "mod.m3u8").write_bytes(disguise + text.encode())
    if not disguise:
        assert len(media.ffmpeg_decode(path, 1)) >= 4800  # Left to choose, FFmpeg does.
    with pytest.raises(LoadError):
        decode(path)


def test_an_mp4_cannot_take_its_samples_from_another_file(tmp_path):
    other = media.make(tmp_path, "m4a", media.sine(4800))
    data = bytearray(other.read_bytes())
    # A QuickTime alias record, in place of the reference that says "in this file".
    alias = bytes(130) + struct.pack(">HH16xHH", 1, 1, 2, 6) + b"a.m4a\0" + b"\xff\xff\0\0"
    entry = struct.pack(">I4s4x", 12 + len(alias), b"alis") + alias
    for name in b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref":
        at = data.rindex(name) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + len(entry) - 12)
    at = data.rindex(b"url ") - 4
    data[at : at + 12] = entry
    (path := tmp_path / "mod.m4a").write_bytes(data)
    assert len(media.ffmpeg("-enable_drefs", 1, "-i", path, "-f", "u8", "-")) >= 4800
    with pytest.raises(LoadError):
        decode(path)


def test_bytes_with_nowhere_to_put_their_copy(tmp_path, monkeypatch):
    data = media.make(tmp_path, "m4a", media.sine(4800)).read_bytes()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(LoadError, match="temporary copy"):
        decode(data)


@pytest.mark.parametrize(
    ("data", "frames"),
    [
        (b"#!AMR\n" + 50 * (b"\x3c" + bytes(31)), 50 * 160),
        (b"qoaf" + struct.pack(">IB3sHH", 200, 1, (8000).to_bytes(3, "big"), 200, 104) + bytes(96), 200),
    ],
    ids=["amr", "qoa"],
)
def test_formats_that_ffmpeg_does_not_write(data, frames, caplog):
    assert info(data).frames == frames and not caplog.records
