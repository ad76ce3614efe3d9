"""Builds the libraries for one platform into the cache, and prints their folder."""

import argparse
import contextlib
import gc
import hashlib
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from ecs_audio_backends import library
from ecs_audio_backends.engine import dialect

from . import zig
from .manifest import manifest_ir
from .targets import Target, find_target
from .units import Unit, find_units

_KEPT_SECONDS = 30 * 24 * 3600


class Build:
    """One platform's libraries. Each step's result is cached under a digest of all that goes into it."""

    def __init__(self, target: Target, checked: bool, scratch: Path) -> None:
        self._target = target
        self._checked = checked
        self._scratch = scratch
        self._tools = library.builder_digest(), version("numba"), version("llvmlite"), version("ziglang")

    def run(self, folder: Path) -> None:
        sources = library.source_digest()
        units = find_units()
        modules = sorted({cls.__module__ for cls in dialect.ROWS})
        manifest = self._scratch / "manifest.ll"
        digests = sources, library.builder_digest(), library.layout_digest(modules)
        manifest.write_text(manifest_ir([*digests, *modules], self._target))
        (made := self._scratch / "libraries").mkdir()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            files = self._target.libraries
            objects = [
                {cpu: pool.submit(self._compile, source, cpu) for cpu in files.values()}
                for source in map(self._lower, units)
            ]
            for name, cpu in files.items():
                inputs = [self._compile(manifest, "baseline"), *(each[cpu].result() for each in objects)]
                zig.link(inputs, self._scratch / name, self._target)
                (self._scratch / name).rename(made / name)
        if library.source_digest() != sources:
            raise SystemExit("The engine's source changed while it was being built.")
        made.rename(folder)

    def _lower(self, unit: Unit) -> Path:
        path = _cached(".ll", self._tools, unit, self._target.windows, self._checked)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                from .frontend import portable_ir  # Numba is slow to import.

                text = portable_ir(unit.module, self._target.windows, self._checked)
                (self._scratch / path.name).write_text(text, "utf-8")
                (self._scratch / path.name).rename(path)
        return path

    def _compile(self, source: Path, cpu: str) -> Path:
        path = _cached(".o", source.read_bytes(), self._target, cpu, self._tools)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                zig.compile_ir(source, self._scratch / path.name, self._target, cpu)
                (self._scratch / path.name).rename(path)
        return path


def _cached(suffix: str, *inputs: object) -> Path:
    return library.cache() / (hashlib.sha256(repr(inputs).encode()).hexdigest()[:24] + suffix)


def _prune() -> None:
    for path in library.cache().iterdir():
        with contextlib.suppress(OSError):  # Another build may be pruning too.
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m engine_build", description=__doc__)
    parser.add_argument("--target", help="this machine's unless given")
    parser.add_argument("--checked", action="store_true", help="abort on any index that is out of bounds")
    arguments = parser.parse_args()
    gc.disable()  # Collections would take a tenth of the time.
    target = find_target(arguments.target)
    folder = library.cached_folder(target.name, arguments.checked)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.is_dir():
            _prune()
            Build(target, arguments.checked, Path(scratch)).run(folder)
    print(folder)


if __name__ == "__main__":
    main()
