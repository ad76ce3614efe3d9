"""Putting a mixer into esper's worlds."""

import sys
from typing import Any

import esper

from ecs_audio.mixer.audio import Audio, core_of
from ecs_audio.mixer.core import Core
from ecs_audio.world.positions import Positions, PositionSpec
from ecs_audio.world.world_audio import WorldAudio
from ecs_audio.world.worlds import Worlds


class AudioProcessor(esper.Processor):
    """Runs the audio pass. `install` adds it after the game's own processors."""

    def __init__(self, mixer: Audio, position: PositionSpec | None = None) -> None:
        self.mixer = mixer
        self._core = core_of(mixer)
        self._positions = None if position is None else Positions(position)
        self._worlds: dict[str, WorldAudio] = {}

    def process(self, *args: Any, **kwargs: Any) -> None:
        """Starts, follows and stops the world's voices. It accepts any arguments, and uses none."""
        # After a switch inside `esper.process`, the old world's processors run against the new one.
        if esper.get_processor(type(self)) is self and not self._core.destroyed:
            world = self._world()
            if world.space.suspended:
                _worlds_of(self._core).activate(world)
            world.run_pass()

    def _world(self) -> WorldAudio:
        world = self._worlds.get(esper.current_world)
        if world is None or world.closed:
            world = self._worlds[esper.current_world] = WorldAudio(self._core, self._positions)
            _worlds_of(self._core).add(world, self)
        return world


def _worlds_of(core: Core) -> Worlds:
    if not isinstance(core.worlds, Worlds):
        core.worlds = Worlds(core, lambda: processor._core if (processor := _processor()) else None)
    return core.worlds


def _processor() -> AudioProcessor | None:
    """The current world's. That of a destroyed mixer is removed when it is found."""
    processor = esper.get_processor(AudioProcessor)
    if isinstance(processor, AudioProcessor):
        if not processor._core.destroyed:
            return processor
        esper.remove_processor(AudioProcessor)
    return None


def current_world_audio() -> WorldAudio:
    processor = _processor()
    if processor is None:
        raise RuntimeError(f"the world {esper.current_world!r} has no mixer: call ecs_audio.install() first")
    processor._core.guard.check()
    return processor._world()


def install(mixer: Audio | None = None, *, position: PositionSpec | None = None, **config: Any) -> Audio:
    """Gives the current world a mixer, and returns it: a new `Audio(**config)`, or another world's to share.

    `position` is the game's own component type, with `x`, `y` and maybe `z`, which Sounds and the Listener then
    follow; or a type and the path to a vector inside it, such as `(Renderable, "rect.center")`. A world that shares
    a mixer follows what the last one did, unless it is given its own. A second call in one world raises
    `RuntimeError`.
    """
    if _processor() is not None:
        raise RuntimeError(f"the world {esper.current_world!r} already has a mixer: ecs_audio.of() gives it")
    if position is not None:
        Positions(position)
    if mixer is None:
        mixer = Audio(**config)
    elif not isinstance(mixer, Audio):
        raise TypeError(f"install takes an Audio to share, or keywords for a new one, not {mixer!r}")
    elif config:
        raise ValueError(f"a mixer that already exists cannot be given {', '.join(config)}")
    core = core_of(mixer)
    core.guard.check()
    if core.destroyed:
        raise ValueError("that mixer is destroyed")
    processor = AudioProcessor(mixer, position)
    if position is None:
        processor._positions = _worlds_of(core).positions
    esper.add_processor(processor, priority=-sys.maxsize)
    processor._world()
    return mixer


def of() -> Audio | None:
    """The current world's mixer, or None before `install` and after `destroy`."""
    processor = _processor()
    return processor.mixer if processor else None


def run_pass() -> None:
    """Runs the audio pass, for a game that never calls `esper.process`. With no mixer it does nothing."""
    if processor := _processor():
        processor.process()
