"""Puts a query's features together. All of them come from the belief, the goal and the atlas."""

import math

import numpy as np

from fogplan_core.belief.batch import Batch
from fogplan_core.belief.slot import Candidate, Slot
from fogplan_core.frontier import frontier_score
from fogplan_core.kernel import assign, entry, inside, kernel
from fogplan_core.options import Options
from fogplan_core.ports import Candidates, RankQuery
from fogplan_core.record import Array, Floats, Pool, Record
from fogplan_ranker.atlas.distances import Distances
from fogplan_ranker.atlas.forecast import Forecast, predict
from fogplan_ranker.atlas.sheets import Book, OpenAtlas
from fogplan_ranker.features.foresight import describe_foresight, note_best, set_against, survey_forecast
from fogplan_ranker.features.rows import FEATURE_COUNT, FeatureRow, Features
from fogplan_ranker.features.sight import describe_sight
from fogplan_ranker.features.survey import Survey, take_survey


class Scratch(Record):
    blank: FeatureRow
    best: FeatureRow
    survey: Survey
    forecast: Forecast
    distances: Distances


SCRATCH = Pool(Scratch)
_BATCHES: list[Batch] = []


def features_of(atlas: OpenAtlas, query: RankQuery) -> Features:
    """[candidates, FEATURE_COUNT]."""
    batch = _BATCHES.pop() if _BATCHES else Batch(1)
    batch.put(0, query.belief, Options(world=query.belief.world))
    features = features_in(atlas, batch, 0, query.candidates)
    _BATCHES.append(batch)
    return features


def features_in(atlas: OpenAtlas, batch: Batch, index: int, candidates: Candidates) -> Features:
    features, scratch = np.empty((len(candidates), FEATURE_COUNT), np.float32), SCRATCH.take()
    _describe(scratch, atlas.book, batch.slots[index], np.ascontiguousarray(candidates, np.int32), features)
    SCRATCH.give_back(scratch)
    return features


@entry
def _describe(
    scratch: Scratch, book: Book, slot: Slot, candidates: Array[Candidate], features: Floats
) -> None:
    describe(scratch, book, slot, candidates, len(candidates), features)


@kernel
def look_ahead(scratch: Scratch, book: Book, slot: Slot) -> bool:
    """Whether there is a forecast. An atlas says nothing without a goal, or of things that have moved."""
    assign(scratch.survey.shared, scratch.blank)
    take_survey(scratch.survey, slot, scratch.forecast.lack)
    applies = slot.setting.task.clause_count > 0 and not slot.now.state.stale_before
    return applies and predict(scratch.forecast, book, slot)


@kernel
def describe(
    scratch: Scratch, book: Book, slot: Slot, candidates: Array[Candidate], count: int, features: Floats
) -> None:
    survey, forecast, distances, shared = (
        scratch.survey,
        scratch.forecast,
        scratch.distances,
        scratch.survey.shared,
    )
    foresees = look_ahead(scratch, book, slot)
    # A model without an atlas cannot tell, and trusts its network everywhere.
    shared.unfamiliar = len(book.sheets) > 0 and not foresees
    own_room = survey_forecast(forecast, distances, book, survey, slot, shared) if foresees else 0
    best, survey.stock.nearest = -math.inf, 1 << 30
    for index in range(count):
        best = max(best, frontier_score(candidates[index]))
        survey.stock.nearest = min(survey.stock.nearest, candidates[index].distance)
    for index in range(count):
        row = inside(features, index * FEATURE_COUNT, shared)
        assign(row, shared)
        row.frontier_score = max(frontier_score(candidates[index]) - best, -16.0) / 2
        describe_sight(survey, slot, candidates, count, index, row)
        if foresees:
            describe_foresight(forecast, distances, survey, own_room, candidates[index], row)
            note_best(scratch.best, row, index == 0)
    for index in range(count if foresees else 0):
        set_against(scratch.best, inside(features, index * FEATURE_COUNT, shared))
