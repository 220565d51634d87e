"""Sweeps over grids of settings, and the benchmark."""
