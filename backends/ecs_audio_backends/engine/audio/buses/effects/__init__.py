"""The effects of groups, and the reverbs of Zones. `registry` says how to add an effect."""

from .chain import take_effect_params

__all__ = ["take_effect_params"]
