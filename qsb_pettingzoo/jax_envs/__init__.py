"""The game as pure JAX functions, built from the same laws as every other form."""
