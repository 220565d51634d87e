"""A deterministic policy written out, to be read, drawn and stored."""
