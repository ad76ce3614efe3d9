"""`load` beside a bare `soundfile.read`, and opening a long stream beside a short one."""

import functools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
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
    time = np.arange(int(seconds * rate))[:, None] / rate
    samples = 0.3 * np.sin(2 * np.pi * 440 * time) + np.random.default_rng(0).uniform(
        -0.05, 0.05, (len(time), channels)
    )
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
            yield Row(work, ours * 1e6, theirs * 1e6, "µs", peer, 1 / 1.2, f"{float32 / ours:.2f}x a float32 read")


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
        short, long = folder / f"short.{suffix}", folder / f"long.{suffix}"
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


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, Audio(backend=OfflineBackend()) as mixer:
        return [*_load_rows(Path(folder), mixer), *_opening_rows(Path(folder), mixer)]


if __name__ == "__main__":
    print_rows(rows())
