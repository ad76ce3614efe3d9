"""Converts a clip to the mixer's rate."""
