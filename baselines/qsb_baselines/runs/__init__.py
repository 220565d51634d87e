"""One run: what it is, its folder, and training into that."""
