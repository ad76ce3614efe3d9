"""Reads, resamples and adds samples. Each `tuned` module has the compiled bodies of numpy leaves."""
