"""The mixer's part of a snapshot. A world calls `saving.save_mixer` and `restoring.MixerRestore`."""
