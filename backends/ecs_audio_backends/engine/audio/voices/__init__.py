"""Moves the voices in slots through time, and plans the runs that there are to mix."""
