"""Each tuned body against its numpy one. They run as Python here, where every index is checked."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Zone
from ecs_audio_backends import kernels
from ecs_audio_backends.allocation import build_bus
from ecs_audio_backends.engine.audio import render
from ecs_audio_backends.engine.audio.buses.effects import lines
from ecs_audio_backends.engine.audio.mix import (
    blocks,
    mixing,
    resampling,
    runs,
    tuned_blocks,
    tuned_filter,
    tuned_mixing,
)
from ecs_audio_backends.engine.dialect import TUNED
from ecs_audio_backends.engine.rows.common import ONE
from ecs_audio_backends.engine.rows.resampling import MAX_TAPS
from ecs_audio_backends.engine.rows.sources import SampleSource
from ecs_audio_backends.engine.shared.storage import stitch


def noise(random, *shape):
    return random.uniform(-1, 1, shape).astype(np.float32)


def interleaving(width, channels):
    def arguments(random, frames):
        bus = build_bus(width)
        bus.samples[:] = noise(random, len(bus.samples))
        return np.ones(frames * channels, np.float32), bus, frames, noise(random, width * channels), 1.0

    return arguments


def filtering(sides, slope):
    def arguments(random, frames):
        return noise(random, 4 * sides * frames), noise(random, 4 * sides * frames), sides, 0.3, slope, noise(random, 2)

    return arguments


def band_limiting(sides, sinc):
    def arguments(random, frames):
        channels = noise(random, sides, 500)
        return noise(random, 4 * sides * frames), *channels, 12345, ONE * 7 // 5, sinc

    return arguments


VOICE_SINCS = [kernels.voice_filters()[index].sinc for index in (0, 6)]
CASES = [
    (blocks.scale, lambda random, frames: (noise(random, frames), 0.5, -0.01)),
    (blocks.add, lambda random, frames: (noise(random, frames + 3), noise(random, frames), 0.5, 0.01)),
    (blocks.butterfly, lambda random, frames: (noise(random, 4 * frames), noise(random, 4 * frames))),
    (blocks.peak, lambda random, frames: (noise(random, frames),)),
    (blocks.peak, lambda random, frames: (np.append(noise(random, frames), np.float32("nan")),)),
    (blocks.energy, lambda random, frames: (noise(random, frames),)),
    (blocks.convolve, lambda random, frames: (noise(random, 32), noise(random, 31 + frames), noise(random, frames))),
    (blocks.interleave, interleaving(2, 2)),
    (blocks.interleave, interleaving(6, 4)),
    *((resampling.resample_sinc, band_limiting(1, sinc)) for sinc in (*VOICE_SINCS, kernels.device_sinc(1.4))),
    *((resampling.resample_sinc_pair, band_limiting(2, sinc)) for sinc in VOICE_SINCS),
    (resampling.prefilter, lambda random, frames: tuple(noise(random, n) for n in (15 + frames, 99, 20, 0))),
    (
        resampling.decimate,
        lambda random, frames: (noise(random, 7 + frames), noise(random, 1600), 3, noise(random, 12)),
    ),
    *((runs.one_pole, filtering(sides, slope)) for sides in (1, 2) for slope in (0.0, -0.001)),
    (lines.copy_flushed, lambda random, frames: (noise(random, frames + 3), noise(random, frames) ** 99)),
]


@pytest.mark.parametrize("loop", [(0, 1), (2, 5), (3, 40)])
@pytest.mark.parametrize("channels", [1, 2])
def test_stitching_unrolls_a_loop_between_two_silences(loop, channels):
    clip, (start, end) = noise(np.random.default_rng(0), 50, channels), loop
    source = SampleSource(samples=clip.ravel(), channels=channels, wrap_start=start, wrap_end=end)
    unrolled = np.concatenate([clip[:start], np.resize(clip[start:end], (100 - start, channels))])
    target = np.ones((120, channels), np.float32)
    stitch(target.ravel(), source, -7, 100)
    assert (target == np.pad(unrolled, ((7, 13), (0, 0)))).all()


def test_no_filter_reaches_further_than_streams_allow_for():
    assert max(design.reach for design in kernels.voice_filters()) <= MAX_TAPS


def test_every_leaf_is_compared():
    assert TUNED.keys() == {leaf for leaf, _ in CASES} | {mixing.mix} and TUNED[blocks.add] is tuned_blocks.add


@pytest.mark.parametrize("frames", [1, 8, 62])
@pytest.mark.parametrize(("leaf", "make"), CASES, ids=[leaf.__name__ for leaf, _ in CASES])
def test_a_tuned_leaf_agrees_with_its_numpy_body(leaf, make, frames):
    plain, tuned = (make(np.random.default_rng(frames), frames) for _ in range(2))
    assert_allclose(TUNED[leaf](*tuned) or 0, leaf(*plain) or 0, rtol=1e-5)
    for ours, theirs in zip(tuned, plain, strict=True):
        if isinstance(ours, np.ndarray):
            assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("config", [{}, {"quality": "high"}, {"hrtf": True}], ids=str)
def test_the_tuned_mix_agrees_with_the_numpy_one(make_rig, monkeypatch, config):
    def scene():
        rig, random = make_rig(compiled=False, **config), np.random.default_rng(0)
        clips = [rig.add(str(shape), noise(random, *shape)) for shape in [(3000,), (3000, 2), (21,), (21, 2)]]
        for index in range(24):
            options = {"pitch": random.choice([1, 1.3, 5.1]), "occlusion": random.choice([0, 0, 0.5]), "x": index % 3}
            at, fade_in = random.choice([0, 0, 13]) / 48_000, random.choice([0, 0, 0, 0.002])
            rig.mixer.play(
                clips[index % 4],
                loop=True,
                spatial=index % 3 == 1,
                at=at,
                fade_in=fade_in,
                group=f"{index % 2}",
                **options,
            )
        return np.concatenate([rig.render(frames) for frames in (37, 64, 64)])

    expected = scene()
    monkeypatch.setattr(render, "mix", tuned_mixing.mix)
    assert_allclose(scene(), expected, atol=1e-5)


@pytest.mark.parametrize("moves", [False, True])
def test_pitched_voices_that_are_resampled_as_they_are_added_agree_with_the_numpy_mix(make_rig, monkeypatch, moves):
    def scene():
        rig, random = make_rig(compiled=False), np.random.default_rng(0)
        clip = rig.add("noise", noise(random, 3000))
        handles = [
            rig.mixer.play(clip, pitch=random.uniform(0.3, 3), x=index - 4, z=1, send=float(index < 4))
            for index in range(13)
        ]
        rig.mixer.zones = [Zone(radius=100)]  # The four voices that send to it need signals of their own.
        rig.render(16)
        for handle in handles[::2] * moves:
            rig.mixer.set_position(handle, *random.uniform(-3, 3, 3))
        return rig.render(64, block=32)

    expected, batches, add = scene(), [], tuned_mixing.add_cubic_batch
    monkeypatch.setattr(render, "mix", tuned_mixing.mix)
    monkeypatch.setattr(tuned_mixing, "add_cubic_batch", lambda *arguments: batches.append(add(*arguments)))
    assert_allclose(scene(), expected, atol=1e-5)
    assert len(batches) == 4


@pytest.mark.parametrize("body", [mixing.mix, tuned_mixing.mix], ids=["numpy", "tuned"])
def test_runs_add_the_mean_of_their_sides_to_their_groups_send(make_rig, monkeypatch, body):
    rig, random, heard = make_rig(compiled=False), np.random.default_rng(0), []
    clips = [noise(random, 100, 1 + index % 2) for index in range(7)]
    for index, clip in enumerate(clips):
        rig.mixer.play(rig.add(str(index), clip), gain=0.1)

    def mix_with_sends(engine, frames):
        for run in engine.runs[: engine.run_count]:
            state = run.state
            state.sends = 1
            state.ramping = state.index > 3
            state.room_send.plane = 2
            state.room_send.gain = 0.1 * state.index
            state.room_send.slope = 0.001 * state.index
        body(engine, frames)
        group = engine.runs[0].state.group
        heard.append((blocks.plane(group.sends, 2, frames).copy(), group.planes.width))
        group.sends.samples[:] = 0

    monkeypatch.setattr(render, "mix", mix_with_sends)
    rig.render(37)
    rig.render(91)
    gains = [0.1 * index + 0.001 * index * (index > 3) * np.arange(100) for index in range(7)]
    expected = sum(clip.mean(axis=1) * gain for clip, gain in zip(clips, gains, strict=True))
    assert_allclose(np.concatenate([samples for samples, _ in heard]), np.pad(expected, (0, 28)), atol=1e-6)
    assert [width for _, width in heard] == [5, 5]


@pytest.mark.parametrize("body", [runs.one_pole, tuned_filter.one_pole], ids=["numpy", "tuned"])
@pytest.mark.parametrize(("coefficient", "slope"), [(0.001, 0.0), (0.1, 0.0), (0.1, 0.9 / 256), (1.0, -0.99 / 256)])
@pytest.mark.parametrize("sides", [1, 2])
def test_the_one_pole_follows_its_recurrence_in_place(body, coefficient, slope, sides):
    random = np.random.default_rng(sides)
    signal, last = noise(random, 256, sides), noise(random, 2)
    expected, output = [], last[:sides].astype(float)
    for index, frame in enumerate(signal):
        output = output + (coefficient + slope * index) * (frame - output)
        expected.append(output)
    body(signal.ravel(), signal.ravel(), sides, coefficient, slope, last)
    assert_allclose(signal, expected, atol=5e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_of_filtered_voices_sounds_the_same_in_blocks_of_any_size(make_rig, seed):
    def scene(compiled, blocks):
        rig, random = make_rig(compiled, max_voices=150), np.random.default_rng(seed)
        clips = [rig.add(str(shape), noise(random, *shape)) for shape in [(900,), (700, 2), (50,), (50, 2)]]
        for index in range(150):
            options = {"pitch": random.choice([1, 0.7, 2.3]), "occlusion": random.choice([0, 0.3, 1]), "x": 1}
            options |= {"loop": index % 5 > 0, "spatial": index % 3 == 1, "at": random.integers(300) / 48_000}
            rig.mixer.play(clips[random.integers(4)], gain=0.05, group=f"{random.integers(3)}", **options)
        return np.concatenate([rig.render(frames) for frames in blocks])

    cuts = np.random.default_rng(seed).choice(np.arange(1, 1024), 25, replace=False)
    whole = scene(True, [1024])
    assert np.abs(whole).max() > 0.1
    assert_allclose(scene(True, np.diff([0, *sorted(cuts), 1024]).tolist()), whole, atol=1e-6)
    assert_allclose(scene(False, [1024]), whole, atol=1e-6)
