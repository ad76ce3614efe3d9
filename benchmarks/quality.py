"""How clean the resamplers are, and how near HRTF comes to the KEMAR data, beside OpenAL Soft."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import reverb_quality, space_quality
from benchmarks.measure import RATE, Row, print_rows
from benchmarks.openal import OpenAL
from ecs_audio import Audio, OfflineBackend
from tests.support import hrtf_measures as measures

PITCH = 1 + 2431 / 65536  # One that OpenAL's 16-bit step holds exactly.


def ours(samples: Any, frames: int, pitch: float = 1, place: Any = (0, 0, -1), **config: Any) -> Any:
    backend = OfflineBackend()
    with Audio(backend=backend, **config) as mixer:
        mixer.play(mixer.load_samples("clip", samples, RATE), pitch=pitch, x=place[0], y=place[1], z=place[2])
        mixer.flush()
        return backend.render(frames).T.astype(np.float64)


def theirs(
    samples: Any, frames: int, pitch: float = 1, place: Any = (0, 0, -1), sinc: bool = False, hrtf: bool = False
) -> Any:
    openal = OpenAL(1, hrtf)
    source = openal.play(openal.buffer(samples.astype(np.float32)[:, None]), pitch, place, sinc=sinc, loop=False)
    out = openal.render(frames).T.astype(np.float64)
    del source
    openal.close()
    return out


def signal_to_error(samples: Any, hertz: float) -> float:
    phase = 2 * np.pi * hertz * np.arange(len(samples)) / RATE
    basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
    fitted = basis @ np.linalg.lstsq(basis, samples, rcond=None)[0]
    return float(20 * np.log10(np.linalg.norm(fitted) / np.linalg.norm(samples - fitted)))


def resampler_rows() -> Iterator[Row]:
    for quality, peer in [("cubic", "cubic"), ("high", "bsinc12")]:
        for hertz in (1000, 5000, 10_000):
            sine = 0.5 * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)
            renders = ours(sine, 20_000, PITCH, quality=quality), theirs(sine, 20_000, PITCH, sinc=quality == "high")
            mine, other = (signal_to_error(render[0, 2000:], hertz * PITCH) for render in renders)
            yield Row(
                f"signal to error, {quality}, {hertz // 1000} kHz",
                mine,
                None,
                "dB",
                note=f"OpenAL Soft {peer}: {other:.1f}",
            )


def aliasing_rows() -> Iterator[Row]:
    """What is left of a sine that is pitched to 30 kHz, and would fold back to 18 kHz."""
    for pitch in (2, 4, 8):
        sine = 0.5 * np.sin(2 * np.pi * 30_000 / pitch * np.arange(4 * RATE) / RATE)
        renders = ours(sine, 20_000, pitch, quality="high"), theirs(sine, 20_000, pitch, sinc=True)
        mine, other = (
            20 * np.log10(np.linalg.norm(render[:, 2000:]) / np.linalg.norm(sine[:18_000])) for render in renders
        )
        yield Row(f"aliasing, high, pitch {pitch}", mine, None, "dB", note=f"OpenAL Soft bsinc12: {other:.1f}")


def treble_rows() -> Iterator[Row]:
    """The level of a sine that comes out at a high frequency, against one that comes out at 100 Hz."""
    for pitch in (PITCH, 2 * PITCH):
        for hertz in (16_000, 20_000):
            sines = [0.5 * np.sin(2 * np.pi * each / pitch * np.arange(RATE) / RATE) for each in (hertz, 100)]
            mine = [np.linalg.norm(ours(sine, 11_600, pitch, quality="high")[0, 2000:]) for sine in sines]
            other = [np.linalg.norm(theirs(sine, 11_600, pitch, sinc=True)[0, 2000:]) for sine in sines]
            note = f"OpenAL Soft bsinc12: {20 * np.log10(other[0] / other[1]):.1f}"
            work = f"level at {hertz // 1000} kHz, high, pitch {pitch:.2f}"
            yield Row(work, float(20 * np.log10(mine[0] / mine[1])), None, "dB", note=note)


def hrtf_rows() -> Iterator[Row]:
    data = measures.kemar_circle()
    impulse = np.eye(1, 2048, 1024)[0] / 4
    errors = []
    for render in (ours, theirs):
        pairs = {}
        for degrees in data:
            place = -np.sin(np.radians(degrees)), 0.0, -np.cos(np.radians(degrees))
            pairs[degrees] = render(impulse, 2048, place=place, hrtf=True)[:, 1000:]
        level, time = (
            [abs(measure(pairs[degrees], RATE) - measure(data[degrees], measures.KEMAR_RATE)) for degrees in data]
            for measure in (measures.band_ild, measures.itd)
        )
        mine, kemar = (
            measures.third_octave_spectrum(each[0], rate) - measures.third_octave_spectrum(each[180], rate)
            for each, rate in ((pairs, RATE), (data, measures.KEMAR_RATE))
        )
        errors.append([np.mean(level), 1e3 * np.mean(time), 1e3 * np.max(time), np.mean(abs(mine - kemar))])
    names = [
        ("level difference, mean", "dB"),
        ("time difference, mean", "ms"),
        ("time difference, worst", "ms"),
        ("front minus behind, mean", "dB"),
    ]
    for (name, unit), mine, other in zip(names, *errors, strict=True):
        yield Row(f"HRTF error against KEMAR: {name}", float(mine), None, unit, note=f"OpenAL Soft: {other:.3g}")


def rows() -> list[Row]:
    return [
        *resampler_rows(),
        *aliasing_rows(),
        *treble_rows(),
        *(hrtf_rows() if measures.KEMAR_SOFA.exists() else ()),
        *reverb_quality.rows(),
        *space_quality.rows(),
    ]


if __name__ == "__main__":
    print_rows(rows())
