"""The subcommands of `qsb-baselines`. They import torch only once they run."""
