"""A provider with no hardware behind it, whose streams call back in real time."""

import ctypes
import threading
import time

import numpy as np

from ecs_audio_backends.device.provider import Endpoint, FormatRefused, SystemDefault

PA_ABORT = 2


def sine(hz, frames, rate, first=0):
    return 0.5 * np.sin(2 * np.pi * hz / rate * (first + np.arange(frames)))


class FakeDevice:
    """With `rates` or `counts`, it refuses any other rate or number of channels. An input hears 1 kHz."""

    def __init__(self, name, kind="output", rates=(), channels=2, counts=(), **traits):
        self.name, self.kind, self.rates, self.channels, self.counts = name, kind, rates, channels, counts
        self.traits = traits
        self.busy = self.by_hand = self.abort_deadlocks = False
        self.latency = 0.02
        self.streams = []
        self.awake = threading.Event()
        self.awake.set()

    @property
    def stream(self):
        return self.streams[-1]


class FakeStream:
    """It keeps every block, as it was played or recorded."""

    def __init__(self, device, settings, client):
        self.device, self.settings, self.client = device, settings, client
        self.latency = device.latency
        self.active = self.closed = False
        self.blocks, self.flags = [], []
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def time(self):
        return time.perf_counter() + 5000.0

    def start(self):
        self.active = True
        self._thread.start()

    def call_back(self, dac_time=0.0, now=0.0):
        rate, channels, frames, _ = self.settings
        block = np.empty((frames, channels), np.float32)
        block[:] = sine(1000, frames, rate, len(self.blocks) * frames)[:, None]
        flags = self.flags.pop() if self.flags else 0
        if self.client.address:
            ends = call_c(self.client, block, self.device.kind, flags, dac_time, now) == PA_ABORT
        else:
            self.client.fill(block, flags, dac_time, now)
            ends = self.client.ends_stream
        self.blocks.append(block)
        if ends:
            self.active = False
        return block

    def _run(self):
        due = self.time
        while self.active:
            if self.device.awake.is_set() and not self.device.by_hand:
                self.call_back(due + self.latency)
                due += self.settings.block / self.settings.frequency
            else:
                due = self.time + 0.005
            time.sleep(max(0.0, due - self.time))

    def abort(self):
        if self.active and self.device.abort_deadlocks:
            threading.Event().wait()
        self.device.awake.wait()
        self.active = False
        self._thread.join()

    def close(self):
        self.closed = True

    def samples(self):
        return np.concatenate(self.blocks or [np.zeros((0, self.settings.channels), np.float32)])


def call_c(client, block, kind, flags, dac_time, now):
    void, ulong = ctypes.c_void_p, ctypes.c_ulong
    function = ctypes.CFUNCTYPE(ctypes.c_int, void, void, ulong, void, ulong, void)(client.address)
    buffers = (block.ctypes.data, None) if kind == "input" else (None, block.ctypes.data)
    return function(*buffers, len(block), (ctypes.c_double * 3)(0, now, dac_time), flags, client.user_data)


class FakeProvider:
    """Like PortAudio, it knows only the devices that were `attached` when it last started. The first is the default."""

    def __init__(self):
        self.attached, self._known = [], []
        self.installed = self.can_survey = self.tells_default = True
        self.restarts = self.surveys = 0
        self.left = self.restarted_under_a_stream = False

    def plug(self, name, kind="output", default=False, **traits):
        device = FakeDevice(name, kind, **traits)
        self.attached.insert(0 if default else len(self.attached), device)
        return device

    def make_default(self, device):
        self.attached = [device, *(other for other in self.attached if other is not device)]

    def unplug(self, device):
        self.attached.remove(device)
        for stream in device.streams:
            stream.active = False

    def load(self):
        if not self.installed:
            raise ImportError("PortAudio library not found")
        self._known = list(self.attached)

    def endpoints(self):
        return describe(self._known)

    def system_default(self, kind):
        now, known = (next((str(id(d)) for d in each if d.kind == kind), "") for each in (self.attached, self._known))
        return SystemDefault(now, now not in ("", known)) if self.tells_default else None

    def survey(self, timeout):
        self.surveys += 1
        return describe(self.attached) if self.can_survey else None

    def restart(self):
        self.restarts += 1
        self.restarted_under_a_stream |= any(not stream.closed for device in self._known for stream in device.streams)
        self.load()

    def open_stream(self, endpoint, settings, client):
        device = self._known[endpoint.number]
        device.awake.wait()
        if device not in self.attached or device.busy:
            raise OSError("device unavailable")
        if settings.frequency not in (device.rates or [settings.frequency]):
            raise FormatRefused("invalid sample rate")
        if settings.channels not in (device.counts or range(1, device.channels + 1)):
            raise FormatRefused("invalid number of channels")
        device.streams.append(FakeStream(device, settings, client))
        return device.stream

    def leave(self):
        self.left = True


def describe(devices):
    first = {device.kind: device for device in reversed(devices)}
    return [
        Endpoint(d.kind, number, d.name, (*d.rates, 48000)[0], d.channels, d is first[d.kind], **d.traits)
        for number, d in enumerate(devices)
    ]
