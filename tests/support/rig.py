"""An offline mixer with a few known clips, and measures for what it renders."""

import esper
import numpy as np

RATE = 48_000
TEN_MS = 480
CENTRE = 0.5**0.5
CLICK = 0.011


def panned(side):
    """The left and right gains of a voice in a direction from -1 to 1, under the default `pan_width`."""
    return np.sqrt([(1 - 0.9 * side) / 2, (1 + 0.9 * side) / 2])


def at_sides(left, right):
    """The frame that is heard of these levels, from the far left and the far right."""
    return left * panned(-1) + right * panned(1)


FAR_EAR, NEAR_EAR = panned(1)


def ramp(frames):
    return (np.arange(frames) / frames).astype(np.float32)


def tone(hertz, frames=RATE, rate=RATE, level=0.5):
    return (level * np.sin(2 * np.pi * hertz * np.arange(frames) / rate)).astype(np.float32)


def largest_step(*parts):
    return float(np.abs(np.diff(np.concatenate(parts), axis=0)).max())


def decibels(ratio):
    return 20 * np.log10(np.maximum(ratio, 1e-20))


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def fit(samples, hertz, rate=RATE):
    """The amplitude of one sine in the samples, and the rest against it in dB."""
    phase = 2 * np.pi * hertz * np.arange(len(samples)) / rate
    basis = np.stack([np.sin(phase), np.cos(phase)], axis=1)
    weights = np.linalg.lstsq(basis, samples.astype(np.float64), rcond=None)[0]
    return float(np.hypot(*weights)), float(decibels(rms(samples - basis @ weights) / rms(basis @ weights)))


def frequency_of(samples, rate=RATE):
    """From the rising zero crossings."""
    at = np.flatnonzero((samples[:-1] < 0) & (samples[1:] >= 0))
    crossings = at + samples[at] / (samples[at] - samples[at + 1])
    return rate * (len(at) - 1) / (crossings[-1] - crossings[0])


def but_for_underruns(stderr):
    """ALSA reports each stall of a busy machine, which only a test of timing should mind."""
    return "".join(line for line in stderr.splitlines(keepends=True) if "underrun occurred" not in line)


class Rig:
    """Has the clips "dc" (0.5), "sine" (440 Hz at 0.5), "ramp" (a second of 0 to 1) and "blip" (100 frames of 0.5)."""

    def __init__(self, mixer):
        self.mixer, self.rate = mixer, mixer.frequency
        self.add("dc", np.full(self.rate, 0.5))
        self.add("sine", tone(440, self.rate, self.rate))
        self.add("ramp", ramp(self.rate))
        self.add("blip", np.full(100, 0.5))

    def add(self, name, samples, rate=None):
        return self.mixer.load_samples(name, samples, rate or self.rate)

    def dc(self, **options):
        return self.mixer.play("dc", loop=True, **options)

    def render(self, frames, block=None):
        """One update, and then the frames."""
        self.mixer.update(frames / self.rate)
        block = block or max(frames, 1)
        parts = [self.mixer.backend.render(min(block, frames - done)) for done in range(0, max(frames, 1), block)]
        return np.concatenate(parts)

    def left(self, frames, block=None):
        return self.render(frames, block)[:, 0]

    def settled(self):
        """The last frame, once any ramp or glide is over."""
        return self.render(3000)[-1]

    def frame(self, frames=800):
        """A frame of the game: the world, the update, and the sound."""
        esper.process(frames / self.rate)
        return self.render(frames)

    def frames(self, count, frames=800):
        return np.concatenate([self.frame(frames) for _ in range(count)])
