"""The random numbers of a mixer."""

from typing import Any

import numpy as np

_BATCH = 128


class RandomStream:
    """A numpy generator, drawn from in batches: one number alone would cost a seventh of a `play`."""

    def __init__(self, seed: Any) -> None:
        # numpy's random module is slow to import, so with no seed the generator is made on first use.
        self._generator = None if seed is None else np.random.default_rng(seed)
        # The game may go on drawing from a generator that it passed, so nothing is taken from that early.
        self._is_shared = seed is not None and isinstance(seed, np.random.Generator | np.random.BitGenerator)
        self._unused: list[float] = []
        self._state_before: Any = None

    def draw(self) -> float:
        """From 0 up to 1."""
        if not self._unused:
            generator = self.generator()
            if self._is_shared:
                return generator.random()
            self._state_before = generator.bit_generator.state
            self._unused = generator.random(_BATCH)[::-1].tolist()
        return self._unused.pop()

    def generator(self) -> "np.random.Generator":
        """In the state that drawing one at a time would have left."""
        if self._generator is None:
            self._generator = np.random.default_rng()
        if self._unused:
            self._generator.bit_generator.state = self._state_before
            self._generator.random(_BATCH - len(self._unused))
            self._unused = []
        return self._generator

    def replace(self, generator: "np.random.Generator") -> None:
        """Goes on from one that nobody else has."""
        self._generator = generator
        self._is_shared = False
        self._unused = []
