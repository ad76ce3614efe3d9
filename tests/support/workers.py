"""For tests of what the workers do while a game runs."""

import contextlib
import threading
import time

from ecs_audio import OfflineBackend


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def replace(draft, path):
    """It tries again, as editors do: Windows refuses for the moment in which a watcher looks at the file."""

    def replaced():
        with contextlib.suppress(PermissionError):
            return draft.replace(path)

    wait_until(replaced)


def join_loaders():
    """Waits for the workers of every mixer."""
    for thread in threading.enumerate():
        if thread.name == "ecs-audio worker" and (serve := getattr(thread, "_target", None)):
            wait_until(lambda pump=serve.__self__: pump.is_idle)


class LikeADevice(OfflineBackend):
    """It renders on demand, but waits for nothing."""

    deterministic = False

    def render(self, frames):
        catch_up, self.catch_up = self.catch_up, lambda: False
        try:
            return super().render(frames)
        finally:
            self.catch_up = catch_up

    def let_workers_finish(self):
        pump = self.catch_up.__self__
        wait_until(lambda: pump.is_idle)
