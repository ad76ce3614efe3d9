import os
import sys

import esper
import pytest

from ecs_audio import Audio, OfflineBackend, install
from ecs_audio.mixer.core import newest_core
from ecs_audio_backends import library
from tests.support import soundcard
from tests.support.rig import Rig


@pytest.fixture(scope="session", autouse=True)
def compiled_engine():
    """Rebuilt if a source has changed. A failure stops the tests, which would otherwise all take the numpy path."""
    library.load()


@pytest.fixture(scope="session", autouse=True)
def default_world():
    """esper 3.4 forgets what is put in its first world, when that is left, unless it has been switched to."""
    esper.switch_world("default")


@pytest.fixture(autouse=True)
def fresh_worlds():
    """esper keeps its worlds in module globals. A mixer that a failed test has left would be the next one's newest."""
    yield
    while core := newest_core():
        core.destroy()
    esper.switch_world("leaving")
    for name in esper.list_worlds():
        if name != "leaving":
            esper.delete_world(name)
    esper.switch_world("default")
    esper.delete_world("leaving")


@pytest.fixture(params=[True, False], ids=["compiled", "numpy"])
def compiled(request):
    return request.param


@pytest.fixture
def make_rig():
    """Builds offline mixers with no limiter, unless asked otherwise."""
    rigs = []

    def make(compiled=True, world=False, **config):
        config = {"limiter": False, "backend": OfflineBackend(compiled=compiled), **config}
        rigs.append(Rig(install(**config) if world else Audio(**config)))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.mixer.destroy()


@pytest.fixture
def make(make_rig, compiled):
    """The same, on each engine path in turn."""
    return lambda **config: make_rig(compiled, **config)


@pytest.fixture
def rig(make):
    return make()


@pytest.fixture
def world(make):
    return make(world=True)


@pytest.fixture
def make_card():
    if sys.platform != "linux":
        pytest.skip("the virtual sound card is PulseAudio behind ALSA, which only Linux has")
    if missing := soundcard.missing():
        pytest.skip(f"{missing} is not installed")
    return soundcard.SoundCard


@pytest.fixture
def card(make_card):
    with make_card() as card:
        card.start()
        yield card


@pytest.fixture(autouse=True)
def children_without_coverage(request, monkeypatch):
    """Long random games and builds take twice the time under coverage, so they are marked `no_cover`."""
    if request.node.get_closest_marker("no_cover"):
        monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


def pytest_collection_modifyitems(items):
    """A virtual machine can lose its processors for longer than a sound card's buffer lasts. A crash still fails."""
    for item in items:
        if item.get_closest_marker("timing"):
            item.add_marker(pytest.mark.flaky(reruns=3, only_rerun="AssertionError"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("ECS_AUDIO_NO_SKIPS") == "1":
        report.outcome, report.longrepr = "failed", f"skipped, and ECS_AUDIO_NO_SKIPS is set: {report.longrepr}"
    return report
