"""The settings of a ranker server."""

from typing import Annotated

from pydantic import Field

from fogplan_ranker.load import DEFAULT_RANKER
from fogplan_serving.settings import ANY_CASE, Settings


class RankerSettings(Settings):
    name = "ranker"

    listen: str = "127.0.0.1:50052"
    model: str = Field(DEFAULT_RANKER, description="What a ranker serves: learned, frontier or a checkpoint.")
    device: Annotated[str, ANY_CASE] = Field("auto", description="Where the model runs: auto, cpu or cuda.")
    max_batch: int = Field(64, ge=1, le=4096, description="Queries that share a pass of the model.")
    batch_wait: float = Field(
        0, ge=0, le=0.1, description="Seconds that a busy ranker waits to fill a batch."
    )
    max_queue: int = Field(4096, ge=1, description="Queries that may wait for a pass.")
