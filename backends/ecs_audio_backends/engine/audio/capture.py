"""The microphone's callback: from the device's rate and channels into a ring. It never waits for the reader."""

import math

from ..dialect import Floats, Ref, Row, Shared, logic, row
from ..rows.common import ONE, Bus
from ..rows.mixing import Sinc
from .mix.blocks import copy, interleave, plane
from .mix.mixing import resample_sinc

PIECE_FRAMES = 256  # The most that is written to the ring before `written` says so.


@row
class CaptureRing(Row):
    """Frame `n` lies at `n % frames` until a later one overwrites it."""

    samples: Floats
    frames: int
    channels: int
    written: Shared
    paused: Shared


@row
class Intake(Row):
    """One stream's way into a ring. It does nothing unless it is open."""

    ring: Ref[CaptureRing]
    open: Shared
    callbacks: Shared
    matrix: Floats  # For each of the ring's channels, its share of each of the device's.
    step: int  # Device frames for each frame of the ring.
    sinc: Ref[Sinc]
    phase: int
    filled: int
    backlog: Ref[Bus]
    converted: Ref[Bus]


@logic
def capture(intake: Intake, block: Floats) -> None:
    """Takes in interleaved frames."""
    ring = intake.ring
    backlog = intake.backlog
    converted = intake.converted
    width = backlog.width
    done = 0
    frames = len(block) // width if intake.open and not ring.paused else 0
    while True:
        ready = intake.filled
        if intake.step != ONE:
            ready = (((intake.filled - intake.sinc.taps) << 32) - intake.phase) // intake.step - 3
        if ready > 0:
            at = ring.written % ring.frames
            count = min(ready, PIECE_FRAMES, ring.frames - at)
            travelled = intake.phase + intake.step * count
            for channel in range(width):
                waiting = plane(backlog, channel, intake.filled)
                target = plane(converted, channel, (count + 3) & -4)
                if intake.step == ONE:
                    copy(target, waiting[0:count])
                else:
                    resample_sinc(target, waiting, intake.phase, intake.step, intake.sinc)
                copy(waiting, waiting[travelled >> 32 : intake.filled])
            intake.filled -= travelled >> 32
            intake.phase = travelled & (ONE - 1)
            room = ring.samples[at * ring.channels : (at + count) * ring.channels]
            interleave(room, converted, count, intake.matrix, math.inf)
            ring.written += count
        elif done < frames:
            count = min(frames - done, backlog.stride - intake.filled)
            for channel in range(width):
                start = channel * backlog.stride + intake.filled
                for index in range(count):
                    backlog.samples[start + index] = block[(done + index) * width + channel]
            intake.filled += count
            done += count
        else:
            break
    intake.callbacks += 1
