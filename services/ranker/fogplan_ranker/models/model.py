"""What every learned ranker does, whichever way its network is run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.engine.batch import Batch
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_core.prediction import Prediction
from fogplan_ranker.atlas.mixture import CompiledAtlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import Features
from fogplan_ranker.features.extraction import features_of
from fogplan_ranker.features.prediction import prediction_of


class Model(ABC):
    device: str

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.version, self.atlas = checkpoint.version, CompiledAtlas(checkpoint.atlas)

    @abstractmethod
    def score_batch(self, batch: Sequence[Features]) -> list[Scores]: ...

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking(self.score_batch([features_of(self.atlas, query) for query in queries]), self.version)

    def predict(self, batch: Batch, index: int, deadline: Deadline = NO_DEADLINE) -> Prediction | None:
        return prediction_of(self.atlas, batch.slots[index])
