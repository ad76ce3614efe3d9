"""From a module's entries and callbacks to LLVM IR for any processor."""

import os
import re

# Numba then leaves its own helpers as it lowered them, with nothing of this machine's processor in them.
os.environ.update(NUMBA_OPT="0", NUMBA_LOOP_VECTORIZE="0", NUMBA_SLP_VECTORIZE="0", NUMBA_CPU_NAME="generic")
os.environ.update(NUMBA_CPU_FEATURES="", NUMBA_DISABLE_JIT="0", NUMBA_DEBUGINFO="0", NUMBA_DISABLE_INTEL_SVML="1")

import numba
from llvmlite import ir

from ecs_audio_backends.engine import dialect

from . import lowering, wrappers
from .units import engine_modules

engine_modules()
for _function in {*dialect.LOGIC, *dialect.TUNED}:
    lowering.register(_function)


def portable_ir(module: str, windows: bool, checked: bool) -> str:
    numba.config.BOUNDSCHECK = checked
    root = ir.Module(module)
    for functions, add in (dialect.ENTRIES, wrappers.add_entry), (dialect.CALLBACKS, wrappers.add_callback):
        for function in functions:
            if function.__module__ == module:
                add(root, function, windows)
    text = re.sub(r"(?m)^target .*\n", "", str(lowering.link(root)))
    text = text.replace(" nocreateundeforpoison", "")  # A hint of LLVM 22, which the LLVM of an older zig refuses.
    return text.replace("@_hypot(", "@hypot(")  # Numba's name for it on a Windows host.
