"""Loop points and markers."""

import struct

import pytest

from ecs_audio import encode, info
from ecs_audio.clips.formats.reader import open_reader
from tests.support import media


def loop_points(source):
    with open_reader(source, "loop") as reader:
        return reader.loop_points


@pytest.mark.parametrize(
    ("start", "last", "expected"),
    [(100, 199, (100, 200)), (0, 3001, (0, 3001)), (0, 0, None), (200, 100, None), (3001, 4000, None)],
)
@pytest.mark.parametrize("subtype", ["PCM_U8", "FLOAT"])
def test_a_sampler_chunk(tmp_path, subtype, start, last, expected):
    wav = media.write_wav(tmp_path / "a.wav", media.sine(3001), subtype=subtype).read_bytes()
    assert loop_points(media.with_sampler_loop(wav, start, last)) == expected


@pytest.mark.parametrize("format", ["vorbis", "opus", "flac", "mp3", "webm"])
@pytest.mark.parametrize("comment_size", [1, 70_000])
def test_tags_in_each_format(tmp_path, format, comment_size):
    tags = {"comment": "x" * comment_size, "LoopStart": 1200, "looplength": 2400}
    assert loop_points(media.make(tmp_path, format, media.sine(4800), tags=tags)) == (1200, 3600)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"LOOPSTART": 12_000, "LOOPLENGTH": 36_001}, (12_000, 48_000)),
        ({"LOOPSTART": " 100", "LOOPEND": 200}, (100, 200)),
        ({"LOOPSTART": 100}, (100, 48_000)),
        ({"LOOPLENGTH": 100}, (0, 100)),
        ({"LOOPEND": 300}, (0, 300)),
        ({"LOOP_START": 100, "Loop_Length": 50}, (100, 150)),
        ({"LOOP-START": 100, "LOOP-END": 150}, (100, 150)),
        ({"LOOPSTART": "00:00:00.25", "LOOPEND": "0:00.5"}, (12_000, 24_000)),
        ({"LOOPSTART": 100, "LOOPLENGTH": "00:00.125"}, (100, 6100)),
        ({"LOOPSTART": "0:01:00"}, None),
        ({"LOOPSTART": 100, "LOOPLENGTH": 50, "LOOPEND": 200}, (100, 200)),
        ({"LOOPSTARTED": 100}, None),
        ({"LOOPSTART": "soon"}, None),
        ({"LOOPSTART": -5, "LOOPEND": 200}, None),
        ({"LOOPSTART": 100, "LOOPLENGTH": 0}, None),
        ({"LOOPSTART": 48_000}, None),
    ],
)
def test_tag_values(tmp_path, tags, expected):
    assert loop_points(media.make(tmp_path, "vorbis", media.sine(), tags=tags)) == expected


def test_opus_tags_count_at_48_khz(tmp_path):
    path = media.make(tmp_path, "opus", media.sine(12_000), 12_000, {"LOOPSTART": 12_000, "LOOPEND": 36_000})
    with open_reader(path, "loop") as reader:
        assert [frame / reader.frequency for frame in reader.loop_points] == [0.25, 0.75]


@pytest.mark.parametrize("more_tags", [{}, {"LOOPEND": 10**6}])
def test_a_loop_is_clamped_to_the_true_length_when_the_header_has_none(more_tags):
    data = media.transcode("-", media.sine(), "-f flac", tags={"LOOPSTART": 100, **more_tags})
    with open_reader(data, "loop") as reader:
        reader.read(7)
        assert reader.loop_points == (100, 48_000)
        assert reader.read(1) == pytest.approx(media.sine()[7:8], abs=1e-4)


@pytest.mark.parametrize("format", ["opus", "flac", "mp3"])
def test_a_time_counts_at_the_files_own_rate(tmp_path, format):
    path = media.make(tmp_path, format, media.sine(12_000), 12_000, {"LOOP_START": "00:00:00.25", "LOOP_END": "0:0.5"})
    assert info(path).loop_points == (0.25, 0.5)


@pytest.mark.parametrize(("play_mode", "loop"), [(1, (0.125, 0.375)), (0, None)])
def test_an_aiffs_sustain_loop_and_markers(play_mode, loop):
    def marker(id, frame, name):
        return struct.pack(">HIB", id, frame, len(name)) + name + bytes(1 - len(name) % 2)

    markers = b"\0\3" + marker(7, 1000, b"in") + marker(2, 3000, b"out") + marker(3, 2000, b"bite")
    added = media.chunk(b"MARK", markers, ">") + media.chunk(b"INST", struct.pack(">8x3H6x", play_mode, 7, 2), ">")
    common = media.chunk(b"COMM", struct.pack(">HIHHQ", 1, 4000, 16, 0x400B, 8000 << 51), ">")
    about = info(media.chunk(b"FORM", b"AIFF" + common + added + media.chunk(b"SSND", bytes(8008), ">"), ">"))
    assert about.loop_points == loop
    assert about.markers == ((("bite", 0.25),) if loop else (("in", 0.125), ("bite", 0.25), ("out", 0.375)))


def test_a_wavs_cue_points():
    points = [(3000, "step"), (1000, "step"), (2000, None), (500, "Biß"), (4001, "past the end")]
    wav = media.with_cue_points(encode(media.sine(4000), 8000), points)
    with open_reader(wav, "marked") as reader:
        assert reader.markers == {"Biß": 500, "step": 1000, "3": 2000}
    assert info(wav).markers == (("Biß", 0.0625), ("step", 0.125), ("3", 0.25), ("step", 0.375))
    for lost in range(1, len(wav) - wav.index(b"cue "), 7):
        about = info(wav[:-lost])
        assert about.frames == 4000 and {seconds for _, seconds in about.markers} <= {0.0625, 0.125, 0.25, 0.375}
