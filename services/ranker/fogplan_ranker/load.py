"""Rankers by name, for the embedded agent and the server alike. Importing this loads none of them."""

from fogplan_core.errors import InvalidInput
from fogplan_core.ports import Ranker

DEFAULT_RANKER = "frontier"


def load_ranker(name: str) -> Ranker:
    if name.strip().lower() == "frontier":
        from fogplan_core.frontier import FrontierRanker

        return FrontierRanker()
    raise InvalidInput("ranker", f"there is no ranker named {name!r}; choose frontier")
