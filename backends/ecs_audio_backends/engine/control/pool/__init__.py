"""The table of voices: writing to it, giving out slots, and sending changes to the audio thread."""
