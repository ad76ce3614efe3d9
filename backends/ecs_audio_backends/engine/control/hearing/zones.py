"""Which Zones a listener is in or near."""

import math

from ...dialect import Doubles, Ints, entry
from ..rows import Pose

ZONE_FIELDS = ("x", "y", "z", "half_x", "half_y", "half_z", "radius", "fade")
"""The numbers of one Zone: a box with a margin of `radius`, so that a box of no size is a sphere."""
_WORDS = len(ZONE_FIELDS)


@entry
def find_zones(pose: Pose, zones: Doubles, found: Ints, depths: Doubles) -> int:
    """Lists each one's index and depth, which is 1 inside it and 0 at the end of its fade. Returns how many."""
    count = 0
    for index in range(len(found)):
        at = index * _WORDS
        x = abs(pose.x - zones[at]) - zones[at + 3]
        y = abs(pose.y - zones[at + 1]) - zones[at + 4]
        z = abs(pose.z - zones[at + 2]) - zones[at + 5]
        radius = zones[at + 6]
        fade = zones[at + 7]
        if x <= radius + fade and y <= radius + fade and z <= radius + fade:  # False for a place that is NaN.
            x = max(0.0, x)
            y = max(0.0, y)
            z = max(0.0, z)
            outside = math.sqrt(x * x + y * y + z * z) - radius
            if outside <= 0.0 or outside < fade:
                found[count] = index
                depths[count] = 1.0 - outside / fade if outside > 0.0 else 1.0
                count += 1
    return count
