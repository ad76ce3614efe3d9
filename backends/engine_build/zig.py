"""Optimises, compiles and links, with the LLVM tools that come inside the `ziglang` package."""

import subprocess
import sys
from pathlib import Path

from .targets import Target

_MATHS = """
acos acosh asin asinh atan atan2 atanh ceil cos cosh exp exp2 expm1 floor fmod hypot log log10 log1p log2 pow rint round
sin sinh tan tanh trunc
"""
# All that a Windows library may import. With these, zig need not spend minutes on building a C runtime.
_WINDOWS_IMPORTS = {
    "ucrtbase": [
        *(name + size for name in _MATHS.split() for size in ("", "f") if name + size != "hypotf"),
        *("_hypotf", "abort", "fflush", "ldexp", "memcpy", "memmove", "memset", "puts"),
    ],
    "ntdll": ["__chkstk"],
}


def compile_ir(source: Path, output: Path, target: Target, cpu: str) -> None:
    flags = ["-nostdlib"] if target.windows else ["-fPIC"]
    flags += ["-target", target.triple, f"-mcpu={cpu}", "-O3", "-g0", "-Wno-override-module"]
    _zig("cc", *flags, "-c", source, "-o", output)


def link(objects: list[Path], output: Path, target: Target) -> None:
    """It may leave other files beside `output`."""
    if not target.windows:
        # Room in the header lets PyInstaller rename it.
        flags = [f"-Wl,-install_name,@rpath/{output.name},-headerpad_max_install_names"] * ("macos" in target.triple)
        _zig("cc", "-target", target.triple, "-O3", "-shared", "-s", *flags, *objects, "-o", output)
        return
    imports = []
    for name, functions in _WINDOWS_IMPORTS.items():
        definitions = output.with_name(f"{name}.def")
        stubs = output.with_name(f"{name}.lib")
        definitions.write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *functions]))
        _zig("dlltool", "-m", "i386:x86-64" if target.x86 else "arm64", "-d", definitions, "-l", stubs)
        imports.append(stubs)
    _zig("lld-link", "-dll", "-noentry", "-nodefaultlib", "-Brepro", f"-out:{output}", *objects, *imports)


def _zig(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "ziglang", *arguments], check=True, stdout=sys.stderr)
