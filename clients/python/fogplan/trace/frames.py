"""Turns an episode's successive beliefs into frames, each of which holds what has changed since the last."""

from typing import Any

import numpy as np

from fogplan.expectation import predict, primitive_of
from fogplan.observations import read_observation
from fogplan.trace import format
from fogplan.trace.tiles import TileMap, TileTable
from fogplan.trace.true_world import TrueWorld, has_grid
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Response


class FrameBuilder:
    """Follows one episode. `env` is read only for its true state, and may be None."""

    def __init__(self, env: Any, first: Belief) -> None:
        self._tiles, self._map = TileTable(), TileMap()
        self._world = TrueWorld(env, first, self._tiles) if has_grid(env) else None
        self._previous: Belief | None = None

    def frame(self, obs: Any, response: Response, action: int | None) -> format.Frame:
        """The next frame. `action` led to `obs`, and `response` is what the agent made of it."""
        (decision, belief), previous = response, self._previous
        compiled_world, chart = compiled_world_of(belief), belief.chart
        expected = self._expected(previous, action) if previous and decision.divergences else None
        world = self._world.state(belief) if self._world else None
        now = TileMap(self._tiles.numbers(compiled_world, chart.tiles), chart.left, chart.top)
        rules, old_rules = belief.ledger.rules, previous.ledger.rules if previous else ()
        image, direction, *_ = read_observation(obs, "", first=False)
        changes = now.changes_since(self._map)
        self._previous, self._map = belief, now
        return format.Frame(
            pose=(*belief.pose,),
            hand=self._tiles.number(compiled_world, belief.hand),
            changes=changes,
            divergences=[
                format.Divergence(kind=kind.name.lower(), cell=(x, y), detail=detail)
                for kind, x, y, detail in decision.divergences
            ],
            learned=[str(row) for row in rules if row not in old_rules],
            withdrawn=[str(row) for row in old_rules if row not in rules],
            expected=expected,
            lost=belief.shelved is not None,
            counters=belief.counters | ({"tally": belief.counter} if belief.counter else {}),
            seen=_cells_in_view(belief),
            world=world,
            observation=format.Observation(image=image.tolist(), direction=direction),
            tiles=self._tiles.take_news(),
        )

    def _expected(self, belief: Belief, action: int | None) -> format.State | None:
        if (primitive := primitive_of(belief, action)) is None:
            return None
        compiled_world, outcome = compiled_world_of(belief), predict(belief, primitive)
        return format.State(
            pose=(*outcome.pose,),
            hand=self._tiles.number(compiled_world, outcome.hand),
            changes=[
                (*cell, self._tiles.number(compiled_world, tile)) for cell, tile in outcome.edits.items()
            ],
        )


def _cells_in_view(belief: Belief) -> list[tuple[int, int, int]]:
    """The cells that the last observation showed, as vertical runs: x, the first y, and the length."""
    chart = belief.chart
    # The map's outer ring is never seen, so no run continues from one column into the next.
    edges = np.flatnonzero(np.diff((chart.seen_at == belief.step).ravel())) + 1
    height = chart.seen_at.shape[1]
    return [
        (first // height + chart.left, first % height + chart.top, end - first)
        for first, end in edges.reshape(-1, 2).tolist()
    ]
