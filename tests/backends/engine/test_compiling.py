"""The native library: when it is rebuilt, when it is refused, and what it may depend on."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ecs_audio_backends import library

pytestmark = pytest.mark.no_cover
PLAY = """
import ecs_audio
mixer = ecs_audio.Audio(backend=ecs_audio.OfflineBackend(), limiter=False)
mixer.play(mixer.load_samples("clip", [0.5] * 999, 48000))
mixer.update()
"""
REPORT = "print(mixer.backend.controller.compiled, mixer.backend.render(900)[-1, 0] > 0.3)"
ROOT = Path(__file__).parents[3]


def run(code, site=None):
    path = [*[str(site)] * bool(site), str(ROOT), str(library.PACKAGE.parent)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(path)}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)


def copy(package, site):
    return shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("__pycache__", "lib"))


@pytest.fixture
def installed(tmp_path):
    """The package as a wheel lays it out."""
    package = copy(library.PACKAGE, tmp_path)
    shutil.copytree(Path(library.load()._name).parent, package / "lib")
    return package


def test_a_checkout_rebuilds_after_an_edit_and_both_paths_speak_the_whole_dialect(installed):
    if not library.BUILDER.is_dir():
        pytest.skip("only a checkout can build the engine")
    copy(library.BUILDER, installed.parent)
    shutil.copy(Path(__file__).with_name("probe.py"), installed / "engine/rows")
    code = "from ecs_audio_backends import library; library.load()\n"
    code += "from ecs_audio_backends.engine.rows.probe import check; check(False); check(True)"
    result = run(code, installed.parent)
    assert not result.returncode and not result.stderr, result.stderr


def test_an_installed_library_runs_with_no_compiler(installed):
    result = run("import sys; sys.modules.update(numba=None, llvmlite=None)" + PLAY + REPORT, installed.parent)
    assert (result.stdout, result.stderr) == ("True True\n", "")


def test_windows_line_ends_and_hidden_files_do_not_make_it_stale(installed):
    for path in (installed / "engine").glob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (installed / "engine/._dialect.py").write_bytes(bytes(9))
    result = run(PLAY + REPORT, installed.parent)
    assert (result.stdout, result.stderr) == ("True True\n", "")


def remove_library(package):
    shutil.rmtree(package / "lib")


def damage_library(package):
    for path in (package / "lib").iterdir():
        path.write_bytes(b"not a library")


def edit_source(package):
    with (package / "engine/shared/ramps.py").open("a") as file:
        file.write("EDITED = True\n")


def move_a_field_and_freeze(package):
    rows = package / "engine/rows/common.py"
    rows.write_text(rows.read_text().replace("    origin: float\n", "    extra: int\n    origin: float\n"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", "-b", package / "engine"], check=True)
    for path in (package / "engine").rglob("*.py"):
        path.unlink()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (remove_library, "cannot be loaded"),
        (damage_library, "cannot be loaded"),
        (edit_source, "other sources"),
        (move_a_field_and_freeze, "another layout"),
    ],
)
def test_with_no_fit_library_it_warns_once_and_plays_as_python(installed, spoil, reason):
    spoil(installed)
    result = run(PLAY + PLAY + REPORT, installed.parent)
    assert result.stdout == "False True\n", result.stderr
    assert result.stderr.count("running as Python") == 1 and reason in result.stderr


def test_the_library_can_reach_neither_an_allocator_nor_a_lock():
    if sys.platform != "linux":
        pytest.skip("reads the names that an ELF file imports")
    content = Path(library.load()._name).read_bytes()
    assert b"\0exp\0" in content
    assert not [name for name in (b"alloc\0", b"\0free\0", b"pthread_", b"NRT_", b"numba_") if name in content]


def test_the_code_for_zig_has_only_attributes_that_the_oldest_zig_knows():
    if not library.BUILDER.is_dir():
        pytest.skip("only a checkout can build the engine")
    code = """
import math
from ecs_audio_backends.engine.dialect import entry
@entry
def maths(x: float) -> float:
    return abs(x) + math.sqrt(x) + math.exp(x) + math.acos(x)
from engine_build.frontend import portable_ir
print(portable_ir("__main__", False, False))
"""
    result = run(code)
    groups = re.findall(r"(?m)^attributes #\d+ = \{(.*)\}", result.stdout)
    known = {
        "memory",
        "nocallback",
        "nofree",
        "nosync",
        "nounwind",
        "speculatable",
        "willreturn",
        "readnone",
        "readonly",
    }
    assert groups and set(re.sub(r"\(.*?\)", "", " ".join(groups)).split()) <= known, result.stderr


def test_the_soaks_bounds_checks_can_fail():
    if not library.BUILDER.is_dir():
        pytest.skip("only a checkout can build the engine")
    code = "import benchmarks.soak as soak; soak.fail_on_engine_errors()" + PLAY
    code += "mixer.backend.controller.engine.master.speakers.stride += 9999\n"
    result = run(code + "mixer.backend.render(256)")
    assert result.returncode and "out of bounds" in result.stdout, result.stderr
