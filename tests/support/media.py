"""Signals and sound files for tests."""

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

# The file name and ffmpeg's options for each format.
FORMATS = {
    "wav": ("a.wav", "-c:a pcm_s16le"),
    "aiff": ("a.aiff", ""),
    "flac": ("a.flac", "-sample_fmt s16"),
    "vorbis": ("a.ogg", "-c:a libvorbis"),
    "opus": ("a.opus", "-c:a libopus -compression_level 0"),
    "mp3": ("a.mp3", "-q:a 4"),
    "m4a": ("a.m4a", "-aac_coder fast"),
    "aac": ("a.aac", "-aac_coder fast"),
    "webm": ("a.webm", "-c:a libopus -compression_level 0"),
}


def sine(frames=48_000, hertz=440.0, rate=48_000, channels=1):
    """A sine of amplitude 0.5."""
    wave = 0.5 * np.sin(2 * np.pi * hertz / rate * np.arange(frames))
    return np.repeat(wave[:, None], channels, axis=1).astype(np.float32)


def noise(frames, channels=1, seed=0):
    return np.random.default_rng(seed).uniform(-0.4, 0.4, (frames, channels)).astype(np.float32)


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def write_wav(path, samples, rate=48_000, subtype="FLOAT"):
    soundfile.write(path, samples, rate, subtype, format="WAV")
    return path


def chunk(name, body, order="<"):
    return name + struct.pack(order + "I", len(body)) + body + bytes(len(body) % 2)


def with_sampler_loop(wav, start, last):
    """The bytes of a WAV file with a `smpl` chunk added. `last` is inclusive."""
    return chunk(b"RIFF", wav[8:] + chunk(b"smpl", struct.pack("<28xI12xII8x", 1, start, last)))


def with_cue_points(wav, points):
    """The bytes of a WAV file with cue points added, each a frame and a label or None."""
    numbered = list(enumerate(points, 1))
    table = b"".join(struct.pack("<II4s8xI", id, 0, b"data", frame) for id, (frame, _) in numbered)
    labels = [chunk(b"labl", struct.pack("<I", id) + label.encode() + b"\0") for id, (_, label) in numbered if label]
    added = chunk(b"cue ", struct.pack("<I", len(points)) + table) + chunk(b"LIST", b"adtl" + b"".join(labels))
    return chunk(b"RIFF", wav[8:] + added)


def id3_tag(body):
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


def ffmpeg(*arguments, stdin=b""):
    """Run ffmpeg and return its output. Skips the test where there is none."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def transcode(target, samples, options="", rate=48_000, tags=None):
    """Encode with ffmpeg to a path, which is returned, or through a pipe ("-") to bytes."""
    metadata = [word for name, value in (tags or {}).items() for word in ("-metadata", f"{name}={value}")]
    raw = ["-f", "f32le", "-ar", rate, "-ac", samples.shape[1], "-i", "-"]
    output = ffmpeg(*raw, *options.split(), *metadata, target, stdin=samples.tobytes())
    return target if isinstance(target, Path) else output


def make(folder, format, samples, rate=48_000, tags=None):
    """A file in one of FORMATS. Skips the test if PyAV is needed to read it and is missing."""
    if format in ("m4a", "aac", "webm"):
        pytest.importorskip("av")
    name, options = FORMATS[format]
    return transcode(folder / name, samples, options, rate, tags)


def ffmpeg_decode(path, channels):
    return np.frombuffer(ffmpeg("-i", path, "-f", "f32le", "-"), np.float32).reshape(-1, channels)
