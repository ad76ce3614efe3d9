"""`ecs-audio info`."""

import importlib.util
from pathlib import Path

from ecs_audio import LoadError, decode, info, loop_seam
from ecs_audio.cli.plot import Waveform, save_plot
from ecs_audio.cli.text import complain, decibels, shown

DEFAULT_PLOT = Path("ecs-audio-info.png")
MAX_PLOTTED = 100
_IMAGES = (".png", ".svg", ".pdf")


def run(files: list[str], plot: Path | None) -> int:
    if plot is not None:
        _check_plot(plot, len(files))
    drawings = []
    for file in files:
        try:
            drawings.append(_describe(file))
        except LoadError as error:
            complain(error)
    if plot is not None and drawings:
        save_plot(drawings, plot)
        print(f"Drew {shown(plot)}")
    return int(len(drawings) < len(files))


def _check_plot(plot: Path, files: int) -> None:
    if plot.suffix.lower() not in _IMAGES:
        raise ValueError(f"--plot takes an image ({', '.join(_IMAGES)}), not {plot}: put it after the files")
    if files > MAX_PLOTTED:
        raise ValueError(f"--plot draws at most {MAX_PLOTTED} files")
    if importlib.util.find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib: install the `plot` extra, ecs-audio[plot]")


def _describe(file: str) -> Waveform:
    """Prints what is known of a file, and returns what a plot of it would need."""
    about = info(file)
    print(shown(file))
    channels = "1 channel" if about.channels == 1 else f"{about.channels} channels"
    print(f"  format  {about.format}, {about.frequency} Hz, {channels}")
    print(f"  length  {about.duration:.3f} s, {about.frames} frames")
    first, last = (round(seconds * about.frequency) for seconds in about.loop_points or (0, about.duration))
    loop = f"{first / about.frequency:.3f} s to {last / about.frequency:.3f} s, frames {first} to {last}"
    print(f"  loop    {loop if about.loop_points else 'none'}")
    for label, seconds in about.markers:
        print(f"  marker  {shown(label)}: {seconds:.3f} s, frame {round(seconds * about.frequency)}")
    samples, _ = decode(file)
    peak = max(float(samples.max()), -float(samples.min()))
    seam = loop_seam(samples[first:last])
    print(f"  peak    {decibels(peak):.1f} dBFS{', downmixed to stereo' if about.channels > 2 else ''}")
    print(
        f"  seam    {'seamless' if seam.seamless else 'clicks'}: {seam.ratio:.1f} (above {seam.threshold:g} is a click)"
    )
    return Waveform.of(shown(file), samples, about.frequency, first, last)
