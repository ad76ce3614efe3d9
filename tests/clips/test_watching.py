"""`Audio(watch=True)`: edits reach the loops that are sounding."""

import time

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Sound, clip_id, play_one_shot, restore, snapshot
from ecs_audio.clips import watcher
from tests.support import media
from tests.support.rig import CLICK, RATE, largest_step, tone
from tests.support.workers import replace, wait_until


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0.03)


def save(path, content):
    """By rename, as editors do."""
    draft = path.with_name("draft")
    draft.write_text(content) if isinstance(content, str) else media.write_wav(draft, np.asarray(content, np.float32))
    replace(draft, path)


def noticed(rig):
    wait_until(lambda: rig.mixer._core._edits._watcher.edits)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("virtual", [False, True])
def test_a_loop_takes_new_samples_in_step_and_a_one_shot_plays_on(make_rig, tmp_path, quick, stream, virtual):
    rig, path = make_rig(watch=True, max_voices=2), tmp_path / "a.wav"
    save(path, tone(50, 3 * RATE))
    clip = rig.mixer.load(path, stream)
    loop = rig.mixer.play(clip, loop=True, stereo=True, right=0)
    rig.mixer.play(clip, stereo=True, left=0, priority=1)
    parts = [rig.render(10_123)]
    thief = virtual and rig.dc(priority=1, gain=0)
    save(path, np.stack([tone(30, 3 * RATE, level=0.25)] * 2, axis=1))
    noticed(rig)
    parts.append(rig.render(5000))
    rig.mixer.stop(thief or 0)
    out = np.concatenate([*parts, rig.render(4 * RATE)])
    assert_allclose(out[18_000:, 0], tone(30, len(out), level=0.25)[18_000:], atol=1e-6)
    assert_allclose(out[: 3 * RATE, 1], tone(50, 3 * RATE), atol=1e-6)
    assert largest_step(out) < CLICK
    rig.mixer.stop(loop)
    rig.render(1000)
    assert not rig.mixer._core.library.pump.jobs


def test_loops_follow_their_catalogue_entry(make_rig, tmp_path, quick):
    save(tmp_path / "a.wav", np.full(RATE, 0.5)), save(tmp_path / "b.wav", np.full(RATE, -0.25))
    save(tmp_path / "all.toml", '[hum]\npath = "a.wav"\nloop = true\ngain = 0.5\n[old]\npath = "a.wav"')
    rig = make_rig(watch=True, root=tmp_path, catalogue="all.toml", world=True)
    mixer, sound = rig.mixer, Sound("hum", stereo=True, right=0, gain=0.5)
    esper.create_entity(sound)
    own = mixer.play("hum", group="mine", stereo=True, left=0)
    mixer.set_group_gain("quiet", 0.25)
    before = rig.frame(4800)
    assert before[-1].tolist() == [0.125, 0.25]
    entry = 'path = "b.wav"\nloop = true\ngain = 2\npitch = 2\ngroup = "quiet"\nmax_concurrent = 2\nreplace = false'
    save(tmp_path / "all.toml", f'[hum]\n{entry}\n[new]\npath = "a.wav"')
    noticed(rig)
    after = rig.frames(2, 4800)
    assert_allclose(after[-1], [-0.25 * 0.5 * 2 * 0.25, -0.25 * 2], atol=1e-6)
    assert largest_step(before, after) < CLICK
    assert mixer.tell(own) == mixer.tell(sound.voice) == pytest.approx(0.5, abs=0.01)
    assert mixer.play("new") and not mixer.play("old") and not mixer.play("hum") and mixer.last_refusal == "key_limit"


@pytest.mark.parametrize(("name", "text"), [("a.wav", "junk"), ("all.toml", "[hum"), ("all.toml", '[hum]\npath="x"')])
def test_a_broken_edit_changes_nothing_and_is_logged_once(make_rig, tmp_path, quick, caplog, name, text):
    save(tmp_path / "a.wav", np.full(100, 0.5)), save(tmp_path / "all.toml", '[hum]\npath = "a.wav"')
    rig = make_rig(watch=True, root=tmp_path, catalogue="all.toml")
    rig.mixer.play("hum", loop=True)
    (tmp_path / name).write_text(text)
    wait_until(lambda: caplog.records)
    time.sleep(0.1)
    assert rig.mixer.play("hum") and rig.left(200).tolist() == [1] * 100 + [0.5] * 100 and len(caplog.records) == 1
    save(tmp_path / "a.wav", np.full(100, 0.25))
    noticed(rig)
    assert rig.settled()[0] == 0.25


def test_a_file_is_left_alone_until_it_has_settled(make_rig, tmp_path, caplog):
    rig, path = make_rig(watch=True), tmp_path / "a.wav"
    save(path, np.full(100, 0.5))
    clip = rig.mixer.load(path)
    path.write_bytes(b"")
    began = time.monotonic()
    save(path, np.full(100, 0.25))
    noticed(rig)
    assert time.monotonic() - began >= 0.25 and clip.samples()[0, 0] == 0.25 and not caplog.records


def test_a_sound_whose_file_was_missing_starts_when_it_comes(make_rig, tmp_path, quick):
    rig = make_rig(watch=True, root=tmp_path, world=True)
    esper.create_entity(Sound("late.wav", loop=True))
    assert not rig.frame().any() and rig.mixer.clip(clip_id("late.wav")).status == "failed"
    save(tmp_path / "late.wav", np.full(100, 0.5))
    noticed(rig)
    assert rig.frames(2)[-1, 0] == 0.5


@pytest.mark.parametrize("how", ["restart", "restore"])
def test_a_sound_keeps_an_edit_when_its_voice_is_replaced(make_rig, tmp_path, quick, how):
    save(tmp_path / "a.wav", np.full(RATE, 0.5)), save(tmp_path / "b.wav", np.full(RATE, -0.25))
    save(tmp_path / "all.toml", '[hum]\npath = "a.wav"\nloop = true')
    rig, sound = make_rig(watch=True, root=tmp_path, catalogue="all.toml", world=True), Sound("hum")
    esper.create_entity(sound)
    rig.frame()
    save(tmp_path / "all.toml", '[hum]\npath = "b.wav"\nloop = true\ngain = 0.5')
    noticed(rig)
    rig.frame()
    rig.mixer.stop(sound.voice) if how == "restart" else restore(snapshot(positions=True))
    assert rig.frames(6)[-1, 0] == -0.125


def test_a_save_plays_the_file_that_its_entry_has_now(make_rig):
    old = make_rig(catalogue={"hum": {"path": "sine"}}, world=True)
    play_one_shot(esper.create_entity(Sound("hum", loop=True)), "hum", gain=0.5)
    old.mixer.music.play("hum", gain=0.25, fade=0)
    old.frame()
    saved = snapshot(positions=True)
    old.mixer.destroy()
    patched = make_rig(catalogue={"hum": {"path": "dc"}}, world=True)
    restore(saved)
    assert_allclose(patched.frames(3)[-100:], 0.5 * (1 + 0.5 + 0.25))


@pytest.mark.parametrize("before", ['[hum]\npath = "typo.wav"', '[other]\npath = "a.wav"'])
def test_a_silent_sound_starts_when_its_entry_is_mended(make_rig, tmp_path, quick, before):
    save(tmp_path / "a.wav", np.full(RATE, 0.5)), save(tmp_path / "all.toml", before)
    rig = make_rig(watch=True, root=tmp_path, catalogue="all.toml", world=True)
    esper.create_entity(Sound("hum", loop=True))
    assert not rig.frames(2).any()
    save(tmp_path / "all.toml", '[hum]\npath = "a.wav"\ngain = 0.5')
    noticed(rig)
    assert rig.frames(3)[-1, 0] == 0.25


@pytest.mark.parametrize("before", ["", "markers = { old = 0.5 }"])
def test_loops_take_edited_markers(make_rig, tmp_path, quick, before):
    save(tmp_path / "all.toml", f'[hum]\npath = "dc"\nloop = true\n{before}')
    rig, heard = make_rig(watch=True, root=tmp_path, catalogue="all.toml", world=True), []

    def note(source, name):
        heard.append((name, rig.mixer.time))

    esper.set_handler("sound_marker", note)
    esper.create_entity(Sound("hum"))
    rig.mixer.play("hum", on_marker=note)
    rig.frame()
    save(tmp_path / "all.toml", '[hum]\npath = "dc"\nloop = true\nmarkers = { new = 0.255 }')
    noticed(rig)
    rig.frames(59)
    assert heard == [("new", 16 / 60)] * 2
