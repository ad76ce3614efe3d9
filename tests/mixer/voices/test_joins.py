"""Scheduled voices: joins by `after=`, spacing through a pause, and streams that start together."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import encode
from tests.support.rig import RATE, largest_step, tone


def add_pieces(rig, folder, wave, rate, cuts, streamed):
    names = []
    for index, piece in enumerate(np.split(wave, cuts)):
        names.append(f"{index}.wav")
        if streamed:
            (folder / names[-1]).write_bytes(encode(piece, rate, "wav"))
            rig.mixer.load(names[-1], stream=True)
        else:
            rig.add(names[-1], piece, rate)
    return names


@pytest.mark.parametrize("way", ["after", "queue"])
@pytest.mark.parametrize("seed", range(10))
def test_a_wave_that_is_cut_into_clips_plays_as_one(make, tmp_path, way, seed):
    chance = random.Random(seed)
    rate, pitch = [(44_100, 1.0), (48_000, 1.1), (44_100, 1.1), (22_050, 0.37), (96_000, 2.3)][seed % 5]
    rig = make(root=tmp_path, quality=chance.choice(["cubic", "high"]))
    cuts = np.cumsum([chance.randrange(rate // 40, rate // 15) for _ in range(4)])
    names = add_pieces(rig, tmp_path, tone(440, cuts[-1], rate), rate, cuts[:-1], streamed=seed >= 5)
    last = 0
    for name in names:
        if way == "after":
            last = rig.mixer.play(name, pitch=pitch, after=last)
        else:
            rig.mixer.music.queue(name, pitch=pitch)
    frames = int(cuts[-1] * RATE / rate / pitch) - 1000
    heard = rig.left(frames, chance.randrange(50, 700)).astype(float)[1000:]
    turn = 2 * np.pi * 440 * pitch / RATE
    assert 0.49 * turn < largest_step(heard) < 0.51 * turn
    # What is left once a sine's own bend is taken out of each three samples.
    assert np.abs(heard[2:] + heard[:-2] - 2 * np.cos(turn) * heard[1:-1]).max() < 0.02 * turn


def test_a_join_is_the_same_in_blocks_of_any_size(make):
    def render(block):
        rig = make(quality="high")
        noise = np.random.default_rng(1).uniform(-0.3, 0.3, (3000, 2)).astype(np.float32)
        rig.add("a", noise[:1501], 44_100), rig.add("b", noise[1501:], 44_100)
        rig.mixer.play("b", pitch=1.1, after=rig.mixer.play("a", pitch=1.1))
        return rig.render(2000, block)

    assert_allclose(render(3), render(2000), atol=1e-5)


@pytest.mark.parametrize("way", ["group", "hold"])
def test_a_pause_delays_what_is_scheduled_by_its_own_length(rig, way):
    mixer = rig.mixer
    for frame in (1000, 2000, 3000):
        mixer.play("blip", at=frame / RATE, group="sfx", stereo=True, right=0)
    loop = rig.dc(group="sfx", stereo=True, left=0)
    mixer.set_gain(loop, 0.5, at=2500 / RATE)
    mixer.stop(loop, at=4000 / RATE)
    rig.render(1500)
    hold = mixer.hold() if way == "hold" else mixer.pause_group("sfx")
    assert not rig.render(7000)[300:].any()
    hold.release() if hold else mixer.resume_group("sfx")
    left, right = rig.render(4000).T
    assert np.flatnonzero(np.diff(left) > 0.4).tolist() == [499, 1499]
    assert right[1000] == 0.5 > right[1001] and right[2500] == 0.25 > right[2501] and not right[2800:].any()


def test_a_groups_scheduled_gain_keeps_to_the_clock_through_a_pause(rig):
    rig.dc(group="sfx")
    rig.mixer.set_group_gain("sfx", 0.5, at=5000 / RATE)
    rig.render(1000)
    rig.mixer.pause_group("sfx")
    rig.render(3000)
    rig.mixer.resume_group("sfx")
    left = rig.left(2000)
    assert left[1000] == 0.5 > left[1001] and left[1999] == 0.25


@pytest.mark.parametrize("frames_after", [2, 700])
def test_a_short_region_that_is_followed_is_the_same_in_blocks_of_any_size(make, frames_after):
    def render(block):
        rig = make(quality="high")
        rig.add("a", np.random.default_rng(1).uniform(-0.3, 0.3, 180 + frames_after))
        rig.mixer.play("blip", after=rig.mixer.play("a", pitch=1.3, end=180 / RATE))
        return rig.render(300, block)

    assert_allclose(render(20), render(300), atol=1e-5)


def test_a_chain_that_is_stopped_with_a_fade_starts_nothing_more(rig):
    last = rig.mixer.play("dc", stereo=True, right=0)
    for _ in range(3):
        last = rig.mixer.play("dc", after=last, stereo=True, left=0)
    rig.render(100)
    rig.mixer.stop_all(0.05)
    assert not rig.render(5000)[:, 1].any() and rig.mixer.update(0) == 0


def test_streams_that_are_sought_together_wait_for_the_slowest(make, tmp_path):
    rig = make(root=tmp_path)
    wave = np.random.default_rng(2).uniform(-0.4, 0.4, 4 * RATE).astype(np.float32)
    handles = []
    for name, side in (("a.wav", "left"), ("b.wav", "right")):
        (tmp_path / name).write_bytes(encode(wave, RATE, "wav"))
        handles.append(rig.mixer.play(rig.mixer.load(name, stream=True), stereo=True, **{side: 0}))
    rig.render(500)
    rig.mixer.seek(handles[0], 0.1)  # Its head is decoded, so it is ready at once.
    rig.mixer.seek(handles[1], 3.0)
    backend = rig.mixer.backend
    catch_up, backend.catch_up = backend.catch_up, lambda: True
    assert not rig.render(1500)[300:].any()
    backend.catch_up = catch_up
    rig.render(1000)
    assert [rig.mixer.tell(handle) for handle in handles] == pytest.approx([0.1 + 1000 / RATE, 3 + 1000 / RATE])
