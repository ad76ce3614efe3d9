"""Reads sound files at their own rate: the decoders, and the parsers for what those leave out."""
