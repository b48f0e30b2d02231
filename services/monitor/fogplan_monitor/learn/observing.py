"""Reads a step as events and their effects, and teaches those that are news or are still in doubt."""

from collections.abc import Iterator
from typing import NamedTuple

from fogplan_core.belief import Pose
from fogplan_core.belief.evidence import patience
from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.slot import GOES_ON, LOST, MAYBE_ENDED, WON
from fogplan_core.goal import Verb
from fogplan_core.goal.compiling import compile_goal
from fogplan_core.world import tables as t
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, DROP, FORWARD, PICKUP, TOGGLE
from fogplan_core.world.rows import Ending, Rule, Traits
from fogplan_core.world.tiles import KIND_NAMES, NOTHING
from fogplan_monitor.inquiry import CHANGED_EFFECT, Cell, Inquiry
from fogplan_monitor.learn import trials
from fogplan_monitor.learn.afar import explain_late_changes
from fogplan_monitor.learn.goal import learn_all_of_them
from fogplan_monitor.learn.induction import has_effect
from fogplan_monitor.learn.rows import with_row
from fogplan_monitor.learn.teaching import condition, doubt_own_toggle, held_text, teach, text_of
from fogplan_monitor.localise.placing import Move

_EVENTS = {PICKUP: t.LIFT, DROP: t.DROP_ON, TOGGLE: t.TOGGLE_IT}


class Event(NamedTuple):
    event: int
    tile: int
    other: int  # in hand or, when two meet, the second thing
    side: int
    rule: Rule  # with the effects that were seen
    happened: bool  # the action is known not to have been dropped


def learn_from_step(inquiry: Inquiry, move: Move) -> int | None:
    """The action that took effect, if the rules now account for the step."""
    sent, belief = inquiry.sent, inquiry.belief
    if move.explained:
        return move.action
    visible = inquiry.visible(move.pose)
    _learn_safe_ground(inquiry)
    _learn_mover(inquiry, visible)
    if sent == DROP and _reveals_hand(inquiry):
        return sent
    before = inquiry.ledger.rules
    # What another interaction explains by the known rules teaches no new one.
    in_place = move.pose == belief.pose and inquiry.interaction() in (None, sent, DONE)
    was_sent = in_place or (move.action == sent == FORWARD)
    if sent in (FORWARD, *_EVENTS) and was_sent and not inquiry.mover_in_the_way():
        events = list(_Reading(inquiry, move.pose, visible).events())
        for event in _with_outcome(inquiry, events):
            _judge(inquiry, event)
    explain_late_changes(inquiry, visible)
    if (
        sent is None
        or inquiry.ledger.rules == before
        or inquiry.expected.pose != move.pose
        or not inquiry.shows(inquiry.expected)
    ):
        return None
    inquiry.ledger = trials.without_trials(inquiry.ledger, inquiry.cell, sent)
    return sent


class _Reading:
    """Puts what has changed in plain sight down to the events of the step."""

    def __init__(self, inquiry: Inquiry, pose: Pose, visible: dict[Cell, int]) -> None:
        self._inquiry, self._physics, self._pose, self._visible = inquiry, inquiry.physics, pose, visible
        self._at, self._held, self._heading = (
            inquiry.belief.chart.at,
            inquiry.belief.hand,
            inquiry.belief.pose.heading,
        )
        traits = inquiry.physics.traits
        self._changes = {
            cell: tile
            for cell, tile in visible.items()
            if tile != self._at(*cell) and not (traits[tile] | traits[self._at(*cell)]) & inquiry.movers
        }

    def events(self) -> Iterator[Event]:
        inquiry, moved = self._inquiry, self._pose != self._inquiry.belief.pose
        tile = inquiry.front_before
        if inquiry.sent == FORWARD:
            one_step = self._pose[:2] == inquiry.cell
            if (
                tile > NOTHING
                and (one_step or not moved)
                and (moved or not self._physics.traits[tile] & t.WALKABLE)
            ):
                yield self._step_at(tile, moved)
            yield from (self._neighbours(self._pose[:2], t.NEAR) if self._minds_nearness() else ())
        elif inquiry.sent == DROP and tile == NOTHING:
            yield from self._put_down() if self._held != NOTHING else ()
        elif (
            not moved
            and tile > NOTHING
            and (inquiry.sent == TOGGLE or (inquiry.sent == DROP) == (self._held != NOTHING))
        ):
            yield self._interaction(_EVENTS[inquiry.sent or 0], tile)

    def _text(self, tile: int) -> str:
        return text_of(self._physics, tile)

    def _event(
        self, event: int, tile: int, other: int, side: int, happened: bool, **effects: object
    ) -> Event:
        rule = condition(self._physics, event, tile, other, side)._replace(**effects)  # type: ignore[arg-type]
        return Event(event, tile, other, side, rule, happened or has_effect(rule))

    def _new_hand(self) -> str:
        hand = self._inquiry.view.hand
        return "" if hand in (None, self._held) else held_text(self._physics, hand or NOTHING)

    def _afar(self, tile: int) -> dict[str, str]:
        """One class of what else changed, if the tile is such that it may have done that."""
        inquiry, near = self._inquiry, set(self._around(self._pose[:2]))
        if self._physics.tables.curious[tile] or self._physics.traits[tile] & t.USEFUL:
            for cell, now in self._changes.items():
                in_sight = inquiry.seen_at(cell) == inquiry.belief.step and self._at(*cell) != NOTHING
                if in_sight and (cell not in near or inquiry.sent != FORWARD):
                    del self._changes[cell]
                    return {"every": self._text(self._at(*cell)), "turns_into": self._text(now)}
            for cell in inquiry.expected.edits.keys() - near - {inquiry.cell}:
                if self._visible.get(cell) == self._at(*cell):
                    return {"every": self._text(self._at(*cell))}
        return {}

    def _interaction(self, event: int, tile: int) -> Event:
        inquiry, now = self._inquiry, self._changes.pop(self._inquiry.cell, tile)
        if event == t.LIFT and now == NOTHING:
            hand = inquiry.view.hand
            made = "" if hand in (None, tile) else held_text(self._physics, hand or NOTHING)
            if hand is None and inquiry.expected.hand not in (NOTHING, tile):
                made = self._text(inquiry.expected.hand)
            return self._event(event, tile, NOTHING, 0, True, hand=made, **self._afar(tile))
        becomes = "" if now == tile else self._text(now)
        # A tool other than the one that the rules name takes its place.
        only = bool(
            becomes and self._physics.traits[tile] & t.LOCK and self._physics.traits[self._held] & t.TOOL
        )
        only = (
            only and self._physics.legend.tiles[tile].colour != self._physics.legend.tiles[self._held].colour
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
            **self._afar(tile),
        )

    def _step_at(self, tile: int, moved: bool) -> Event:
        inquiry, (x, y) = self._inquiry, self._inquiry.cell
        beyond = x + AHEAD_X[self._heading], y + AHEAD_Y[self._heading]
        there, solid = self._at(*beyond), not self._physics.traits[tile] & t.WALKABLE
        if solid and beyond in self._changes and (moved or inquiry.front == NOTHING):
            now = self._changes.pop(beyond)
            self._changes.pop(inquiry.cell, None)
            effects = {"pushes": True} if moved else {"becomes": "empty"}
            made = "" if moved and now == tile else self._text(now)
            return self._event(
                t.BUMP, tile, self._held, 0, True, beside=self._text(there), beside_becomes=made, **effects
            )
        if not moved:
            now = self._changes.pop(inquiry.cell, tile)
            effects = {
                "becomes": "" if now == tile else self._text(now),
                "hand": self._new_hand(),
                **self._afar(tile),
            }
            return self._event(
                t.BUMP, tile, self._held, 0, False, beside=self._text(there) if there else "", **effects
            )
        # The ground under the agent is hidden, so what the rules say of it stands until it is seen again.
        now = self._changes.pop(inquiry.cell, inquiry.expected.edits.get(inquiry.cell, tile))
        becomes = "" if now == tile else self._text(now)
        return self._event(
            t.ENTER, tile, self._held, 0, True, becomes=becomes, hand=self._new_hand(), **self._afar(tile)
        )

    def _put_down(self) -> Iterator[Event]:
        inquiry, front, ground = self._inquiry, self._inquiry.front, self._physics.ground
        met = any(cell in self._changes for cell in self._around(inquiry.cell))
        if met or front == self._held:
            pass
        elif any(row[1:3] == (t.NEAR, self._held) and row.becomes == front for row in ground):
            inquiry.hand_before = None if inquiry.shows(inquiry.expected) else front
            yield self._event(t.NEAR, self._held, NOTHING, self._heading, True, becomes=self._text(front))
            return
        elif inquiry.view.hand is None:
            # The hand is hidden, so what is put down shows only now what lifting made of it.
            lifted = next(
                (row.tile for row in ground if row.event == t.LIFT and row.hand == self._held), self._held
            )
            made = "" if front == lifted else self._text(front)
            if front != NOTHING:
                teach(
                    inquiry,
                    condition(self._physics, t.LIFT, lifted, NOTHING, 0)._replace(hand=made),
                    usual=not made,
                )
                inquiry.hand_before = self._held = front
        elif front != NOTHING:
            yield self._event(t.DROP_ON, NOTHING, self._held, 0, True, becomes=self._text(front))
        if (met or front == self._held) and self._held != NOTHING:
            yield from self._neighbours(inquiry.cell, t.MEET)
            if inquiry.seen.outcome == WON and not met and self._minds_nearness():
                yield self._event(t.NEAR, self._held, NOTHING, self._heading, True)

    def _minds_nearness(self) -> bool:
        return "near" in self._inquiry.belief.world.parts.experiments or bool(
            self._physics.tables.events >> t.NEAR & 1
        )

    def _around(self, cell: Cell) -> list[Cell]:
        return [(cell[0] + dx, cell[1] + dy) for dx, dy in zip(AHEAD_X, AHEAD_Y, strict=True)]

    def _neighbours(self, centre: Cell, event: int) -> Iterator[Event]:
        for side, cell in enumerate(self._around(centre)):
            tile = self._at(*cell)
            if (
                cell not in self._visible
                or not self._physics.traits[tile] & t.THING
                or self._physics.traits[tile] & t.DOORWAY
            ):
                continue
            made = self._text(self._changes[cell]) if cell in self._changes else ""
            if event == t.NEAR:
                yield self._event(
                    event, tile, NOTHING, side, self._pose != self._inquiry.belief.pose, becomes=made
                )
            else:
                left = self._text(self._inquiry.front) if made and self._inquiry.front != self._held else ""
                yield self._event(event, self._held, tile, side, True, becomes=left, beside_becomes=made)


def _with_outcome(inquiry: Inquiry, events: list[Event]) -> list[Event]:
    """An ending is put down to the events that the rules blame, or else to those that are new."""
    outcome, goal = inquiry.seen.outcome, inquiry.belief.goal
    own_goal = goal.stages and goal.clauses[0].verb != Verb.WIN
    ending: Ending = "won" if outcome == WON and not own_goal else "lost" if outcome == LOST else ""
    if outcome == MAYBE_ENDED and any(_is_first_entry(inquiry, event) for event in events[:1]):
        ending = "lost"
    blamed = [event for event in events if _flags(inquiry, event) & (t.WINS | t.LOSES)]
    if not ending:
        # Unless the episode is known to have gone on, an ending that was foretold may have come.
        return events if outcome == GOES_ON or not blamed else []
    suspects = (
        blamed or [event for event in events if not _was_tested(inquiry, event) and event.happened] or events
    )
    if ending == "lost":
        suspects = [event for event in suspects[:1] if _may_be_fatal(inquiry, event)]
    elif len(suspects) == 1 and learn_all_of_them(inquiry, suspects[0].event, suspects[0].tile):
        return []
    return [
        event._replace(rule=event.rule._replace(ends=ending), happened=True) if event in suspects else event
        for event in events
    ]


def _is_first_entry(inquiry: Inquiry, event: Event) -> bool:
    """Time seldom runs out on the very step that first enters a tile, so that is taken for a death."""
    physics, goal = inquiry.physics, inquiry.belief.goal
    is_goal = not goal.stages or compile_goal(physics, goal).task.fit[event.tile]
    return event.event == t.ENTER and not is_goal and not _was_tested(inquiry, event)


def _may_be_fatal(inquiry: Inquiry, event: Event) -> bool:
    """To lift or toggle one of MiniGrid's own things may fail a mission, but that is no rule of the world."""
    is_stock = inquiry.physics.legend.tiles[event.tile].kind in KIND_NAMES
    return not inquiry.physics.traits[event.tile] & t.ENDS and (event.event == t.ENTER or not is_stock)


def _was_tested(inquiry: Inquiry, event: Event) -> bool:
    wanted = {(event.tile, event.other, event.side), (event.other, event.tile, event.side ^ 2)}
    return any(
        test.event == event.event and (test.tile, test.other, side) in wanted and test.sides >> side & 1
        for test in inquiry.belief.tests
        for side in range(4)
    )


def _fired(inquiry: Inquiry, event: Event) -> list[int]:
    ground = inquiry.physics.ground
    return [
        index
        for index in inquiry.expected.rules
        if ground[index][1:3] == (event.event, event.tile)
        and (event.event != t.MEET or ground[index].beside == event.other)
    ]


def _flags(inquiry: Inquiry, event: Event) -> int:
    deadly = event.event == t.ENTER and inquiry.expected.flags & t.LOSES
    return sum(
        {inquiry.physics.tables.rules[index].flags for index in _fired(inquiry, event)}
    ) | t.LOSES * bool(deadly)


def _judge(inquiry: Inquiry, event: Event) -> None:
    physics, rule = inquiry.physics, event.rule
    rows = [physics.ground[index] for index in _fired(inquiry, event)]
    learned = any(row.source != t.ANY and physics.rules[row.source] in inquiry.ledger.rules for row in rows)
    if any(row.flags & t.REVEALS for row in rows) or (
        rule.ends == "lost" and _flags(inquiry, event) & t.LOSES and not learned
    ):
        return
    if not event.happened and not learned:
        return  # the declared rules have failed here, which is for the cell's own trial to count
    usual = _is_usual(inquiry, event)
    if learned or not usual:
        teach(inquiry, rule, usual, doubts=0 if event.happened else patience(inquiry.ledger) - 1)
    if rule.turns_into:
        doubt_own_toggle(inquiry, rule.every)


def _is_usual(inquiry: Inquiry, event: Event) -> bool:
    """Whether the declared world gives this event this effect."""
    board, rule = inquiry.board_under(Ledger()), event.rule
    physics, traits = board.physics, board.physics.traits[event.tile]
    outcome = board.predict(inquiry.sent or 0)
    rows = [
        row for row in map(physics.ground.__getitem__, outcome.rules) if row[1:3] == (event.event, event.tile)
    ]
    if event.event == t.ENTER and not rows:
        return (
            bool(traits & t.WALKABLE)
            and rule._replace(ends="lost" if traits & t.DEADLY else "") == rule
            and not has_effect(rule._replace(ends=""))
        )
    if event.event == t.LIFT and not traits & t.PORTABLE:
        return not event.happened
    if not rows or inquiry.hand_before is not None:
        return not has_effect(rule)
    ends = "won" if outcome.flags & t.WINS else "lost" if outcome.flags & t.LOSES else ""
    made = [
        text_of(inquiry.physics, tile) if tile != t.ANY else ""
        for tile in (rows[0].becomes, rows[0].beside_becomes)
    ]
    same_hand = inquiry.view.hand == outcome.hand or (
        inquiry.view.hand is None and bool(rule.hand) == (rows[0].hand != t.ANY)
    )
    afar = bool(rule.turns_into) <= bool(rows[0].changes)
    return same_hand and afar and rule.ends == ends and made == [rule.becomes, rule.beside_becomes]


def _learn_safe_ground(inquiry: Inquiry) -> None:
    """The agent has stood on something deadly, and the episode goes on."""
    belief = inquiry.belief
    ground = belief.chart.at(belief.pose.x, belief.pose.y)
    admitted = any(row.tile == ground and row.flags & t.ADMITS for row in inquiry.physics.ground)
    if (
        inquiry.physics.traits[ground] & t.DEADLY
        and not admitted
        and inquiry.sent is not None
        and inquiry.shows(inquiry.expected)
    ):
        teach(inquiry, condition(inquiry.physics, t.ENTER, ground, belief.hand, 0))


def _learn_mover(inquiry: Inquiry, visible: dict[Cell, int]) -> None:
    """A thing of the world's own has gone to a neighbouring cell, and the agent did not push it."""
    at, physics = inquiry.belief.chart.at, inquiry.physics
    for (x, y), now in visible.items():
        tile, kind = at(x, y), physics.legend.tiles[at(x, y)].kind
        if now != NOTHING or kind in KIND_NAMES or physics.traits[tile] & t.MOVES or (x, y) == inquiry.cell:
            continue
        near = ((x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1))
        if any(visible.get(cell) == tile and at(*cell) == NOTHING for cell in near):
            inquiry.ledger = with_row(inquiry.ledger, row := Traits(kind, moves=True))
            inquiry.diverge(CHANGED_EFFECT, (x, y), f"learned that {row}")
            inquiry.use(inquiry.board_under(inquiry.ledger))


def _reveals_hand(inquiry: Inquiry) -> bool:
    """A drop has shown what a hidden hand held."""
    unknown = inquiry.belief.hand in (NOTHING, inquiry.physics.tables.stand_in)
    if (
        inquiry.view.hand is not None
        or not unknown
        or inquiry.front_before != NOTHING
        or inquiry.front == NOTHING
    ):
        return False
    inquiry.hand_before = inquiry.front
    inquiry.ledger = inquiry.ledger._replace(
        trials=tuple(each for each in inquiry.ledger.trials if each.action != PICKUP)
    )
    inquiry.diverge(CHANGED_EFFECT, inquiry.cell, f"the hand held {inquiry.shown(inquiry.front)}")
    return True
