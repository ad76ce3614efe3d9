"""The words that say why a sound was not played, or is not heard."""

from enum import Enum


class Reason(str, Enum):
    """A stable word that prints as itself."""

    __str__ = str.__str__
    __format__ = str.__format__  # type: ignore[assignment]


class Refusal(Reason):
    """Why `play` gave 0."""

    no_device = "no_device"
    clip_unavailable = "clip_unavailable"
    key_limit = "key_limit"
    cooldown = "cooldown"
    voice_limit = "voice_limit"
    owner_limit = "owner_limit"
    out_of_range = "out_of_range"
    behind_wall = "behind_wall"
    no_entity = "no_entity"


class Silence(Reason):
    """Why a source is not heard."""

    no_backend = "no_backend"
    no_device = "no_device"
    not_resident = "not_resident"
    never_started = "never_started"
    refused = "refused"
    paused = "paused"
    ended = "ended"
    gain_zero = "gain_zero"
    group_silent = "group_silent"
    master_silent = "master_silent"
    out_of_range = "out_of_range"
    behind_wall = "behind_wall"
    disabled = "disabled"
    invalid = "invalid"
