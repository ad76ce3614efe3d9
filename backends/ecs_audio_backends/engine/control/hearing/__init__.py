"""How loud a voice is, and from where it is heard."""
