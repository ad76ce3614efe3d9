"""A pytest plugin for the emulated runs."""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from ecs_audio_backends import library


def pytest_collection(session):
    loaded = Path(library.load()._name)
    if "wheel" not in loaded.parts or loaded.name != os.environ.get("EXPECTED_LIBRARY", loaded.name):
        pytest.exit(f"the wrong library was loaded: {loaded}", 1)
    if sys.platform == "win32":
        import av

        from tests.support import media

        # box64 0.4.3 gets FFmpeg's AVX code wrong: AAC and Opus decode to garbage. This keeps FFmpeg to its C code.
        ctypes.CDLL(str(next(Path(av.__file__).parent.with_name("av.libs").glob("avutil*.dll")))).av_force_cpu_flags(0)
        scratch = Path(session.config.option.basetemp).parent
        media.ffmpeg = lambda *arguments, stdin=b"": _host_ffmpeg(scratch, arguments, stdin)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "test_hrtf_data.py":
            item.add_marker(pytest.mark.skip("the optimiser takes minutes on an emulator, and players never run it"))
        if sys.platform == "win32" and item.name.endswith("denormal_numbers_gives_none[compiled]"):
            item.add_marker(pytest.mark.skip("box64 ignores the processor's flag for denormals, so qemu tests this"))


def _unix(argument):
    text = str(argument)
    return text[2:].replace("\\", "/") if text[:3].upper() == "Z:\\" else text


def _host_ffmpeg(scratch, arguments, stdin):
    """Wine starts a Unix program, but gives no handle to wait on and no pipes, so files take their place."""
    import _winapi

    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        (folder / "in").write_bytes(stdin)
        command = shlex.join(["ffmpeg", "-v", "error", "-y", *map(_unix, arguments)])
        job = f"cd {shlex.quote(_unix(folder))}; {command} <in >out 2>err; echo $? >rc; mv rc done\n"
        (folder / "job").write_bytes(job.encode(errors="surrogateescape"))
        line = subprocess.list2cmdline(["Z:\\bin\\sh", _unix(folder / "job")])
        _winapi.CreateProcess("Z:\\bin\\sh", line, None, None, False, 0, None, None, subprocess.STARTUPINFO())
        deadline = time.monotonic() + 60
        while not (folder / "done").exists():
            assert time.monotonic() < deadline, "the host's ffmpeg did not finish"
            time.sleep(0.02)
        assert (folder / "done").read_text().strip() == "0", (folder / "err").read_text()
        return (folder / "out").read_bytes()
