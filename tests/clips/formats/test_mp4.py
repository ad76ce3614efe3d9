"""MP4 files end where their headers say. Long ones are opened by a short cut, which never changes what is heard."""

import re
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import LoadError, decode, info
from ecs_audio.clips.formats import pyav
from ecs_audio.clips.formats.file_bytes import FileBytes
from ecs_audio.clips.formats.mp4 import outline
from ecs_audio.clips.formats.reader import open_reader
from tests.support import media

pytest.importorskip("av")

RATE, SECONDS, PRIMING = 8000, 150, 1024
# Its level rises all along, so that no part can pass for another.
SIGNAL = media.sine(SECONDS * RATE, rate=RATE) * np.linspace(0.2, 1, SECONDS * RATE, dtype=np.float32)[:, None]


def encoded(folder, options="", tags=None):
    return media.transcode(folder / "a.m4a", SIGNAL, f"-aac_coder fast {options}", RATE, tags).read_bytes()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return encoded(tmp_path_factory.mktemp("mp4"))


def trimmed(data, start, seconds):
    """As an editor saves it without encoding again. The movie's clock counts milliseconds."""
    data = bytearray(data)
    struct.pack_into(">Ii", data, data.rindex(b"elst") + 12, round(seconds * 1000), PRIMING + start * RATE)
    struct.pack_into(">I", data, data.rindex(b"mvhd") + 20, round(seconds * 1000))
    return bytes(data)


def read(data):
    with open_reader(data, "long") as reader:
        return reader.frames, reader.read_all(1 << 24)


@pytest.mark.parametrize(
    ("options", "is_uncut"),
    [
        ("", True),
        ("-movflags faststart", True),
        ("-use_editlist 0", False),
        ("-c:a alac -ar 48000", True),
        ("-c:a libopus -compression_level 0 -ar 48000 -f mp4", True),
        ("-c:a libmp3lame -ar 32000 -f mp4", True),
        ("-movflags empty_moov -frag_duration 5000000", None),
        ("-frag_duration 140000000", None),
    ],
)
def test_it_reads_as_it_does_without_the_short_cut(tmp_path, monkeypatch, options, is_uncut):
    data = encoded(tmp_path, options)
    assert getattr(outline(FileBytes(data, "long")), "is_uncut", None) is is_uncut
    estimate, samples = read(data)
    assert estimate == pytest.approx(len(samples), rel=0.002)
    monkeypatch.setattr(pyav, "outline", lambda source: None)
    padded = read(data)[1]
    assert_array_equal(samples, padded[: len(samples)])
    assert len(samples) == (SECONDS * info(data).frequency if is_uncut else len(padded))


@pytest.mark.parametrize(("start", "seconds"), [(0, SECONDS), (0, 0.5), (0, SECONDS - 0.3), (100, 50), (20, 40)])
def test_an_edit_list_decides_what_plays(plain, start, seconds):
    estimate, samples = read(trimmed(plain, start, seconds))
    frames = round(seconds * RATE)
    assert estimate == frames
    assert len(samples) == frames
    assert_allclose(samples[1000 : frames - 1000], SIGNAL[start * RATE :][1000 : frames - 1000], atol=0.07)


@pytest.mark.parametrize(("frames", "rate"), [(48_000, 48_000), (50_001, 44_100), (49_999, 44_100), (2049, 22_050)])
def test_the_padding_is_dropped_to_the_frame(tmp_path, frames, rate):
    assert len(decode(media.make(tmp_path, "m4a", media.sine(frames, rate=rate), rate))[0]) == frames


@pytest.mark.parametrize(("claimed", "frames"), [(50_001, 50_001), (20_000, 50_001 + 0xAF)], ids=["true", "stale"])
def test_apples_tag_gives_the_priming_and_the_length(tmp_path, claimed, frames):
    def box(name, body):
        return struct.pack(">I4s", len(body) + 8, name) + body

    sine = media.sine(50_001) / 2
    whole_packets = np.pad(sine, [(0, 0xAF), (0, 0)])
    data = bytearray(media.transcode(tmp_path / "a.m4a", whole_packets, "-use_editlist 0 -b:a 192k").read_bytes())
    text = f" 00000000 {PRIMING:08X} {(claimed == frames) * 0xAF:08X} {claimed:016X} 00000000".encode()
    parts = {
        b"mean": bytes(4) + b"com.apple.iTunes",
        b"name": bytes(4) + b"iTunSMPB",
        b"data": b"\0\0\0\1\0\0\0\0" + text,
    }
    tag = box(b"----", b"".join(map(box, parts, parts.values())))
    for name in (b"moov", b"udta", b"meta", b"ilst"):  # Each of these ends with the file.
        at = data.rindex(name) - 4
        struct.pack_into(">I", data, at, len(data) - at + len(tag))
    samples = decode(data + tag)[0]
    assert len(samples) == frames
    assert_allclose(samples[1000:49_000], sine[1000:49_000], atol=0.07)


def test_its_loop_tags_are_read(tmp_path):
    data = encoded(tmp_path, "-movflags use_metadata_tags", {"LOOPSTART": 800, "LOOPLENGTH": 4000})
    with open_reader(data, "long") as reader:
        assert reader.loop_points == (800, 4800)


# From each box's name, the offsets of fields that the start of the sound does not depend on, such as dates.
HARMLESS = {b"moov": {16, 20}, b"mvhd": {8, 12}, b"elst": {20}, b"mdhd": {8, 12}, b"stsz": set(), b"stts": set()}


@pytest.mark.parametrize("box", HARMLESS)
@pytest.mark.parametrize("byte", [0, 1, 255])
def test_a_damaged_header_plays_or_is_a_load_error(plain, box, byte):
    played = set()
    for offset in range(-4, 24, 4):
        data, at = bytearray(plain), plain.rindex(box) + offset
        data[at : at + 4] = [byte] * 4
        try:
            with open_reader(bytes(data), "the file") as reader:
                samples = reader.read(4000)
        except LoadError as error:
            assert re.search("the file: it (is a damaged m4a file|holds no audio|cannot be decoded)", str(error))
        else:
            assert np.abs(samples).max(initial=0) < 0.6
            if len(samples) == 4000 and np.allclose(samples[1000:], SIGNAL[1000:4000], atol=0.07):
                played.add(offset)
    assert played >= HARMLESS[box]
