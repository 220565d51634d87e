"""The Born rule, differentiably, for actions with logistic noise on their first number.

That noise shifts all of H's eigenvalues together, so on average the outcome 1 has the effect
sigmoid(H). The outcome 0 of an action is the outcome 1 of its negative.
"""

import numpy as np
import torch
from torch import Tensor

from qsb_pettingzoo.game.born import Born, pauli_matrices

_SPLIT = 1e-6  # parts equal eigenvalues, at which eigenvectors have no gradient


def chance_of_ones(born: Born, actions: list[Tensor]) -> Tensor:
    """The chance (B,) that Alice's actions (B, A) and then Bob's all give 1."""
    *hers, his = actions
    if born.closed_form:
        return (_effect(hers[0]) * _effect(his)) @ torch.tensor(born.weights).to(his)
    paulis = torch.tensor(pauli_matrices(born.qubits))
    values, vectors = _spectra(his, paulis)
    effect = (vectors * values.sigmoid()[:, None]) @ vectors.mH
    visibility, blank = born.qubits.visibility, values.sigmoid().mean(dim=1)[:, None, None]
    effect = visibility * effect + (1 - visibility) * blank * paulis[0]
    for action in reversed(hers):
        # Two eigenvectors both survive the collapse if the noise lifts the lower one above zero.
        values, vectors = _spectra(action, paulis)
        survive = torch.minimum(values[:, None], values[..., None]).sigmoid()
        effect = vectors @ (survive * (vectors.mH @ effect @ vectors)) @ vectors.mH
    return effect.diagonal(dim1=1, dim2=2).real.mean(dim=1).to(his)


def _effect(actions: Tensor) -> Tensor:
    """The coefficients of sigmoid(H), for anticommuting operators."""
    offset, axis = actions[:, :1], actions[:, 1:]
    radius = (axis.square().sum(dim=1, keepdim=True) + 1e-12).sqrt()
    upper, lower = (offset + radius).sigmoid(), (offset - radius).sigmoid()
    return torch.cat([upper + lower, (upper - lower) / radius * axis], dim=1) / 2


def _spectra(actions: Tensor, paulis: Tensor) -> tuple[Tensor, Tensor]:
    """Each H's eigenvalues and eigenvectors. Equal actions, of which there are many, share them."""
    rows = np.ascontiguousarray(actions.detach().numpy())
    keys = rows.view(f"V{rows.strides[0]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    matrices = torch.tensordot(actions[first].to(paulis.dtype), paulis, dims=1)
    values, vectors = torch.linalg.eigh(matrices + _SPLIT * torch.arange(paulis.shape[1]).diag())
    return values[inverse], vectors[inverse]
