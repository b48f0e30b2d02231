"""An evaluation, cut into jobs and played on all cores."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

from fogplan_lab.calibration import referee_for
from fogplan_lab.episode import AgentSettings, Outcome, run_episode
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.origin import Origin
from fogplan_lab.origin.ranker import with_ranker
from fogplan_lab.referee import Referee
from fogplan_lab.scenario import Scenario
from fogplan_lab.workers import check_shard, in_order, shared_agent

FORMAT_VERSION = 1
_SEEDS_PER_JOB = 10


@dataclass(frozen=True)
class Evaluation:
    scenarios: tuple[Scenario, ...]
    episodes: int
    first_seed: int = 0
    agent: AgentSettings = field(default_factory=AgentSettings)
    noise: float = 0
    with_bot: bool = False
    # Taken for a shard and for servers. The shards of 0.1.0 have none.
    origin: Origin | None = field(default=None, hash=False)

    def replay_command(self, scenario: Scenario, seed: int) -> str:
        noise = f"--noise {self.noise}" if self.noise else ""
        parts = "fogplan run", scenario.command_line(), f"--seed {seed}", self.agent.flags(), noise
        return " ".join(filter(None, parts))

    def jobs(self, shard: int = 0, shards: int = 1) -> list["Job"]:
        check_shard(shard, shards)
        seeds = range(self.first_seed, self.first_seed + self.episodes)
        every = []
        for index in range(len(self.scenarios)):
            # Shifted by environment, so that shards share the work even when there are few seeds.
            own = seeds[(shard - index) % shards :: shards]
            every += [
                Job(self, index, own[i : i + _SEEDS_PER_JOB]) for i in range(0, len(own), _SEEDS_PER_JOB)
            ]
        return every


class Job(NamedTuple):
    evaluation: Evaluation
    scenario: int
    seeds: range


class Record(NamedTuple):
    scenario: int  # an index into the evaluation's
    ours: Outcome
    bot: Outcome | None


def evaluate(
    jobs: Sequence[Job], workers: int | None = None, advance: Callable[[int], None] | None = None
) -> list[Record]:
    records = []
    for finished in in_order(_play_job, jobs, 1 if len(jobs) == 1 else workers):
        records += finished
        if advance:
            advance(len(finished))
    return records


def play_seed(scenario: Scenario, agent: AgentSettings, noise: float, seed: int) -> Outcome:
    """A job of one episode, which keeps its actions."""
    with closing(scenario.make()) as env:
        return run_episode(env, shared_agent(agent), seed, noise, referee=referee_for(scenario, agent))


@lru_cache(maxsize=1)
def _shared_referee(scenario: Scenario, settings: AgentSettings, agent: object) -> Referee:
    """Kept from job to job, so that a level is calibrated once. A changed world file gives a new `agent`."""
    return referee_for(scenario, settings)


def _play_job(job: Job) -> list[Record]:
    evaluation = job.evaluation
    scenario, agent = evaluation.scenarios[job.scenario], shared_agent(evaluation.agent)
    ranker, records = (evaluation.origin or {}).get("ranker"), []
    referee = _shared_referee(scenario, evaluation.agent, agent)
    with scenario.make() as env:
        for seed in job.seeds:
            try:
                ours = with_ranker(
                    ranker, partial(run_episode, env, agent, seed, evaluation.noise, referee=referee)
                )
            except Exception as error:
                error.add_note(f"in: {evaluation.replay_command(scenario, seed)}")
                raise
            bot = (
                run_bot(env, seed, evaluation.noise, referee)
                if evaluation.with_bot and bot_plays(env)
                else None
            )
            records.append(Record(job.scenario, replace(ours, actions=[]), bot and replace(bot, actions=[])))
    return records
