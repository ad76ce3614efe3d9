"""Carrying edits of files and of the catalogue to the loops that are sounding."""

import logging

import msgspec

from ecs_audio.clips.catalogue import Catalogue, CatalogueEntry
from ecs_audio.clips.clip import Entry
from ecs_audio.clips.library import Library
from ecs_audio.clips.watcher import CatalogueEdit, Watcher
from ecs_audio.mixer.buses.declared import DeclaredMix
from ecs_audio.mixer.buses.groups import MASTER, Groups
from ecs_audio.mixer.voices.requests import Resolver
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import DEFAULTS

log = logging.getLogger("ecs_audio")

# A catalogue's gain and pitch are factors, and a voice's place is the game's once it has begun.
_EDITABLE = [name for name in DEFAULTS if name not in ("gain", "pitch", "x", "y", "z", "spatial", "stereo")]


class Edits:
    """The game thread's side of `Audio(watch=True)`. Until something is edited, it costs one look at a queue."""

    def __init__(
        self,
        library: Library,
        catalogue: Catalogue | None,
        resolver: Resolver,
        voices: Voices,
        groups: Groups,
        mix: DeclaredMix,
    ) -> None:
        self._library = library
        self._resolver = resolver
        self._voices = voices
        self._groups = groups
        self._mix = mix
        self._watcher = Watcher(library, catalogue)

    def apply(self) -> set[str] | None:
        """Returns the catalogue ids that were edited: an empty set if only files were, and None if nothing was."""
        edits = self._watcher.edits
        if not edits:
            return None
        clips = set()
        ids = set[str]()
        while edits:
            edit = edits.popleft()
            if isinstance(edit, CatalogueEdit):
                self._change_catalogue(edit.entries)
                ids.update(edit.entries)
                for fault in self._mix.apply(edit.catalogue):
                    log.warning("Part of an edit was ignored: %s", fault)
            else:
                clips.add(edit)
        for voice in list(self._voices.live.values()):
            if voice.options.loop and voice.request.name in ids:
                self._follow_entry(voice)
            if voice.options.loop and voice.entry in clips:
                self._follow_clip(voice, voice.entry)
        return ids

    def close(self) -> None:
        self._watcher.close()

    def _change_catalogue(self, changed: dict[str, CatalogueEntry | None]) -> None:
        catalogue = self._resolver.catalogue
        voices = self._voices
        for id, entry in changed.items():
            old = catalogue.pop(id, None)
            limit = entry.limit if entry else None
            self._resolver.last_variants.pop(id, None)
            if entry:
                catalogue[id] = entry
                self._library.note_catalogue_edit(entry)
            if limit != (old.limit if old else None):
                voices.limits.set_limit(id, limit, voices.live.values())

    def _follow_entry(self, voice: Voice) -> None:
        """What the game gave when it started the voice, or has changed since, stays."""
        old = voice.request
        voices = self._voices
        if old.asked is None or old.name not in self._resolver.catalogue:
            return
        try:
            new = self._resolver.resolve(old.name, *old.asked, type(old.options), inherited=old.inherited)
            group = self._groups.open(new.options.group or MASTER)
        except ValueError as error:  # The entry is bad only together with the game's own options.
            log.warning("An edit was ignored for a voice of %r: %s", old.name, error)
            return
        before = old.options
        after = new.options
        now = voice.options
        changes = {
            name: getattr(after, name)
            for name in _EDITABLE
            if getattr(now, name) == getattr(before, name) != getattr(after, name)
        }
        if "group" in changes and voice.group.name == (before.group or MASTER):
            voices.set_group(voice, group)
        voice.request = new
        voices.change(voice, changes)
        voices.limits.link(voice)
        voices.markers.refresh(voice)
        path = new.refit(voice.variation).path
        if path != voice.variation.path and (entry := self._library.entries.get(path)):
            self._follow_clip(voice, entry)

    def _follow_clip(self, voice: Voice, entry: Entry) -> None:
        if (content := entry.content) is not None:
            self._voices.markers.before_jump(voice)
            voice.entry.voices -= 1
            entry.voices += 1
            voice.entry = entry
            voice.variation = msgspec.structs.replace(voice.variation, path=entry.clip.path)
            self._voices.playheads.change_region(voice, voice.options, content)
            self._voices.write_options(voice, None)
            self._voices.markers.after_jump(voice)
            self._voices.markers.refresh(voice)
