from pathlib import Path

from PyInstaller.depend import dylib
from PyInstaller.utils.hooks import collect_submodules

from ecs_audio_backends import library

datas = [(str(library.PACKAGE / "hrtf" / name), "ecs_audio_backends/hrtf") for name in ("kemar.npy", "CREDIT.md")]
# Loading it finds a checkout's library too, and stops the build if there is none.
binaries = [(str(path), "ecs_audio_backends/lib") for path in Path(library.load()._name).parent.iterdir()]
# The loader imports these by name, to check their layout.
hiddenimports = collect_submodules("ecs_audio_backends.engine")

_include_library = dylib.include_library


def _include_all_but_alsa(path: str) -> bool:
    """ALSA looks for its plugins in a folder that differs by distribution, so the player's own copy must be used."""
    return not Path(path).name.startswith("libasound.so") and bool(_include_library(path))


# PyInstaller gives a hook no other way to leave out a library that another depends on.
dylib.include_library = _include_all_but_alsa
