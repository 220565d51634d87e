"""Bits as integers, in torch."""

import torch
from torch import Tensor


def as_integers(bits: Tensor) -> Tensor:
    """Turn bits (B, W) into integers (B,), the first bit lowest."""
    return (bits.long() << torch.arange(bits.shape[1], device=bits.device)).sum(dim=1)
