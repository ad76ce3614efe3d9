"""What importing the package does."""

import subprocess
import sys

CODE = """
import sys
import ecs_audio
print("numba" in sys.modules, "sounddevice" in sys.modules)
assert [getattr(ecs_audio, name).__name__ for name in ecs_audio.__all__] == ecs_audio.__all__
"""


def test_the_import_gives_every_name_and_needs_neither_the_compiler_nor_portaudio():
    result = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("False False\n", "")
