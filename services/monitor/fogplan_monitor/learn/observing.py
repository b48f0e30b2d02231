"""Teaches the events of a step that are news, or are still in doubt."""

from fogplan_core.belief.evidence import patience
from fogplan_core.belief.ledger import Ledger
from fogplan_core.world import tables as t
from fogplan_core.world.actions import DONE, DROP, FORWARD, PICKUP
from fogplan_core.world.rows import Traits
from fogplan_core.world.tiles import KIND_NAMES, NOTHING
from fogplan_monitor.inquiry import CHANGED_EFFECT, Cell, Inquiry
from fogplan_monitor.learn import trials
from fogplan_monitor.learn.afar import explain_late_changes
from fogplan_monitor.learn.endings import flags_foretold, rules_fired, with_outcome
from fogplan_monitor.learn.events import EVENTS, Event, Reading
from fogplan_monitor.learn.induction import has_effect
from fogplan_monitor.learn.rows import with_row
from fogplan_monitor.learn.teaching import condition, doubt_own_toggle, teach, text_of
from fogplan_monitor.localise.placing import Move


def learn_from_step(inquiry: Inquiry, move: Move) -> int | None:
    """The action that took effect, if the rules now account for the step."""
    sent, belief = inquiry.sent, inquiry.belief
    if move.explained:
        return move.action
    visible = inquiry.visible(move.pose)
    _learn_safe_ground(inquiry)
    if inquiry.trusts_pose:
        _learn_mover(inquiry, visible)
    if sent == DROP and _reveals_hand(inquiry):
        return sent
    before = inquiry.ledger.rules
    # What another interaction explains by the known rules teaches no new one.
    in_place = move.pose == belief.pose and inquiry.interaction() in (None, sent, DONE)
    was_sent = in_place or (move.action == sent == FORWARD)
    if sent in (FORWARD, *EVENTS) and was_sent and not inquiry.mover_in_the_way():
        events = list(Reading(inquiry, move.pose, visible).events())
        for event in with_outcome(inquiry, events):
            _judge(inquiry, event)
    if inquiry.trusts_pose:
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


def _judge(inquiry: Inquiry, event: Event) -> None:
    physics, rule = inquiry.physics, event.rule
    rows = [physics.ground[index] for index in rules_fired(inquiry, event)]
    learned = any(row.source != t.ANY and physics.rules[row.source] in inquiry.ledger.rules for row in rows)
    if any(row.flags & t.REVEALS for row in rows) or (
        rule.ends == "lost" and flags_foretold(inquiry, event) & t.LOSES and not learned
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
    ends = "won" if outcome.flags & t.WINS else "lost" if outcome.flags & t.LOSES else ""
    if rows and outcome == inquiry.expected and rule.ends == ends and inquiry.shows(outcome):
        return inquiry.hand_before is None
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
    """Learn that a deadly tile is safe, if the agent entered it as it is and the episode goes on."""
    belief = inquiry.belief
    ground = belief.chart.at(belief.pose.x, belief.pose.y)
    # A rule may have let the agent in, or have made the ground deadly only once the agent stood on it.
    excused = any(
        (row.tile == ground and row.flags & t.ADMITS)
        or (row.event, ground) in ((t.ENTER, row.becomes), (t.MEET, row.beside_becomes))
        for row in inquiry.physics.ground
    )
    if (
        inquiry.physics.traits[ground] & t.DEADLY
        and not excused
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
