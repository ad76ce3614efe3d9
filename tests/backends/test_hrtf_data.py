import numpy as np
import pytest

from ecs_audio_backends import hrtf
from ecs_audio_backends.hrtf import derive
from tests.support.hrtf_measures import KEMAR_SOFA


@pytest.mark.skipif(not KEMAR_SOFA.exists(), reason="libmysofa1 is not installed")
def test_the_script_derives_the_filters_that_are_shipped():
    """Within a margin, as an optimiser's path depends on the processor's rounding."""
    shipped = hrtf.filters(48_000)
    assert np.linalg.norm(derive.derive(derive.read_sofa(KEMAR_SOFA)) - shipped) < 0.05 * np.linalg.norm(shipped)
