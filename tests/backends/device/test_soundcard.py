"""The real thing: PortAudio, in a child process, on a private PulseAudio server."""

import numpy as np
import pytest

from tests.backends.device import games as more_games
from tests.support import games
from tests.support.games import impurity, sounding
from tests.support.rig import but_for_underruns
from tests.support.soundcard import RATE, wait_until

pytestmark = pytest.mark.device


def assert_tone_is_heard(card):
    recorder = card.record()
    wait_until(lambda: np.abs(recorder.samples()).max() > 0.49)
    recorder.stop()


def test_sounddevices_private_constructor_takes_a_c_callback(card):
    recorder = card.record()
    assert card.launch(more_games.raw_callback).result() == [[128, 1234], True]
    assert (recorder.stop() == [0.25, -0.5]).all(axis=1).sum() > 4800


@pytest.mark.parametrize(("voices", "seconds", "load", "compiled"), [(256, 20, "holding", True), (4, 2, "idle", False)])
@pytest.mark.timing
def test_pitched_voices_play_with_no_gap(card, voices, seconds, load, compiled):
    recorder = card.record()
    # Less buffering than the GIL is held for, but enough for a virtual machine's own pauses.
    result = card.launch(games.pitched_voices, voices, seconds, load, compiled, 0.08 if compiled else 0.2).result()
    heard = sounding(recorder.stop(), trim=1000)[:, 0]
    assert (result["underflows"], result["faults"], result["voices"]) == (0, 0, voices)
    assert len(heard) > (seconds - 0.2) * RATE and heard.max() == pytest.approx(0.5, abs=0.01)
    assert impurity(heard) < 1e-3


@pytest.mark.timing
def test_streams_never_starve_beside_a_busy_game(card):
    path = str(card.home / "music.ogg")
    games.write_vorbis(path, 30)
    result = card.launch(games.streamed_voices, path, 32, 12).result()
    assert (result["starvations"], result["voices"]) == (0, 32) and result["delivered"] > 0.9


def test_a_world_plays_on_through_restarts_and_a_freeze(card):
    game = card.launch(games.playing_world)
    first = game.hear()
    for count, (lose, restore) in enumerate([(card.stop, card.start)] * 3 + [(card.freeze, card.thaw)], 1):
        lose()
        assert game.hear()["state"] == "reconnecting"
        restore()
        report = game.hear()
        assert (report["state"], report["faults"], report["reopens"]) == ("playing", count, count)
        assert report["voice"] == first["voice"] > 0
        assert_tone_is_heard(card)
    game.tell()
    game.wait()


@pytest.mark.parametrize(("destroy", "compiled"), [(True, True), (False, True), (False, False)])
def test_a_frozen_server_does_not_hold_up_the_exit(card, destroy, compiled):
    game = card.launch(games.leave_when_told, destroy, compiled)
    game.hear()
    card.freeze()
    game.tell()
    game.result()
    assert but_for_underruns(game.stderr) == ""


@pytest.mark.parametrize(("leaves", "ends"), [(False, 1), (True, 0)])
def test_portaudio_is_left_running_though_python_runs_the_unregistered_exit_hook(card, leaves, ends):
    assert card.launch(more_games.ends_by_the_exit_hook, leaves).result() == ends


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("destroy", [True, False])
def test_exit_during_a_streamed_loop_is_clean(card, destroy, compiled):
    path = str(card.home / "music.ogg")
    games.write_vorbis(path, 3)
    for _ in range(5):
        game = card.launch(more_games.streamed_loop, path, destroy, compiled)
        game.result()
        assert but_for_underruns(game.stderr) == ""


@pytest.mark.timing
def test_a_forked_child_leaves_the_parents_streams_alone(card):
    recorder = card.record()
    assert card.launch(more_games.forking).result() == [0, 0, None]
    assert impurity(sounding(recorder.stop(), trim=1000)[:, 0]) < 1e-3


def test_music_starts_when_the_server_does(make_card):
    with make_card() as card:
        game = card.launch(more_games.early_music)
        assert game.hear() == [0, "silent"]
        card.start()
        assert_tone_is_heard(card)
        game.tell()
        game.result()
        assert but_for_underruns(game.stderr).count("\n") == 1 and "plug one in" in game.stderr


def test_with_no_portaudio_the_mixer_says_what_to_install(card):
    game = card.launch(more_games.no_portaudio)
    assert game.result() == [False, None, "no_device"]
    assert but_for_underruns(game.stderr).count("\n") == 1 and "install" in game.stderr


def test_other_backends_never_touch_portaudio(card):
    assert card.launch(more_games.no_devices_wanted).result() == []


@pytest.mark.timing
def test_a_switch_moves_the_sound_with_no_click(card):
    card.add_sink()
    recorders = card.record(), card.record("second")
    assert card.launch(more_games.switching).result() == "second"
    for recorder in recorders:
        heard = recorder.stop()[:, 0]
        assert heard.max() > 0.49 and np.abs(np.diff(heard)).max() < 0.07


def test_surround_reaches_the_right_speaker(make_card):
    with make_card(channels=6) as card:
        card.start()
        recorder = card.record()
        card.launch(more_games.behind_on_the_left).result()
        assert np.abs(recorder.stop()).max(axis=0).argmax() == 4


@pytest.mark.timing
def test_heard_time_is_a_straight_line_under_a_jittering_game(card):
    heard = card.launch(games.heard_times, 3).result()
    assert not heard["backwards"] and heard["deviation"] < 0.002
    assert heard["slope"] == pytest.approx(1, abs=0.01) and 0.01 < heard["behind"] < 0.2


@pytest.mark.parametrize(("frequency", "channels"), [(16000, 1), (48000, 2)])
@pytest.mark.timing
def test_a_tone_is_captured_whole_beside_a_busy_game_that_lists_devices(card, frequency, channels):
    heard = card.launch(more_games.listening, frequency, channels).result()
    assert heard["seconds"] > 1.8 and heard["overruns"] == 0 and heard["impurity"] < 1e-3
    assert heard["peak"] == pytest.approx([1000, 0.5], rel=0.01)
    assert heard["level"] == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert all("default" in names for names in heard["names"])
