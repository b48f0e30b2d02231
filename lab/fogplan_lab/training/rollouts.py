"""Plays episodes and records each ranking that the planner asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan import Agent
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.frontier import frontier_scores
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_lab.episode import play
from fogplan_lab.scenario import Scenario
from fogplan_lab.training.hindsight import Hindsight
from fogplan_lab.truth import cell_of, true_tiles
from fogplan_lab.workers import in_order
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features, features_of
from fogplan_ranker.load import model_of

TRUTH_COUNT = 5
_SEEDS_PER_JOB = 32
# An agent that has abstained this often in a row will not finish.
_PATIENCE = 4


class Rollouts(NamedTuple):
    """Decisions, in the order played. The first two arrays have a row for each candidate."""

    features: Features
    relevant: NDArray[np.bool_]  # all false unless labels were asked for
    counts: NDArray[np.int64]  # candidates
    choices: NDArray[np.int64]
    log_chances: NDArray[np.float32]  # of the choices
    truths: NDArray[np.float32]  # [decisions, TRUTH_COUNT], by full sight
    costs: NDArray[np.float32]  # steps until the next decision or the end
    is_last: NDArray[np.bool_]  # of its episode
    envs: NDArray[np.int64]
    # A row for each episode: its environment, its steps, and whether it was won.
    episodes: NDArray[np.int64]


class Policy(NamedTuple):
    checkpoint: Checkpoint | None = None  # None is the frontier score
    temperature: float = 0  # above 0, choices are drawn from the softmax of the scores over it
    label: bool = False


class _Job(NamedTuple):
    env_index: int
    env_id: str
    seeds: range
    policy: Policy


def roll_out(
    envs: Sequence[str], seeds: range, policy: Policy, workers: int | None, advance: Callable[[int], None]
) -> Rollouts:
    """The result does not depend on the number of workers."""
    jobs = [
        _Job(index, env_id, seeds[first : first + _SEEDS_PER_JOB], policy)
        for index, env_id in enumerate(envs)
        for first in range(0, len(seeds), _SEEDS_PER_JOB)
    ]
    parts = []
    for part in in_order(_play_job, jobs, workers):
        parts.append(part)
        advance(len(part.episodes))
    return Rollouts(*map(np.concatenate, zip(*parts, strict=True)))


class _Decision(NamedTuple):
    features: Features
    relevant: NDArray[np.bool_]
    choice: int
    log_chance: float
    truth: tuple[float, ...]
    step: int


class _Recorder:
    """A ranker for one episode. The simulator stands still while it is called."""

    def __init__(
        self, world: Any, policy: Policy, scorer: Callable[[RankQuery, Features], Scores], seed: int
    ) -> None:
        self._world, self._policy, self._scorer = world, policy, scorer
        self._random = np.random.default_rng(seed)
        self._grid: NDArray[np.uint8] | None = None
        self.decisions: list[_Decision] = []

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking([self._score(query) for query in queries], "training")

    def _score(self, query: RankQuery) -> Scores:
        belief, candidates = query
        features = features_of(query)
        scores, temperature, log_chance = self._scorer(query, features), self._policy.temperature, 0.0
        if len(candidates) == 1:
            return scores
        if temperature:
            logits = scores / temperature
            scores = (logits + self._random.gumbel(size=len(logits))).astype(np.float32)
            log_chance = logits[scores.argmax()] - np.logaddexp.reduce(logits)

        if self._grid is None:
            self._grid = true_tiles(self._world)
        hindsight = Hindsight(belief, self._grid, cell_of(self._world.agent_pos))
        steps = hindsight.steps_to_target()
        unmet = len(belief.goal.clauses) - belief.progress.bit_count()
        truth = (
            steps is None,
            min(steps or 0, 100) / 20,
            np.log1p(steps or 0) / 3,
            hindsight.unseen / 200,
            unmet / 2,
        )
        relevant = (
            hindsight.relevant(candidates) if self._policy.label else np.zeros(len(candidates), np.bool_)
        )
        self.decisions.append(
            _Decision(features, relevant, int(scores.argmax()), log_chance, truth, belief.step)
        )
        return scores


def _play_job(job: _Job) -> Rollouts:
    checkpoint = job.policy.checkpoint
    model = checkpoint and model_of(checkpoint, "cpu")

    def scorer(query: RankQuery, features: Features) -> Scores:
        return model.score_batch([features])[0] if model else frontier_scores(query.candidates)

    decisions, costs, is_last, episodes = [], [], [], []
    with Scenario(job.env_id).make() as env:
        for seed in job.seeds:
            recorder = _Recorder(env.unwrapped, job.policy, scorer, seed)
            steps, won = _finish(play(env, Agent(recorder), seed))
            episodes.append((job.env_index, steps, won))
            starts = [decision.step for decision in recorder.decisions]
            # A lost episode counts double.
            costs += np.diff([*starts, steps if won else 2 * steps]).tolist()
            is_last += [index == len(starts) - 1 for index in range(len(starts))]
            decisions += recorder.decisions

    def column(values: Iterable[Any], dtype: type, *shape: int) -> NDArray[Any]:
        return np.array(list(values), dtype).reshape(-1, *shape)

    return Rollouts(
        np.concatenate([column((), np.float32, FEATURE_COUNT), *(each.features for each in decisions)]),
        np.concatenate([column((), np.bool_), *(each.relevant for each in decisions)]),
        column((len(each.features) for each in decisions), np.int64),
        column((each.choice for each in decisions), np.int64),
        column((each.log_chance for each in decisions), np.float32),
        column((each.truth for each in decisions), np.float32, TRUTH_COUNT),
        column(costs, np.float32),
        column(is_last, np.bool_),
        np.full(len(decisions), job.env_index),
        column(episodes, np.int64, 3),
    )


def _finish(steps: Iterator[Any]) -> tuple[int, bool]:
    count = abstentions = 0
    for step in steps:
        count += 1
        abstentions = abstentions + 1 if step.decision.action is None else 0
        if abstentions == _PATIENCE:
            break
    return count, step.terminated and step.reward > 0
