"""The few running reverbs that all Zones share."""

import heapq

from ecs_audio.mixer.base.effect_chain import RunningEffect
from ecs_audio.mixer.effects import Reverb
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.reverb_tuning import tune

MAX_FED = 4
MAX_RUNNING = 8  # Those that are not fed ring out.
# By the mixer's channels: what gives the tail the same power, on however many speakers. Mono averages two.
_GAINS = {1: 2**0.5, 2: 2**-0.5, 4: 4**-0.5, 6: 4**-0.5, 8: 6**-0.5}

Settings = tuple[float, float | None, float, float]
"""Zones whose reverbs have equal settings share a running one."""


def settings_of(reverb: Reverb) -> Settings:
    return reverb.decay, reverb.size, reverb.damping, reverb.wet


class ReverbBank:
    """Reverbs side by side, each fed the master's send at a weight of its own. One that has rung out sleeps."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._running: list[RunningEffect] = []
        self._settings: dict[RunningEffect, Settings] = {}  # The most lately fed comes last.
        self._wanted: dict[Settings, tuple[Reverb, float]] = {}

    @property
    def is_fed(self) -> bool:
        return bool(self._wanted)

    def feed(self, wanted: dict[Settings, tuple[Reverb, float]]) -> None:
        """Takes a weight for each reverb that is to be fed from now on."""
        if wanted == self._wanted:
            return
        self._wanted = wanted
        weights = {}
        strongest = heapq.nlargest(MAX_FED, wanted, key=lambda settings: wanted[settings][1])
        kept = {settings: running for running, settings in self._settings.items() if settings in strongest}
        for settings in strongest:
            reverb, weight = wanted[settings]
            running = kept[settings] = kept.get(settings) or self._find_free(reverb, list(kept.values()))
            self._settings.pop(running, None)
            self._settings[running] = settings
            running.effect = reverb
            weights[running] = weight

        controller = self._controller
        gain = _GAINS[self._controller.format.channels]
        for running, following in zip(self._running, self._running[1:] + self._running[:1], strict=True):
            decay, size, damping, wet = self._settings[running]
            tuning = tune(decay, size, damping, controller.format.frequency)
            running.send((wet * gain, 0.0, *tuning), weights.get(running, 0.0), following)
        draft = controller.draft
        controller.changed = True
        draft.reverb = self._running[0].row
        draft.reverbs = len(self._running)
        draft.sending = bool(wanted)

    def _find_free(self, reverb: Reverb, taken: list[RunningEffect]) -> RunningEffect:
        """Its own if it was only edited; else one that sleeps, a new one, or the one with the oldest tail."""
        free = [running for running in self._settings if running not in taken]
        choices = [running for running in free if running.effect is reverb]
        choices += [running for running in free if running.is_asleep]
        if not choices and len(self._running) < MAX_RUNNING:
            self._running.append(RunningEffect(self._controller, reverb, self._controller.engine.master.send))
            return self._running[-1]
        return (choices or free)[0]
