"""MP3s that are cut, padded, tagged or joined are as long as ffmpeg finds them."""

import numpy as np
import pytest

from ecs_audio import NullBackend, decode, info
from ecs_audio.clips.formats.reader import open_reader
from tests.support import media

OPTIONS = "-q:a 4", "-q:a 4 -write_xing 0", "-b:a 64k", "-b:a 96k -write_xing 0 -id3v2_version 0"
ID3V1 = b"TAG" + b"title".ljust(125, b"\0")


@pytest.fixture(scope="module", params=[(48_000, 2, 1152), (24_000, 1, 576)], ids=["MPEG-1", "MPEG-2"])
def files(request, tmp_path_factory):
    """The rate, the channels, the frames in a packet, and a file for each of OPTIONS. The bit rate falls in each."""
    rate, channels, packet = request.param
    samples = media.noise(2 * rate, channels)
    samples[rate // 4 :] = media.sine(2 * rate - rate // 4, rate=rate, channels=channels) / 2
    path = tmp_path_factory.mktemp("mp3") / "a.mp3"
    return rate, channels, packet, [media.transcode(path, samples, options, rate).read_bytes() for options in OPTIONS]


def mangled(originals, random):
    data = originals[random.integers(len(originals))]
    for _ in range(random.integers(1, 4)):
        at = len(data) if random.random() < 0.4 else random.integers(len(data) // 3, len(data))
        start, rest, size = data[:at], data[at:], random.integers(1, 3000)
        data = [
            start,
            data[at // 2 :],
            start + bytes(size) + rest,
            start + random.bytes(size) + rest,
            start + media.id3_tag(random.bytes(size)) + rest,
            start + ID3V1 + rest,
            start + originals[random.integers(len(originals))],
        ][random.integers(7)]
    return data


def test_mangled_files_have_ffmpegs_length_resident_and_streamed(files, tmp_path, make_rig, capfd):
    rate, channels, packet, originals = files
    random, paths = np.random.default_rng(rate), [tmp_path / f"{n}.mp3" for n in range(24)]
    for path in paths:
        path.write_bytes(mangled(originals, random))
    inputs = [word for path in paths for word in ("-i", path)]
    outputs = [word for n, path in enumerate(paths) for word in ("-map", n, "-f", "u8", path.with_suffix(".raw"))]
    media.ffmpeg("-max_error_rate", 1, *inputs, *outputs)
    rig = make_rig(frequency=rate)
    for path in paths:
        frames = path.with_suffix(".raw").stat().st_size // channels
        assert info(path).frames == pytest.approx(frames, abs=2 * packet), path
        heard = []
        for stream in False, True:
            handle = rig.mixer.play(rig.mixer.load(path, stream=stream))
            heard.append(rig.render(max(0, frames - 2 * packet - 1)))
            assert rig.mixer.playing(handle) or frames <= 2 * packet + 1, path
            rig.render(5 * packet)
            rig.render(1)
            assert not rig.mixer.playing(handle), path
        np.testing.assert_allclose(*heard, atol=1e-5)


@pytest.mark.parametrize("after", [bytes(2000), ID3V1 + ID3V1, b"APETAGEX" + bytes(200), media.id3_tag(bytes(50))])
def test_what_follows_the_audio_changes_nothing(files, after, caplog):
    for data in files[3]:
        np.testing.assert_allclose(decode(data + after)[0], decode(data)[0], atol=1e-6)
    assert not caplog.records


def test_a_file_less_its_last_byte(files, caplog):
    _, _, packet, originals = files
    for data in originals:
        whole, cut = decode(data)[0], decode(data[:-1])[0]
        assert 0 <= len(whole) - len(cut) <= packet
        np.testing.assert_allclose(cut, whole[: len(cut)], atol=1e-6)
    assert len(caplog.records) == len(originals)


def test_a_stray_bit_before_the_xing_marker(files, caplog):
    rate, _, _, (data, *_) = files
    stray = bytearray(data)
    stray[data.index(b"Xing") - 2] = 1
    np.testing.assert_allclose(decode(stray)[0], decode(data)[0], atol=1e-6)
    assert info(stray).frames == 2 * rate and not caplog.records


def test_a_hole_loses_only_itself(files, capfd, caplog):
    rate, _, _, (_, _, data, _) = files
    holed = data[:6000] + bytes(2000) + data[8000:]  # A quarter of a second, and the packets at its edges.
    with open_reader(holed, "holed") as reader:
        samples = reader.read_all(1 << 20)
    assert len(samples) / rate == pytest.approx(1.7, abs=0.06)
    assert media.rms(samples[-rate // 2 :]) == pytest.approx(0.25 * 0.5**0.5, rel=0.1)
    assert caplog.messages == ["holed: part of it is damaged, and is left out"]


def test_three_packets_a_few_bytes_after_the_tag():
    data = media.transcode("-", media.sine(1200), "-f mp3 -write_xing 0 -id3v2_version 0")
    assert len(decode(media.id3_tag(bytes(60)) + b"\0\1\2\3" + data)[0]) == 3 * 1152


def test_an_mp3_inside_a_wav(tmp_path):
    path = media.transcode(tmp_path / "a.wav", np.vstack([media.noise(4800), media.sine()]), "-c:a libmp3lame -q:a 4")
    assert info(path).frames == len(decode(path)[0]) == pytest.approx(len(media.ffmpeg_decode(path, 1)), abs=1152)


def test_with_no_xing_packet_a_server_ends_it_on_time(files, tmp_path, make_rig):
    rate, _, _, (_, data, _, _) = files
    (path := tmp_path / "long.mp3").write_bytes(data * 12)
    seconds = len(media.ffmpeg("-i", path, "-ac", 1, "-f", "u8", "-")) / rate
    mixer = make_rig(backend=NullBackend()).mixer
    handle, waited = mixer.play(path), 0
    while mixer.playing(handle):
        mixer.update(0.25)
        waited += 0.25
    assert waited == pytest.approx(seconds, abs=0.5)
