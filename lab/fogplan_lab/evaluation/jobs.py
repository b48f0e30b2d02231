"""An evaluation, cut into jobs and played on all cores."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

from fogplan.layout.check import is_unreadable
from fogplan.trace.episode import Episode
from fogplan_lab.calibration import referee_for
from fogplan_lab.episode import AgentSettings, Keeper, Outcome, run_episode
from fogplan_lab.evaluation.bot import bot_plays, run_bot
from fogplan_lab.evaluation.encoding_check import encoding_hint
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
    jobs: Sequence[Job],
    workers: int | None = None,
    advance: Callable[[int], None] | None = None,
    keep: Keeper | None = None,
) -> list[Record]:
    """Play the jobs. With `keep`, every episode is recorded, and it gets those that were not won."""
    records, work = [], partial(_play_job, keep is not None)
    for finished, traces in in_order(work, jobs, 1 if len(jobs) == 1 else workers):
        records += finished
        if keep:
            for trace in traces:
                keep(trace)
        if advance:
            advance(len(finished))
    return records


def play_seed(
    scenario: Scenario, agent: AgentSettings, noise: float, is_traced: bool, seed: int
) -> tuple[Outcome, list[Episode]]:
    """A job of one episode, which keeps its actions. The list has its trace, if it `is_traced`."""
    traces: list[Episode] = []
    expert, keep = shared_agent(agent, is_traced), traces.append if is_traced else None
    with closing(scenario.make()) as env:
        return run_episode(env, expert, seed, noise, referee=referee_for(scenario, agent), keep=keep), traces


@lru_cache(maxsize=1)
def _shared_referee(scenario: Scenario, settings: AgentSettings, agent: object) -> Referee:
    """Kept from job to job, so that a level is calibrated once. A changed world file gives a new `agent`."""
    return referee_for(scenario, settings)


def _play_job(is_traced: bool, job: Job) -> tuple[list[Record], list[Episode]]:
    evaluation = job.evaluation
    scenario, agent = evaluation.scenarios[job.scenario], shared_agent(evaluation.agent, is_traced)
    ranker, records = (evaluation.origin or {}).get("ranker"), []
    referee = _shared_referee(scenario, evaluation.agent, agent)
    traces: list[Episode] = []
    keep = traces.append if is_traced else None
    with scenario.make() as env:
        for seed in job.seeds:
            try:
                ours = with_ranker(
                    ranker,
                    partial(run_episode, env, agent, seed, evaluation.noise, referee=referee, keep=keep),
                )
            except Exception as error:
                error.add_note(f"in: {evaluation.replay_command(scenario, seed)}")
                if is_unreadable(error) and (hint := encoding_hint(scenario, evaluation.agent)):
                    error.add_note(hint)
                raise
            bot = (
                run_bot(env, seed, evaluation.noise, referee)
                if evaluation.with_bot and bot_plays(env)
                else None
            )
            records.append(Record(job.scenario, replace(ours, actions=[]), bot and replace(bot, actions=[])))
    return records, [trace for trace in traces if not trace.won]
