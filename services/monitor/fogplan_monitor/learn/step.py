"""One observed transition, with the actions that could have made it and the events that it caused."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event
from fogplan_core.belief.view import shown_cells
from fogplan_core.observation import View
from fogplan_core.world import tables as t
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.tiles import UNSEEN, Tile
from fogplan_monitor.learn.classes import is_repainted
from fogplan_monitor.learn.declared import declared_effects, declared_probability, declared_traits

Cell: TypeAlias = tuple[int, int]
EMPTY = Tile("empty")
TURNS = {1: "right", 3: "left"}  # by the change of heading
MOVES = ("left", "right", "forward", *HEADING_NAMES)
_IDLE = "pickup", "drop", "toggle", "done", "nothing"  # each of these may leave everything as it is


class Occurrence(NamedTuple):
    """An event at a time. Its cells are None if they were not recorded."""

    event: Event
    time: int
    cell: Cell | None = None  # the cell of `event.tile`
    beyond: Cell | None = None  # the cell of `event.beside`
    slips: tuple[str, ...] = ()  # the actions that would have looked the same without causing it


def neighbour(cell: Cell, heading: int) -> Cell:
    return Pose(*cell, heading).front


@lru_cache(maxsize=64)
def _moving_numbers(compiled_world: CompiledWorld, movers: int) -> list[int]:
    return [tile for tile, traits in compiled_world.traits.items() if traits & movers]


def tiles_shown(view: View, pose: Pose) -> dict[Cell, int]:
    """The tile on each cell that a view shows from a pose."""
    x, y, tiles = (each.tolist() for each in shown_cells(view, *pose))
    return dict(zip(zip(x, y, strict=True), tiles, strict=True))


def around(cell: Cell) -> list[Cell]:
    """The eight cells that touch one."""
    return [(cell[0] + dx, cell[1] + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]


class Step:
    """The belief before an action, and the pose, the hand and the cells that were seen after it.

    `end` is None if the agent has gone to an unknown place, and `hand` is None if the view hides it.
    `movers` has the traits of the tiles that are taken to move by themselves.

    `action` is the one that is taken to have run: `sent`, unless that cannot have done what was seen, and
    then `has_slipped`. `likely_actions` would each have done it with no further rule, and `slips` are those
    of them other than `action`.
    """

    def __init__(
        self,
        belief: Belief,
        compiled_world: CompiledWorld,
        sent: str,
        end: Pose | None,
        hand: int | None,
        shown: dict[Cell, int],
        movers: int = t.MOVES,
    ) -> None:
        self.world, self.time, self.sent, self.end = belief.world, belief.step + 1, sent, end
        self._chart, self._shown, self._movers = belief.chart, shown, movers
        self._tiles, self._traits = compiled_world.legend.tiles, compiled_world.traits
        self.start, self.held = belief.pose, self._tiles[belief.hand]
        self.hand = None if hand is None else self._tiles[hand]
        self.moving_tiles = {self._tiles[tile] for tile in _moving_numbers(compiled_world, movers)}
        self.has_moved = end is None or end[:2] != self.start[:2]

        possible, self.likely_actions = self._actions_that_fit()
        usual = self._usual_interaction()
        # An action of the world's own may do whatever a toggle may.
        is_possible = not possible or (sent if sent in (*MOVES, *_IDLE) else "toggle") in possible
        # A rule may have mirrored a turn, and may have turned a step aside or undone it.
        is_possible |= sent in TURNS.values() and possible[-1:] in (("left",), ("right",))
        is_possible |= self.is_idle and sent in ("forward", HEADING_NAMES[self.start.heading])
        self.action = sent if is_possible else self.likely_actions[0]
        self.slips = tuple(name for name in self.likely_actions if name != self.action)
        self.has_slipped = not is_possible
        # Another action that would have made the change by the declared rules alone.
        self.usual_slips = (usual,) if usual not in ("", self.action) else ()
        if self.action in HEADING_NAMES:
            self.start, self.action = self.start._replace(heading=HEADING_NAMES.index(self.action)), "forward"
        self.front = self.start.front
        self.beyond = neighbour(self.front, self.start.heading)

    def before(self, cell: Cell) -> Tile:
        """The map's tile before the action. It is blank for an unseen cell."""
        tile = self._chart.at(*cell)
        return ANYTHING if tile == UNSEEN else self._tiles[tile]

    def after(self, cell: Cell) -> Tile | None:
        """The tile after the action, or None if the cell is not in view."""
        return self._tiles[self._shown[cell]] if cell in self._shown else None

    def has_trait(self, cell: Cell, traits: int) -> bool:
        return bool(self._traits[self._chart.at(*cell)] & traits)

    def has_mover(self, cell: Cell) -> bool:
        """Whether the cell held, or now holds, a tile that moves by itself."""
        return self.has_trait(cell, self._movers) or bool(
            self._traits[self._shown.get(cell, 0)] & self._movers
        )

    def is_open(self, cell: Cell) -> bool:
        """Whether the agent can enter a cell. An unseen one counts as open."""
        return self.has_trait(cell, t.WALKABLE) or not self.before(cell).kind

    def has_changed(self, cell: Cell) -> bool:
        return bool(self.before(cell).kind) and self.after(cell) not in (None, self.before(cell))

    @property
    def is_idle(self) -> bool:
        """Whether the pose, the hand and the cell ahead are as they were."""
        return "nothing" in self.likely_actions

    @property
    def has_lifted(self) -> bool:
        is_gone = self.before(self.front) != EMPTY and self.after(self.front) == EMPTY
        # An entity may have left by itself, so only the hand shows that it was lifted.
        is_sure = not self.has_mover(self.front) or self.hand not in (None, EMPTY)
        return self.action == "pickup" and self.held == EMPTY and is_gone and is_sure

    @property
    def has_put_down(self) -> bool:
        if self.action != "drop" or self.held == EMPTY or self.before(self.front) != EMPTY:
            return False
        cells = (self.front, *(neighbour(self.front, side) for side in range(4)))
        return self.hand == EMPTY or (self.hand is None and any(map(self.has_changed, cells)))

    @property
    def has_pushed(self) -> bool:
        """Whether the agent has followed a solid tile, and the cell beyond that is known to have changed.

        If that cell was unseen, it must now hold the tile, which must have a rule on "bump".
        """
        has_followed = self.end is not None and self.end[:2] == self.front and self.action == "forward"
        is_solid = not self.has_trait(self.front, t.WALKABLE) and not self.has_mover(self.front)
        has_arrived = self.has_changed(self.beyond) or (
            not self.before(self.beyond).kind
            and self.after(self.beyond) == self.before(self.front)
            and self.has_trait(self.front, 1 << t.BUMP)
        )
        return has_followed and is_solid and has_arrived and not self.has_mover(self.beyond)

    @property
    def has_made_way(self) -> bool:
        """Whether the tile ahead is now seen on a cell next to its own."""
        return any(
            self.after(cell) == self.before(self.front) and self.has_changed(cell)
            for cell in around(self.front)
        )

    @property
    def entered(self) -> list[Cell]:
        """The cells that the agent is known to have entered: the one ahead, and the one that it ends on."""
        if not self.has_moved or self.has_pushed:
            return []
        cells = [] if self.end is None else [self.end[:2]]
        is_adjacent = cells and abs(cells[0][0] - self.start.x) + abs(cells[0][1] - self.start.y) == 1
        may_enter = self.action == "forward" and not self.has_trait(self.front, t.IS_WALL)
        return [self.front, *cells] if may_enter and not is_adjacent else cells

    def _actions_that_fit(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The actions that could have done what was seen, and those that would need no further rule."""
        start, end = self.start, self.end
        if end is None:
            return (), ()
        turn, ahead = (end.heading - start.heading) & 3, neighbour(start[:2], end.heading)
        steps = (*["forward"] * (not turn), HEADING_NAMES[end.heading])
        if self.has_moved:
            return (steps, steps) if end[:2] == ahead else ((), ())
        steps *= self.before(ahead) != EMPTY
        if turn:
            turns = (TURNS[turn],) if turn in TURNS else ()
            return (*steps, *turns), (*turns, *steps)
        was, now = self.before(ahead), self.after(ahead)
        if self.hand in (None, self.held) and (
            not self.has_changed(ahead) or self.has_mover(ahead) or is_repainted(was, str(now))
        ):
            idle = (name for name in _IDLE[:-1] if not self._is_declared_to_work(name, was))
            return (*_IDLE, *steps), ("nothing", *idle, *steps)
        possible = ("toggle", "pickup" if self.held == EMPTY else "drop", *steps)
        # A toggle that removes a tile, as it does a box, looks like a pickup that uses the tile up.
        if (usual := self._usual_interaction()) and (usual, now) != ("toggle", EMPTY):
            return possible, (usual,)
        # The cell ahead may also have changed by itself.
        return (*possible, *_IDLE), possible if now == EMPTY or self.held != EMPTY else ("toggle", *steps)

    def _usual_interaction(self) -> str:
        """The action that, by the declared rules, changes the cell ahead and the hand as was seen; or ""."""
        was, now = self.before(self.start.front), self.after(self.start.front)
        if self.end != self.start or not self.has_changed(self.start.front):
            return ""
        if self.held == EMPTY and now == EMPTY and self.hand == was:
            return "pickup"
        if was == EMPTY and now == self.held:
            return "drop"
        toggled = Cause(Event("toggle", was, self.held), "becomes", (Effect("becomes", str(now)),))
        return "toggle" * bool(declared_probability(toggled, self.world))

    def _is_declared_to_work(self, action: str, tile: Tile) -> bool:
        """Whether the declared world is sure that an action changes the tile ahead."""
        if action == "pickup":
            return self.held == EMPTY and bool(declared_traits(tile, self.world).get("portable"))
        if action == "drop":
            return self.held != EMPTY and tile == EMPTY
        return NO_EFFECT not in declared_effects(
            Event(action, tile, self.held), "becomes", ANYTHING, self.world
        )

    def occurrences(self) -> list[Occurrence]:
        """The step's events, other than "tick" and "see"."""
        return [each for each in self._occurrences() if each.event.tile.kind]

    def _occurrences(self) -> Iterator[Occurrence]:
        here, heading, action = self.start[:2], self.start.heading, self.action
        if action in TURNS.values():
            yield self._at("turn", here, heading)
        elif action == "forward":
            yield self._at("step", here, heading)
            if self.has_pushed or not (self.has_moved or self.has_trait(self.front, t.WALKABLE)):
                yield self._at("bump", self.front, heading)
            yield from self._near()
        elif action == "pickup":
            if self.held == EMPTY and self.before(self.front) != EMPTY:
                yield self._at("lift", self.front, heading)
        elif action == "drop":
            if self.held != EMPTY:
                yield self._at("drop", self.front, heading)
            yield from self._meetings() if self.has_put_down else ()
        elif action not in ("done", "nothing"):
            yield self._at(action, self.front, heading)
            if self.before(here) != EMPTY:
                underfoot = self._at(action, here, heading)
                yield underfoot._replace(event=underfoot.event._replace(underfoot=True))
        if self.has_moved and self.before(here) != EMPTY:
            yield self._at("leave", here, heading)
        for cell in self.entered:
            way = next((side for side in range(4) if neighbour(here, side) == cell), heading)
            yield self._at("enter", cell, way)

    def _at(self, on: str, cell: Cell, side: int) -> Occurrence:
        beyond = neighbour(cell, side)
        event = Event(on, self.before(cell), self.held, self.before(beyond), HEADING_NAMES[side])  # type: ignore[arg-type]
        # A move that was seen cannot have been replaced by an action that does nothing.
        return Occurrence(event, self.time, cell, beyond, () if self.has_moved else self.slips)

    def _things_around(self, centre: Cell) -> Iterator[tuple[int, Cell]]:
        for side in range(4):
            cell = neighbour(centre, side)
            if self.has_trait(cell, t.THING) and not self.has_trait(cell, t.DOORWAY | self._movers):
                yield side, cell

    def _near(self) -> Iterator[Occurrence]:
        for side, cell in self._things_around(self.end[:2]) if self.end else ():
            yield self._at("near", cell, side)._replace(beyond=None)

    def _meetings(self) -> Iterator[Occurrence]:
        """The events of the tile that has been put down: with each neighbour, and with the agent."""
        for side, cell in self._things_around(self.front):
            yield Occurrence(meeting(self.held, self.before(cell), side), self.time, self.front, cell)
        near = Event("near", self.held, EMPTY, side=HEADING_NAMES[self.start.heading], put_down=True)  # type: ignore[arg-type]
        yield Occurrence(near, self.time, self.front)


def meeting(tile: Tile, other: Tile, side: int) -> Event:
    """The event "meet". Its rules apply whichever tile is put down, so the two are put in a fixed order."""
    if tile > other:
        tile, other, side = other, tile, side ^ 2
    return Event("meet", tile, beside=other, side=HEADING_NAMES[side])  # type: ignore[arg-type]
