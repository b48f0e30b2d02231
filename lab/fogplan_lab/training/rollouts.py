"""Plays episodes and records each ranking that the planner asked for."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan.options import read_task
from fogplan_core.deadline import Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.phases import RANK
from fogplan_core.engine.slot import MAX_RANKED_CANDIDATES, PortSlots
from fogplan_core.kernel import entry
from fogplan_core.ports import candidates_of, scores_of
from fogplan_core.record import Floats, Words
from fogplan_lab.training.games import Environments, Games, Play
from fogplan_lab.training.hindsight import Hindsight, true_view
from fogplan_lab.training.pool import WorkerPool
from fogplan_lab.training.recipe import USUAL_TASK, Task
from fogplan_lab.training.simulator import Simulated
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.planner import Planner
from fogplan_planner.slot import PlannerBatch
from fogplan_ranker.atlas.mixture import Atlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features.rows import FEATURE_COUNT, FRONTIER_SCORE, Features
from fogplan_ranker.load import model_of
from fogplan_ranker.models.compiled import CompiledRanker
from fogplan_ranker.models.model import Model

TRUTH_COUNT = 2
_PLAYS_A_JOB = {False: 64, True: 384}  # by whether they are simulated


class Rollouts(NamedTuple):
    """Decisions, episode by episode. `features` and `relevant` have a row for each candidate."""

    features: Features
    relevant: NDArray[np.bool_]  # all false unless labels were asked for
    counts: NDArray[np.int64]  # candidates
    choices: NDArray[np.int64]
    log_chances: NDArray[np.float32]  # of the choices
    truths: NDArray[np.float32]  # [decisions, TRUTH_COUNT]: a sweep's `unfound` and `copies`
    costs: NDArray[np.float32]  # steps until the next decision or the end
    is_last: NDArray[np.bool_]  # of its episode
    sources: NDArray[np.int64]  # twice the level's index, and one more in a sweep
    # A row for each episode: its level, its steps, and whether it was won.
    episodes: NDArray[np.float64]

    def mean_steps(self) -> NDArray[np.float64]:
        """By level."""
        levels = self.episodes[:, 0].astype(np.int64)
        return np.bincount(levels, self.episodes[:, 1]) / np.bincount(levels)

    @classmethod
    def joined(cls, parts: Iterable["Rollouts"]) -> "Rollouts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Policy(NamedTuple):
    checkpoint: Checkpoint
    temperature: float = 0  # above 0, choices are drawn from the softmax of the scores over it
    label: bool = False  # only in real environments
    task: Task = USUAL_TASK
    device: str = "cpu"


def frontier_with(atlas: Atlas) -> Checkpoint:
    """The frontier score as a model, which sees the features that one with this atlas would."""
    weights = 2 * np.eye(1, FEATURE_COUNT, FRONTIER_SCORE, np.float32)
    return Checkpoint("linear", {"direct.weight": weights}, atlas)


def plays_of(envs: Sequence[str], seeds: range) -> list[Play]:
    return [Play(level, env_id, seed) for level, env_id in enumerate(envs) for seed in seeds]


def roll_out(
    plays: Sequence[Play], policy: Policy, pool: WorkerPool, advance: Callable[[int], None]
) -> Rollouts:
    """The result does not depend on the number of workers."""
    jobs = []
    for simulated, size in _PLAYS_A_JOB.items():
        alike = [play for play in plays if bool(play.layout) == simulated]
        jobs += [(alike[first : first + size], policy) for first in range(0, len(alike), size)]
    parts = []
    for part in pool.map(_play, jobs):
        parts.append(part)
        advance(len(part.episodes))
    return Rollouts.joined(parts)


def _play(job: tuple[Sequence[Play], Policy]) -> Rollouts:
    plays, policy = job
    task = read_task(**policy.task.agent_options())
    games = Simulated(plays) if plays[0].layout else Environments(plays, task, policy.task.env_args)
    recorder, batch = _Recorder(games, policy, plays[0].seed), PlannerBatch(len(plays))
    planner = Planner(recorder, LocalMonitor() if games.is_monitored else None, threads=1)
    changes = {index: (text, task.options) for index, text in enumerate(games.missions)}
    while not games.are_over:
        games.step(batch, planner.step(batch, games.inputs.tobytes(), games.images, changes).actions())
        changes = {}
    return recorder.rollouts(plays)


_LATEST_RANKERS: dict[tuple[str, str], tuple[Model, CompiledRanker]] = {}


def _rankers_for(policy: Policy) -> tuple[Model, CompiledRanker]:
    """The policy's model, and a compiled one that extracts its features. A round's jobs share them."""
    key = policy.checkpoint.digest, policy.device
    if key not in _LATEST_RANKERS:
        model = model_of(policy.checkpoint, policy.device)
        atlas = policy.checkpoint.atlas
        compiled = model if isinstance(model, CompiledRanker) else CompiledRanker(frontier_with(atlas))
        _LATEST_RANKERS.clear()
        _LATEST_RANKERS[key] = model, compiled
    return _LATEST_RANKERS[key]


class _Recorder:
    """A ranker that draws its choices. The games stand still while it is called."""

    def __init__(self, games: Games, policy: Policy, seed: int) -> None:
        self._games, self._policy, self._random = games, policy, np.random.default_rng(seed)
        self._model, self._compiled = _rankers_for(policy)
        self._log = np.empty((len(games.spent) * MAX_RANKED_CANDIDATES, FEATURE_COUNT), np.float32)
        self._calls: list[tuple[NDArray[Any], ...]] = []
        # So that there is something to join, if no episode ever has to look.
        nobody = np.zeros(0, np.int64)
        self._note(nobody, np.zeros(0, np.bool_), nobody, nobody, np.zeros(0, np.float32))

    def rank(self, batch: Batch, deadline: Deadline) -> str:
        indices = np.flatnonzero(np.asarray(batch.phases) == RANK)
        self._compiled.rank(batch, deadline, self._log)
        if self._model is not self._compiled:
            self._score_again(batch, indices)
        counts, choices, log_chances = (
            np.zeros(len(indices), kind) for kind in (np.int64, np.int64, np.float32)
        )
        noise = self._random.gumbel(size=len(indices) * MAX_RANKED_CANDIDATES).astype(np.float32)
        _draw(batch.addresses, indices, self._policy.temperature, noise, counts, choices, log_chances)
        relevant = np.zeros(counts.sum(), np.bool_)
        if self._policy.label:
            relevant = np.concatenate([self._relevant(batch, index) for index in indices.tolist()])
        self._note(indices, relevant, counts, choices, log_chances)
        return "training"

    def _note(self, indices: NDArray[np.int64], relevant: NDArray[np.bool_], *drawn: NDArray[Any]) -> None:
        games, features = self._games, self._log[: len(relevant)].copy()
        truths = np.column_stack([games.unfound[indices], np.log1p(games.copies[indices])])
        self._calls.append((features, relevant, *drawn, truths, games.spent[indices], indices))

    def _score_again(self, batch: Batch, indices: NDArray[np.int64]) -> None:
        rows = [scores_of(batch, index) for index in indices]
        features = np.split(self._log, np.cumsum(list(map(len, rows))))[:-1]
        for row, scores in zip(rows, self._model.score_batch(features), strict=True):
            row[:] = scores

    def _relevant(self, batch: Batch, index: int) -> NDArray[np.bool_]:
        assert isinstance(self._games, Environments)
        hindsight = Hindsight(*true_view(self._games.envs[index].unwrapped, batch.belief(index)))
        return hindsight.relevant(candidates_of(batch, index))

    def rollouts(self, plays: Sequence[Play]) -> Rollouts:
        features, relevant, counts, *columns, owners = map(np.concatenate, zip(*self._calls, strict=True))
        order = np.argsort(owners, kind="stable")
        order = order[counts[order] > 1]
        kept, owners, games = counts[order], owners[order], self._games
        rows = np.repeat(np.cumsum(counts)[order] - np.cumsum(kept), kept) + np.arange(kept.sum())
        choices, log_chances, truths, spent = (column[order] for column in columns)
        is_last = owners != np.append(owners[1:], -1)[: len(owners)]
        # A lost episode counts double.
        costs = np.where(is_last, (games.spent * (2 - games.won))[owners], np.roll(spent, -1)) - spent
        levels, sweeps = np.array([(play.level, play.sweep) for play in plays]).T
        return Rollouts(
            features[rows],
            relevant[rows],
            kept,
            choices,
            log_chances,
            truths,
            costs.astype(np.float32),
            is_last,
            (2 * levels + sweeps)[owners],
            np.column_stack([levels, games.spent, games.won]),
        )


@entry
def _draw(
    slots: PortSlots,
    indices: Words,
    temperature: float,
    noise: Floats,
    counts: Words,
    choices: Words,
    log_chances: Floats,
) -> None:
    """Adds Gumbel noise to the scores, so that the planner's best is a draw from their softmax."""
    for row in range(len(indices)):
        scores, count = slots[indices[row]].scores, slots[indices[row]].candidate_count
        top, total, chosen, chosen_score = scores[0], 0.0, 0, scores[0]
        for index in range(count):
            top = max(top, scores[index])
        for index in range(count):
            score = scores[index]
            total += np.exp((score - top) / max(temperature, 1e-6))
            scores[index] = score + temperature * noise[row * MAX_RANKED_CANDIDATES + index]
            if scores[index] > scores[chosen]:
                chosen, chosen_score = index, score
        counts[row], choices[row] = count, chosen
        log_chances[row] = (chosen_score - top) / max(temperature, 1e-6) - np.log(total)
