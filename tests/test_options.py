"""The play options are listed alike everywhere, and values are checked one way."""

import dataclasses
import decimal
import fractions
import math
import types
import typing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import PlayOptions, PortAudioBackend
from ecs_audio.options import Options, starts_positioned


def test_the_keywords_for_type_checkers_are_the_play_options():
    def without_ranges(kind):
        origin = typing.get_origin(kind)
        parts = map(without_ranges, typing.get_args(kind))
        return frozenset(parts) if origin in (typing.Union, types.UnionType) else (origin or kind, *parts)

    declared = {name: without_ranges(kind) for name, kind in typing.get_type_hints(PlayOptions).items()}
    assert {name: without_ranges(kind) for name, kind in typing.get_type_hints(Options).items()} == declared
    assert len(declared) == len(dataclasses.fields(PlayOptions)) > 30


def ways_to_set_a_gain(rig):
    mixer = rig.mixer
    owner = mixer.owner("scene")
    clip = mixer.load("dc")
    return [
        lambda gain: rig.dc(gain=gain),
        lambda gain: mixer.set_gain(rig.dc(), gain),
        lambda gain: mixer.set_gain(rig.dc(), gain, fade=0.01),
        lambda gain: mixer.set_gain(rig.dc(), gain, at=mixer.time),
        lambda gain: owner.set_gain(owner.play(clip, loop=True), gain),
        lambda gain: mixer.bulk.set_gains([rig.dc()], [gain]),
    ]


@pytest.mark.parametrize("half", [fractions.Fraction(1, 2), decimal.Decimal("0.5"), np.float16(0.5), np.array(0.5)])
def test_any_kind_of_number_is_taken_by_every_call(make_rig, half):
    rig = make_rig()
    for way in ways_to_set_a_gain(rig):
        way(half)
        assert_allclose(rig.settled(), 0.25)
        rig.mixer.stop_all()
    assert PortAudioBackend(latency=half).latency == 0.5


@pytest.mark.parametrize(
    "bad", [None, 10**400, fractions.Fraction(10**400), "0.5", math.nan, 1j, [0.5]], ids=lambda bad: type(bad).__name__
)
def test_what_is_no_gain_is_refused_alike_by_every_call(make_rig, bad):
    rig = make_rig()
    for way in ways_to_set_a_gain(rig):
        with pytest.raises(ValueError, match=r"^gain"):
            way(bad)
    with pytest.raises(ValueError, match="latency cannot be"):
        PortAudioBackend(latency=bad)
    handle = rig.dc()
    for call in (lambda: rig.mixer.set_pitch(handle, bad), lambda: rig.mixer.set_position(handle, bad, 0)):
        with pytest.raises(ValueError, match="cannot be"):
            call()


@pytest.mark.parametrize(
    ("given", "follows", "positioned"),
    [
        ({}, False, False),
        ({}, True, True),
        ({"x": 0}, False, True),
        ({"x": 0, "spatial": None}, False, False),
        ({"x": 0, "stereo": True}, False, False),
        ({"x": 1, "stereo": True}, False, True),
        ({"stereo": True}, True, False),
        ({"extent": (1, 1)}, False, True),
        ({"x": 1, "spatial": False}, True, False),
        ({"spatial": True}, False, True),
    ],
)
def test_whether_a_new_voice_is_positioned(given, follows, positioned):
    assert starts_positioned(given, follows) is positioned
