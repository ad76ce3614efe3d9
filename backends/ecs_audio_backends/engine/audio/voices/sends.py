"""A voice's two sends: to the reverbs of its listener's place, and to that of its own. They glide with its pan."""

from ...dialect import logic
from ...rows.mixing import MixState, Send
from ...rows.voices import SendGlide, SendRoute, SendRoutes, Slot


@logic
def start_sends(slot: Slot, state: MixState, gain: float) -> None:
    _start(slot.listener_send, state.listener_send, slot.routes.listener, slot.panning.send, gain)
    _start(slot.room_send, state.room_send, slot.routes.room, slot.panning.send, gain)
    slot.has_sent = slot.listener_send.target != 0.0 or slot.room_send.target != 0.0
    state.sends = slot.has_sent


@logic
def _start(glide: SendGlide, send: Send, route: SendRoute, level: float, gain: float) -> None:
    glide.origin = 0.0
    glide.target = level * route.share
    send.plane = route.plane
    send.gain = gain * glide.target
    send.slope = 0.0


@logic
def changes_plane(state: MixState, routes: SendRoutes) -> bool:
    """Whether a send that is sounding is to go elsewhere. The voice then has to crossfade to itself."""
    return _leaves(state.listener_send, routes.listener) or _leaves(state.room_send, routes.room)


@logic
def _leaves(send: Send, route: SendRoute) -> bool:
    return send.plane != route.plane and _is_sounding(send)


@logic
def _is_sounding(send: Send) -> bool:
    return send.gain != 0.0 or send.slope != 0.0


@logic
def have_sends_moved(slot: Slot, state: MixState) -> bool:
    level = slot.panning.send
    if not (level or slot.has_sent):
        return False
    routes = slot.routes
    if state.listener_send.plane != routes.listener.plane or state.room_send.plane != routes.room.plane:
        return True
    if level * routes.listener.share != slot.listener_send.target:
        return True
    return level * routes.room.share != slot.room_send.target


@logic
def turn_sends(slot: Slot, state: MixState, progress: float) -> None:
    """Begins a new glide from the point that the last one had reached."""
    if slot.panning.send or slot.has_sent:
        slot.has_sent = 1
        _turn(slot.listener_send, state.listener_send, slot.routes.listener, slot.panning.send, progress)
        _turn(slot.room_send, state.room_send, slot.routes.room, slot.panning.send, progress)


@logic
def _turn(glide: SendGlide, send: Send, route: SendRoute, level: float, progress: float) -> None:
    glide.origin += (glide.target - glide.origin) * progress
    glide.target = level * route.share
    send.plane = route.plane


@logic
def aim_sends(slot: Slot, state: MixState, gain: float, progress: float, per_frame: float) -> None:
    """Heads for the sends that the voice has at this gain and this progress. With a `per_frame` of 0 it jumps there."""
    if slot.has_sent:
        _aim(slot.listener_send, state.listener_send, gain, progress, per_frame)
        _aim(slot.room_send, state.room_send, gain, progress, per_frame)
        state.sends = _is_sounding(state.listener_send) or _is_sounding(state.room_send)


@logic
def _aim(glide: SendGlide, send: Send, gain: float, progress: float, per_frame: float) -> None:
    target = gain * (glide.target * progress + glide.origin * (1.0 - progress))
    if not per_frame:
        send.gain = target
    send.slope = (target - send.gain) * per_frame


@logic
def advance_sends(state: MixState, frames: int) -> None:
    if state.sends:
        state.listener_send.gain += state.listener_send.slope * frames
        state.room_send.gain += state.room_send.slope * frames


@logic
def fade_sends(state: MixState, frames: int) -> None:
    state.listener_send.slope = -state.listener_send.gain / frames
    state.room_send.slope = -state.room_send.gain / frames


@logic
def halve_sends(state: MixState) -> None:
    state.listener_send.gain *= 0.5
    state.listener_send.slope *= 0.5
    state.room_send.gain *= 0.5
    state.room_send.slope *= 0.5
