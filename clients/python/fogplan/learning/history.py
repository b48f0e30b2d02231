"""Gives each event its occasion: when and where it happened, and what came before it in the episode."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fogplan_core.belief.examples import Event, EventClass, Occasion
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.tables import DEADLY, ENDS, EVENT_NAMES
from fogplan_core.world.tiles import KIND_NAMES, Tile
from fogplan_monitor.learn.step import EMPTY, Cell, Occurrence, Step

_COUNTED = "enter", "lift", "toggle"  # and the actions that are events of their own
_SCENERY = "empty", "wall", "floor", "door", "lava", "goal"


class History:
    """The events of one episode so far."""

    def __init__(self, first_tiles: dict[Cell, Tile]) -> None:
        """`first_tiles` has the tile that each cell will first be seen to hold."""
        self._counts: dict[EventClass, int] = {}
        self._latest: dict[EventClass, int] = {}
        things = {cell: tile for cell, tile in first_tiles.items() if tile.kind not in _SCENERY}
        self._untouched = defaultdict[str, dict[Cell, Tile]](things.copy)  # by event

    def see(self, tiles: Iterable[Tile], time: int) -> None:
        """Count the first sight of each tile of the world's own types."""
        new = (("see", str(tile._replace(state=""))) for tile in tiles if tile.kind not in KIND_NAMES)
        self._count([each for each in dict.fromkeys(new) if each not in self._counts], time)

    def occurrences(
        self, step: Step, time: int, is_located: bool, counters: Sequence[dict[str, int]]
    ) -> list[Occurrence]:
        """The step's events with their occasions, and then "tick". `counters` are from before and after."""
        found = []
        for each in step.occurrences():
            event = each.event
            if event.tile != EMPTY and event.tile.kind != "wall":
                occasion = Occasion(
                    time, each.cell if is_located else None, self._counts, self._latest, counters[0]
                )
                event = event._replace(last=self._last(each), occasion=occasion)
            found.append(each._replace(event=event, time=time))
        counted = (
            each.event
            for each in found
            if each.event.occasion
            and (each.event.on in _COUNTED or each.event.on not in EVENT_NAMES)
            and (each.event.on != "lift" or step.has_lifted)
        )
        classes = (
            (event.on, str(tile))
            for event in counted
            if not event.underfoot
            for tile in (Tile(event.tile.kind), event.tile._replace(state=""))
        )
        self._count(list(dict.fromkeys(classes)), time)
        # An ending stops a step before its tick.
        is_own_step = step.entered == [step.front] and not step.has_slipped
        if step.end and not (is_own_step and step.has_trait(step.front, ENDS | DEADLY)):
            ground = step.before(step.end[:2])
            occasion = Occasion(
                time, step.end[:2] if is_located else None, self._counts, self._latest, counters[1]
            )
            held = step.hand or step.held
            found.append(
                Occurrence(
                    Event("tick", EMPTY if ground == ANYTHING else ground, held, occasion=occasion), time
                )
            )
        return found

    def _count(self, classes: list[EventClass], time: int) -> None:
        # Earlier occasions share these dicts, so they are replaced and never changed.
        if classes:
            self._counts = self._counts | {each: self._counts.get(each, 0) + 1 for each in classes}
            self._latest = self._latest | dict.fromkeys(classes, time)

    def _last(self, occurrence: Occurrence) -> int:
        """The value of `Event.last`: whether the same event has now happened on all the like tiles."""
        on, tile = occurrence.event[:2]
        if on not in ("enter", "lift", "toggle") or not self._untouched[on].pop(
            occurrence.cell or (0, 0), None
        ):
            return 0
        left = set(self._untouched[on].values())
        return 3 if not left else 2 if all(each.kind != tile.kind for each in left) else int(tile not in left)
