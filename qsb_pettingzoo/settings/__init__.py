"""The game as flags and config files, and commands that are built from them."""
