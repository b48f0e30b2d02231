"""Plays episodes and records each ranking that the planner asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan import Agent, World
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.frontier import frontier_scores
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_lab.episode import play
from fogplan_lab.scenario import Scenario, need_minigrid
from fogplan_lab.training.hindsight import Hindsight
from fogplan_lab.training.recipe import USUAL_TASK, Task
from fogplan_lab.training.sweeps import sweep
from fogplan_lab.true_map import decoded
from fogplan_lab.truth import cell_of
from fogplan_lab.workers import in_order
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import FEATURE_COUNT, Features, features_of
from fogplan_ranker.load import Model, model_of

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
    sources: NDArray[np.int64]  # twice the environment's index, and one more in a sweep
    # A row for each episode: its environment, its steps, and whether it was won.
    episodes: NDArray[np.float64]

    def mean_steps(self) -> NDArray[np.float64]:
        """By environment."""
        envs = self.episodes[:, 0].astype(np.int64)
        return np.bincount(envs, self.episodes[:, 1]) / np.bincount(envs)

    @classmethod
    def joined(cls, parts: Iterable["Rollouts"]) -> "Rollouts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Policy(NamedTuple):
    checkpoint: Checkpoint | None = None  # None is the frontier score
    temperature: float = 0  # above 0, choices are drawn from the softmax of the scores over it
    label: bool = False
    sweep: bool = False  # hide the target, and count expected steps
    task: Task = USUAL_TASK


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
    return Rollouts.joined(parts)


class _Decision(NamedTuple):
    features: Features
    relevant: NDArray[np.bool_]
    choice: int
    log_chance: float
    truth: tuple[float, ...]
    step: int


class _Recorder:
    """A ranker for one episode. The simulator stands still while it is called."""

    def __init__(self, world: Any, policy: Policy, model: Model | None, seed: int) -> None:
        self._world, self._policy, self._model = world, policy, model
        self._random = np.random.default_rng(seed)
        self._codes: NDArray[np.uint8] | None = None
        self.decisions: list[_Decision] = []

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking([self._score(query) for query in queries], "training")

    def _score(self, query: RankQuery) -> Scores:
        belief, candidates = query
        features = features_of(query)
        scores = self._model.score_batch([features])[0] if self._model else frontier_scores(candidates)
        if len(candidates) == 1:
            return scores
        log_chance = 0.0
        if self._policy.temperature:
            logits = scores / self._policy.temperature
            scores = (logits + self._random.gumbel(size=len(logits))).astype(np.float32)
            log_chance = logits[scores.argmax()] - np.logaddexp.reduce(logits)
        truth, relevant = ((), None) if self._policy.sweep else self._look_behind_the_fog(query)
        if relevant is None:
            relevant = np.zeros(len(candidates), np.bool_)
        self.decisions.append(
            _Decision(features, relevant, int(scores.argmax()), log_chance, truth, belief.step)
        )
        return scores

    def _look_behind_the_fog(self, query: RankQuery) -> tuple[tuple[float, ...], NDArray[np.bool_] | None]:
        belief, candidates = query
        if self._codes is None:
            self._codes = self._world.grid.encode()
        grid, belief = decoded(self._codes, belief)
        hindsight = Hindsight(belief, grid, cell_of(self._world.agent_pos))
        steps = hindsight.steps_to_target()
        unmet = len(belief.goal.clauses) - belief.progress.bit_count()
        truth = (
            steps is None,
            min(steps or 0, 100) / 20,
            np.log1p(steps or 0) / 3,
            hindsight.unseen / 200,
            unmet / 2,
        )
        return truth, hindsight.relevant(candidates) if self._policy.label else None


def _play_job(job: _Job) -> Rollouts:
    policy = job.policy
    model = policy.checkpoint and model_of(policy.checkpoint, "cpu")
    decisions, costs, is_last, episodes = [], [], [], []
    world = World.parse(policy.task.world) if policy.task.world else None
    with Scenario(job.env_id).make() as env:
        need_minigrid(env, "training")
        for seed in job.seeds:
            recorder = _Recorder(env.unwrapped, policy, model, seed)
            if policy.sweep:
                step_costs, won = list(sweep(env.unwrapped, Agent(recorder), seed)), True
                made = [
                    each._replace(truth=(0, 0, step_costs[each.step] ** 2, 2 * step_costs[each.step], 0))
                    for each in recorder.decisions
                    if each.step < len(step_costs)
                ]
            else:
                steps, won = _finish(
                    play(env, Agent(recorder, world=world, mission=policy.task.mission), seed)
                )
                step_costs, made = [1.0] * steps, recorder.decisions
            episodes.append((job.env_index, sum(step_costs), won))
            spent = np.cumsum([0, *step_costs])
            # A lost episode counts double.
            costs += np.diff([*(spent[each.step] for each in made), spent[-1] * (2 - won)]).tolist()
            is_last += [index == len(made) - 1 for index in range(len(made))]
            decisions += made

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
        np.full(len(decisions), 2 * job.env_index + policy.sweep),
        column(episodes, np.float64, 3),
    )


def _finish(steps: Iterator[Any]) -> tuple[int, bool]:
    count = abstentions = 0
    for step in steps:
        count += 1
        abstentions = abstentions + 1 if step.decision.action is None else 0
        if abstentions == _PATIENCE:
            break
    return count, step.terminated and step.reward > 0
