"""Long MP4 files are opened by a short cut, which must never change what is heard."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import LoadError
from ecs_audio.clips import pyav
from ecs_audio.clips.mp4 import outline
from ecs_audio.clips.reader import open_reader
from ecs_audio.clips.source import Source
from tests.clips import media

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
        ("-c:a libopus -compression_level 0 -f mp4", True),
        ("-c:a libmp3lame -ar 32000 -f mp4", True),
        ("-movflags empty_moov -frag_duration 5000000", None),
        ("-frag_duration 140000000", None),
    ],
)
def test_it_reads_as_it_does_without_the_short_cut(tmp_path, monkeypatch, options, is_uncut):
    data = encoded(tmp_path, options)
    assert getattr(outline(Source(data, "long")), "is_uncut", None) is is_uncut
    estimate, samples = read(data)
    assert estimate == pytest.approx(len(samples), rel=0.002)
    monkeypatch.setattr(pyav, "outline", lambda source: None)
    assert_array_equal(samples, read(data)[1])


@pytest.mark.parametrize(("start", "seconds"), [(0, SECONDS), (0, 0.5), (0, SECONDS - 0.3), (100, 50), (20, 40)])
def test_an_edit_list_decides_what_plays(plain, start, seconds):
    estimate, samples = read(trimmed(plain, start, seconds))
    frames = round(seconds * RATE)
    assert estimate == frames
    assert frames <= len(samples) < frames + 1024  # AAC ends on a whole packet.
    assert_allclose(samples[1000 : frames - 1000], SIGNAL[start * RATE :][1000 : frames - 1000], atol=0.07)


def test_its_loop_tags_are_read(tmp_path):
    data = encoded(tmp_path, "-movflags use_metadata_tags", {"LOOPSTART": 800, "LOOPLENGTH": 4000})
    with open_reader(data, "long") as reader:
        assert reader.loop_points == (800, 4800)


@pytest.mark.parametrize("box", [b"moov", b"mvhd", b"elst", b"mdhd", b"stsz"])
@pytest.mark.parametrize("byte", [0, 1, 255])
def test_a_damaged_header_plays_or_is_a_load_error(plain, box, byte):
    for offset in range(-4, 24, 4):
        data, at = bytearray(plain), plain.rindex(box) + offset
        data[at : at + 4] = [byte] * 4
        try:
            with open_reader(bytes(data), "damaged") as reader:
                assert np.abs(reader.read(4000)).max(initial=0) < 0.2
        except LoadError as error:
            assert "damaged" in str(error)
