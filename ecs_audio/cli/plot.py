"""Waveforms and loop seams as a picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

COLUMNS = 1200
SEAM_FRAMES = 100


class Waveform(NamedTuple):
    """What a plot shows of one file. It keeps no more than that, so that many long files fit in memory."""

    name: str
    times: NDArray[np.float64]
    lows: NDArray[np.float32]
    highs: NDArray[np.float32]
    loop: tuple[float, float]
    before_seam: NDArray[np.float32]
    after_seam: NDArray[np.float32]

    @classmethod
    def of(cls, name: str, samples: NDArray[np.float32], frequency: int, first: int, last: int) -> "Waveform":
        starts = np.arange(0, len(samples), -(-len(samples) // COLUMNS))
        lap = samples[first:last]
        lows = np.minimum.reduceat(samples, starts).min(1)
        highs = np.maximum.reduceat(samples, starts).max(1)
        loop = first / frequency, last / frequency
        return cls(name, starts / frequency, lows, highs, loop, lap[-SEAM_FRAMES:].copy(), lap[:SEAM_FRAMES].copy())


def save_plot(drawings: list[Waveform], path: Path) -> None:
    from matplotlib.figure import Figure  # It is an optional dependency.

    figure = Figure(figsize=(10, 2.2 * len(drawings)), layout="constrained")
    rows = figure.subplots(len(drawings), 2, squeeze=False, width_ratios=(3, 1))
    for (whole, seam), drawing in zip(rows, drawings, strict=True):
        whole.axvspan(*drawing.loop, color="tab:green", alpha=0.1)
        whole.fill_between(drawing.times, drawing.lows, drawing.highs, linewidth=0.6, edgecolor="face")
        whole.set_title(drawing.name, parse_math=False)
        whole.set_xlabel("seconds (the loop is shaded)")
        frames = np.arange(-len(drawing.before_seam), len(drawing.after_seam))
        seam.plot(frames, np.concatenate([drawing.before_seam, drawing.after_seam]), linewidth=1)
        seam.axvline(-0.5, color="grey", linestyle=":")
        seam.set(title="seam", xlabel="frames")
    figure.savefig(path)
