"""Takes the groups' buses through their effects and gains to the output."""
