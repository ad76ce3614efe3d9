"""What every other part of a mixer uses: its thread guard, its pool and its running effects."""
