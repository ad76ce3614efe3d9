"""Rate conversion in pieces, and loops across their seams."""

import numpy as np
import pytest

from ecs_audio.clips.formats.buffered import BufferedReader
from ecs_audio.clips.formats.reader import open_reader
from ecs_audio.clips.resample.timeline import Ratio, Timeline, clamp_loop, convert, converted
from tests.support import media

RATES = [(44_100, 48_000), (48_000, 44_100), (11_025, 48_000), (192_000, 48_000), (44_101, 48_000), (48_000, 48_000)]
MINUS_100_DB = 1e-5


def timeline(samples, rates, loop=None, reads=None):
    def read(first, count):
        if reads is not None:
            reads.append((first, count))
        return samples[first : first + count]

    return Timeline(read, Ratio(*rates), samples.shape[1], loop)


def take(line, start, count):
    frames = line.frames(start, count)
    assert frames.dtype == np.float32 and frames.flags.c_contiguous
    return frames


def convert_loop(samples, rate_in, rate_out, a, b):
    """As a resident clip plays it: the one-shot up to the seam, and then a patch."""
    a, b = clamp_loop(a, b, len(samples))
    seam = Ratio(rate_in, rate_out).seam(a, b)
    patch = take(timeline(samples, (rate_in, rate_out), (a, b)), seam.patch_start, seam.wrap_end - seam.patch_start)
    one_shot = convert(samples, rate_in, rate_out)
    return np.concatenate([one_shot[: seam.patch_start], patch]), seam.wrap_start, seam.wrap_end


def unrolled(resident, start, count):
    samples, wrap_start, wrap_end = resident
    index = np.arange(start, start + count)
    return samples[np.where(index < wrap_end, index, wrap_start + (index - wrap_start) % (wrap_end - wrap_start))]


def assert_same(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max(initial=0) < MINUS_100_DB


def test_converted_rounds_half_up():
    assert [converted(frames, 96_000, 48_000) for frames in range(6)] == [0, 1, 1, 2, 2, 3]
    assert converted(44_100, 44_100, 48_000) == 48_000


@pytest.mark.parametrize("rates", [*RATES, (96_000, 48_000), (768_000, 8_000), (1_000, 96_000)])
def test_the_length_of_a_short_one_shot(rates):
    assert len(convert(media.noise(0), *rates)) == 0
    for frames in (1, 2, 3, 5, 6, 10, 1001):
        samples = media.noise(frames, 2)
        result = convert(samples, *rates)
        assert len(result) == max(1, converted(frames, *rates))
        assert_same(take(timeline(samples, rates), 0, 10**6), result)


def test_conversion_adds_no_tones():
    result = convert(media.sine(48_000, 3000), 48_000, 44_100)
    assert len(result) == 44_100
    assert np.abs(result - media.sine(44_100, 3000, 44_100))[500:-500].max() < 0.5e-4


@pytest.mark.parametrize("rates", RATES)
def test_a_streamed_one_shot_equals_the_resident_one(rates):
    samples = media.noise(300_001, 2)
    resident = convert(samples, *rates)
    end = len(resident)
    assert_same(take(timeline(samples, rates), 0, 10**7), resident)
    for start in (1, 65_535, end // 2, end - 1, end, end + 1, 10**9):
        line = timeline(samples, rates)
        assert_same(take(line, start, 70_000), resident[start : start + 70_000])
        assert line.end == end or (line.end is None and start + 70_000 < end)


@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize("loop", [(0, 3), (100, 200), (1, 700), (5000, 9001), (140_001, None), (7, 290_000)])
def test_a_streamed_loop_equals_the_resident_one(rates, loop):
    samples = media.noise(300_001)
    a, b = loop[0], loop[1] or len(samples)
    resident = convert_loop(samples, *rates, a, b)
    intro, lap = converted(a, *rates), max(1, converted(b - a, *rates))
    assert resident[2] == len(resident[0]) and (lap < 1024 or resident[2] - resident[1] == lap)
    count = intro + min(100 * lap, max(2 * lap, 500_000)) + 10
    assert_same(take(timeline(samples, rates, loop), 0, count), unrolled(resident, 0, count))
    for start in (intro + lap - 1, intro + 100 * lap - 1, intro + 10**6 * lap + lap // 2):
        line = timeline(samples, rates, loop)
        assert_same(take(line, start, 3000), unrolled(resident, start, 3000))
        assert line.end == intro + lap


def test_random_regions_rates_and_starts():
    random = np.random.default_rng(4)
    samples = media.noise(280_000, 2)
    for _ in range(60):
        rates = tuple(random.choice([8000, 22_050, 44_100, 44_101, 48_000, 96_000], 2).tolist())
        length, a, lap, start = (int(limit ** random.random()) for limit in (280_000, 200_000, 300_000, 10**8))
        line = timeline(samples[:length], rates, (a, a + lap))
        resident = convert_loop(samples[:length], *rates, a, a + lap)
        for position in (start, 0):
            assert_same(take(line, position, 70_000), unrolled(resident, position, 70_000))


@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize(("a", "lap"), [(0, 100), (333, 1001), (70_001, 20_011), (150_000, 270_007)])
def test_a_seamless_loop_stays_a_pure_sine(rates, a, lap):
    cycles = max(1, lap // 100)
    samples = media.sine(a + lap + 500, cycles, lap)
    samples[a + lap :] = 1  # What follows the loop must never be heard.
    intro_out, lap_out = converted(a, *rates), converted(lap, *rates)
    count = 2 * lap_out + 4000
    heard = take(timeline(samples, rates, (a, a + lap)), 0, intro_out + count)[:, 0].astype(np.float64)
    # Any sine obeys x[n-1] + x[n+1] = 2 cos(step) x[n], and a click breaks that.
    step = 2 * np.pi * cycles / lap * rates[0] / rates[1]
    assert np.abs(heard[:-2] + heard[2:] - 2 * np.cos(step) * heard[1:-1])[1000:].max() < 3e-5
    # Each lap slips by half a frame at most.
    expected = 0.5 * np.sin(step * np.arange(len(heard)))
    assert np.abs(heard - expected)[1000:].max() < 0.25 * step * (1 + count / max(lap_out, 1024)) + MINUS_100_DB


@pytest.mark.parametrize("rates", [(768_000, 1_000), (1_000, 192_000)])
def test_loops_at_extreme_ratios_keep_their_level(rates):
    samples = np.full((400_000 if rates[0] > rates[1] else 3000, 1), 0.5, np.float32)
    for a, b in [(0, 1), (5, len(samples) * 3 // 4)]:
        resident, wrap_start, _ = convert_loop(samples, *rates, a, b)
        assert np.abs(resident[wrap_start:] - 0.5).max() < MINUS_100_DB


def test_equal_rates_pass_through_bit_for_bit():
    samples, rates = media.noise(200_000, 2), (44_100, 44_100)
    np.testing.assert_array_equal(take(timeline(samples, rates), 0, 10**6), samples)
    for a, b in [(100, 200), (9, 190_000)]:
        expected = np.concatenate([samples[:a], *[samples[a:b]] * 3])
        np.testing.assert_array_equal(take(timeline(samples, rates, (a, b)), 0, len(expected)), expected)


@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize("lap", [3, 100])
def test_tiny_laps_are_tiled(rates, lap):
    reads = []
    assert len(take(timeline(media.noise(1000), rates, (10, 10 + lap), reads), 0, 3_000_000)) == 3_000_000
    assert len(reads) < 10


@pytest.mark.parametrize("length", [1000, 200_000])
@pytest.mark.parametrize("beyond", [0, 1, 10**6])
def test_a_loop_that_starts_past_the_end_starts_at_zero(length, beyond):
    samples, rates = media.noise(length), RATES[0]
    resident = convert_loop(samples, *rates, 0, length)
    for start in (0, 300_000):
        line = timeline(samples, rates, (length + beyond, None))
        assert_same(take(line, start, 250_000), unrolled(resident, start, 250_000))


@pytest.mark.parametrize("loop", [None, (0, None), (5, 10)])
def test_an_empty_file_ends_at_once(loop):
    line = timeline(media.noise(0), RATES[0], loop)
    assert len(line.block(0)) == 0
    assert line.end == 0


@pytest.mark.parametrize("rates", [RATES[0], RATES[-1]])
@pytest.mark.parametrize("loop", [None, (0, None), (0, 131_072)])
@pytest.mark.parametrize("length", [65_536, 131_072, 2 * 60_123, 196_608])
def test_the_end_is_known_before_it_is_reached(rates, loop, length):
    line = timeline(media.noise(length), rates, loop)
    end = converted(min(length, (loop and loop[1]) or length), *rates)
    position = 0
    while position < end:
        position += len(line.block(position))
    assert line.end == end


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    samples = media.noise(600_000, 2)
    return samples, media.write_wav(tmp_path_factory.mktemp("long") / "a.wav", samples)


def test_a_buffered_reader_gives_any_slice(long_file):
    samples, path = long_file
    buffered = BufferedReader(lambda: open_reader(path, "long"), 2)
    random = np.random.default_rng(5)
    first = 700_000
    for _ in range(300):
        count = int(150_000 ** random.random())
        np.testing.assert_array_equal(buffered.read(first, count), samples[first : first + count])
        first = int(
            random.integers(700_000) if random.random() < 0.3 else abs(first + random.integers(-30_000, 30_000))
        )
    buffered.close()


def test_a_streamed_lap_takes_one_seek(long_file):
    samples, path = long_file
    rates, jumps = RATES[0], []
    reader = open_reader(path, "long")
    seek = reader._decoder.seek
    reader._decoder.seek = lambda frame: (jumps.append(frame), seek(frame))
    buffered = BufferedReader(lambda: reader, 2)
    resident = convert_loop(samples, *rates, 200_000, 600_000)
    count = converted(600_000 + 400_000 * 2 + 1000, *rates)
    assert_same(
        take(Timeline(buffered.read, Ratio(*rates), 2, (200_000, None)), 0, count), unrolled(resident, 0, count)
    )
    buffered.close()
    assert jumps == [200_000, 200_000, 200_000]
