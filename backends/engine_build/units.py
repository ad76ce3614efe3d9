"""The engine's modules, and which of them are compiled together."""

import ast
import functools
import importlib
import importlib.util
import sys
from pathlib import Path
from typing import NamedTuple

from ecs_audio_backends.engine import dialect
from ecs_audio_backends.library import PACKAGE, source_files


class Unit(NamedTuple):
    """A module that exports something, and the source of every module that its code can depend on."""

    module: str
    sources: list[bytes]


@functools.cache
def engine_modules() -> dict[str, Path]:
    """Imports them all."""
    modules = {}
    for path in source_files():
        name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        modules[importlib.import_module(name).__name__] = path
    return modules


@functools.cache
def _needs(module: str) -> set[str]:
    """The engine's modules that this one imports, and those that replace its leaves."""
    names = {body.__module__ for leaf, body in dialect.TUNED.items() if leaf.__module__ == module}
    for node in ast.walk(ast.parse(engine_modules()[module].read_bytes())):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
            names |= {base, *(f"{base}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & engine_modules().keys()


def find_units() -> list[Unit]:
    modules = engine_modules()
    units = []
    for root in sorted({function.__module__ for function in dialect.ENTRIES + dialect.CALLBACKS}):
        needed = {root}
        while more := set().union(*map(_needs, needed)) - needed:
            needed |= more
        units.append(Unit(root, [modules[name].read_bytes() for name in sorted(needed)]))
    return units
