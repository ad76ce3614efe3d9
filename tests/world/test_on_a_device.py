"""Sounds on the virtual sound card."""

import time

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import Sound
from tests.support.soundcard import RATE


def one_turn(folder):
    """A turn-based game makes one pass and one update, and then waits for the next key."""
    with ecs_audio.install(root=folder) as mixer:
        time.sleep(0.3)
        esper.create_entity(Sound("hit.wav"))
        esper.process()
        mixer.update()
        time.sleep(0.6)


def footsteps(folder):
    with ecs_audio.install(root=folder) as mixer:
        time.sleep(0.3)
        esper.create_entity(Sound("hit.wav", every=0.137))
        for _ in range(36):
            esper.process()
            mixer.update()
            time.sleep(1 / 24)


def onsets_of(card, game):
    (card.home / "hit.wav").write_bytes(ecs_audio.encode(np.full(RATE // 50, 0.25), RATE, "wav"))
    recorder = card.record()
    card.launch(game, str(card.home)).result()
    sounding = recorder.stop()[:, 0] > 0.2
    return np.flatnonzero(sounding[1:] & ~sounding[:-1]) / RATE


@pytest.mark.device
def test_one_pass_and_one_update_play_a_file_that_was_not_loaded(card):
    assert len(onsets_of(card, one_turn)) == 1


@pytest.mark.device
@pytest.mark.timing
def test_repeats_keep_their_interval(card):
    intervals = np.diff(onsets_of(card, footsteps))
    assert len(intervals) >= 9 and np.abs(intervals - 0.137).max() < 0.001, intervals
