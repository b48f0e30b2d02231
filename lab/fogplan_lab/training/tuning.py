"""The second stage: shorten episodes, by proximal policy optimisation with a learned baseline."""

import numpy as np
import torch
from torch import Tensor, nn

from fogplan_lab.training.batches import Batch, Decisions
from fogplan_lab.training.contrastive import BATCH_SIZE, TEMPERATURE, descend, masked
from fogplan_lab.training.rollouts import TRUTH_COUNT, Rollouts
from fogplan_ranker.features import FEATURE_COUNT
from fogplan_ranker.models.networks import Linear

_CLIP = 0.2
_TRACE_DECAY = 0.75
# The weight of the entropy bonus.
_CURIOSITY = 0.014
_BATCH_SIZE = 1024
_CRITIC_WIDTH = 128
# Each source's savings are divided by their spread plus this, so that the noisy ones drown no other.
_LEAST_SPREAD = 0.1


class Critic(nn.Module):
    """The value baseline: predicts the steps left, in units of the environment's usual episode length."""

    def __init__(self, env_count: int) -> None:
        super().__init__()
        self.source = nn.Embedding(2 * env_count, _CRITIC_WIDTH)
        nn.init.zeros_(self.source.weight)
        self.first = nn.Linear(2 * FEATURE_COUNT + TRUTH_COUNT, _CRITIC_WIDTH)
        self.rest = nn.Sequential(
            nn.ReLU(), nn.Linear(_CRITIC_WIDTH, _CRITIC_WIDTH), nn.ReLU(), nn.Linear(_CRITIC_WIDTH, 1)
        )

    def forward(self, summaries: Tensor, sources: Tensor) -> Tensor:
        values: Tensor = self.rest(self.first(summaries) + self.source(sources))
        # What is left of a sweep counts only by the chance that the target has not been found.
        return values[:, 0] * summaries[:, -TRUTH_COUNT]


class Round:
    """One round's decisions, ready to learn from."""

    def __init__(self, rollouts: Rollouts, usual_steps: Tensor, device: str) -> None:
        self.decisions = Decisions(rollouts, device)
        self._is_last = rollouts.is_last
        self._choices, self._log_chances, truths, costs, self._sources = (
            torch.from_numpy(column).to(device)
            for column in (
                rollouts.choices,
                rollouts.log_chances,
                rollouts.truths,
                rollouts.costs,
                rollouts.sources,
            )
        )
        self._costs = costs / usual_steps[self._sources // 2]
        pooled = [_pooled(batch) for batch in self.decisions.batches(self.decisions.everything, 4096)]
        self._summaries = torch.cat([torch.cat(pooled), truths], dim=1)

    def fit_critic(
        self, critic: Critic, optimiser: torch.optim.Optimizer, random: np.random.Generator
    ) -> Tensor:
        """Fit the critic. Returns each decision's advantage before the fit: steps fewer than predicted."""
        with torch.no_grad():
            values: Tensor = critic(self._summaries, self._sources)
        expected, costs = values.tolist(), self._costs.tolist()
        excess = [0.0] * len(costs)
        for index in reversed(range(len(costs))):
            onward = 0 if self._is_last[index] else expected[index + 1] + _TRACE_DECAY * excess[index + 1]
            excess[index] = costs[index] + onward - expected[index]
        targets = values + values.new_tensor(excess)
        for rows in torch.split(torch.from_numpy(random.permutation(len(costs))), BATCH_SIZE):
            descend(
                optimiser,
                nn.functional.mse_loss(critic(self._summaries[rows], self._sources[rows]), targets[rows]),
            )
        return values - targets

    def improve(
        self,
        network: Linear,
        optimiser: torch.optim.Optimizer,
        savings: Tensor,
        random: np.random.Generator,
    ) -> None:
        savings = savings.clone()
        for source in set(self._sources.tolist()):
            own = savings[self._sources == source]
            savings[self._sources == source] = (own - own.mean()) / (own.std(correction=0) + _LEAST_SPREAD)
        savings /= savings.std(correction=0) + 1e-6
        for batch in self.decisions.batches(self.decisions.everything, _BATCH_SIZE, random):
            logits = masked(network(batch.features, batch.mask) / TEMPERATURE, batch.mask).log_softmax(dim=1)
            chosen = logits.gather(1, self._choices[batch.rows, None])[:, 0]
            ratio, saved = (chosen - self._log_chances[batch.rows]).exp(), savings[batch.rows]
            loss = -torch.minimum(ratio * saved, ratio.clamp(1 - _CLIP, 1 + _CLIP) * saved).mean()
            loss += _CURIOSITY * (logits.exp() * logits).sum(dim=1).mean()
            descend(optimiser, loss)


def _pooled(batch: Batch) -> Tensor:
    mask = batch.mask[..., None]
    mean = (batch.features * mask).sum(dim=1) / mask.sum(dim=1)
    return torch.cat([mean, masked(batch.features, mask).amax(dim=1)], dim=1)
