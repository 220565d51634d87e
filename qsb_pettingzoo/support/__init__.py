"""Files, compilation, extras and terminal output. Nothing here knows the game."""
