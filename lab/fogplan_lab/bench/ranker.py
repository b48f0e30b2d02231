"""The models alone, without features or transport. `mini` has random weights, which cost the same."""

import time
from collections.abc import Sequence

import torch

from fogplan import Agent
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.frontier import FrontierRanker
from fogplan_core.ports import Ranking, RankQuery
from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import run_episode
from fogplan_lab.scenario import Scenario
from fogplan_ranker.atlas.mixture import CompiledAtlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import Features
from fogplan_ranker.features.extraction import features_of
from fogplan_ranker.load import checkpoint_named, model_of
from fogplan_ranker.models.accelerated import checkpoint_of
from fogplan_ranker.models.model import Model
from fogplan_ranker.models.networks import Mini

_BATCH_SIZES = {"cpu": (1, 8, 64), "cuda": (1, 8, 64, 256, 1024)}
_SECONDS = 0.5


class _Listener(FrontierRanker):
    def __init__(self) -> None:
        self.queries: list[RankQuery] = []

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        self.queries += queries
        return super().score(queries)


def real_queries(settings: Settings) -> list[RankQuery]:
    listener = _Listener()
    for env_id in settings.envs or ("BabyAI-BossLevel-v0",):
        with Scenario(env_id).make() as env:
            for seed in settings.seeds(20):
                run_episode(env, Agent(listener), seed)
    return listener.queries


def checkpoints() -> list[Checkpoint]:
    shipped = checkpoint_named("learned")
    return [shipped, checkpoint_of("mini", Mini(), shipped.atlas)]


def measure(settings: Settings) -> list[Row]:
    atlas = CompiledAtlas(checkpoint_named("learned").atlas)
    features = [features_of(atlas, query) for query in real_queries(settings)]
    if not features:
        return []
    torch.set_num_threads(1)
    rows: list[Row] = []
    for checkpoint in checkpoints():
        rates = {
            (device, size): _rate(
                model, [features[index % len(features)] for index in range(max(size, 64))], size
            )
            for device in (("cpu", "cuda") if torch.cuda.is_available() else ("cpu",))
            for model in [model_of(checkpoint, device)]
            for size in _BATCH_SIZES[device]
        }
        one_core = max(rate for (device, _), rate in rates.items() if device == "cpu")
        rows += [
            {"model": checkpoint.size, "device": device, "batch": size, "queries_per_second": rate}
            | {"ratio_to_best_cpu": rate / one_core}
            for (device, size), rate in rates.items()
        ]
    return rows


def _rate(model: Model, features: list[Features], size: int) -> float:
    batches = [features[first : first + size] for first in range(0, len(features), size)]
    clock = time.process_time if model.device == "cpu" else time.perf_counter
    for batch in batches:
        model.score_batch(batch)
    started, queries = clock(), 0
    while clock() - started < _SECONDS:
        queries += sum(len(model.score_batch(batch)) for batch in batches)
    return queries / (clock() - started)
