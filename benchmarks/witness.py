"""Tells a stall of the whole machine from a fault of ours. Linux only, like the virtual sound card.

The host of a virtual machine is slow to wake a processor that has gone idle, and at times takes a busy one away. So on
each processor one process spins below every other priority, and one that only sleeps notes when it wakes late.
"""

import contextlib
import multiprocessing
import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

STALL_SECONDS = 0.015
_NAP_SECONDS = 0.002


class Stall(NamedTuple):
    ended: float
    """On `time.monotonic`, which all processes share."""
    seconds: float


def _spin(cpu: int, parent: int) -> None:
    os.sched_setaffinity(0, {cpu})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    while os.getppid() == parent:
        sum(range(10_000))


def _watch(cpu: int, parent: int, stalls: Any) -> None:
    os.sched_setaffinity(0, {cpu})
    with contextlib.suppress(PermissionError):  # With this, no process of ours can be what holds it up.
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(50))
    now = time.monotonic()
    while os.getppid() == parent:
        time.sleep(_NAP_SECONDS)
        before = now
        now = time.monotonic()
        if now - before > STALL_SECONDS:
            stalls.put(Stall(now, now - before))


@contextlib.contextmanager
def witness() -> Iterator[list[Stall]]:
    """Keeps the processors awake. The list is filled as the block ends."""
    context = multiprocessing.get_context("spawn")
    stalls = list[Stall]()
    noted = context.SimpleQueue()
    cpus = os.sched_getaffinity(0)
    parent = os.getpid()
    helpers = [context.Process(target=_spin, args=(cpu, parent)) for cpu in cpus]
    helpers += [context.Process(target=_watch, args=(cpu, parent, noted)) for cpu in cpus]
    for helper in helpers:
        helper.start()
    try:
        yield stalls
    finally:
        for helper in helpers:
            helper.kill()
            helper.join()
        while not noted.empty():
            stalls.append(noted.get())


def follows_a_stall(earliest: float, latest: float, stalls: list[Stall], within: float = 0.1) -> bool:
    return any(stall.ended - stall.seconds < latest and earliest < stall.ended + within for stall in stalls)


def milliseconds(stalls: list[Stall]) -> list[int]:
    return sorted(round(1e3 * stall.seconds) for stall in stalls)
