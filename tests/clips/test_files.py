import zipfile

import numpy as np
import pytest

from ecs_audio import Catalogue, CatalogueError
from ecs_audio.clips import files
from ecs_audio.clips.files import FileInfo, decode, encode, info, loop_seam
from ecs_audio.clips.samples import as_samples
from ecs_audio.errors import LoadError
from tests.support import media


def test_info_of_a_path_or_bytes(tmp_path):
    data = media.with_sampler_loop(encode(media.sine(4000, channels=2), 8000), 1000, 2999)
    (path := tmp_path / "a.wav").write_bytes(data)
    for source in (path, str(path), data, bytearray(data)):
        assert info(source) == FileInfo("wav", 8000, 2, 4000, 0.5, (0.125, 0.375))


def test_info_counts_frames_when_the_header_does_not():
    assert info(media.transcode("-", media.sine(12_345), "-f flac")).frames == 12_345


def test_errors_name_the_path(tmp_path):
    for function in (info, decode, loop_seam):
        with pytest.raises(LoadError, match=r"gone\.wav: no such file"):
            function(tmp_path / "gone.wav")


@pytest.fixture
def archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "game.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("sfx/a.wav", encode(media.sine(), 48_000))
        file.writestr("sfx/huge.wav", bytes(2 << 20))
        file.writestr("sounds.json", '{"door": {"variants": ["sfx/a.wav", "sfx/b.wav"]}}')
    with zipfile.ZipFile(tmp_path / "game.zip") as file:
        yield zipfile.Path(file)


def test_a_file_in_an_archive(archive):
    member = archive / "sfx/a.wav"
    np.testing.assert_array_equal(decode(member)[0], media.sine())
    assert info(member).duration == 1 and loop_seam(member).seamless
    assert Catalogue.load(archive / "sounds.json").missing_files(archive) == ["sfx/b.wav"]
    with pytest.raises(CatalogueError, match=r"game\.zip/gone\.toml: no such file"):
        Catalogue.load(archive / "gone.toml")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_catalogue_with_any_line_ending(tmp_path, newline):
    (tmp_path / "a.toml").write_text("[door]\npath = 'a.wav'\n", "utf-8-sig", newline=newline)
    assert Catalogue.load(tmp_path / "a.toml")["door"].paths == ("a.wav",)


def test_an_archives_faults_are_named(archive, monkeypatch):
    monkeypatch.setattr("ecs_audio.clips.formats.file_bytes.MAX_ARCHIVED_BYTES", 1 << 20)
    for name, cause in ("gone.wav", "no such file"), ("sfx/", "directory"), ("sfx/huge.wav", "larger than 1 MiB"):
        with pytest.raises(LoadError, match=rf"game\.zip/{name}: .*{cause}"):
            info(archive / name)
    archive.root.getinfo("sfx/a.wav").CRC ^= 1
    with pytest.raises(LoadError, match="CRC"):
        info(archive / "sfx/a.wav")


def test_decode_refuses_what_is_too_long(monkeypatch):
    monkeypatch.setattr(files, "MAX_FRAMES", 99)
    with pytest.raises(LoadError, match="too long"):
        decode(encode(media.sine(100), 48_000))


@pytest.mark.parametrize(
    ("format", "error"), [("wav", 0), ("flac", 1e-6), ("ogg", 0.02), ("opus", 0.03), ("mp3", 0.02)]
)
@pytest.mark.parametrize("channels", [1, 2])
def test_a_round_trip(format, error, channels):
    original = media.sine(channels=channels)
    samples, frequency = decode(encode(original, 48_000, format))
    assert (samples.shape, frequency) == (original.shape, 48_000)
    assert media.rms(samples - original) <= error


@pytest.mark.parametrize(("format", "given", "stored"), [("opus", 44_100, 48_000), ("mp3", 96_000, 48_000)])
def test_a_rate_that_the_codec_lacks_is_converted(format, given, stored):
    samples, frequency = decode(encode(media.sine(given, rate=given), given, format))
    assert frequency == stored
    assert media.rms(samples - media.sine(stored, rate=stored)) < 0.03


def test_flac_clips_instead_of_wrapping():
    np.testing.assert_allclose(decode(encode([1.5, -1.5], 8000, "flac"))[0].ravel(), [1, -1], atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan, 0, np.inf], 48_000), "2 of the samples are not finite, the first at index 1"),
        (([0.0], 48_000, "wma"), "format must be one of wav"),
        (([0.0], 0), "frequency"),
        (([0.0], 44_100.5), "frequency"),
        (([0.0], 384_000, "ogg"), "frequency"),
        (([], 48_000), "no samples"),
    ],
)
def test_encode_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        encode(*arguments)


def test_whole_cycles_are_seamless_at_any_level():
    for level in (1, 0.01):
        clean, cut = loop_seam(level * media.sine()), loop_seam(level * media.sine(48_028))
        assert clean.ratio < 1 and clean.seamless and not cut.seamless
    # The wave is cut at its crest, and a step of a tenth of its peak is just heard.
    assert loop_seam(media.sine(48_028)).ratio == pytest.approx(10 * cut.threshold, rel=0.07)


@pytest.mark.parametrize("samples", [np.zeros(100), np.full(100, 0.5), [], [0.3], media.noise(5000, 2)])
def test_silence_and_noise_are_seamless(samples):
    assert loop_seam(samples).seamless


def test_a_click_in_one_channel_counts():
    assert not loop_seam(np.hstack([media.noise(5000), np.linspace(0, 0.5, 5000)[:, None]])).seamless


def test_a_file_is_judged_at_its_loop_points():
    wav = encode(media.sine(10_025, 480), 48_000)
    assert not loop_seam(wav).seamless
    assert loop_seam(media.with_sampler_loop(wav, 130, 4129)).seamless


@pytest.mark.parametrize(
    "array",
    [
        np.array([-128, 0, 64], np.int8),
        np.array([0, 128, 192], np.uint8),
        np.array([-32_768, 0, 16_384], ">i2"),
        np.array([0, 32_768, 49_152], np.uint16),
        np.array([-(2**31), 0, 2**30], np.int32),
        np.array([[-1], [0], [0.5]], np.float16),
        [-1, 0, 0.5],
        memoryview(np.array([-32_768, 0, 16_384], np.int16).tobytes()).cast("h"),
    ],
)
def test_as_samples_scales_to_full_scale(array):
    samples = as_samples(array)
    assert samples.dtype == np.float32
    assert samples.tolist() == [[-1], [0], [0.5]]


def test_as_samples_copies_and_downmixes():
    stereo = media.noise(10, 2)
    assert not np.shares_memory(as_samples(stereo), stereo)
    assert as_samples(np.asfortranarray(stereo)).flags.c_contiguous
    half = 0.5**0.5
    np.testing.assert_allclose(as_samples(np.eye(6)), [[1, 0], [0, 1], [half, half], [0, 0], [half, 0], [0, half]])
    assert (as_samples([]).shape, as_samples(np.zeros((0, 6))).shape) == ((0, 1), (0, 2))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (0.5, "shape"),
        (np.zeros((2, 100)), "shape"),
        (np.zeros((5, 0)), "shape"),
        (np.zeros((2, 2, 2)), "shape"),
        ([True], "bool"),
        ([0, 1, 0], "Python integers.*numpy.int16"),
        (np.array([0, 9000]).astype(np.int64), "64-bit.*floats from -1 to 1"),
        (np.zeros(2, np.uint64), "64-bit"),
        (bytes(8), "numpy.frombuffer.*load_bytes"),
        (bytearray(8), "numpy.frombuffer"),
        (memoryview(bytearray(8))[4:], "numpy.frombuffer"),
        ([1j], "complex"),
        ([[0, 0], [0, 1e300]], "1 of the samples is not finite, the first at index 1, channel 1"),
    ],
)
def test_as_samples_refuses(array, message):
    with pytest.raises(ValueError, match=message):
        as_samples(array)
