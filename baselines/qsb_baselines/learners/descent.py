"""The training loop of every learner of ours that follows gradients."""

from abc import abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from qsb_baselines.learners.base import StagedLearner
from qsb_baselines.learners.weights import check_finite, load_training_state, training_state


class Descent(StagedLearner):
    """Trains a model with Adam. A method says what one update is, and what surrounds a stage.

    Schedules are written in terms of `remaining`, the share of the run that is still to come.
    """

    def optimize(self, model: nn.Module, beta2: float = 0.999) -> None:
        """Name what is to be trained."""
        self.model = model
        self.leaders: dict[str, Tensor] = {}  # the best restarts, by their name in a checkpoint
        self._optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, beta2), fused=True)

    def train_stage(self, stage: int, seed: int) -> None:
        self.begin_stage(stage, seed)
        for update in range(self.updates_after(stage), self.updates_after(stage + 1)):
            remaining = 1 - update / self.updates
            self._optimizer.param_groups[0]["lr"] = self.learning_rate(remaining)
            self.update(remaining)
        self.end_stage(stage)

    @abstractmethod
    def begin_stage(self, stage: int, seed: int) -> None:
        """Set up the stage's games."""

    @abstractmethod
    def learning_rate(self, remaining: float) -> float:
        """The learning rate at this point of the run."""

    @abstractmethod
    def update(self, remaining: float) -> None:
        """Play a batch of fresh games, and `descend` on their loss."""

    def end_stage(self, stage: int) -> None:
        """Choose `leaders`, if there are restarts."""

    def descend(self, loss: Tensor) -> None:
        """Take one step of Adam on a loss."""
        loss.backward()
        self.step()

    def step(self) -> None:
        """Take one step of Adam on the gradients that have been gathered, and clear them."""
        self._optimizer.step()
        self._optimizer.zero_grad()
        check_finite(self._optimizer.param_groups[0]["params"])

    def state(self) -> dict[str, Tensor]:
        return training_state(self.model, self._optimizer) | self.leaders

    def load_state(self, state: Mapping[str, Tensor]) -> None:
        load_training_state(self.model, self._optimizer, state)
        self.leaders = {name: state[name] for name in self.leaders}
