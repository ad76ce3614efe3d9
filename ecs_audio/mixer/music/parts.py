"""The parts of a mixer that the music plays through."""

import logging
from dataclasses import dataclass, field

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.admission import Admission
from ecs_audio.mixer.voices.requests import Resolver
from ecs_audio.mixer.voices.voice import Scope
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller

log = logging.getLogger("ecs_audio")

_NOTICE_SECONDS = 0.08
_MAX_WARNINGS = 1000


@dataclass
class MixerParts:
    """What all the tracks of one mixer share."""

    backend: Backend
    controller: Controller
    pool: Pool
    resolver: Resolver
    admission: Admission
    voices: Voices
    scope: Scope = field(default_factory=Scope)
    """Holds the voices of the tracks."""
    _warnings: set[str] = field(default_factory=set)

    @property
    def notice(self) -> int:
        """The frames by which a request must come before its boundary, for the device and the workers to be in time."""
        return self.voices.frames(_NOTICE_SECONDS) if self.backend.mixes and not self.backend.deterministic else 0

    def warn_once(self, message: str) -> None:
        if message not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.add(message)
            log.warning("%s", message)
