"""A mixer belongs to one thread."""

import threading


class Guard:
    """Lets only one thread change a mixer."""

    def __init__(self) -> None:
        self._take()

    def _take(self) -> None:
        self._thread, self.ident = threading.current_thread(), threading.get_ident()
        self.settled = self._thread is threading.main_thread()
        """Any other thread may only be loading the game, until it calls `update`."""

    def check(self) -> None:
        if threading.get_ident() != self.ident:
            if self.settled and self._thread.is_alive():
                raise RuntimeError(
                    f"this mixer belongs to the thread {self._thread.name!r}: others may only load clips"
                )
            self._take()
