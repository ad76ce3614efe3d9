"""The PortAudio backend over a fake provider."""

import gc
import itertools
import logging
import sys
import threading
import time
import weakref

import numpy as np
import pytest

from ecs_audio import (
    Audio,
    Device,
    DeviceError,
    NullBackend,
    OfflineBackend,
    PortAudioBackend,
    open_microphone,
    playback_devices,
    recording_devices,
)
from ecs_audio_backends.device import connection, host, output_connection
from ecs_audio_backends.device.heard import HeardClock
from ecs_audio_backends.engine.audio import serve
from ecs_audio_backends.routing import playback_matrix
from tests.support.games import impurity, sounding, tone
from tests.support.soundcard import wait_until

STEEPEST = 0.5 * 2 * np.pi / 48 * 1.05  # The tone's own largest step, and a little for a ramp.


def humming(**config):
    mixer = Audio(**config)
    handle = mixer.play(tone(mixer), loop=True, fade_in=0.01)
    mixer.update()
    return mixer, handle


def hear(mixer, device, frames=4800):
    """The next frames that the mixer puts out on the device."""

    def in_use():
        ours = [stream for stream in list(device.streams) if stream.client.controller is mixer.backend.controller]
        return [stream for stream in ours if stream.client.context.open]

    wait_until(in_use, step=mixer.update)
    [stream] = in_use()
    first = len(stream.samples()) + stream.settings.frequency // 30
    wait_until(lambda: len(stream.samples()) >= first + frames, step=mixer.update)
    return stream.samples()[first : first + frames]


def reach(mixer, state):
    wait_until(lambda: mixer.output.status().state == state, step=mixer.update)
    return mixer.output.status()


def largest_step(stream):
    return np.abs(np.diff(stream.samples()[:, 0], prepend=0, append=0)).max()


@pytest.mark.parametrize(
    "arguments", [{"block": -1}, {"block": 2.5}, {"block": True}, {"latency": float("nan")}, {"latency": "low"}]
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        PortAudioBackend(**arguments)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_sound_is_in_the_very_next_block(provider, compiled):
    speakers = provider.plug("speakers")
    speakers.by_hand = True
    with Audio(backend=PortAudioBackend(compiled=compiled)) as mixer:
        mixer.play(mixer.load_samples("step", np.full(500, 0.25), 48000))
        mixer.update()
        block = speakers.stream.call_back()
    assert block.any(axis=1).argmax() <= 64
    assert (block[64:] == 0.25).all()


@pytest.mark.parametrize(
    ("traits", "rate", "channels"),
    [
        ({"rates": [44100]}, 44100, 2),
        ({"rates": [96000], "channels": 1}, 96000, 1),
        ({"rates": [16000], "channels": 10, "counts": [10]}, 16000, 10),
    ],
)
def test_a_device_that_refuses_our_format_plays_at_the_right_pitch(provider, traits, rate, channels):
    device = provider.plug("fussy", **traits)
    mixer, _ = humming()
    heard = hear(mixer, device)
    assert mixer.output.status().frequency == rate
    assert heard.shape[1] == channels
    assert heard[:, 0].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert impurity(heard[:, 0], 1000, rate) < 1e-4
    assert not heard[:, 2:].any()


def test_a_device_that_refuses_every_format_is_reported(provider):
    provider.plug("odd", channels=4, counts=[3])
    assert "invalid number of channels" in Audio().output.status().last_error


def test_surround_is_reordered_for_alsa_and_folded_for_fewer_speakers():
    assert playback_matrix(6, 6, alsa_order=True).argmax(axis=1).tolist() == [0, 1, 4, 5, 2, 3]
    assert (playback_matrix(8, 8, alsa_order=False) == np.eye(8)).all()
    half = np.sqrt(0.5)
    assert playback_matrix(8, 2, False)[0] == pytest.approx([1, 0, half, 0, half, 0, half, 0])
    assert playback_matrix(8, 6, False)[4].tolist() == [0, 0, 0, 0, 1, 0, 1, 0]
    assert playback_matrix(1, 2, False).tolist() == [[0.5, 0.5], [0.5, 0.5]]


def test_listing_is_fresh_and_disturbs_nothing(provider):
    speakers = provider.plug("speakers")
    provider.plug("mic", "input", channels=1)
    mixer, _ = humming()
    provider.plug("headset", rates=[44100])
    assert playback_devices() == [Device(1, "speakers", 48000, 2, True), Device(2, "headset", 44100, 2, False)]
    assert recording_devices() == [Device(1, "mic", 48000, 1, True)]
    provider.attached.remove(speakers)  # As when we hold it exclusively.
    assert {device.name for device in playback_devices()} == {"speakers", "headset"}
    assert (provider.restarts, mixer.output.status().reopens) == (0, 0)


def test_with_no_helper_process_listing_restarts_and_the_mixer_plays_on(provider):
    provider.can_survey = False
    speakers = provider.plug("speakers")
    mixer, handle = humming(reconnect=False)
    provider.plug("headset")
    assert [device.name for device in playback_devices()] == ["speakers", "headset"]
    assert impurity(hear(mixer, speakers)[:, 0]) < 1e-4
    assert mixer.playing(handle) and mixer.output.status().faults == 0


def test_an_id_means_what_it_did_in_the_last_listing(provider):
    provider.plug("speakers"), provider.plug("headset")
    assert Audio(device=2).output.status().device == "headset"
    provider.plug("television", default=True)
    assert Audio(device=np.int64(2)).output.status().device == "headset"
    assert Audio(device=0).output.status().device == "television"


@pytest.mark.parametrize("device", ["tuba", 3, -1])
def test_an_unknown_device_lists_those_that_exist(provider, device):
    speakers, _ = provider.plug("speakers"), provider.plug("headset")
    with pytest.raises(DeviceError, match="1: 'speakers', 2: 'headset'"):
        Audio(device=device)
    mixer, _ = humming()
    with pytest.raises(DeviceError, match="1: 'speakers', 2: 'headset'"):
        mixer.output.switch(device)
    assert hear(mixer, speakers).any() and len(speakers.streams) == 1


@pytest.mark.parametrize("device", [1.5, True, "", b"speakers"])
def test_switch_refuses_what_is_no_device(provider, device):
    with pytest.raises(ValueError, match="device"):
        Audio().output.switch(device)


@pytest.mark.parametrize("rates", [(), (96000,), (44100,)])
@pytest.mark.timing
def test_switching_and_destroying_never_click(provider, rates):
    speakers, headset = provider.plug("speakers", rates=rates), provider.plug("headset", rates=rates)
    mixer, handle = humming()
    hear(mixer, speakers)
    mixer.output.switch("headset")
    mixer.output.switch("headset")
    status = mixer.output.status()
    assert (status.state, status.device, status.changes, status.reopens, status.faults) == (
        "playing",
        "headset",
        1,
        1,
        0,
    )
    assert hear(mixer, headset).any() and mixer.playing(handle)
    mixer.destroy()
    for device in (speakers, headset):
        wait_until(lambda: device.stream.closed)  # noqa: B023
        rate = device.stream.settings.frequency
        assert largest_step(device.stream) < STEEPEST * 48000 / rate
        assert np.abs(sounding(device.stream.samples())[-8:]).max() < 0.02
    assert mixer.output.status().state == "closed"
    with pytest.raises(DeviceError, match="destroyed"):
        mixer.output.switch(None)


def test_a_new_device_opens_where_aborting_a_running_stream_would_deadlock(provider, compiled):
    speakers, source = provider.plug("speakers"), provider.plug("mic", "input")
    speakers.abort_deadlocks = source.abort_deadlocks = True
    mixer, _ = humming(backend=PortAudioBackend(compiled=compiled))
    with open_microphone(compiled=compiled):
        headset = provider.plug("headset")
        mixer.output.switch("headset")
    assert hear(mixer, headset).any() and speakers.streams[0].closed and source.streams[0].closed


def test_a_mixer_switches_away_from_a_device_whose_latency_outlasts_the_wait_for_a_close(provider, monkeypatch):
    monkeypatch.setattr(host, "_CLOSE_SECONDS", 0.5)
    provider.plug("wireless").latency = 1.0
    mixer, _ = humming()
    headset = provider.plug("headset")
    mixer.output.switch("headset")
    assert hear(mixer, headset).any() and provider.restarts == 1


def test_switching_to_a_new_default_spares_other_mixers_and_microphones(provider):
    provider.tells_default = False
    speakers, source = provider.plug("speakers"), provider.plug("mic", "input")
    (mixer, _), (other, handle), microphone = humming(), humming(device="speakers"), open_microphone()
    headset = provider.plug("headset", default=True)
    provider.plug("headset", "input", default=True)
    mixer.output.switch(None)
    assert hear(mixer, headset).any() and provider.restarts == 1
    wait_until(lambda: other.output.status().reopens and len(source.streams) == 2, step=other.update)
    microphone.read()
    wait_until(lambda: microphone.available_frames > 2000)
    assert microphone.failure is None and microphone.peak().hz == pytest.approx(1000, abs=1)
    assert hear(other, speakers).any() and other.playing(handle) and other.output.status().faults == 0


@pytest.mark.parametrize("can_survey", [True, False])
@pytest.mark.parametrize("attached_later", [True, False])
@pytest.mark.timing
def test_a_mixer_on_the_default_follows_it_with_no_click(provider, can_survey, attached_later):
    provider.can_survey = can_survey
    speakers = provider.plug("speakers")
    headset = None if attached_later else provider.plug("headset")
    (mixer, handle), (chosen, _) = humming(), humming(device="speakers")
    headset = headset or provider.plug("headset")
    for changes, device in enumerate([headset, speakers], 1):
        provider.make_default(device)
        wait_until(lambda: mixer.output.status().device == device.name, step=mixer.update)  # noqa: B023
        assert impurity(hear(mixer, device)[:, 0]) < 1e-4
        status = mixer.output.status()
        assert (status.state, status.changes, status.faults) == ("playing", changes, 0) and mixer.playing(handle)
    assert hear(chosen, speakers).any() and chosen.output.status().changes == 0
    mixer.destroy()
    wait_until(lambda: all(stream.closed for stream in headset.streams))
    assert max(map(largest_step, headset.streams)) < STEEPEST


@pytest.mark.parametrize("can_survey", [True, False])
def test_one_restart_serves_every_mixer_that_follows(provider, can_survey):
    provider.can_survey = can_survey
    provider.plug("speakers")
    mixers = [humming()[0] for _ in range(3)]
    headset = provider.plug("headset", default=True)
    assert all(hear(mixer, headset).any() for mixer in mixers) and provider.restarts == 1


def test_watching_the_default_starts_no_process_and_ends_with_the_mixer(provider):
    provider.plug("speakers"), provider.plug("headset")
    askers, ask, before = [], provider.system_default, set(threading.enumerate())
    provider.system_default = lambda kind: askers.append(threading.current_thread()) or ask(kind)
    with Audio() as mixer:
        wait_until(lambda: len(askers) > 5, step=mixer.update)
        [watcher] = [thread for thread in set(threading.enumerate()) - before if "default" in thread.name]
    wait_until(lambda: not watcher.is_alive())
    assert provider.surveys == 0 and threading.current_thread() not in askers


def test_a_switch_starts_and_ends_the_following(provider):
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    (mixer, _), (fixed, _) = humming(), humming(reconnect=False)
    mixer.output.switch("speakers")
    provider.make_default(headset)
    assert hear(mixer, speakers, 9600).any() and not any(each.samples().any() for each in headset.streams)
    provider.make_default(speakers)
    mixer.output.switch(None)
    provider.make_default(headset)
    assert hear(mixer, headset).any() and hear(fixed, speakers).any()


@pytest.mark.parametrize("can_survey", [True, False])
def test_what_opens_after_a_change_of_default_takes_the_new_one(provider, monkeypatch, can_survey):
    monkeypatch.setattr(connection, "FOLLOW_SECONDS", 60)
    provider.can_survey = can_survey
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    provider.plug("webcam", "input")
    (mixer, _), microphone = humming(), open_microphone()
    provider.make_default(headset)
    speakers.stream.active = False
    assert hear(mixer, headset).any()
    provider.plug("television", default=True), provider.plug("boom", "input", default=True)
    assert (microphone.device, open_microphone().device) == ("webcam", "boom")
    assert Audio().output.status().device == "television"


def test_a_new_default_that_is_busy_is_taken_once_it_is_free(provider):
    provider.plug("speakers")
    mixer, handle = humming()
    headset = provider.plug("headset")
    headset.busy = True
    provider.make_default(headset)
    wait_until(lambda: mixer.output.status().failed_opens > 1, step=mixer.update)
    headset.busy = False
    assert hear(mixer, headset).any() and mixer.playing(handle) and provider.restarts == 1


@pytest.fixture
def stick(monkeypatch):
    """Stops the numpy engine's next callback halfway, until the event that is returned is set."""
    monkeypatch.setattr(output_connection, "FENCE_SECONDS", 0.02)
    monkeypatch.setattr(output_connection, "_LONGEST_FADE_SECONDS", 0.02)
    inside, go_on, render = threading.Event(), threading.Event(), serve.render_chunk

    def render_late(*arguments):
        if not inside.is_set():
            inside.set()
            go_on.wait()
        return render(*arguments)

    def stick():
        monkeypatch.setattr(serve, "render_chunk", render_late)
        assert inside.wait(20)
        return go_on

    yield stick
    go_on.set()


@pytest.mark.parametrize("lost", [True, False])
def test_nothing_runs_the_engine_beside_a_stuck_callback(provider, stick, lost):
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    mixer, handle = humming(backend=PortAudioBackend(compiled=False), device="speakers")
    go_on = stick()
    clock = mixer.time
    if lost:
        provider.unplug(speakers)
        wait_until(lambda: mixer.output.status().faults, step=lambda: mixer.update(0))
    mixer.output.switch("headset")
    mixer.update(10.0)
    wait_until(lambda: len(headset.stream.blocks) > 5)
    assert mixer.time == clock and not headset.stream.samples().any()
    go_on.set()
    assert hear(mixer, headset).max() == pytest.approx(0.5, abs=0.001)
    assert mixer.playing(handle) and mixer.time > clock + 10


def test_what_a_stuck_callback_may_read_outlives_destroy(provider, stick):
    provider.plug("speakers")
    mixer, _ = humming(backend=PortAudioBackend(compiled=False))
    go_on, core = stick(), weakref.ref(mixer._core)
    mixer.destroy()
    del mixer
    gc.collect()
    assert core() is not None
    go_on.set()  # The numpy engine raises if it meets freed memory, and would then never be seen to leave.
    wait_until(lambda: core() is None, step=gc.collect)


@pytest.mark.parametrize("lock", ["lock", "_engine_lock"])
def test_time_that_passes_while_the_connection_is_busy_is_not_lost(provider, lock):
    speakers = provider.plug("speakers")
    mixer, _ = humming()
    provider.unplug(speakers)
    reach(mixer, "reconnecting")
    clock, held, release = mixer.time, threading.Event(), threading.Event()

    def hold():
        with getattr(mixer.backend._connection, lock):
            held.set()
            release.wait()

    holder = threading.Thread(target=hold)
    holder.start()
    held.wait()
    mixer.update(0.25), mixer.update(0.5)
    release.set()
    holder.join()
    mixer.update(0.125)
    assert mixer.time == pytest.approx(clock + 0.875)


@pytest.mark.parametrize("backend", [PortAudioBackend, OfflineBackend, NullBackend])
@pytest.mark.parametrize("name", ["latency", "compiled", "volume"])
def test_a_backend_refuses_a_write_that_would_do_nothing(backend, name):
    with pytest.raises(AttributeError):
        setattr(backend(), name, 1)


def test_a_device_that_fails_to_come_back_after_a_restart_is_lost(provider):
    speakers = provider.plug("speakers")
    mixer, _ = humming(reconnect=False)
    speakers.busy = True
    provider.plug("headset")
    assert Audio(device="headset").available
    assert "unavailable" in reach(mixer, "failed").last_error


def test_a_busy_device_restarts_portaudio_only_once(provider):
    provider.plug("speakers").busy = True
    mixer = Audio()
    wait_until(lambda: mixer.output.status().failed_opens > 3, step=mixer.update)
    assert provider.restarts == 1


def test_after_a_loss_loops_go_on_and_one_shots_from_the_gap_are_gone(provider):
    speakers = provider.plug("speakers")
    mixer, loop = humming()
    provider.unplug(speakers)
    assert reach(mixer, "reconnecting").faults == 1
    assert not mixer.available and "speakers" in mixer.failure_reason
    clock, shot = mixer.time, mixer.play(mixer.load_samples("shot", np.ones(4800), 48000))
    assert shot
    mixer.update(0.25)
    assert mixer.time == pytest.approx(clock + 0.25) and not mixer.playing(shot)
    wait_until(lambda: mixer.output.status().failed_opens, step=mixer.update)

    headset = provider.plug("headset")
    status = reach(mixer, "playing")
    assert (status.device, status.faults, status.changes, status.reopens) == ("headset", 1, 1, 1)
    assert mixer.failure_reason is None and mixer.playing(loop)
    assert impurity(hear(mixer, headset)[:, 0]) < 1e-4
    mixer.destroy()
    assert largest_step(headset.stream) < STEEPEST


def test_a_chosen_device_is_waited_for_and_no_other_taken(provider):
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    mixer, _ = humming(device="headset")
    provider.unplug(headset)
    wait_until(lambda: mixer.output.status().failed_opens > 2, step=mixer.update)
    assert hear(mixer, provider.plug("headset")).any() and not speakers.streams


def test_changes_made_in_a_gap_never_fill_the_queue(provider):
    speakers = provider.plug("speakers")
    mixer, handle = humming()
    provider.unplug(speakers)
    wait_until(lambda: mixer.output.status().failed_opens, step=mixer.update)
    for step in range(1001):
        mixer.set_gain(handle, step / 2000)
        mixer.flush()
    assert mixer.backend.controller.sent > 900
    assert hear(mixer, provider.plug("headset")).max() == pytest.approx(0.25, abs=0.001)


def test_without_reconnect_a_loss_is_final(provider):
    speakers = provider.plug("speakers")
    mixer, handle = humming(reconnect=False)
    speakers.stream.active = False
    reach(mixer, "failed")
    assert "stopped" in mixer.failure_reason and not mixer.playing(handle)
    assert mixer.play("tone") == 0 and mixer.last_refusal == "no_device"
    with pytest.raises(DeviceError, match="final"):
        mixer.output.switch(None)
    time.sleep(0.3)
    assert len(speakers.streams) == 1 and speakers.stream.closed


def test_a_stalled_stream_is_fenced_off_and_what_it_missed_is_skipped(provider):
    speakers = provider.plug("speakers")
    mixer = Audio()
    speakers.by_hand = True
    time.sleep(0.05)
    stalled, shot = speakers.stream, mixer.play(mixer.load_samples("shot", np.ones(4800), 48000))
    wait_until(lambda: len(speakers.streams) == 2, step=lambda: mixer.update(0))
    speakers.by_hand = False
    assert not hear(mixer, speakers).any() and not speakers.stream.samples().any() and not mixer.playing(shot)
    assert "stalled" in mixer.output.status().last_error
    mixer.play(tone(mixer), loop=True)
    hear(mixer, speakers)
    assert not stalled.call_back().any()


def test_a_frozen_device_holds_up_neither_destroy_nor_exit(provider):
    speakers = provider.plug("speakers")
    mixer, _ = humming()
    speakers.awake.clear()
    mixer.destroy()
    clock = mixer.time
    provider.host.shut_down()
    assert provider.left and not speakers.stream.closed
    speakers.awake.set()
    assert not speakers.stream.call_back().any() and mixer.time == clock
    wait_until(lambda: speakers.stream.closed)


def test_a_stream_that_opens_too_late_is_closed(provider, monkeypatch):
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    mixer, _ = humming()
    monkeypatch.setattr(host, "ANSWER_SECONDS", 0.1)
    headset.awake.clear()
    with pytest.raises(DeviceError, match="does not answer"):
        mixer.output.switch("headset")
    headset.awake.set()
    wait_until(lambda: headset.streams and headset.stream.closed)
    assert hear(mixer, speakers).any() and not headset.stream.samples().any()


def test_destroy_after_the_exit_hook_is_harmless(provider):
    speakers = provider.plug("speakers")
    mixer, _ = humming()
    hear(mixer, speakers)
    provider.host.shut_down()
    wait_until(lambda: speakers.stream.closed)
    assert largest_step(speakers.stream) < STEEPEST
    mixer.destroy()
    assert not Audio().available and len(speakers.streams) == 1


def test_a_forgotten_mixer_closes_from_any_thread(provider):
    speakers = provider.plug("speakers")
    cycle = [humming()]
    cycle.append(cycle)
    del cycle

    def collect():
        collector = threading.Thread(target=gc.collect)
        collector.start()
        collector.join()

    # A collection does nothing while another thread is in the middle of one.
    wait_until(lambda: speakers.stream.closed, step=collect)


def test_glitches_add_up_over_streams(provider):
    speakers, headset = provider.plug("speakers"), provider.plug("headset")
    mixer, _ = humming()
    speakers.stream.flags += [4, 8, 4]  # Two underflows and an overflow.
    hear(mixer, speakers)
    mixer.output.switch("headset")
    headset.stream.flags.append(4)
    hear(mixer, headset)
    assert mixer.output.status().glitches == 3


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(("rate", "block"), [(48000, 256), (44100, 2048)])
@pytest.mark.parametrize(("flags_underflows", "expected"), [(False, [0, 0, 0, 0, 1, 1, 2, 2]), (True, [0] * 8)])
def test_an_empty_buffer_is_a_glitch_where_no_flag_tells(provider, compiled, rate, block, flags_underflows, expected):
    device = provider.plug("speakers", rates=[rate], flags_underflows=flags_underflows)
    device.by_hand = True
    counts, now, drained_at = [], 100.0, 100.0
    with Audio(backend=PortAudioBackend(block, compiled=compiled)) as mixer:
        # When each block is asked for, against the time at which the buffer would run out; and what it holds then.
        for early, held in [(0, 0), (4, 4), (2, 2), (0.1, 1), (0.1, 0), (3, 3), (-100, 10), (5, 5)]:
            now = drained_at - early / 1000
            device.stream.call_back(now + held / 1000, now)
            drained_at = now + held / 1000 + block / rate
            counts.append(mixer.output.status().glitches)
    assert counts == expected


@pytest.mark.parametrize(("installed", "advice"), [(False, "install"), (True, "plug one in")])
def test_with_nothing_to_play_on_the_mixer_is_silent_and_warns_once(provider, caplog, installed, advice):
    provider.installed = installed
    mixer, handle = humming(device="headset")
    time.sleep(0.3)
    mixer.update()
    assert (handle, mixer.last_refusal, mixer.available, mixer.failure_reason) == (0, "no_device", False, None)
    [warning] = [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert advice in warning.getMessage()
    assert mixer.output.status().state == "silent" and playback_devices() == []


@pytest.mark.parametrize("can_survey", [True, False])
def test_music_starts_when_a_device_appears(provider, can_survey):
    provider.can_survey = can_survey
    mixer = Audio()
    assert mixer.music.play(tone(mixer), fade=0) == 0
    speakers = provider.plug("speakers")
    status = reach(mixer, "playing")
    assert (status.faults, status.changes, status.reopens) == (0, 0, 1)
    assert hear(mixer, speakers).max() == pytest.approx(0.5, abs=0.001)


def test_heard_time_never_runs_backwards_through_a_loss(provider):
    speakers = provider.plug("speakers")
    mixer, readings = Audio(), []

    def frame():
        mixer.update()
        readings.append(mixer.heard_time)
        assert readings[-1] <= mixer.time

    wait_until(lambda: mixer.heard_time > 0.2, step=frame)
    provider.unplug(speakers)
    wait_until(lambda: not mixer.available and mixer.heard_time > 0.4, step=frame)
    provider.plug("speakers")
    wait_until(lambda: mixer.available and mixer.heard_time > 0.8, step=frame)
    assert (np.diff(readings) >= 0).all()


@pytest.mark.parametrize("reported", [100.03, float("nan"), -5e8])
def test_the_heard_clock_is_smooth_whether_or_not_the_device_tells_the_time(reported):
    clock = HeardClock(48000)
    wall = np.cumsum(np.random.default_rng(0).uniform(0.001, 0.04, 500))
    heard = [clock.read(100 + t, int(t * 48000 // 256 + 1) * 256, 0.03, reported) / 48000 for t in wall]
    error = (heard - (wall - 0.03))[wall > 1]
    assert np.ptp(error) < 0.002
    assert np.abs(error).max() < (1e-6 if reported > 0 else 256 / 48000)


def test_a_flood_of_calls_while_the_device_is_gone_leaves_the_last_word(provider):
    device = provider.plug("Speakers")
    mixer, handle = humming()
    with mixer:
        provider.unplug(device)
        reach(mixer, "reconnecting")
        for index in range(25_000):
            mixer.set_gain(handle, index % 7)
            mixer.stop(mixer.play(mixer.clips()[-1], loop=True))
            mixer.flush()
            if index == 5_000:
                blocks = sys.getallocatedblocks()
        assert sys.getallocatedblocks() < blocks + 5_000
        mixer.set_gain(handle, 0.5)
        heard = hear(mixer, provider.plug("Speakers"))
        assert mixer.sounding() == 1 and np.abs(heard).max() == pytest.approx(0.25, rel=1e-3)


def test_surround_folded_to_stereo_is_limited_rather_than_clipped(provider):
    device = provider.plug("Speakers", counts=(2,))
    with Audio(channels=6) as mixer:
        mixer.play(tone(mixer), loop=True, spatial=True, gain=50)
        heard = hear(mixer, device)[:, 0]
    assert heard.max() > 0.7 and impurity(heard, 1000, 48000) < 1e-3


@pytest.mark.parametrize(("job", "step"), [("default device", 1), ("default device", 2), ("reconnect", 1)])
def test_a_finalizer_may_close_a_mixer_at_any_step_of_a_background_thread(provider, monkeypatch, job, step):
    """A collection can run wherever a thread allocates, and so inside `threading`'s own locks and handshakes."""
    speakers, closed, first = provider.plug("speakers"), threading.Event(), threading.Lock()
    name, steps = f"ecs-audio {job}", itertools.count(1)
    start, wait, backend = threading.Thread.start, threading.Condition.wait, PortAudioBackend()

    def close_once():
        if first.acquire(blocking=False):
            backend.close()
            closed.set()

    def start_and_wait_for_a_collection(thread):
        if thread.name == name == "ecs-audio reconnect":
            start(threading.Thread(target=close_once, daemon=True))
            assert closed.wait(5)
        start(thread)

    def collect_and_wait(condition, timeout=None):
        if threading.current_thread().name == name and backend.state == "playing" and next(steps) == step:
            close_once()
        return wait(condition, timeout)

    monkeypatch.setattr(threading.Thread, "start", start_and_wait_for_a_collection)
    monkeypatch.setattr(threading.Condition, "wait", collect_and_wait)
    with Audio(backend=backend):
        speakers.stream.active = name != "ecs-audio reconnect"
        assert closed.wait(4)
