"""The rules that both threads run: ramps, a voice's transport, its low-pass and where its frames lie."""
