"""`ecs-audio play`."""

import sys
import time

from ecs_audio import Audio, DeviceError
from ecs_audio.cli.text import decibels, shown

METER_CELLS = 24
METER_RANGE = 48
REDRAW_SECONDS = 0.05


def run(file: str, loop: bool, device: str | None) -> int:
    with Audio(device=int(device) if device and device.isdecimal() else device) as mixer:
        clip = mixer.load(file)
        handle = mixer.play(clip, loop=loop)
        if not handle:
            raise DeviceError("there is no device to play on")
        print(f"Playing {shown(file)} on {shown(mixer.output.status().device)}. Ctrl-C stops it.", flush=True)
        last_levels = mixer.monitor.levels()
        drawn_at = -1.0
        while mixer.update():
            # A terminal gets one line that moves, and a log gets a line a second.
            if sys.stdout.isatty() or mixer.time - drawn_at >= 1:
                peak = mixer.monitor.peak_since(last_levels)
                last_levels = mixer.monitor.levels()
                drawn_at = mixer.time
                line = status_line(mixer.tell(handle, heard=True) or 0.0, clip.duration, peak or 0.0)
                print(line, end="\r" if sys.stdout.isatty() else "\n", flush=True)
            time.sleep(REDRAW_SECONDS)
        time.sleep(mixer.output.status().latency)
        print(status_line(clip.duration, clip.duration, 0.0))
    return 0


def status_line(position: float, duration: float, peak: float) -> str:
    level = max(-METER_RANGE, decibels(peak))
    meter = "#" * round(METER_CELLS * (1 + level / METER_RANGE))
    return f"{_clock(position)} / {_clock(duration)}  [{meter:<{METER_CELLS}}] {decibels(peak):6.1f} dB"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
