"""What each cell was seen to hold over one episode, and the examples that only hindsight gives."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Example
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.proposals.tiles import LONGEST_DELAY, Sighting, is_on_thing, unchanged_example
from fogplan_monitor.learn.step import Cell, Occurrence


@dataclass(slots=True)
class Run:
    """The successive times at which one cell showed one tile."""

    cell: Cell
    tile: Tile
    times: list[int]
    previous: "Run | None"  # of the same cell

    def sighting(self) -> Sighting:
        return Sighting(self.cell, self.tile, self.tile, self.times[0], self.times[-1])

    def spans(self, time: int) -> bool:
        """Whether the tile was seen both before and after an event at this time."""
        return self.times[0] < time <= self.times[-1]


class Sightings:
    """The runs of every cell. Unlike a belief's map, they hold nothing that was only predicted."""

    def __init__(self) -> None:
        self.current: dict[Cell, Run] = {}
        self._by_cell = defaultdict[Cell, list[Run]](list)
        self._by_tile = defaultdict[Tile, list[Run]](list)
        self.restorations: list[Run] = []  # those that brought back the tile of the last run but one

    def add(self, shown: dict[Cell, Tile], time: int) -> list[Sighting]:
        """Record a view, and return the changes that it shows."""
        changes = []
        for cell, tile in shown.items():
            run = self.current.get(cell)
            if run and run.tile == tile:
                run.times.append(time)
                continue
            self.current[cell] = new = Run(cell, tile, [time], run)
            self._by_cell[cell].append(new)
            self._by_tile[tile].append(new)
            if run:
                changes.append(Sighting(cell, run.tile, tile, run.times[-1], time))
            if run and run.previous and run.previous.tile == tile:
                self.restorations.append(new)
        return changes

    def fixes_position(self, shown: dict[Cell, Tile]) -> bool:
        """Whether a view would contradict the earlier ones, if it were moved by one cell in any direction."""
        return all(
            any(
                (run := self.current.get((x + dx, y + dy))) and run.tile != tile
                for (x, y), tile in shown.items()
            )
            for dx, dy in zip(AHEAD_X, AHEAD_Y, strict=True)
        )

    def undoing_causes(self, cell: Cell, occurrences: Sequence[Occurrence]) -> tuple[Cause, ...]:
        """If the cell has just got its earlier tile back, the events whose timed effect may have expired."""
        run = self.current[cell]
        if not (changed := run.previous) or not changed.previous or changed.previous.tile != run.tile:
            return ()
        windows = (
            (each, changed.times[-1] + 1 - each.time, run.times[0] - each.time)
            for each in _leading_to(changed, occurrences)
        )
        return tuple(
            Cause(
                each.event,
                "lasts",
                (Effect("lasts", True),),
                earliest=earliest,
                latest=min(latest, LONGEST_DELAY),
            )
            for each, earliest, latest in windows
            if earliest <= LONGEST_DELAY
        )

    def lasting_changes(self, occurrences: Sequence[Occurrence], tiles: set[Tile]) -> Iterator[Example]:
        """Examples of how long the changes to some tiles were seen to last."""
        for run in (
            run
            for runs in self._by_cell.values()
            for run in runs
            if run.previous and run.previous.tile in tiles
        ):
            latest = {each.event[:2]: each for each in _leading_to(run, occurrences)}
            for each in latest.values():
                yield Example(
                    (
                        Cause(
                            each.event,
                            "lasts",
                            (NO_EFFECT,),
                            latest=min(run.times[-1] - each.time, LONGEST_DELAY),
                        ),
                    )
                )

    def unchanged_locally(self, occurrence: Occurrence) -> Iterator[Example]:
        """Examples of the event's own cells, if they were seen unchanged after it."""
        for cell in filter(None, (occurrence.cell, occurrence.beyond)):
            run = next(
                (run for run in reversed(self._by_cell.get(cell, ())) if run.spans(occurrence.time)), None
            )
            if run and (example := unchanged_example(occurrence, run.sighting(), False)):
                yield example

    def unchanged_remotely(
        self, occurrences: Sequence[Occurrence], tile: Tile, soon: int
    ) -> Iterator[Example]:
        """Examples of the events that a tile has outlasted. It must have been seen within `soon` steps."""
        runs = [run for run in self._by_tile.get(tile, ()) if len(run.times) > 1]
        for each in occurrences if runs else ():
            time = each.time
            seen = (
                run
                for run in runs
                if run.spans(time) and run.times[bisect_left(run.times, time)] - time < soon
            )
            run = max(seen, key=lambda run: run.times[-1], default=None)
            if run and (example := unchanged_example(each, run.sighting(), True)):
                yield example


def _leading_to(run: Run, occurrences: Sequence[Occurrence]) -> list[Occurrence]:
    """The events between the last sighting of a cell's earlier tile and the first of this one."""
    since = max(run.previous.times[-1] if run.previous else 0, run.times[0] - LONGEST_DELAY)
    first, end = (
        bisect_left(occurrences, time + 1, key=lambda each: each.time) for time in (since, run.times[0])
    )
    return [each for each in occurrences[first:end] if is_on_thing(each) and each.event.on != "near"]
