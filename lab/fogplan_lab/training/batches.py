"""Recorded decisions as padded tensors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fogplan_lab.training.rollouts import Rollouts


class Batch(NamedTuple):
    rows: Tensor  # the decisions' indices
    features: Tensor
    mask: Tensor
    relevant: Tensor


class Decisions:
    def __init__(self, rollouts: Rollouts, device: str) -> None:
        self.device, self._counts = device, rollouts.counts
        self._firsts = np.cumsum(rollouts.counts) - rollouts.counts
        self._features = torch.from_numpy(rollouts.features).to(device)
        self._relevant = torch.from_numpy(rollouts.relevant).to(device)
        relevant = (
            np.add.reduceat(rollouts.relevant, self._firsts, dtype=np.int64)
            if len(self._firsts)
            else self._counts
        )
        self.everything = np.arange(len(self._counts))
        # Those with a relevant candidate and another to tell it from.
        self.contrasted = np.flatnonzero((relevant > 0) & (relevant < rollouts.counts))

    def batch(self, rows: NDArray[np.intp]) -> Batch:
        places = np.arange(self._counts[rows].max())
        mask = places < self._counts[rows, None]
        flat = torch.from_numpy((self._firsts[rows, None] + places) * mask).to(self.device)
        real = torch.from_numpy(mask).to(self.device)
        return Batch(
            torch.from_numpy(rows).to(self.device), self._features[flat], real, self._relevant[flat] & real
        )

    def batches(
        self, rows: NDArray[np.intp], size: int, random: np.random.Generator | None = None
    ) -> Iterator[Batch]:
        """In order, or shuffled by `random`."""
        rows = rows if random is None else random.permutation(rows)
        for first in range(0, len(rows), size):
            yield self.batch(rows[first : first + size])
