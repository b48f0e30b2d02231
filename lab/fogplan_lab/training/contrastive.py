"""The first stage, for new weights: learn which candidates lie on the way, or copy another model."""

import numpy as np
import torch
from torch import Tensor

from fogplan_lab.training.batches import Batch, Decisions
from fogplan_ranker.features.rows import FRONTIER_SCORE
from fogplan_ranker.models.networks import Linear

BATCH_SIZE = 256
TEMPERATURE = 0.25
_IMITATION_SHARE = 0.3
_MASKED = -1e9


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, _MASKED)


def info_nce(scores: Tensor, batch: Batch) -> Tensor:
    """Each relevant candidate is a positive, against the other candidates of its decision that are not."""
    negatives = masked(scores, batch.mask & ~batch.relevant).logsumexp(dim=1, keepdim=True)
    losses = torch.nn.functional.softplus(negatives - scores) * batch.relevant
    return (losses.sum(dim=1) / batch.relevant.sum(dim=1)).mean()


def train_epoch(
    network: Linear, optimiser: torch.optim.Optimizer, labelled: Decisions, random: np.random.Generator
) -> None:
    for batch in labelled.batches(labelled.contrasted, BATCH_SIZE, random):
        scores = network(batch.features, batch.mask)
        # Relevance alone favours safe little moves that show nothing, so the first choice is kept bold.
        imitation = _imitation(scores, 2 * batch.features[..., FRONTIER_SCORE], batch)
        descend(optimiser, info_nce(scores, batch) + _IMITATION_SHARE * imitation)


def distil_epoch(
    network: Linear,
    teacher: Linear,
    optimiser: torch.optim.Optimizer,
    played: Decisions,
    random: np.random.Generator,
) -> None:
    for batch in played.batches(played.everything, BATCH_SIZE, random):
        with torch.no_grad():
            taught = teacher(batch.features, batch.mask)
        descend(optimiser, _imitation(network(batch.features, batch.mask), taught, batch))


def _imitation(scores: Tensor, taught: Tensor, batch: Batch) -> Tensor:
    ours, theirs = (masked(each / TEMPERATURE, batch.mask) for each in (scores, taught))
    return torch.nn.functional.cross_entropy(ours, theirs.softmax(dim=1))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
    optimiser.step()
