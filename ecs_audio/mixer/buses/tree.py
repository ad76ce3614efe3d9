"""Which groups there are, which feeds which, and which are open."""

import logging
from collections.abc import Callable, Container

from ecs_audio.mixer.buses.rows import RowStore
from ecs_audio.mixer.buses.settings import GroupSettings
from ecs_audio.options import MASTER, checked_name
from ecs_audio.suggestions import mistyped_as
from ecs_audio_backends.allocation import MAX_GROUPS
from ecs_audio_backends.engine.rows.groups import MAX_DEPTH

log = logging.getLogger("ecs_audio")


class NoRoomForGroup(ValueError):
    """As many groups as a mixer can have are open."""


class GroupTree:
    """The groups by name. `by_name`, and each group's `parent` and `rows`, are the truth; the rest follows them."""

    def __init__(self, store: RowStore, on_open: Callable[[GroupSettings], None]) -> None:
        self._store = store
        self._on_open = on_open
        self.master = GroupSettings(MASTER, None)
        self.master.rows = store.master
        self.by_name = {MASTER: self.master}
        self._forget_at = MAX_GROUPS

    def named(self, name: str) -> GroupSettings:
        name = checked_name("group", name)
        group = self.by_name.get(name)
        if group is None:
            if other := mistyped_as(name, self.by_name) or mistyped_as(name, ["music"]):
                log.warning("%r and %r are two different groups. Is one of them mistyped?", name, other)
            group = GroupSettings(name, self.master)
            self.by_name[name] = group
            self.master.children[group] = None
        return group

    def open(self, group: GroupSettings) -> None:
        """Gives rows to a group and its ancestors, or raises `NoRoomForGroup`."""
        closed = [member for member in group.lineage() if member.rows is None]
        if self._store.lent + len(closed) > MAX_GROUPS:
            self._close_idle(self.master, keep=set(group.lineage()))
        if self._store.lent + len(closed) > MAX_GROUPS:
            raise NoRoomForGroup(
                f"there is no room for the group {group.name!r}: a mixer has at most {MAX_GROUPS} groups that have a "
                "voice or an effect, with their ancestors"
            )
        for member in reversed(closed):
            assert member.parent is not None
            member.rows = self._store.take()
            member.parent.open_children[member] = None
            self._on_open(member)

    def _close_idle(self, parent: GroupSettings, keep: Container[GroupSettings]) -> None:
        """Takes the rows from each group under `parent` that does not need them."""
        for group in [child for child in parent.open_children if child.open_children or not child.handles]:
            self._close_idle(group, keep)
            rows = group.rows
            if rows and not (group.handles or group.effects or rows.chain or group.open_children or group in keep):
                group.rows = None
                del parent.open_children[group]
                self._store.give_back(rows)

    def move(self, group: GroupSettings, parent: GroupSettings) -> None:
        """Raises ValueError, and changes nothing, for a cycle or a limit."""
        former = group.parent
        ancestors = list(parent.lineage())
        if former is None or group in ancestors:
            raise ValueError(f"{group.name!r} cannot be under {parent.name!r}: that would make a cycle")
        if len(ancestors) - 1 + group.height() > MAX_DEPTH:
            raise ValueError(f"groups nest at most {MAX_DEPTH} deep")
        if group.rows:
            self.open(parent)
        group.parent = parent
        del former.children[group]
        parent.children[group] = None
        if group.rows:
            del former.open_children[group]
            parent.open_children[group] = None

    def forget_unused(self, now: int, keep: Container[str]) -> None:
        """Drops the groups that are like new, each time that there have come to be many more."""
        if len(self.by_name) <= self._forget_at:
            return
        for group in list(self.master.children):
            if group.is_like_new(now) and group.name not in keep:
                del self.by_name[group.name]
                del self.master.children[group]
        self._forget_at = max(MAX_GROUPS, 2 * len(self.by_name))

    def repair(self) -> None:
        groups = list(self.by_name.values())
        for group in groups:
            group.children = {}
            group.open_children = {}
        for group in groups:
            if group.parent:
                group.parent.children[group] = None
            if group.parent and group.rows:
                group.parent.open_children[group] = None
        self._store.repair(group.rows for group in groups if group.rows)
