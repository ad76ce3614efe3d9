"""A mixer's worker threads, which keep rings full and load clips, whatever the game is doing."""

import contextlib
import logging
import math
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol

from ecs_audio.timing import Timing

log = logging.getLogger("ecs_audio")

POLL_SECONDS = 0.04
IDLE_SECONDS = 2.0  # A thread stays this long with nothing to do, as starting one costs the game a tenth of a ms.
# Beside a busy game each thread waits milliseconds for every turn at the GIL, so more threads get more turns.
MAX_THREADS = 8
JOBS_A_THREAD = 4
LOADING_THREADS = 2
_MAX_UNSERVED_TASKS = 1024


class Job(Protocol):
    """Work that is done a piece at a time, by one thread at a time, until it is removed."""

    def urgency(self) -> float:
        """0 if there is nothing to do. The highest is served first."""

    def work(self) -> None:
        """Does one piece. If it raises, the job is removed."""

    def close(self) -> None: ...


class _Task(NamedTuple):
    """Work that is done once. A load may take long, and any other task is short."""

    key: Hashable
    run: Callable[[], object]
    is_load: bool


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
    """Serves jobs by urgency, and tasks and loads in order. With `threaded` off, only `catch_up` does.

    Threads exist only while there is work. Loads have threads on top of the others, so they never hold up a stream.

    Any thread may call it, even from a finalizer, and a call may be interrupted. So the lock is re-entrant and is
    never held while waiting, and collections are copied before they are walked.
    """

    def __init__(self, threaded: bool) -> None:
        self.timing = Timing()
        self.threaded = threaded
        self._jobs: set[Job] = set()
        self._tasks: OrderedDict[Hashable, _Task] = OrderedDict()
        self._loads: OrderedDict[Hashable, _Task] = OrderedDict()
        self._in_hand: dict[int, Job | _Task] = {}
        """What each thread is working on, by the thread's id."""
        self._threads: set[threading.Thread] = set()
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._task_is_next = False
        self._closed = False
        self._lock = threading.RLock()

    @property
    def jobs(self) -> int:
        return len(self._jobs)

    @property
    def is_idle(self) -> bool:
        """Whether all that can be done for now has been."""
        with self._lock:
            return not (self._tasks or self._loads or self._in_hand or self._most_urgent_job())

    def add(self, job: Job) -> None:
        with self._lock:
            self._jobs.add(job)
        if self._closed:
            self.remove(job)
        self._wake()

    def submit(self, task: Callable[[], object]) -> None:
        """Has a short piece of work done once."""
        self._enqueue(_Task(task, task, is_load=False))

    def submit_load(self, key: Hashable, load: Callable[[], object]) -> None:
        """Has a long piece of work done once, unless one with the same key is waiting or under way."""
        self._enqueue(_Task(key, load, is_load=True))

    def remove(self, job: Job, wait: bool = False) -> None:
        """The job is closed now, or as soon as the piece in hand is done. With `wait`, it is closed on return."""
        with self._lock:
            closes_here = job in self._jobs and not self._is_in_hand(job)
            self._jobs.discard(job)
        if closes_here:
            contained(job.close)
        while wait and self._is_in_hand(job) and self._in_hand.get(threading.get_ident()) is not job:
            time.sleep(0.001)

    def catch_up(self) -> bool:
        """Does all that there is to do on this thread, and returns whether any jobs remain."""
        while self._has_work() and self._work_once():
            pass
        return bool(self._jobs)

    def update(self) -> None:
        """Starts a thread that an interrupted call did not, and bounds the queue of a mixer that is never rendered."""
        if self.threaded and self._has_work():
            self._start_thread_if_needed()
        elif len(self._tasks) > _MAX_UNSERVED_TASKS:
            self.catch_up()

    def close(self, timeout: float) -> None:
        with self._lock:
            self._closed = True
            self._tasks.clear()
            self._loads.clear()
        for job in list(self._jobs):
            self.remove(job)
        threads = self._threads - {threading.current_thread()}
        for _ in threads:
            self._wakeups.put(None)
        deadline = time.monotonic() + timeout
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def abandon(self) -> None:
        """In a forked child. Closing a job would move a file's offset under the parent, so none ever is."""
        _ABANDONED.extend(self._jobs)
        self._lock = threading.RLock()
        self._closed = True
        self._jobs = set()
        self._in_hand = {}
        self._threads = set()

    def _has_work(self) -> bool:
        return bool(self._jobs or self._tasks or self._loads)

    def _is_in_hand(self, job: Job) -> bool:
        return job in self._in_hand.copy().values()

    def _loads_in_hand(self) -> list[Hashable]:
        return [work.key for work in self._in_hand.copy().values() if isinstance(work, _Task) and work.is_load]

    def _enqueue(self, task: _Task) -> None:
        with self._lock:
            if not self._closed and task.key not in self._loads_in_hand():
                (self._loads if task.is_load else self._tasks).setdefault(task.key, task)
        self._wake()

    def _wake(self) -> None:
        if self.threaded and not self._closed:
            self._start_thread_if_needed()
            if self._wakeups.qsize() < len(self._threads):
                self._wakeups.put(None)

    def _start_thread_if_needed(self) -> None:
        with self._lock:
            for_streams = min(MAX_THREADS, math.ceil((len(self._jobs) + len(self._tasks)) / JOBS_A_THREAD))
            for_loads = min(LOADING_THREADS, len(self._loads) + len(self._loads_in_hand()))
            is_needed = sum(thread.is_alive() for thread in list(self._threads)) < for_streams + for_loads
        if is_needed:
            thread = threading.Thread(target=self._serve, name="ecs-audio worker", daemon=True)
            thread.start()
            self._threads.add(thread)

    def _serve(self) -> None:
        """The life of a thread."""
        idle_since = time.monotonic()
        while not self._closed:
            if self._work_once():
                idle_since = time.monotonic()
                continue
            with self._lock:
                if not self._has_work() and time.monotonic() - idle_since >= IDLE_SECONDS:
                    self._threads.discard(threading.current_thread())
                    return
            with contextlib.suppress(queue.Empty):
                self._wakeups.get(timeout=POLL_SECONDS if self._has_work() else IDLE_SECONDS)

    def _work_once(self) -> bool:
        """Does one piece of work on this thread. Returns False if there was none."""
        thread = threading.get_ident()
        try:
            with self._lock:
                self._claim(thread)
            work = self._in_hand.get(thread)
            if isinstance(work, _Task):
                contained(work.run)
                del self._in_hand[thread]
            elif work is not None:
                self._run_job(work, thread)
        except BaseException:
            # An offline mixer does this work on the game's thread, where Ctrl-C can cut it short.
            if isinstance(unfinished := self._in_hand.pop(thread, None), _Task):
                self._enqueue(unfinished)
            raise
        return work is not None

    def _claim(self, thread: int) -> None:
        """Puts work in a thread's hand. Jobs and tasks take turns, so that a flood of either starves neither."""
        self._task_is_next = not self._task_is_next
        job = None if self._tasks and self._task_is_next else self._most_urgent_job()
        if job is not None:
            self._in_hand[thread] = job
        elif self._tasks:
            self._in_hand[thread] = self._tasks.popitem(last=False)[1]
        elif self._loads and len(self._loads_in_hand()) < LOADING_THREADS:
            self._in_hand[thread] = self._loads.popitem(last=False)[1]

    def _most_urgent_job(self) -> Job | None:
        in_hand = list(self._in_hand.copy().values())
        free = [job for job in list(self._jobs) if job not in in_hand]
        job = max(free, key=lambda job: job.urgency(), default=None)
        return job if job is not None and job.urgency() else None

    def _run_job(self, job: Job, thread: int) -> None:
        began = time.perf_counter()
        worked = contained(job.work)
        with self._lock:
            self.timing.add(time.perf_counter() - began)
            if worked and job in self._jobs:
                del self._in_hand[thread]
                return
            self._jobs.discard(job)
        contained(job.close)
        del self._in_hand[thread]
