"""Where each voice is in its clip, and the tapes that it reads."""

from ecs_audio.clips.content import frame_on
from ecs_audio.mixer.voice import Voice
from ecs_audio.options import PlayOptions
from ecs_audio_backends.engine.tables import BLEND_IN_PLACE, FEED, KEEP_PLACE, ONE
from ecs_audio_backends.machine import Machine

_SWAP_MARGIN_SECONDS = 1.0


def fixed_point(frame: float) -> tuple[int, int]:
    return int(frame), int(frame % 1 * ONE)


class Playheads:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._frequency = machine, machine.format.frequency

    def cue(self, voice: Voice, frame: float) -> None:
        """Sends a voice to a frame of its clip's unrolled timeline."""
        content, order = voice.content, voice.order
        if not (content.shares_tapes and len(voice.tapes) == 1):
            self.drop_tapes(voice)
            voice.tapes, voice.tapes_commit = [content.tape(voice.options, frame)], self._machine.sent + 1
        order.tape = voice.tapes[0]
        order.cue, order.cue_phase = fixed_point(frame)
        voice.cue, voice.cue_commit = frame, self._machine.sent + 1
        voice.marks[voice.slot] = 1

    def change_region(self, voice: Voice, options: PlayOptions) -> None:
        """Takes up new loop options without moving the voice."""
        content, frame = voice.content, self.position(voice)
        voice.options = options
        if voice.tapes[-1].kind == FEED:
            return
        if voice.order.cue >= 0:
            self.drop_tapes(voice)
            self.cue(voice, frame)
            return
        # By the time that a stream's new tape is ready, the voice may have gone round its loop.
        old = voice.tapes[-1]
        wraps_soon = old.lap_end - old.lap_start < 2 * _SWAP_MARGIN_SECONDS * self._frequency
        tape = content.tape(voice.options, min(frame, old.lap_start) if wraps_soon else frame)
        self._forget_swapped_tapes(voice)
        voice.tapes.append(tape)
        voice.order.tape = tape
        voice.order.cue = KEEP_PLACE if content.frequency == self._frequency else BLEND_IN_PLACE
        voice.marks[voice.slot] = 1

    def _forget_swapped_tapes(self, voice: Voice) -> None:
        """Keeps only the tapes that the engine may be on, or about to take."""
        machine = self._machine
        if voice.order.cue in (KEEP_PLACE, BLEND_IN_PLACE):
            voice.content.release(voice.tapes.pop())
        elif machine.taken() == machine.sent and machine.is_on(voice.slot, voice.tapes[-1]):
            last = voice.tapes.pop()
            self.drop_tapes(voice)
            voice.tapes = [last]

    def drop_tapes(self, voice: Voice) -> None:
        machine = self._machine
        for tape in voice.tapes:
            voice.content.release(tape)
            if voice.tapes_commit <= machine.sent:
                machine.retire(tape)
        voice.tapes = []

    def whereabouts(self, voice: Voice) -> tuple[float, int]:
        """A voice's frame on its unrolled timeline, and the clock at which it was there."""
        machine = self._machine
        if machine.taken() < voice.cue_commit:
            return voice.cue, machine.clock()
        return machine.playhead(voice.slot)

    def position(self, voice: Voice, behind: float = 0.0) -> float:
        """The frame of its clip that a voice is at, or was at `behind` frames of it ago."""
        frame, tape = self.whereabouts(voice)[0], voice.tapes[0]
        if len(voice.tapes) > 1:
            tape = next((tape for tape in voice.tapes if self._machine.is_on(voice.slot, tape)), tape)
        return frame_on(tape, max(frame - behind, min(frame, voice.cue)))
