"""The output device."""

from ecs_audio.mixer.base.guard import Guard, guarded
from ecs_audio.suggestions import FixedAttributes
from ecs_audio_backends.contract import Backend, OutputStatus


class Output(FixedAttributes):
    """`mixer.output`: the device that the mix goes to."""

    def __init__(self, backend: Backend, guard: Guard) -> None:
        self._backend = backend
        self._guard = guard

    def status(self) -> OutputStatus:
        """What the output is doing, as of the last update."""
        return self._backend.status()

    @guarded
    def switch(self, device: int | str | None) -> None:
        """Moves to a device, by id or name, or to the system's default with None. Voices play on.

        An unknown device raises `DeviceError`, which lists the ones that exist.
        """
        self._backend.switch(device)
