"""Keeping a mixer whole when calls come from another thread, from a finalizer, or are cut short by Ctrl-C."""

import functools
import logging
import threading
import traceback
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

log = logging.getLogger("ecs_audio")

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Guard:
    """Runs the game's calls on a mixer one at a time, and on one thread.

    A call that arrives in the middle of another, as a finalizer's can, is put off until that one has ended. A call
    that is cut short, as by `KeyboardInterrupt`, may leave any change half made, so every part that has asked for it
    is repaired before the next call.

    Only the outermost function of a call goes through the guard. The game's callbacks run outside it.
    """

    def __init__(self) -> None:
        self.busy = False
        """A call is under way."""
        self._needs_repair = False
        self._repairs: list[weakref.WeakMethod[Callable[[], None]]] = []
        self._put_off: deque[Callable[[], object]] = deque()
        self._take_thread()

    def _take_thread(self) -> None:
        self._thread = threading.current_thread()
        self.ident = threading.get_ident()
        self.settled = self._thread is threading.main_thread()
        """Any other thread may only be loading the game, until it calls `update`."""

    def check(self) -> None:
        """Raises RuntimeError on a thread that may not use the mixer."""
        if threading.get_ident() != self.ident:
            if self.settled and self._thread.is_alive():
                raise RuntimeError(
                    f"this mixer belongs to the thread {self._thread.name!r}: others may only load clips"
                )
            self._take_thread()

    @property
    def is_free(self) -> bool:
        """Whether a call that was made here and now would not be put off."""
        return not self.busy and threading.get_ident() == self.ident

    def add_repair(self, method: Callable[[], None]) -> None:
        """Has a part's method called after an interruption. Repairs run in the order in which they were added.

        It must work from any half-made state, its own interruption included, and change nothing in a whole one.
        """
        self._repairs.append(weakref.WeakMethod(method))

    def run(self, function: Callable[..., Result], /, *args: Any) -> Result | None:
        """Makes a call that changes the mixer. Returns None if the call had to be put off."""
        if (self.busy or threading.get_ident() != self.ident) and self._must_wait():
            self.put_off(functools.partial(function, *args))
            return None
        try:
            self.busy = True
            if self._needs_repair:
                self._repair()
            result = function(*args)
            while self._put_off:
                self._run_put_off(self._put_off.popleft())
            self.busy = False  # Not in a `finally`, where an interruption could skip it.
        except BaseException as error:
            # These two are raised for bad arguments, before anything has changed.
            self._needs_repair |= not isinstance(error, ValueError | TypeError)
            self.busy = False
            raise
        return result

    def run_now(self, function: Callable[..., Result], /, *args: Any) -> Result:
        """Makes a call that has to answer at once, such as a report, on any thread."""
        return cast(Result, self.run(function, *args)) if self.is_free else function(*args)

    def put_off(self, call: Callable[[], object]) -> None:
        """Makes a call after the one that is under way, or else after the next."""
        self._put_off.append(call)

    def _must_wait(self) -> bool:
        if not _is_in_finalizer():
            self.check()
        return not self.is_free

    def _run_put_off(self, call: Callable[[], object]) -> None:
        try:
            call()
        except Exception:  # Its caller has gone, and the present one is not to blame.
            log.exception("A call that was made during another call on the mixer failed.")
            self._repair()

    def _repair(self) -> None:
        for reference in self._repairs:
            if repair := reference():
                repair()
        self._needs_repair = False


def _is_in_finalizer() -> bool:
    """The garbage collector runs finalizers on whichever thread happens to set it off."""
    callers = (frame.f_code for frame, _ in traceback.walk_stack(None))
    return any(code.co_name == "__del__" or code is weakref.finalize.__call__.__code__ for code in callers)


class HasGuard(Protocol):
    """A public class of a mixer."""

    _guard: Guard


Guarded = TypeVar("Guarded", bound=HasGuard)


def guarded(
    method: Callable[Concatenate[Guarded, Parameters], None],
) -> Callable[Concatenate[Guarded, Parameters], None]:
    """Sends a public method, or a property's setter, through `Guard.run`."""

    @functools.wraps(method)
    def call(self: Guarded, /, *args: Parameters.args, **keywords: Parameters.kwargs) -> None:
        self._guard.run(functools.partial(method, **keywords) if keywords else method, self, *args)

    return call
