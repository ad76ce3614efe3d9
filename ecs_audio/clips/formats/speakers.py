"""Which speaker each channel of a surround file is for, as each container says it."""

import struct

from ecs_audio.clips.samples import SPEAKERS

_VORBIS_ORDER = {
    3: "FL FC FR",
    4: "FL FR BL BR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}

# Core Audio's layouts, by the upper half of the tag. Tags 0 and 1 say that labels or a mask follow.
_BY_LABELS = 0
_BY_MASK = 1
_CORE_AUDIO_LAYOUTS = {
    108: "FL FR BL BR",
    109: "FL FR BL BR FC",
    110: "FL FR BL BR FC BC",
    111: "FL FR BL BR FC BC SL SR",
    113: "FL FR FC",
    114: "FC FL FR",
    115: "FL FR FC BC",
    116: "FC FL FR BC",
    117: "FL FR FC BL BR",
    118: "FL FR BL BR FC",
    119: "FL FC FR BL BR",
    120: "FC FL FR BL BR",
    121: "FL FR FC LFE BL BR",
    122: "FL FR BL BR FC LFE",
    123: "FL FC FR BL BR LFE",
    124: "FC FL FR BL BR LFE",
    125: "FL FR FC LFE BL BR BC",
    126: "FL FR FC LFE BL BR FLC FRC",
    127: "FC FLC FRC FL FR BL BR LFE",
    128: "FL FR FC LFE SL SR BL BR",
    129: "FL FR BL BR FC LFE FLC FRC",
    131: "FL FR BC",
    132: "FL FR SL SR",
    133: "FL FR LFE",
    134: "FL FR LFE BC",
    135: "FL FR LFE BL BR",
    136: "FL FR FC LFE",
    137: "FL FR FC LFE BC",
    138: "FL FR BL BR LFE",
    139: "FL FR BL BR FC BC",
    140: "FL FR SL SR FC BL BR",
    141: "FC FL FR BL BR BC",
    142: "FC FL FR BL BR BC LFE",
    143: "FC FL FR SL SR BL BR",
    144: "FC FL FR SL SR BL BR BC",
}
_CORE_AUDIO_LABELS = {**dict(enumerate(SPEAKERS, 1)), 33: "BL", 34: "BR"}
_LAYOUT_HEADER = struct.Struct(">H2xI4x")
_LABEL_BYTES = 20
MAX_LAYOUT_BYTES = 1 << 8


def vorbis_speakers(channels: int) -> list[str]:
    return _VORBIS_ORDER.get(channels, "").split()


def masked_speakers(mask: int) -> list[str]:
    """From the channel mask of a WAV, W64 or FLAC file."""
    return [speaker for bit, speaker in enumerate(SPEAKERS) if mask >> bit & 1]


def core_audio_speakers(layout: bytes) -> list[str]:
    """From the body of a CAF's `chan` chunk or an AIFF's `CHAN` chunk."""
    tag, mask = _LAYOUT_HEADER.unpack_from(layout.ljust(_LAYOUT_HEADER.size, b"\0"))
    if tag == _BY_MASK:
        return masked_speakers(mask)
    if tag == _BY_LABELS:
        offsets = range(_LAYOUT_HEADER.size, len(layout), _LABEL_BYTES)
        return [_CORE_AUDIO_LABELS.get(int.from_bytes(layout[at : at + 4], "big"), "") for at in offsets]
    return _CORE_AUDIO_LAYOUTS.get(tag, "").split()
