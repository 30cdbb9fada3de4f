"""The Muon optimiser. PyTorch's own always works in bfloat16, which most CPUs emulate slowly."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .network import low_precision

MOMENTUM = 0.95
POLYNOMIAL = (3.4445, -4.775, 2.0315)  # five rounds of it bring every singular value near one


def orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-7)
    with low_precision(matrix):
        for _ in range(5):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
            velocity.lerp_(matrix.grad, 1 - MOMENTUM)
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            # Scaled to the size of an AdamW step, so that the two share a learning rate.
            size = 0.2 * group["lr"] * max(matrix.shape) ** 0.5
            matrix.sub_(orthogonalised(matrix.grad.lerp(velocity, MOMENTUM)), alpha=size)
