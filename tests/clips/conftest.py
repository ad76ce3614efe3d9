import threading

import pytest

from ecs_audio.clips.formats.reader import Reader


class Disk(threading.Event):
    """Until it is set, every read off the game's thread stalls, but for the files that are `spared`."""

    def __init__(self):
        super().__init__()
        self.spared, self.waiting, self.game_frames = set(), False, 0


@pytest.fixture
def disk(monkeypatch):
    disk, read, game = Disk(), Reader.read, threading.current_thread()

    def stalled(reader, count):
        if threading.current_thread() is game:
            disk.game_frames += count
        elif reader.name not in disk.spared:
            disk.waiting = True
            disk.wait(20)
        return read(reader, count)

    monkeypatch.setattr(Reader, "read", stalled)
    yield disk
    disk.set()
