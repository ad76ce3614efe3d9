"""What the audio thread does with a message that is half made, and with a commit that was interrupted."""

import itertools
import sys

import pytest

from ecs_audio import LowPass
from ecs_audio_backends import controller as controller_module
from ecs_audio_backends.engine.dialect import new
from ecs_audio_backends.engine.rows.groups import EffectParams, GroupParams
from ecs_audio_backends.engine.rows.sources import SampleSource

EMPTY_SOURCE = new(SampleSource)
SPOILERS = {
    "no source": lambda params: setattr(params, "source", None),
    "no group": lambda params: setattr(params, "group", None),
    "a source with no channels": lambda params: setattr(params, "source", EMPTY_SOURCE),
    "a leader in no slot": lambda params: setattr(params, "after_slot", 1 << 40),
}


def flush_and_spoil(rig, spoil):
    """The audio thread has yet to run, so the last message can still be changed."""
    controller = rig.mixer.backend.controller
    rig.mixer.flush()
    ring = controller.engine.voice_params
    spoil(ring[(controller.draft.voice_params - 1) % len(ring)])


@pytest.mark.parametrize("spoil", [*SPOILERS, "no position"])
def test_a_start_that_is_half_made_ends_its_voice_and_no_other(rig, spoil):
    other = rig.dc(gain=0.2)
    rig.render(10)
    handle = rig.dc()
    flush_and_spoil(rig, SPOILERS.get(spoil, lambda params: setattr(params.commands, "seek", -1)))
    assert rig.left(500) == pytest.approx(0.1)
    assert rig.mixer.update(0) == 1 and rig.mixer.playing(other) and not rig.mixer.playing(handle)
    rig.dc()
    assert rig.left(500) == pytest.approx(0.6)


@pytest.mark.parametrize("spoil", [*SPOILERS, "no slot"])
def test_a_command_that_is_half_made_is_ignored(rig, spoil):
    handle = rig.dc()
    rig.render(10)
    rig.mixer.set_gain(handle, 0.5)
    flush_and_spoil(rig, SPOILERS.get(spoil, lambda params: setattr(params, "slot", 1 << 40)))
    assert rig.left(500) == pytest.approx(0.5)
    rig.mixer.set_gain(handle, 0.2)
    assert rig.settled() == pytest.approx(0.1)


def test_blank_messages_to_groups_and_effects_are_ignored(rig):
    rig.dc()
    rig.mixer.backend.controller.send_group(GroupParams())
    rig.mixer.backend.controller.send_effect(EffectParams(presence=1))
    assert rig.left(500) == pytest.approx(0.5)


def interrupts_the_controller(call, line):
    """Raises KeyboardInterrupt before the controller's `line`th line, and returns whether there were so many."""
    lines = itertools.count()

    def trace(frame, event, argument):
        if frame.f_code.co_filename != controller_module.__file__:
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_a_commit_that_is_interrupted_at_any_line_is_sent_whole_by_the_next(make_rig):
    for line in itertools.count():
        rig = make_rig(max_voices=4)
        stopped = rig.dc(group="a")
        rig.render(10)
        rig.mixer.stop(stopped)
        rig.dc(group="a", gain=0.4)
        rig.mixer.set_group_gain("a", 0.5)
        rig.mixer.play(rig.add("shrill", [0.5, -0.5] * 50), loop=True, group="b")
        rig.mixer.group("b").effects = [LowPass(1000)]
        was_interrupted = interrupts_the_controller(rig.mixer.flush, line)
        assert rig.settled() == pytest.approx(0.1, abs=1e-3), line
        rig.mixer.destroy()
        if not was_interrupted:
            break
    assert line > 20
