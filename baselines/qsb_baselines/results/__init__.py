"""Sweeps over grids of settings, and reports on their runs."""
