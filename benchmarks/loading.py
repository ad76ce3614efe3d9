"""What clips cost: loading them, starting them on the game's thread, and their memory."""

import ctypes
import functools
import gc
import itertools
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.measure import RATE, Row, print_rows, race
from ecs_audio import Audio, OfflineBackend

CODECS = {
    "16-bit WAV": ("wav", "PCM_16"),
    "float WAV": ("wav", "FLOAT"),
    "FLAC": ("flac", "PCM_16"),
    "Vorbis": ("ogg", "VORBIS"),
    "MP3": ("mp3", "MPEG_LAYER_III"),
}
STREAMED = ("flac", "ogg", "opus", "mp3", "m4a", "aac", "webm")


def write(path: Path, codec: str, seconds: float, rate: int, channels: int) -> Path:
    times = np.arange(int(seconds * rate))[:, None] / rate
    noise = np.random.default_rng(0).uniform(-0.05, 0.05, (len(times), channels))
    samples = 0.3 * np.sin(2 * np.pi * 440 * times) + noise
    with soundfile.SoundFile(path, "w", rate, channels, codec) as file:
        for start in range(0, len(samples), 16384):
            file.write(samples[start : start + 16384])
    return path


def _read(path: Path, dtype: str, kept: list[object]) -> None:
    samples, rate = soundfile.read(path, dtype=dtype)
    kept.append((samples, samples if rate == RATE else soxr.resample(samples, rate, RATE)))


def _load_rows(folder: Path, mixer: Audio) -> Iterator[Row]:
    kept: list[object] = []

    def forget() -> None:
        kept.clear()
        mixer.unload(path)

    for name, (suffix, codec) in CODECS.items():
        for seconds, channels, rate in [(0.5, 1, RATE), (8, 2, RATE), (0.5, 1, 44_100), (8, 2, 44_100)]:
            path = write(folder / f"clip.{suffix}", codec, seconds, rate, channels)
            peers = (functools.partial(_read, path, dtype, kept) for dtype in ("float64", "float32"))
            ours, theirs, float32 = race(functools.partial(mixer.load, path), *peers, rounds=40, between=forget)
            peer = "soundfile" + (" and soxr" if rate != RATE else "")
            work = f"load {name}, {seconds} s {'mono' if channels == 1 else 'stereo'}, {rate / 1000:g} kHz"
            # Reading tags and checking the header take a fraction of a millisecond, which shows only in a short file.
            target = 1 / 1.2 if seconds > 1 else 1 / 2
            yield Row(work, ours * 1e6, theirs * 1e6, "µs", peer, target, f"{float32 / ours:.2f}x a float32 read")


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def _short_and_long(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Files of 12 s and of two hours. All but WAV need ffmpeg."""
    wav = write(folder / "short.wav", "PCM_16", 12, 44_100, 2)
    with soundfile.SoundFile(folder / "long.wav", "w", 44_100, 2, "PCM_16") as file:
        file.write(soundfile.read(wav)[0])
        file.truncate(7200 * 44_100)
    yield wav, folder / "long.wav"
    for suffix in STREAMED if shutil.which("ffmpeg") else ():
        short = folder / f"short.{suffix}"
        long = folder / f"long.{suffix}"
        _ffmpeg("-i", wav, short)
        if suffix == "flac":  # Its frames are numbered, so they cannot be repeated.
            _ffmpeg("-i", folder / "long.wav", long)
        else:
            _ffmpeg("-f", "concat", "-safe", 0, "-i", _playlist(short, 600), "-c", "copy", long)
        yield short, long
        long.unlink()


def _playlist(path: Path, times: int) -> Path:
    playlist = path.with_suffix(".txt")
    playlist.write_text(f"file '{path.name}'\n" * times)
    return playlist


def _opening_rows(folder: Path, mixer: Audio) -> Iterator[Row]:
    def start(path: Path) -> None:
        mixer.stop(mixer.play(mixer.reload(path)))

    for short, long in _short_and_long(folder):
        brief, whole = race(functools.partial(start, short), functools.partial(start, long))
        assert mixer.load(long).duration > 7000
        yield Row(f"open and start a two-hour {long.suffix}", whole * 1e6, brief * 1e6, "µs", "a 12 s one", 1 / 3)


class LikeADevice(OfflineBackend):
    """Leaves to the workers all that a real device would, and costs the game's thread nothing itself."""

    deterministic = False


def _settle(mixer: Audio) -> None:
    """Stops every voice, and lets the workers finish."""
    mixer.stop_all()
    for _ in range(3):
        mixer.update(0)
        mixer.backend.render(512)


def _first_play_rows(folder: Path) -> Iterator[Row]:
    os.environ.update(SDL_AUDIODRIVER="dummy", PYGAME_HIDE_SUPPORT_PROMPT="1")
    import pygame

    pygame.mixer.init(RATE)
    with Audio(backend=LikeADevice()) as mixer:

        def forget(path: Path) -> None:
            mixer.load(path)
            _settle(mixer)
            mixer.unload(path)

        for name, rate in [("Vorbis", 44_100), ("Vorbis", RATE), ("MP3", 44_100), ("FLAC", 44_100)]:
            suffix, codec = CODECS[name]
            path = write(folder / f"first.{suffix}", codec, 9, rate, 2)
            ours, theirs = race(
                functools.partial(mixer.play, path),
                lambda path=path: pygame.mixer.Sound(path).play(),
                between=functools.partial(forget, path),
            )
            work = f"first play of a 9 s {name} file, {rate / 1000:g} kHz"
            yield Row(work, ours * 1e6, theirs * 1e6, "µs", "pygame-ce", 5 if name == "Vorbis" else None)
    pygame.mixer.quit()


def _other_rate_rows(folder: Path) -> Iterator[Row]:
    """Each call is the first of its kind on a freshly loaded clip, and is timed with the update that sends it."""
    calls: dict[str, Callable[[Audio, Path, int], object]] = {
        "start": lambda mixer, path, playing: mixer.play(path),
        "start a loop of": lambda mixer, path, playing: mixer.play(path, loop=True),
        "loop a new region of": lambda mixer, path, playing: mixer.play(path, loop=True, start=2.1, end=5.3),
        "`set_loop` on": lambda mixer, path, playing: mixer.set_loop(playing, True),
        "seek in": lambda mixer, path, playing: mixer.seek(playing, 6.5),
    }
    paths = [write(folder / f"{rate}.wav", "PCM_16", 9, rate, 2) for rate in (44_100, RATE)]
    with Audio(backend=LikeADevice()) as mixer:
        for stream, (work, call) in itertools.product((False, True), calls.items()):
            best = dict.fromkeys(paths, float("inf"))
            for path in paths * 12:
                mixer.unload(path)
                mixer.load(path, stream)
                playing = mixer.play(path)
                gc.collect()  # The conversion has flushed the caches for one rate, and this does for both.
                mixer.update(0)
                mixer.backend.render(512)
                began = time.thread_time()
                call(mixer, path, playing)
                mixer.update(0)
                best[path] = min(best[path], time.thread_time() - began)
                _settle(mixer)
            other, same = (seconds * 1e6 for seconds in best.values())
            kind = "streamed" if stream else "resident"
            yield Row(f"{work} a {kind} clip at 44.1 kHz", other, same, "µs", "at 48 kHz", 1 / 1.5)


class _Allocated(ctypes.Structure):
    """glibc's `mallinfo2`."""

    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f in_heap g h".split()]  # noqa: SIM905


def _held_bytes(work: Callable[[], object]) -> int:
    """By the C allocator's count, since tracemalloc does not see what soxr returns."""
    mallinfo = ctypes.CFUNCTYPE(_Allocated)(("mallinfo2", ctypes.CDLL(None)))
    gc.collect()
    before = mallinfo()
    work()
    gc.collect()
    after = mallinfo()
    return after.mapped + after.in_heap - before.mapped - before.in_heap


def _memory_rows(folder: Path) -> Iterator[Row]:
    def loop_every_way(path: Path, seconds: float) -> None:
        mixer.load(path, stream=False)
        for share in np.linspace(0, 0.4, 40):
            mixer.stop_all()
            mixer.play(path, loop=True, start=share * seconds, end=(1 - share) * seconds)
            mixer.update(0)
            mixer.backend.render(1024)
        _settle(mixer)

    for seconds in (60, 1):
        path = write(folder / "held.wav", "PCM_16", seconds, 44_100, 2)
        with Audio(backend=OfflineBackend()) as mixer:
            loop_every_way(path, seconds)
            mixer.unload(path)
            _settle(mixer)
            held = _held_bytes(functools.partial(loop_every_way, path, seconds))
        work = f"{seconds} s of 44.1 kHz stereo, looped 40 ways"
        yield Row(work, held / 1e6, seconds * RATE * 8 / 1e6, "MB", "one float32 copy", 1 / 1.1)


def _forty_loops(path: Path) -> tuple[float, float]:
    """The CPU time of half a minute, with all decoding, and the memory held."""

    def play(seconds: int) -> None:
        for start in np.linspace(0, 9, 40):
            mixer.play(path, loop=True, start=start, loop_start=0, gain=0.02)
        for _ in range(60 * seconds):
            mixer.update(1 / 60)
            mixer.backend.render(800)

    with Audio(backend=OfflineBackend(), max_voices=64) as mixer:
        held = _held_bytes(functools.partial(play, 1))
        (seconds,) = race(functools.partial(play, 30), rounds=3, between=lambda: (_settle(mixer), mixer.unload(path)))
        return seconds, held


def _forty_loops_rows(folder: Path) -> Iterator[Row]:
    short, long = (_forty_loops(write(folder / "forty.ogg", "VORBIS", seconds, 44_100, 2)) for seconds in (9.9, 10.1))
    yield Row("30 s of forty loops of a 10.1 s Vorbis file", long[0] * 1e3, short[0] * 1e3, "ms", "of 9.9 s", 1 / 2)
    yield Row("their memory", long[1] / 1e6, short[1] / 1e6, "MB", "of 9.9 s", 1 / 2)


def _full_cache_rows(folder: Path) -> Iterator[Row]:
    data = write(folder / "tiny.wav", "PCM_16", 0.01, RATE, 1).read_bytes()

    def fill(count: int) -> None:
        with Audio(backend=OfflineBackend(), cache_bytes=count // 2 * 480 * 4, max_voices=1) as mixer:
            for index in range(count):
                mixer.load_bytes(f"clip {index}", data)

    few, many = race(functools.partial(fill, 500), functools.partial(fill, 5000), rounds=3)
    yield Row("5,000 clips into a cache that holds half", many * 1e3, few * 1e3, "ms", "500", 1 / 15)


def game_rows() -> list[Row]:
    """Long frames and memory."""
    parts = _first_play_rows, _other_rate_rows, _memory_rows, _forty_loops_rows, _full_cache_rows
    logging.disable(logging.WARNING)  # Loops that are cut at random places click.
    try:
        with tempfile.TemporaryDirectory() as folder:
            return [row for part in parts for row in part(Path(folder))]
    finally:
        logging.disable(logging.NOTSET)


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, Audio(backend=OfflineBackend()) as mixer:
        return [*_load_rows(Path(folder), mixer), *_opening_rows(Path(folder), mixer), *game_rows()]


if __name__ == "__main__":
    print_rows(rows())
