"""Threads that keep rings full and finish clips, whatever the game is doing."""

import collections
import functools
import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

from ecs_audio.timing import Timing

log = logging.getLogger("ecs_audio")

POLL_SECONDS = 0.04
IDLE_SECONDS = 2.0  # A thread stays this long with nothing to do, as starting one costs the game a tenth of a ms.
# Beside a busy game each thread waits milliseconds for every turn at the GIL, so more threads get more turns.
MAX_THREADS = 8
JOBS_A_THREAD = 4
_MAX_UNSERVED_TASKS = 1024


class Job(Protocol):
    """Work that is done a piece at a time, by one thread at a time, until it is removed."""

    def urgency(self) -> float:
        """0 if there is nothing to do. The highest is served first."""

    def work(self) -> None:
        """Does one piece. If it raises, the job is removed."""

    def close(self) -> None: ...


_ABANDONED: list[Job] = []


def contained(work: Callable[[], object]) -> bool:
    """Runs a worker's piece of work, so that no error ends the worker. Returns whether there was none."""
    try:
        work()
    except Exception:
        log.exception("An audio worker met an error, and goes on with its other work.")
        return False
    return True


class Pump:
    """Serves jobs by urgency, and tasks in order. With `threaded` off, only `catch_up` does."""

    def __init__(self, threaded: bool) -> None:
        self.timing = Timing()
        self.threaded = threaded
        self._jobs: set[Job] = set()
        self._busy: set[Job] = set()
        self._tasks: collections.deque[Callable[[], object]] = collections.deque()
        self._tasks_running = 0
        self._task_is_next = self._closed = False
        self._threads: set[threading.Thread] = set()
        self._change = threading.Condition()

    @property
    def jobs(self) -> int:
        return len(self._jobs)

    @property
    def is_idle(self) -> bool:
        """Whether all that can be done for now has been."""
        with self._change:
            return not (self._tasks or self._busy or self._tasks_running or any(job.urgency() for job in self._jobs))

    def add(self, job: Job) -> None:
        with self._change:
            if self._closed:
                job.close()
            else:
                self._jobs.add(job)
                self._wake()

    def submit(self, task: Callable[[], object]) -> None:
        """Has a short piece of work done once."""
        with self._change:
            if not self._closed:
                self._tasks.append(task)
                self._wake()

    def remove(self, job: Job, wait: bool = False) -> None:
        """The job is closed now, or as soon as the piece in hand is done."""
        with self._change:
            if job in self._jobs:
                self._jobs.remove(job)
                if job not in self._busy:
                    contained(job.close)
            if wait:
                self._change.wait_for(lambda: job not in self._busy)

    def catch_up(self) -> bool:
        """Does all that there is to do on this thread, and returns whether any jobs remain."""
        while (self._jobs or self._tasks) and (work := self._claim()):
            work()
        return bool(self._jobs)

    def limit_backlog(self) -> None:
        """For an offline mixer that is updated but never rendered."""
        if len(self._tasks) > _MAX_UNSERVED_TASKS and not self.threaded:
            self.catch_up()

    def close(self, timeout: float) -> None:
        with self._change:
            self._closed = True
            self._tasks.clear()
            for job in list(self._jobs):
                self.remove(job)
            self._change.notify_all()
            threads = list(self._threads)
        deadline = time.monotonic() + timeout
        for thread in threads:
            if thread is not threading.current_thread():
                thread.join(max(0.0, deadline - time.monotonic()))

    def abandon(self) -> None:
        """In a forked child. Closing a job would move a file's offset under the parent, so none ever is."""
        _ABANDONED.extend(self._jobs)
        self._jobs, self._busy, self._threads, self._change = set(), set(), set(), threading.Condition()
        self._tasks.clear()

    def _wake(self) -> None:
        if not self.threaded:
            return
        if len(self._threads) < min(MAX_THREADS, 1 + (len(self._jobs) + len(self._tasks) - 1) / JOBS_A_THREAD):
            thread = threading.Thread(target=self._serve, name="ecs-audio streams", daemon=True)
            thread.start()
            self._threads.add(thread)
        self._change.notify()

    def _claim(self) -> Callable[[], object] | None:
        """Jobs and tasks take turns, so that a flood of either does not starve the other."""
        with self._change:
            self._task_is_next = not self._task_is_next
            if not (self._tasks and self._task_is_next):
                job = max(self._jobs - self._busy, key=lambda job: job.urgency(), default=None)
                if job is not None and job.urgency():
                    self._busy.add(job)
                    return functools.partial(self._run, job)
            if not self._tasks:
                return None
            self._tasks_running += 1
            return functools.partial(self._run_task, self._tasks.popleft())

    def _run_task(self, task: Callable[[], object]) -> None:
        contained(task)
        with self._change:
            self._tasks_running -= 1

    def _run(self, job: Job) -> None:
        began = time.perf_counter()
        worked = True
        try:
            worked = contained(job.work)
        finally:
            with self._change:
                self.timing.add(time.perf_counter() - began)
                self._busy.remove(job)
                if not worked or job not in self._jobs:
                    self._jobs.discard(job)
                    contained(job.close)
                    self._change.notify_all()

    def _serve(self) -> None:
        while True:
            with self._change:
                while (work := self._claim()) is None:
                    if self._jobs:
                        self._change.wait(POLL_SECONDS)
                    elif not self._change.wait_for(self._has_news, IDLE_SECONDS) or self._closed:
                        self._threads.remove(threading.current_thread())
                        return
            work()
            del work  # It may hold the last reference to a clip's memory.

    def _has_news(self) -> bool:
        return bool(self._jobs or self._tasks or self._closed)
