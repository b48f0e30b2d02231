"""The first stage: tell the candidates that lie on the way to the target from those that do not."""

import numpy as np
import torch
from torch import Tensor

from fogplan_lab.training.batches import Batch, Decisions
from fogplan_ranker.networks import Linear

BATCH_SIZE = 256
_MASKED = -1e9


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, _MASKED)


def info_nce(network: Linear, batch: Batch) -> Tensor:
    """Each relevant candidate is a positive, against the other candidates of its decision that are not."""
    scores = network(batch.features, batch.mask)
    negatives = masked(scores, batch.mask & ~batch.relevant).logsumexp(dim=1, keepdim=True)
    losses = torch.nn.functional.softplus(negatives - scores) * batch.relevant
    return (losses.sum(dim=1) / batch.relevant.sum(dim=1)).mean()


def train_epoch(
    network: Linear, optimiser: torch.optim.Optimizer, labelled: Decisions, random: np.random.Generator
) -> None:
    for batch in labelled.batches(labelled.contrasted, BATCH_SIZE, random):
        descend(optimiser, info_nce(network, batch))


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
    optimiser.step()
