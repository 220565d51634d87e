"""Training on the sanity probes."""
