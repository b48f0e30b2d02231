"""A small recurrent policy, and behaviour cloning for it."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from fogplan_core.world.actions import ACTION_NAMES
from fogplan_lab.referee import Referee, Transition
from fogplan_lab.shocks.base import Env

NO_LABEL = -1
_ACTIONS = len(ACTION_NAMES)
_WORD_BUCKETS, _CELL_WIDTH, _CELL_FEATURES, _MEMORY = 256, 32, 8, 128


class Demonstration(NamedTuple):
    mission: str
    images: NDArray[np.uint8]  # [T, side, side, 3]
    actions: NDArray[Any]  # [T], what ran
    labels: NDArray[Any]  # [T], what to learn, or NO_LABEL


class Learner(nn.Module):
    """Each cell is read in the light of the mission's words; a GRU reads the views and past actions."""

    def __init__(self, side: int = 7) -> None:
        super().__init__()
        self.words = nn.Linear(_WORD_BUCKETS, 2 * _CELL_WIDTH)
        self.channels = nn.Embedding(11 + 6 + 3, _CELL_WIDTH)
        self.cell = nn.Sequential(nn.ReLU(), nn.Linear(_CELL_WIDTH, _CELL_FEATURES), nn.ReLU())
        self.view = nn.Linear(side * side * _CELL_FEATURES, _MEMORY)
        self.previous = nn.Embedding(_ACTIONS + 1, _MEMORY)
        self.memory = nn.GRU(_MEMORY, _MEMORY, batch_first=True)
        self.head = nn.Linear(_MEMORY, _ACTIONS)
        nn.init.normal_(self.words.weight, std=0.3)
        nn.init.normal_(self.previous.weight, std=0.1)
        self.reset()

    def forward(
        self, words: Tensor, images: Tensor, previous: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """[B, buckets], [B, T, side, side, 3] and [B, T] give logits [B, T, actions] and the new state."""
        # A mission gives each of the 198 possible cells one reading, so compute those and look them up.
        kinds, colours, states = torch.split(self.channels.weight, [11, 6, 3])
        cells = (kinds[:, None, None] + colours[:, None] + states).flatten(0, 2)
        scale, shift = self.words(words)[:, None].chunk(2, -1)
        readings = self.cell(cells * scale + shift)
        codes = (images.long() * torch.tensor([18, 3, 1])).sum(-1).flatten(1)
        features = readings.gather(1, codes[..., None].expand(-1, -1, _CELL_FEATURES))
        seen = self.view(features.view(*previous.shape, -1)).relu()
        remembered, state = self.memory(seen + self.previous(previous), state)
        return self.head(remembered + seen), state

    def reset(self) -> None:
        self._state: Tensor | None = None
        self._last_action = _ACTIONS

    @torch.no_grad()
    def act(self, observation: Any, sample: bool = False) -> int:
        image = torch.from_numpy(observation["image"])[None, None]
        previous = torch.tensor([[self._last_action]])
        logits, self._state = self(_bag_of_words(observation["mission"])[None], image, previous, self._state)
        self._last_action = int(logits.flatten().softmax(0).multinomial(1) if sample else logits.argmax())
        return self._last_action


def fit(
    learner: Learner, demonstrations: Sequence[Demonstration], epochs: int, batch_size: int = 32
) -> float:
    """Minimise cross-entropy on the labels, and return the last epoch's mean."""
    batches = -(-len(demonstrations) // batch_size)
    optimiser = torch.optim.AdamW(learner.parameters(), lr=4e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, epochs * batches)
    losses = []
    for _ in range(epochs):
        for indices in torch.split(torch.randperm(len(demonstrations)), batch_size):
            batch = [demonstrations[i] for i in indices.tolist()]
            words = torch.stack([_bag_of_words(each.mission) for each in batch])
            previous = _padded([np.append(_ACTIONS, each.actions[:-1]) for each in batch], 0)
            logits, _ = learner(words, _padded([each.images for each in batch], 0), previous)
            labels = _padded([each.labels for each in batch], NO_LABEL).long()
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=NO_LABEL)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
    return float(np.mean(losses[-batches:]))


def success_rate(learner: Learner, env: Env, seeds: Sequence[int], sample: bool = False) -> float:
    wins = 0
    for seed in seeds:
        observation, _ = env.reset(seed=seed)
        learner.reset()
        episode, ended = [], False
        while not ended:
            action = learner.act(observation, sample)
            following, reward, terminated, truncated, _ = result = env.step(action)
            episode.append(Transition(observation, action, float(reward)))
            observation, ended = following, terminated or truncated
        wins += bool(Referee().judge(env, learner, episode, result))
    return wins / len(seeds)


def _padded(arrays: list[NDArray[Any]], padding: int) -> Tensor:
    return pad_sequence(
        [torch.from_numpy(array) for array in arrays], batch_first=True, padding_value=padding
    )


@lru_cache(maxsize=4096)
def _bag_of_words(mission: str) -> Tensor:
    bag = torch.zeros(_WORD_BUCKETS)
    bag[[zlib.crc32(word.encode()) % _WORD_BUCKETS for word in re.findall(r"\w+", mission)]] = 1
    return bag
