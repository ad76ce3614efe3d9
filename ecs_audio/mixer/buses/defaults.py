"""How the play options that groups give combine with nearer ones."""

from collections.abc import Mapping
from typing import Any


def options_left_to(inherited: Mapping[str, Any], nearer: Mapping[str, Any]) -> dict[str, Any]:
    """The inherited options that nearer ones do not give, less a distance that would clash with theirs."""
    left = {name: value for name, value in inherited.items() if name not in nearer}
    ref_distance = nearer.get("ref_distance", left.get("ref_distance"))
    max_distance = nearer.get("max_distance", left.get("max_distance"))
    if ref_distance and max_distance and ref_distance >= max_distance:
        left.pop("ref_distance", None)
        left.pop("max_distance", None)
    return left
