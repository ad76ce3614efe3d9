"""Whether a voice is heard, and what keeps it from being so."""

import math
from dataclasses import dataclass

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.base.reasons import Silence
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.voices.admission import REFUSALS
from ecs_audio.mixer.voices.usage_warnings import UsageWarnings
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio_backends.contract import Backend
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.attenuation import occlusion_gain
from ecs_audio_backends.engine.control.rows import AUDIBLE, POSITIONED, STEREO, VOICE_LIMIT, VoiceRow
from ecs_audio_backends.engine.rows.sources import FEED
from ecs_audio_backends.engine.shared.transport import gain_at, ramp_time

Verdict = tuple[Silence | None, str]


@dataclass(frozen=True)
class Gains:
    """A voice's gain, stage by stage.

    `voice` includes its fades, pan gains and occlusion, and `distance` its cone. `groups` and `master` include
    fades, mutes, ducks, states and the player's volumes. `walls` is what they leave, with the extra length of a route.
    """

    voice: float
    distance: float
    groups: float
    master: float
    walls: float = 1.0

    @property
    def effective(self) -> float:
        """Their product."""
        return self.voice * self.distance * self.groups * self.master * self.walls


_STAGES = {
    Silence.master_silent: "the master's gain is",
    Silence.group_silent: "its groups' gain is",
    Silence.gain_zero: "its own gain is",
    Silence.out_of_range: "distance leaves it a gain of",
    Silence.behind_wall: "walls leave it a gain of",
}


class Audibility:
    """Takes a voice's loudness apart, and puts back what that leaves out: fades, sliders, mutes, ducks and pauses."""

    def __init__(
        self,
        backend: Backend,
        controller: Controller,
        pool: Pool,
        voices: Voices,
        groups: Groups,
        usage_warnings: UsageWarnings,
    ) -> None:
        self._usage_warnings = usage_warnings
        self._backend = backend
        self._controller = controller
        self._pool = pool
        self._voices = voices
        self._groups = groups

    def distance(self, voice: Voice) -> float | None:
        row = self._pool.inspect(voice.handle)
        return row.distance if row.placement == POSITIONED else None

    def gains(self, voice: Voice) -> Gains:
        row = self._pool.inspect(voice.handle)
        transport = row.transport
        # A voice that is only now starting counts at the level that it is heading for.
        own = gain_at(transport, ramp_time(transport, row.time)) if transport.begun else transport.gain.target
        own *= row.gain_factor * row.copy_gain * occlusion_gain(row.occlusion)
        if row.placement == STEREO:
            own *= max(row.left, row.right)
        *groups, master = map(self._groups.level_now, voice.group.lineage())
        unwalled = row.gain_factor * occlusion_gain(row.occlusion) * row.distance_gain
        walls = row.panning.left / unwalled if row.walled and unwalled else 1.0
        return Gains(own, row.distance_gain, math.prod(groups, start=1.0), master, walls)

    def is_heard(self, voice: Voice) -> bool:
        return not voice.is_virtual and self.judge(voice)[0] is None

    def is_handle_heard(self, handle: int) -> bool:
        """The same for a live handle, and quicker for the many voices that are silent."""
        return bool(self._pool.may_be_heard(handle)) and self.is_heard(self._voices.live[handle])

    def judge(self, voice: Voice) -> Verdict:
        """Why a voice is silent, with a phrase that says more, or `(None, "")` if it is heard."""
        if self._backend.state != "playing":
            return Silence.no_device, self._backend.failure_reason or "there is no output device"
        if self._usage_warnings.is_overdue(voice.handle):
            return Silence.never_started, "mixer.update() has not been called since it was played"
        return self._why_not_mixed(voice) or self._why_too_quiet(voice) or (None, "")

    def _why_not_mixed(self, voice: Voice) -> Verdict | None:
        row = self._pool.inspect(voice.handle)
        transport = row.transport
        if voice.is_virtual and not row.in_range:
            if row.walled:
                return Silence.behind_wall, f"walls leave {self.gains(voice).walls:.2g} of it"
            return Silence.out_of_range, f"it is {row.distance:g} away, and carries {row.max_distance:g}"
        if transport.paused or transport.resume_at > row.time:
            return Silence.paused, _cause_of_pause(row)
        if transport.start_at > row.time or transport.waiting:
            return Silence.never_started, "it is scheduled for later"
        if voice.is_virtual:
            return Silence.refused, str(REFUSALS[row.refusal or VOICE_LIMIT])
        if self._controller.has_ended(row.slot, voice.handle):
            return Silence.ended, "it has played to its end"
        source = voice.sources[0]
        is_waited_for = self._backend.deterministic and source.kind != FEED
        if source.written <= max(source.read, voice.sought) < source.limit and not is_waited_for:
            return Silence.not_resident, "it is waiting for data"
        return None

    def _why_too_quiet(self, voice: Voice) -> Verdict | None:
        gains = self.gains(voice)
        if gains.effective > AUDIBLE:
            return None
        stages = {
            Silence.master_silent: gains.master,
            Silence.group_silent: gains.groups,
            Silence.gain_zero: gains.voice,
            Silence.out_of_range: gains.distance,
            Silence.behind_wall: gains.walls,
        }
        weakest = min(stages, key=stages.__getitem__)
        *groups, master = voice.group.lineage()
        groups_of = {Silence.group_silent: groups, Silence.master_silent: [master]}
        causes = " and ".join(self._groups.lowered_by(groups_of.get(weakest, [])))
        return weakest, f"{_STAGES[weakest]} {stages[weakest]:.2g}" + (f", with {causes}" if causes else "")


def _cause_of_pause(row: VoiceRow) -> str:
    causes = {
        "its group is paused": row.group.paused,
        "a hold": row.holds,
        "its world was left": row.in_world and row.space.suspended,
    }
    return next((cause for cause, applies in causes.items() if applies), "its own pause")
