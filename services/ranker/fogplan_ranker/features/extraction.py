"""Extracts a query's features. All of them come from the belief, the goal and the atlas."""

import math

import numpy as np

from fogplan_core.engine.batch import Batch
from fogplan_core.engine.slot import Candidate, PortSlot
from fogplan_core.frontier import frontier_score
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign, inside
from fogplan_core.limits import MAX_CANDIDATES
from fogplan_core.options import Options
from fogplan_core.ports import Candidates, RankQuery
from fogplan_core.record import Array, Floats, Pool, Record
from fogplan_ranker.atlas.distances import Distances
from fogplan_ranker.atlas.forecast import Forecast, predict
from fogplan_ranker.atlas.mixture import CompiledAtlas, Mixture
from fogplan_ranker.features.from_forecast import (
    add_forecast_features,
    subtract_best,
    summarise_forecast,
    update_best,
)
from fogplan_ranker.features.from_map import add_map_features, list_places
from fogplan_ranker.features.rows import FEATURE_COUNT, FeatureRow, Features
from fogplan_ranker.features.summary import MapSummary, summarise_map


class Scratch(Record):
    blank: FeatureRow
    best: FeatureRow
    summary: MapSummary
    forecast: Forecast
    distances: Distances


SCRATCH = Pool(Scratch)
_BATCHES: list[Batch] = []


def features_of(atlas: CompiledAtlas, query: RankQuery) -> Features:
    """A query's features, [candidates, FEATURE_COUNT]."""
    batch = _BATCHES.pop() if _BATCHES else Batch(1)
    batch.put(0, query.belief, Options(world=query.belief.world))
    features = features_in(atlas, batch, 0, query.candidates)
    _BATCHES.append(batch)
    return features


def features_in(atlas: CompiledAtlas, batch: Batch, index: int, candidates: Candidates) -> Features:
    """As `features_of`, for a slot that is already in a batch."""
    if len(candidates) > MAX_CANDIDATES:
        raise ValueError(f"{len(candidates)} candidates are more than the {MAX_CANDIDATES} of one query")
    features, scratch = np.empty((len(candidates), FEATURE_COUNT), np.float32), SCRATCH.take()
    _describe(
        scratch, atlas.mixture, batch.slots[index], np.ascontiguousarray(candidates, np.int32), features
    )
    SCRATCH.give_back(scratch)
    return features


@entry
def _describe(
    scratch: Scratch, mixture: Mixture, slot: PortSlot, candidates: Array[Candidate], features: Floats
) -> None:
    describe(scratch, mixture, slot, candidates, len(candidates), features)


@kernel
def run_forecast(scratch: Scratch, mixture: Mixture, slot: PortSlot) -> bool:
    """Summarise the map and predict the rest.

    False with no goal, after things have moved, or with no match.
    """
    assign(scratch.summary.shared, scratch.blank)
    summarise_map(scratch.summary, slot, scratch.forecast.missing_targets)
    applies = slot.setting.task.clause_count > 0 and not slot.now.state.stale_before
    return applies and predict(scratch.forecast, mixture, slot)


@kernel
def best_frontier_score(candidates: Array[Candidate], count: int) -> float:
    best = -math.inf
    for index in range(count):
        best = max(best, frontier_score(candidates[index]))
    return best


@kernel
def frontier_feature(candidate: Candidate, best: float) -> float:
    """A candidate's frontier score, relative to the best one's."""
    return max(frontier_score(candidate) - best, -16.0) / 2


@kernel
def describe(
    scratch: Scratch,
    mixture: Mixture,
    slot: PortSlot,
    candidates: Array[Candidate],
    count: int,
    features: Floats,
) -> None:
    summary, forecast, distances, shared = (
        scratch.summary,
        scratch.forecast,
        scratch.distances,
        scratch.summary.shared,
    )
    has_forecast = run_forecast(scratch, mixture, slot)
    # A model without an atlas cannot tell, and trusts its network everywhere.
    shared.unfamiliar = len(mixture.layout_classes) > 0 and not has_forecast
    own_room = summarise_forecast(forecast, distances, mixture, summary, slot, shared) if has_forecast else 0
    list_places(summary.places, candidates, count)
    best, summary.goal.nearest = best_frontier_score(candidates, count), 1 << 30
    for index in range(count):
        summary.goal.nearest = min(summary.goal.nearest, candidates[index].distance)
    for index in range(count):
        row = inside(features, index * FEATURE_COUNT, shared)
        assign(row, shared)
        row.frontier_score = frontier_feature(candidates[index], best)
        add_map_features(summary, slot, candidates, index, row)
        if has_forecast:
            add_forecast_features(forecast, distances, summary, own_room, candidates[index], row)
            update_best(scratch.best, row, index == 0)
    if has_forecast:
        for index in range(count):
            subtract_best(scratch.best, inside(features, index * FEATURE_COUNT, shared))
