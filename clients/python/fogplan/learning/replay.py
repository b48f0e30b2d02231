"""Tracks the agent through a recorded episode, with the planner's own belief update and no search."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fogplan.backend import Embedded
from fogplan.learning.recording import Episode
from fogplan_core.belief import NEVER, Belief
from fogplan_core.counters import pack_counters
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import COUNTER_BYTES, CUT_SHORT, GOES_ON, pack_input
from fogplan_core.observation import View
from fogplan_core.options import Lessons, Options
from fogplan_core.world.model import World
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_monitor.learn.step import Cell, around
from fogplan_planner.mission import compile_mission


class Frame(NamedTuple):
    """What the tracker made of one observation."""

    belief: Belief
    view: View
    is_surprise: bool  # the step to it did not go as the tracker had predicted

    def is_lost_since(self, earlier: "Frame") -> bool:
        """Whether the agent has been lost in the step from an earlier frame, and has begun a new map."""
        seen_at = self.belief.chart.seen_at
        is_new_map = (
            self.belief.shelved is not None and not ((seen_at != NEVER) & (seen_at < self.belief.step)).any()
        )
        return is_new_map or self.belief.step != earlier.belief.step + 1


class Tracker:
    """Replays episodes of one world. What the monitor learns in one helps it to track the next."""

    def __init__(self, world: World, mission: str | None) -> None:
        self._backend = Embedded(1, "frontier", monitor=True, plans=False)
        self._options, self._mission = Options(world=world), mission

    def frames(self, episode: Episode) -> Iterator[Frame]:
        """A frame for each observation. The episode's ending is withheld, so that the monitor learns none."""
        backend, world, known = self._backend, self._options.world, None
        backend.clear(0)
        for index, (image, direction, text, shown) in enumerate(episode.observations):
            mission = text if self._mission is None else self._mission
            counters, (width, height, channels) = pack_counters(shown, world), image.shape
            inputs = pack_input(
                width=width,
                height=height,
                channels=channels,
                direction=-1 if direction is None else direction,
                executed=episode.actions[index - 1] if index else -1,
                outcome=CUT_SHORT if index == episode.steps else GOES_ON,
                counters=len(counters) // COUNTER_BYTES,
            )
            changes = (
                {} if mission == known else {0: (mission * is_understood(mission, world), self._options)}
            )
            decision, known = backend.step(inputs, image.tobytes() + counters, changes)[0], mission
            belief = backend.belief(0)
            assert belief is not None
            yield Frame(belief, backend.view(0), bool(decision.divergences))
        if last := backend.belief(0):
            self._options = self._options._replace(lessons=Lessons.of(last))


def without_stale_tiles(frames: Sequence[Frame], views: Sequence[dict[Cell, int]]) -> list[Belief]:
    """The frames' beliefs, with each cell beside the agent marked unseen if its tile is probably out of date.

    That is so if the agent has stood on the tile, has not seen it since, and next sees another there.
    """
    stood_on, suspects = set[Cell](), []
    for frame, view in zip(frames, views, strict=True):
        here = frame.belief.pose[:2]
        stood_on = {
            cell for cell in (*stood_on, here) if cell not in view and frame.belief.chart.at(*cell) != NOTHING
        }
        suspects.append(stood_on.intersection(around(here)))
    next_seen, revised = dict[Cell, int](), []
    for frame, view, cells in reversed(list(zip(frames, views, suspects, strict=True))):
        chart, pose = frame.belief.chart, frame.belief.pose
        # An empty view means that the agent stands on an opaque tile, and not on the map's empty cell.
        if not view and chart.at(*pose[:2]) == NOTHING:
            chart = chart.with_tile(*pose[:2], UNSEEN, NEVER)
        for cell in cells & next_seen.keys():
            chart = chart if next_seen[cell] == chart.at(*cell) else chart.with_tile(*cell, UNSEEN, NEVER)
        revised.append(frame.belief._replace(chart=chart))
        next_seen |= view
    return revised[::-1]


def is_understood(text: str, world: World) -> bool:
    """Whether a mission compiles to a goal."""
    try:
        return bool(compile_mission(text, world).stages)
    except InvalidInput:
        return False
