"""A file is as long as its sound: padding is left out, and no link of a chain is."""

import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import decode, info
from tests.support import media


@pytest.mark.parametrize("subtype", ["IMA_ADPCM", "MS_ADPCM", "GSM610"])
@pytest.mark.parametrize(("stated", "is_believed"), [(10_001, True), (5000, False), (20_000, False), (0, False)])
def test_a_wav_in_blocks_ends_where_its_fact_chunk_says(make_rig, tmp_path, subtype, stated, is_believed):
    path = media.write_wav(tmp_path / "a.wav", media.sine(10_001, rate=8000), 8000, subtype)
    with soundfile.SoundFile(path) as file:
        padded = file.read(file.frames, dtype="float32")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"fact") + 8, stated)
    path.write_bytes(data)
    expected = padded[:stated] if is_believed else padded
    assert len(padded) > 10_001 and info(path).frames == len(expected)
    rig = make_rig(frequency=8000)
    rig.mixer.play(path, loop=True, stream=True)
    assert_array_equal(rig.left(2 * len(expected)), np.tile(expected, 2))


@pytest.mark.parametrize(("stated", "is_believed"), [(20_001, True), (10_000, False), (40_000, False)])
def test_an_mp3_ends_where_its_itunes_tag_says(tmp_path, stated, is_believed, caplog):
    sound = media.sine(20_001)
    bare = media.transcode(tmp_path / "a.mp3", sound, "-b:a 192k -write_xing 0 -id3v2_version 0").read_bytes()
    stored = len(decode(bare)[0])
    text = f"\0engiTunSMPB\0 00000000 {576:08X} {stored - 576 - 20_001:08X} {stated:016X} 00000000".encode()
    samples, _ = decode(media.id3_tag(b"COMM" + struct.pack(">IH", len(text), 0) + text) + bare)
    assert len(samples) == (stated if is_believed else stored) and not caplog.records
    if is_believed:
        assert_allclose(samples[300:-300], sound[300:-300], atol=0.025)  # One frame off would be 0.029.


@pytest.fixture(scope="module")
def links():
    """Ogg files of about 10 kB, 300 kB and 900 kB, which all have the serial number 0."""
    options = "-c:a libvorbis -q:a 10 -fflags +bitexact -f ogg"
    files = [media.transcode("-", media.noise(frames, 2, frames), options) for frames in (4000, 200_000, 600_000)]
    assert len({data[14:18] for data in files}) == 1 and len(files[1]) > 1 << 18
    return [(data, decode(data)[0]) for data in files]


@pytest.mark.parametrize("order", [(1, 1), (0, 2), (2, 0), (1, 2), (2, 1)])
def test_long_oggs_with_one_serial_number_play_in_turn(links, order, caplog):
    joined = b"".join(links[index][0] for index in order)
    assert_array_equal(decode(joined)[0], np.concatenate([links[index][1] for index in order]))
    assert not caplog.records


@pytest.mark.parametrize("codec", ["libmp3lame", "libopus", "alac", "aac"])
@pytest.mark.parametrize("frames", [48_000, 33_333])
def test_an_mp4_is_whole_whatever_its_codec(tmp_path, codec, frames, caplog):
    pytest.importorskip("av")
    path = media.transcode(tmp_path / "a.mp4", media.sine(frames) / 2, f"-c:a {codec} -b:a 192k")
    samples, _ = decode(path)
    assert len(samples) == frames == info(path).frames and not caplog.records
    assert media.rms(samples - media.sine(frames) / 2) < 0.008  # One frame off would be 0.01.
