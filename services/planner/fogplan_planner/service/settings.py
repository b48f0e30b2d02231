"""The settings of a planner server."""

from pydantic import Field

from fogplan_core.limits import MAX_MESSAGE_BYTES
from fogplan_serving.settings import Settings


class PlannerSettings(Settings):
    name = "planner"

    listen: str = "127.0.0.1:50051"
    ranker: str = Field("127.0.0.1:50052", description="A planner's rankers, as ADDR[,ADDR].")
    monitor: str = Field("127.0.0.1:50053", description="A planner's monitors, as ADDR[,ADDR].")
    max_response_bytes: int = Field(
        MAX_MESSAGE_BYTES,
        ge=MAX_MESSAGE_BYTES,
        le=16 * MAX_MESSAGE_BYTES,
        description="The largest answer to a batch; the items that do not fit must be sent again.",
    )
