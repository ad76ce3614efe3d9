"""Runs as a frozen game starts. sounddevice asks the system for PortAudio, and would miss the bundle's copy."""


def _find_bundled_portaudio() -> None:
    # The imports are local because PyInstaller runs this file in the game's own namespace.
    import ctypes.util
    import sys
    from pathlib import Path

    bundled = next(Path(vars(sys)["_MEIPASS"]).glob("libportaudio.so*"), None)
    find_in_system = ctypes.util.find_library

    def find_library(name: str) -> str | None:
        return str(bundled) if name == "portaudio" else find_in_system(name)

    if bundled is not None:
        ctypes.util.find_library = find_library


_find_bundled_portaudio()
del _find_bundled_portaudio
