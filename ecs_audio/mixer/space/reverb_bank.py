"""Making and tuning the few reverbs that all rooms and Zones share."""

from ecs_audio.effects import Reverb
from ecs_audio.mixer.base.effect_chain import RunningEffect
from ecs_audio.mixer.space.geometry import MAX_METRES, REF_METRES
from ecs_audio_backends.allocation import build_reverb_bank, prepare_reverb
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.acoustics.rows import NOWHERE, AcousticsRow, PlaceReverb
from ecs_audio_backends.engine.control.rows import NONE, POSITIONED, GroupTotals
from ecs_audio_backends.engine.dialect import new, table
from ecs_audio_backends.engine.rows.common import NEVER
from ecs_audio_backends.reverb_tuning import tune

SPARE_REVERBS = 6
REVERBS_A_LISTENER = 2
# By the mixer's channels: what gives a tail the same power, on however many speakers. Mono averages two.
_SPEAKER_GAINS = {1: 2**0.5, 2: 2**-0.5, 4: 4**-0.5, 6: 4**-0.5, 8: 6**-0.5}


class ReverbTuner:
    """Makes and tunes the reverbs that the engine asks for. Each takes up memory only once it has been needed."""

    def __init__(self, controller: Controller, row: AcousticsRow) -> None:
        self._controller = controller
        count = SPARE_REVERBS + REVERBS_A_LISTENER * controller.format.listeners
        self._bank = build_reverb_bank(controller.engine, count)
        self._reverbs = table(PlaceReverb, count)
        self._effects: dict[int, RunningEffect] = {}
        self._no_group = new(GroupTotals, gain=1.0)
        for index, reverb in enumerate(self._reverbs):
            self._prepare(reverb, index)
        row.bank = self._bank
        row.reverbs = self._reverbs
        row.default_anchor.ref_distance = REF_METRES * row.metre
        row.default_anchor.max_distance = MAX_METRES * row.metre
        row.default_anchor.rolloff = 1.0
        row.default_anchor.walls = 1

    def _prepare(self, reverb: PlaceReverb, index: int) -> None:
        reverb.place.key = NOWHERE
        reverb.place.decay = Reverb.decay
        reverb.plane = NONE
        reverb.ends_at = NEVER
        anchor = reverb.anchor
        anchor.handle = -1 - index
        anchor.placement = POSITIONED
        anchor.group = self._no_group
        anchor.gain_factor = 1.0
        anchor.cone_gain = 1.0

    def make_spare(self) -> None:
        """A level with rooms will need every reverb, so its first frames make them, and no later frame has to."""
        if len(self._effects) < len(self._reverbs):
            self._reverbs[len(self._effects)].needs_tuning = 1
            self.tune()

    def tune(self) -> None:
        """Sends the settings of each reverb whose place has changed."""
        format = self._controller.format
        for index, reverb in enumerate(self._reverbs):
            if not reverb.needs_tuning:
                continue
            if not reverb.is_made:
                self._make(reverb, index)
            place = reverb.place
            tuning = tune(place.decay, place.size or None, place.damping, format.frequency)
            effect = self._effects[index]
            effect.send((_SPEAKER_GAINS[format.channels], 0.0, *tuning), 1.0, effect)
            reverb.needs_tuning = 0

    def _make(self, reverb: PlaceReverb, index: int) -> None:
        engine = self._controller.engine
        self._effects[index] = RunningEffect(self._controller, Reverb(), engine.master.sends)
        reverb.effect = self._effects[index].row
        prepare_reverb(engine, self._bank.reverbs[index], reverb.effect)
        reverb.is_made = 1
