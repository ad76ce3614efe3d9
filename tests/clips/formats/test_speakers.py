"""A surround file is downmixed by the speakers that it names, whatever its container."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import decode
from tests.support import media

HALF = 0.5**0.5
SHARES = {"L": (1, 0), "R": (0, 1), "C": (HALF, HALF), "w": (0, 0), "l": (HALF, 0), "r": (0, HALF), "c": (0.5, 0.5)}
LAYOUTS = {"2.1": "LRw", "3.1": "LRCw", "4.0": "LRCc", "4.1": "LRCwc", "6.0": "LRCclr", "quad": "LRlr"}


def one_after_another(channels):
    return np.repeat(np.eye(channels, dtype=np.float32) / 2, 100, axis=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_container_names_its_speakers(tmp_path, layout):
    speakers = LAYOUTS[layout]
    paths = [tmp_path / f"a.{suffix}" for suffix in ("wav", "flac", "caf", "aiff", "w64")]
    raw = ["-f", "f32le", "-ar", 48_000, "-channel_layout", layout, "-i", "-"]
    media.ffmpeg(*raw, *paths, stdin=one_after_another(len(speakers)).tobytes())
    for path in paths:
        assert_allclose(2 * decode(path)[0][50::100], [SHARES[each] for each in speakers], atol=1e-3, err_msg=path.name)


@pytest.mark.parametrize(
    ("chunk", "speakers"),
    [
        (struct.pack(">HH8x", 116, 4), "CLRc"),
        (struct.pack(">8xI" + 4 * "I16x", 4, 4, 3, 2, 1), "wCRL"),
        (struct.pack(">HH8x", 999, 4), "LRlr"),
        (b"", "LRlr"),
    ],
    ids=["a tag", "labels", "an unknown tag", "empty"],
)
def test_the_layouts_that_only_apples_tools_write(chunk, speakers):
    common = media.chunk(b"COMM", struct.pack(">HIHHQ", 4, 400, 16, 0x400B, 8000 << 51), ">")
    sound = media.chunk(b"SSND", bytes(8) + (one_after_another(4) * 32_768).astype(">i2").tobytes(), ">")
    samples, _ = decode(media.chunk(b"FORM", b"AIFF" + common + media.chunk(b"CHAN", chunk, ">") + sound, ">"))
    assert_allclose(2 * samples[50::100], [SHARES[each] for each in speakers], atol=1e-3)
