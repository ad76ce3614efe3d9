"""The music: `music.Music` takes the game's calls, `deck.Deck` carries them out, and a `track.Track` is one request."""
