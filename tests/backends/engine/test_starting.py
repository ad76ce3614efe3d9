"""What importing the package does, and leaves for later."""

import subprocess
import sys

import pytest

CODE = """
import gc, sys
gc.{}()
import ecs_audio
print(gc.isenabled(), "numba" in sys.modules, hasattr(ecs_audio, "nothing"))
assert set(ecs_audio.__all__) <= set(dir(ecs_audio))
assert [getattr(ecs_audio, name).__name__ for name in ecs_audio.__all__] == ecs_audio.__all__
"""


@pytest.mark.parametrize("setting", ["enable", "disable"])
def test_the_import_keeps_the_collectors_setting_and_every_name_is_there(setting):
    result = subprocess.run([sys.executable, "-c", CODE.format(setting)], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{setting == 'enable'} False False\n", "")
