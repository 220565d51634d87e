"""The subcommands of `qsb`."""
