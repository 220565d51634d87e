"""The Born rule, differentiably, for actions with logistic noise on their first number.

That noise shifts all of H's eigenvalues together, so on average the outcome 1 has the effect
sigmoid(H). The outcome 0 of an action is the outcome 1 of its negative.
"""

from functools import partial

import torch
from torch import Tensor

from qsb_pettingzoo.game.born import Born, distinct, pauli_matrices

_SPLIT = 1e-6  # separates equal eigenvalues, at which the eigenvectors have no gradient


def chance_of_ones(born: Born, actions: list[Tensor]) -> Tensor:
    """The chance (B,) that Alice's actions (B, A) and then Bob's all give 1."""
    *hers, his = actions
    effect = _closed_form if born.closed_form else partial(_by_matrices, born)
    return (effect(hers) * effect([his])) @ torch.tensor(born.weights).to(his)


def _closed_form(actions: list[Tensor]) -> Tensor:
    """The coefficients (B, A) of sigmoid(H), for one measurement of anticommuting operators."""
    offset, axis = actions[0][:, :1], actions[0][:, 1:]
    radius = (axis.square().sum(dim=1, keepdim=True) + 1e-12).sqrt()
    upper, lower = (offset + radius).sigmoid(), (offset - radius).sigmoid()
    return torch.cat([upper + lower, (upper - lower) / radius * axis], dim=1) / 2


def _by_matrices(born: Born, actions: list[Tensor]) -> Tensor:
    """The coefficients (B, A) of the mean effect of a 1 on each of a player's measurements."""
    first, inverse = distinct(torch.cat(actions, dim=1).detach().double().numpy())
    paulis = torch.tensor(pauli_matrices(born.qubits))
    effect, split = paulis[0], _SPLIT * torch.arange(paulis.shape[1]).diag()
    for action in reversed(actions):
        operator = torch.tensordot(action[first].to(paulis.dtype), paulis, dims=1)
        values, vectors = torch.linalg.eigh(operator + split)
        # Two eigenvectors both survive the collapse if the noise lifts the lower one above zero.
        survive = torch.minimum(values[:, None], values[..., None]).sigmoid()
        effect = vectors @ (survive * (vectors.mH @ effect @ vectors)) @ vectors.mH
    coefficients = torch.einsum("bij,kji->bk", effect, paulis).real / paulis.shape[1]
    return coefficients.to(actions[0])[inverse]
