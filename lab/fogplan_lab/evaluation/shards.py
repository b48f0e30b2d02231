"""A shard's JSON, and the merging of shards."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_lab.episode import AgentSettings, Outcome
from fogplan_lab.evaluation.jobs import FORMAT_VERSION, Evaluation, Record
from fogplan_lab.origin import differences
from fogplan_lab.scenario import Scenario


def as_shard(evaluation: Evaluation, records: list[Record]) -> dict[str, Any]:
    """What `merge_shards` needs, as JSON values."""
    episodes = [[index, asdict(ours), bot and asdict(bot)] for index, ours, bot in records]
    return {"format": FORMAT_VERSION, "evaluation": asdict(evaluation), "records": episodes}


def merge_shards(paths: Sequence[Path]) -> tuple[Evaluation, list[Record]]:
    """The records that one run would have given. A shard may be given twice, but none may be missing."""
    first = None
    by_episode: dict[tuple[int, int], Record] = {}
    for path in paths:
        try:
            evaluation, records = _read_shard(json.loads(path.read_bytes()))
            by_episode |= {(record.scenario, record.ours.seed): record for record in records}
        except (ValueError, KeyError, TypeError) as error:
            raise InvalidInput(str(path), f"not the JSON of a shard in format {FORMAT_VERSION}") from error
        first = first or evaluation
        if names := list(differences(asdict(first), asdict(evaluation))):
            problem = f"{paths[0]} and {path} were run with different settings: {', '.join(names)}"
            raise InvalidInput("merge", problem)
    if missing := evaluation.episodes * len(evaluation.scenarios) - len(by_episode):
        raise InvalidInput("merge", f"a shard is missing, with {missing} episodes")
    return evaluation, [by_episode[episode] for episode in sorted(by_episode)]


def _read_shard(shard: dict[str, Any]) -> tuple[Evaluation, Iterator[Record]]:
    if shard["format"] != FORMAT_VERSION:
        raise ValueError(shard["format"])
    settings = shard["evaluation"]
    scenarios = tuple(
        Scenario(**each | {"env_args": tuple(each["env_args"]), "shocks": tuple(each["shocks"])})
        for each in settings["scenarios"]
    )
    evaluation = Evaluation(
        **settings | {"scenarios": scenarios, "agent": AgentSettings(**settings["agent"])}
    )
    return evaluation, (
        Record(i, Outcome(**ours), bot and Outcome(**bot)) for i, ours, bot in shard["records"]
    )
