"""Converts samples to the mixer's rate. It knows nothing of files or voices."""
