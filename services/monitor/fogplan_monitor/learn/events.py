"""Splits an observed step into events, each with the effects that were seen."""

from collections.abc import Iterator
from typing import NamedTuple

from fogplan_core.belief import Pose
from fogplan_core.inputs import WON
from fogplan_core.world import tables as t
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.rows import Rule
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import Cell, Diagnosis
from fogplan_monitor.learn.induction import has_effect
from fogplan_monitor.learn.revision import condition, held_text, learn_from_example, text_of

EVENTS = {PICKUP: t.LIFT, DROP: t.DROP_ON, TOGGLE: t.TOGGLE_IT}


class Event(NamedTuple):
    """One event of a step."""

    event: int
    tile: int
    other: int  # in hand or, when two meet, the second thing
    side: int
    rule: Rule  # with the effects that were seen
    happened: bool  # the action is known not to have been dropped


class EventReader:
    """Attributes the changes that are in view to the events of the step."""

    def __init__(self, diagnosis: Diagnosis, pose: Pose, visible: dict[Cell, int]) -> None:
        self._diagnosis, self._compiled_world, self._pose, self._visible = (
            diagnosis,
            diagnosis.compiled_world,
            pose,
            visible,
        )
        self._at, self._held = diagnosis.belief.chart.at, diagnosis.belief.hand
        self._heading = diagnosis.belief.pose.heading
        traits = diagnosis.compiled_world.traits
        self._changes = {
            cell: tile
            for cell, tile in visible.items()
            if tile != self._at(*cell) and not (traits[tile] | traits[self._at(*cell)]) & diagnosis.movers
        }

    def events(self) -> Iterator[Event]:
        diagnosis, moved = self._diagnosis, self._pose != self._diagnosis.belief.pose
        tile = diagnosis.front_before
        if diagnosis.sent == FORWARD:
            one_step = self._pose[:2] == diagnosis.cell
            if (
                tile > NOTHING
                and (one_step or not moved)
                and (moved or not self._compiled_world.traits[tile] & t.WALKABLE)
            ):
                yield self._step_at(tile, moved)
            yield from (self._neighbours(self._pose[:2], t.NEAR) if self._has_near_events() else ())
        elif diagnosis.sent == DROP and tile == NOTHING:
            yield from self._put_down() if self._held != NOTHING else ()
        elif (
            not moved
            and tile > NOTHING
            and (diagnosis.sent == TOGGLE or (diagnosis.sent == DROP) == (self._held != NOTHING))
        ):
            yield self._interaction(EVENTS[diagnosis.sent or 0], tile)

    def _text(self, tile: int) -> str:
        return text_of(self._compiled_world, tile)

    def _event(
        self, event: int, tile: int, other: int, side: int, happened: bool, **effects: object
    ) -> Event:
        rule = condition(self._compiled_world, event, tile, other, side)._replace(**effects)  # type: ignore[arg-type]
        return Event(event, tile, other, side, rule, happened or has_effect(rule))

    def _new_hand(self) -> str:
        """The `hand` effect that was seen, or "" if the hand is unchanged or hidden."""
        hand = self._diagnosis.view.hand
        return "" if hand in (None, self._held) else held_text(self._compiled_world, hand or NOTHING)

    def _remote_effect(self, tile: int) -> dict[str, str]:
        """The `every` and `turns_into` for one change elsewhere in view, if this tile may have caused it."""
        diagnosis, near = self._diagnosis, set(self._around(self._pose[:2]))
        if self._compiled_world.tables.experiment_mask[tile] or self._compiled_world.traits[tile] & t.USEFUL:
            for cell, now in self._changes.items():
                in_sight = diagnosis.seen_at(cell) == diagnosis.belief.step and self._at(*cell) != NOTHING
                if in_sight and (cell not in near or diagnosis.sent != FORWARD):
                    del self._changes[cell]
                    return {"every": self._text(self._at(*cell)), "turns_into": self._text(now)}
            for cell in diagnosis.expected.edits.keys() - near - {diagnosis.cell}:
                if self._visible.get(cell) == self._at(*cell):
                    return {"every": self._text(self._at(*cell))}
        return {}

    def _interaction(self, event: int, tile: int) -> Event:
        """The event of a pickup, a toggle, or a drop onto a tile."""
        diagnosis, now = self._diagnosis, self._changes.pop(self._diagnosis.cell, tile)
        if event == t.LIFT and now == NOTHING:
            hand = diagnosis.view.hand
            made = "" if hand in (None, tile) else held_text(self._compiled_world, hand or NOTHING)
            if hand is None and diagnosis.expected.hand not in (NOTHING, tile):
                made = self._text(diagnosis.expected.hand)
            return self._event(event, tile, NOTHING, 0, True, hand=made, **self._remote_effect(tile))
        becomes = "" if now == tile else self._text(now)
        # A tool other than the one that the rules name takes its place.
        only = bool(
            becomes
            and self._compiled_world.traits[tile] & t.LOCK
            and self._compiled_world.traits[self._held] & t.TOOL
        )
        only = (
            only
            and self._compiled_world.legend.tiles[tile].colour
            != self._compiled_world.legend.tiles[self._held].colour
        )
        return self._event(
            event,
            tile,
            self._held,
            0,
            False,
            becomes=becomes,
            hand=self._new_hand(),
            only=only,
            **self._remote_effect(tile),
        )

    def _step_at(self, tile: int, moved: bool) -> Event:
        """The `enter` or `bump` event of a step forward at a tile."""
        diagnosis, (x, y) = self._diagnosis, self._diagnosis.cell
        beyond = x + AHEAD_X[self._heading], y + AHEAD_Y[self._heading]
        there, solid = self._at(*beyond), not self._compiled_world.traits[tile] & t.WALKABLE
        if solid and beyond in self._changes and (moved or diagnosis.front == NOTHING):
            now = self._changes.pop(beyond)
            self._changes.pop(diagnosis.cell, None)
            effects = {"pushes": True} if moved else {"becomes": "empty"}
            made = "" if moved and now == tile else self._text(now)
            return self._event(
                t.BUMP, tile, self._held, 0, True, beside=self._text(there), beside_becomes=made, **effects
            )
        if not moved:
            now = self._changes.pop(diagnosis.cell, tile)
            effects = {
                "becomes": "" if now == tile else self._text(now),
                "hand": self._new_hand(),
                **self._remote_effect(tile),
            }
            return self._event(
                t.BUMP, tile, self._held, 0, False, beside=self._text(there) if there else "", **effects
            )
        # The ground under the agent is hidden, so what the rules say of it stands until it is seen again.
        now = self._changes.pop(diagnosis.cell, diagnosis.expected.edits.get(diagnosis.cell, tile))
        becomes = "" if now == tile else self._text(now)
        return self._event(
            t.ENTER,
            tile,
            self._held,
            0,
            True,
            becomes=becomes,
            hand=self._new_hand(),
            **self._remote_effect(tile),
        )

    def _put_down(self) -> Iterator[Event]:
        """The events of a drop onto an empty cell."""
        diagnosis, front, ground = self._diagnosis, self._diagnosis.front, self._compiled_world.ground
        met = any(cell in self._changes for cell in self._around(diagnosis.cell))
        if met or front == self._held:
            pass
        elif any(
            (row.event, row.tile) == (t.NEAR, self._held) and row.relaxed.becomes == front for row in ground
        ):
            diagnosis.hand_before = None if diagnosis.shows(diagnosis.expected) else front
            yield self._event(t.NEAR, self._held, NOTHING, self._heading, True, becomes=self._text(front))
            return
        elif diagnosis.view.hand is None:
            # The hand is hidden, so only the drop shows what lifting turned the thing into.
            lifted = next(
                (row.tile for row in ground if row.event == t.LIFT and row.relaxed.hand == self._held),
                self._held,
            )
            made = "" if front == lifted else self._text(front)
            if front != NOTHING:
                learn_from_example(
                    diagnosis,
                    condition(self._compiled_world, t.LIFT, lifted, NOTHING, 0)._replace(hand=made),
                    usual=not made,
                )
                diagnosis.hand_before = self._held = front
        elif front != NOTHING:
            yield self._event(t.DROP_ON, NOTHING, self._held, 0, True, becomes=self._text(front))
        if (met or front == self._held) and self._held != NOTHING:
            yield from self._neighbours(diagnosis.cell, t.MEET)
            if diagnosis.seen.outcome == WON and not met and self._has_near_events():
                yield self._event(t.NEAR, self._held, NOTHING, self._heading, True)

    def _has_near_events(self) -> bool:
        """Whether the world has `near` rules, or lists that event for experiments."""
        return "near" in self._diagnosis.belief.world.parts.experiments or bool(
            self._compiled_world.tables.events >> t.NEAR & 1
        )

    def _around(self, cell: Cell) -> list[Cell]:
        return [(cell[0] + dx, cell[1] + dy) for dx, dy in zip(AHEAD_X, AHEAD_Y, strict=True)]

    def _neighbours(self, centre: Cell, event: int) -> Iterator[Event]:
        """A `near` or `meet` event for each thing next to a cell."""
        for side, cell in enumerate(self._around(centre)):
            tile = self._at(*cell)
            if (
                cell not in self._visible
                or not self._compiled_world.traits[tile] & t.THING
                or self._compiled_world.traits[tile] & t.DOORWAY
            ):
                continue
            made = self._text(self._changes[cell]) if cell in self._changes else ""
            if event == t.NEAR:
                yield self._event(
                    event, tile, NOTHING, side, self._pose != self._diagnosis.belief.pose, becomes=made
                )
            else:
                left = (
                    self._text(self._diagnosis.front) if made and self._diagnosis.front != self._held else ""
                )
                yield self._event(event, self._held, tile, side, True, becomes=left, beside_becomes=made)
