"""Where each voice is in its clip, and the sources that it reads while it has a slot."""

from collections.abc import Sequence

from ecs_audio.clips.content.base import Content
from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.clips.content.joins import mend_later
from ecs_audio.clips.content.region import Bounds
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import PlayOptions
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.rows import NONE
from ecs_audio_backends.engine.rows.common import ONE
from ecs_audio_backends.engine.rows.sources import SampleSource
from ecs_audio_backends.engine.rows.voices import CROSSFADE, SWAP
from ecs_audio_backends.engine.shared.storage import wrap
from ecs_audio_backends.engine.shared.transport import pitch_span, step_of

_SWAP_MARGIN_SECONDS = 1.0


def clip_frame(frame: float, limit: int, lap_start: int, lap_end: int) -> float:
    """From a frame of the unrolled timeline to one of the clip."""
    frame = min(frame, limit)
    return wrap(int(frame), lap_start, lap_end) + frame % 1


class Playheads:
    """The audio thread reports where a voice in a slot is. The pool works out where a virtual one is."""

    def __init__(self, controller: Controller, pool: Pool) -> None:
        self._controller = controller
        self._engine = controller.engine
        self._pool = pool
        self._frequency = controller.format.frequency
        self.virtual_feeds: dict[Voice, FeedContent] = {}

    def attach(self, voice: Voice, frame: float) -> None:
        """Gives a voice that has got a slot a source, from a frame of its clip's unrolled timeline."""
        source = voice.source_maker.source(voice.options, frame)
        self._note_seek(voice, frame)
        voice.sources_commit = voice.sought_commit
        voice.sources = (source,)
        self._pool.set_source(voice.handle, source)
        if voice.leader or voice.followers:
            self.prepare_join(voice)

    def _note_seek(self, voice: Voice, frame: float) -> None:
        voice.sought = frame
        voice.sought_commit = self._engine.sent + 1

    def prepare_join(self, voice: Voice) -> None:
        """Readies the edges of a voice that follows another, or is followed, to meet with no click."""
        if voice.sources and not voice.arranger:
            mend_later(voice.content, voice.sources[-1])

    def detach(self, voice: Voice, slot: int) -> None:
        """For a voice that has lost this slot: the pool takes up its place where the audio thread had it."""
        frame, time = self._reported(voice, slot)
        source = self._source_in_use(voice, slot)
        if source is not voice.sources[-1]:
            frame = clip_frame(frame, source.limit, source.lap_start, source.lap_end)
        self.drop_sources(voice)
        self._pool.set_frame(voice.handle, frame, time)
        self.set_limit(voice)

    def set_limit(self, voice: Voice) -> None:
        """Tells the pool where a virtual voice ends."""
        self._pool.set_limit(voice.handle, voice.source_maker.bounds(voice.options).limit)
        if type(voice.content) is FeedContent:
            self.virtual_feeds[voice] = voice.content

    def drain_virtual_feeds(self) -> None:
        """What is written to a feed with no slot passes unheard, or it would all be played late."""
        for voice, fed in list(self.virtual_feeds.items()):
            if voice.is_virtual:
                frame = fed.nearest_waiting(self.whereabouts(voice)[0])
                fed.skip_to(int(frame))
                self._pool.put_frame(voice.handle, frame)
                self.set_limit(voice)
            else:
                del self.virtual_feeds[voice]

    def repair(self, voice: Voice) -> None:
        """Gives a voice a source if it has a slot, and takes its sources away if it has none."""
        row = self._pool.inspect(voice.handle)
        if row.slot == NONE:
            self.drop_sources(voice)
            self.set_limit(voice)
        elif not row.has_source:
            self.drop_sources(voice)
            self.attach(voice, self._pool.frame_of(voice.handle))

    def seek(self, voice: Voice, frame: float) -> None:
        voice.last_heard = (0.0, None)
        if voice.is_virtual:
            self._pool.seek(voice.handle, frame)
        elif len(voice.sources) == 1 and voice.source_maker.shares_sources:
            self._pool.seek(voice.handle, frame)
            self._note_seek(voice, frame)
        else:
            self._seek_in_new_source(voice, frame)

    def _seek_in_new_source(self, voice: Voice, frame: float) -> None:
        source = voice.source_maker.source(voice.options, frame)
        old = voice.sources
        voice.sources = (*old, source)  # The voice holds a source before its row points at it.
        self._pool.seek_in_source(voice.handle, source, frame)
        self._note_seek(voice, frame)
        self._let_go(voice, old, keep=(source,))
        voice.sources_commit = voice.sought_commit
        if voice.leader or voice.followers:
            self.prepare_join(voice)

    def change_region(self, voice: Voice, options: PlayOptions, content: Content | None = None) -> None:
        """Takes up new loop options, or other content, without moving the voice."""
        if voice.arranger:
            voice.arranger.take_change(options, content)
            voice.options = options
            return
        frame = self.position(voice)
        same_samples = content is None and voice.content.frequency == self._frequency
        voice.content = content or voice.content
        voice.options = options
        if type(voice.content) is FeedContent:
            return
        if voice.is_virtual:
            self.set_limit(voice)
            self._pool.seek(voice.handle, frame)
        elif voice.sought_commit > self._engine.sent:
            self._seek_in_new_source(voice, frame)
        else:
            self._swap_source(voice, frame, SWAP if same_samples else CROSSFADE)

    def _swap_source(self, voice: Voice, frame: float, swap: int) -> None:
        """Has the audio thread move a sounding voice to a new source, as soon as that has the frames."""
        controller = self._controller
        *earlier, last = voice.sources
        # By the time that a stream's new source is ready, the voice may have gone round its loop.
        wraps_soon = last.lap_end - last.lap_start < 2 * _SWAP_MARGIN_SECONDS * self._frequency
        source = voice.source_maker.source(voice.options, min(frame, last.lap_start) if wraps_soon else frame)
        last_is_unsent = self._pool.inspect(voice.handle).commands.swap
        voice.sources += (source,)
        self._pool.swap_to_source(voice.handle, source, swap)
        # Keep only the sources that the engine may be on, or about to take.
        if last_is_unsent:
            voice.sources = (*earlier, source)
            voice.source_maker.release(last)
        elif controller.taken() == controller.sent and controller.is_on(self._pool.slot_of(voice.handle), last):
            self._let_go(voice, earlier, keep=(last, source))
        if voice.followers:
            self.prepare_join(voice)

    def replace_source(self, voice: Voice, source: SampleSource, swap: int) -> None:
        """For an arranger: its voice goes on from where it is, in a source over the same timeline."""
        old = voice.sources
        voice.sources = (*old, source)
        self._pool.swap_to_source(voice.handle, source, swap)
        self._let_go(voice, old, keep=(source,))

    def drop_sources(self, voice: Voice) -> None:
        """For a voice that has no slot any more."""
        if voice.sources:
            self._let_go(voice, voice.sources, keep=())
        self.virtual_feeds.pop(voice, None)

    def _let_go(self, voice: Voice, sources: Sequence[SampleSource], keep: tuple[SampleSource, ...]) -> None:
        if voice.sources_commit <= self._engine.sent:  # The engine may be reading them.
            for source in sources:
                self._controller.retire(source)
        voice.sources = keep
        for source in sources:
            voice.source_maker.release(source)

    def whereabouts(self, voice: Voice) -> tuple[float, int]:
        """A voice's frame on its unrolled timeline, and the clock at which it was there."""
        if voice.is_virtual:
            row = self._pool.inspect(voice.handle)
            return row.frame, row.time
        return self._reported(voice, self._pool.slot_of(voice.handle))

    def position(self, voice: Voice) -> float:
        """The frame of its clip that a voice has been mixed to."""
        return self.in_clip(voice, self.whereabouts(voice)[0])

    def heard_position(self, voice: Voice, heard_clock: float, is_paused: bool) -> float:
        """The frame of its clip that the player hears at this frame of the clock. It goes back only with the voice."""
        mixed, time = self.whereabouts(voice)
        behind = 0.0 if is_paused else (time - heard_clock) * self.speed(voice)
        frame = max(mixed - behind, min(mixed, voice.sought))
        # `behind` is too much just after a start, a pause or a rise in pitch, as the voice has not run so all along.
        timeline = self.bounds(voice)
        last_frame, last_timeline = voice.last_heard
        if timeline == last_timeline:
            frame = max(frame, last_frame)
        voice.last_heard = (frame, timeline)
        return clip_frame(frame, *timeline)

    def in_clip(self, voice: Voice, frame: float) -> float:
        """From a frame of a voice's unrolled timeline to one of its clip."""
        return clip_frame(frame, *self.bounds(voice))

    def bounds(self, voice: Voice, newest: bool = False) -> Bounds:
        """The limit and the lap of the timeline that a voice is on, or with `newest` of the one to come."""
        if voice.is_virtual:
            return voice.source_maker.bounds(voice.options)
        source = voice.sources[-1] if newest else self._source_in_use(voice, self._pool.slot_of(voice.handle))
        return Bounds(source.limit, source.lap_start, source.lap_end)

    def speed(self, voice: Voice) -> float:
        """Frames of its clip for each frame of the mix, whenever it runs."""
        row = self._pool.inspect(voice.handle)
        return step_of(pitch_span(row.transport, row.time, 1)[0]) / ONE

    def _reported(self, voice: Voice, slot: int) -> tuple[float, int]:
        controller = self._controller
        if controller.taken() < voice.sought_commit:
            return voice.sought, controller.clock()
        return controller.playhead(slot)

    def _source_in_use(self, voice: Voice, slot: int) -> SampleSource:
        first, *later = voice.sources
        return next((source for source in later if self._controller.is_on(slot, source)), first)
