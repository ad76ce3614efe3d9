"""Writing to a terminal."""

import math
import sys


def shown(text: object) -> str:
    """The text with its control characters spelled out, so that a file's name cannot steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def complain(problem: object) -> None:
    for line in str(problem).split("\n"):
        print(f"ecs-audio: {shown(line)}", file=sys.stderr)


def decibels(level: float) -> float:
    return 20 * math.log10(level) if level > 0 else -math.inf
