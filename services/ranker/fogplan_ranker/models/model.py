"""What every learned ranker does, whichever way its network is run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from fogplan_core.belief.batch import Batch
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.ports import Ranking, RankQuery, Scores
from fogplan_core.prediction import Prediction
from fogplan_ranker.atlas.sheets import OpenAtlas
from fogplan_ranker.checkpoint import Checkpoint
from fogplan_ranker.features import Features
from fogplan_ranker.features.describing import features_of
from fogplan_ranker.features.picturing import prediction_of


class Model(ABC):
    device: str

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.version, self.atlas = checkpoint.version, OpenAtlas(checkpoint.atlas)

    @abstractmethod
    def score_batch(self, batch: Sequence[Features]) -> list[Scores]: ...

    def score(self, queries: Sequence[RankQuery], deadline: Deadline = NO_DEADLINE) -> Ranking:
        return Ranking(self.score_batch([features_of(self.atlas, query) for query in queries]), self.version)

    def predict(self, batch: Batch, index: int, deadline: Deadline = NO_DEADLINE) -> Prediction | None:
        return prediction_of(self.atlas, batch.slots[index])
