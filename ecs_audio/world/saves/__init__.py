"""Snapshots. The modules that do the work are imported on first use, so that they cost a game's start nothing."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ecs_audio.collector import collector_paused

Codecs = Mapping[Any, tuple[Callable[[Any], Any], Callable[[Any], Any]]]


@collector_paused()
def snapshot(positions: bool = False, components: Iterable[type] = (), codecs: Codecs | None = None) -> dict[str, Any]:
    """The current world's audio as JSON-safe data, for `restore`.

    It holds the master, the groups, the random stream, the music, and each `Sound`, `Sounds`, `Listener` and
    `Disabled`, but never the player's volumes, ducks or holds. `positions` adds all that is under way: how far each
    sound has got, fades, schedules, cooldowns and the world's one-shots. Of a Sound or a Listener with a bad value it
    stores the last good one.

    `components` lists the game's own types to save as well. `codecs` maps a type that is no dataclass, vector or
    plain data to `(encode, decode)`. Raises `SnapshotError` for a component that could not be restored.
    """
    from ecs_audio.world.saves.saving import save_world

    return save_world(positions, components, codecs)


@collector_paused()
def restore(
    data: Mapping[str, Any] | str | bytes,
    entities: Mapping[int, int] | None = None,
    components: Iterable[type] = (),
    codecs: Codecs | None = None,
) -> dict[int, int]:
    """Makes the current world match a snapshot, or its JSON, and returns saved id -> present id.

    It trusts the ids that exist, recreates the others under their saved ids, and removes the Sounds (and the listed
    `components`) that were not saved. A game that rebuilt its world itself passes its own mapping as `entities`, and
    unmapped entities are skipped. Anything wrong raises `SnapshotError`, which names the field, before world or mixer
    is touched.
    """
    from ecs_audio.world.saves.restoring import restore_world

    return restore_world(data, entities, components, codecs)
