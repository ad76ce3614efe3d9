"""The ways by which sound gets through a tile map."""
