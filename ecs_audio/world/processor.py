"""Putting a mixer into esper's worlds."""

import sys
from typing import Any

import esper
from typing_extensions import Unpack

from ecs_audio.mixer.audio import Audio
from ecs_audio.mixer.link import AudioKeywords, MixerLink
from ecs_audio.world import esper_private
from ecs_audio.world.positions import Positions, PositionSpec
from ecs_audio.world.world_audio import WorldAudio
from ecs_audio.world.worlds import EsperWorlds


class AudioProcessor(esper.Processor):
    """Runs the audio pass. `install` adds it after the game's own processors."""

    def __init__(self, mixer: Audio, position: PositionSpec | None = None) -> None:
        self.mixer = mixer
        self._link = MixerLink.of(mixer)
        self._positions = Positions(position)
        self._worlds: dict[str, WorldAudio] = {}

    def process(self, *args: Any, **kwargs: Any) -> None:
        """Starts, follows and stops the world's voices. It accepts any arguments, and uses none."""
        # After a switch inside `esper.process`, the old world's processors run against the new one.
        if esper.get_processor(type(self)) is self and not self._link.destroyed:
            self._link.check_thread()
            world = self._world()
            if world.link.suspended:
                self._link.run(_worlds_of(self._link).activate, world)
            world.run_pass()

    def _world(self) -> WorldAudio:
        world = self._worlds.get(esper.current_world)
        if world is None or world.closed:
            world = WorldAudio(self._link, self._positions)
            _worlds_of(self._link).add(world, self)
            self._worlds[esper.current_world] = world
        return world


def _worlds_of(link: MixerLink) -> EsperWorlds:
    worlds = link.worlds
    if not isinstance(worlds, EsperWorlds):
        worlds = EsperWorlds(link, _installed_link)
        link.attach(worlds)
    return worlds


def _installed_link() -> MixerLink | None:
    processor = _processor()
    return processor._link if processor else None


def _processor() -> AudioProcessor | None:
    """The current world's. That of a destroyed mixer is removed when it is found."""
    esper_private.require_supported_version()
    processor = esper.get_processor(AudioProcessor)
    if isinstance(processor, AudioProcessor):
        if not processor._link.destroyed:
            return processor
        esper_private.remove_processor(AudioProcessor)
    return None


def current_world_audio() -> WorldAudio:
    processor = _processor()
    if processor is None:
        raise RuntimeError(f"the world {esper.current_world!r} has no mixer: call ecs_audio.install() first")
    processor._link.check_thread()
    return processor._world()


def install(
    mixer: Audio | None = None, *, position: PositionSpec | None = None, **config: Unpack[AudioKeywords]
) -> Audio:
    """Gives the current world a mixer, and returns it: a new `Audio(**config)`, or another world's to share.

    `position` is the game's own component type, with `x`, `y` and maybe `z`, which Sounds and the Listener then
    follow; or a type and the path to a vector inside it, such as `(Renderable, "rect.center")`. A world that shares
    a mixer follows what the last one did, unless it is given its own.

    A mixer that the world already has is replaced, and destroyed if `install` made it and no other world has it.
    Given that very mixer, it changes nothing but `position`.
    """
    old = _processor()
    Positions(position)  # It raises for a bad one, before a device is opened.
    if mixer is None:
        mixer = Audio(**config)
        _worlds_of(MixerLink.of(mixer)).made_by_install = True
    else:
        _require_shareable(mixer, config)
    worlds = _worlds_of(MixerLink.of(mixer))
    if old is not None and old.mixer is mixer:
        processor = old
        if position is not None:
            processor._positions.follow(position)
            worlds.position = position
            esper.clear_cache()  # So that every part looks for the new component.
    else:
        processor = AudioProcessor(mixer, position or worlds.position)
        if old is not None:
            _uninstall(old)
    if not esper_private.is_processed(processor):
        esper.add_processor(processor, priority=-sys.maxsize)
    processor._world()
    return mixer


def _require_shareable(mixer: Audio, config: AudioKeywords) -> None:
    if not isinstance(mixer, Audio):
        raise TypeError(f"install takes an Audio to share, or keywords for a new one, not {mixer!r}")
    if config:
        raise ValueError(f"a mixer that already exists cannot be given {', '.join(config)}")
    link = MixerLink.of(mixer)
    link.check_thread()
    if link.destroyed:
        raise ValueError("that mixer is destroyed")


def _uninstall(processor: AudioProcessor) -> None:
    processor._link.check_thread()
    esper_private.remove_processor(AudioProcessor)
    worlds = _worlds_of(processor._link)
    if not processor._link.run_now(worlds.has_any) and worlds.made_by_install:
        processor.mixer.destroy()


def of() -> Audio | None:
    """The current world's mixer, or None before `install` and after `destroy`."""
    processor = _processor()
    return processor.mixer if processor else None


def run_pass() -> None:
    """Runs the audio pass, for a game that never calls `esper.process`. With no mixer it does nothing."""
    if processor := _processor():
        processor.process()
