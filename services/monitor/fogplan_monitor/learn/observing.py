"""Learns from the events of a step that were not predicted, or whose rule is still tentative."""

from fogplan_core.belief.evidence import failure_threshold
from fogplan_core.belief.ledger import Ledger
from fogplan_core.world import tables as t
from fogplan_core.world.actions import DONE, DROP, FORWARD, PICKUP
from fogplan_core.world.rows import Traits
from fogplan_core.world.tiles import KIND_NAMES, NOTHING
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Cell, Diagnosis
from fogplan_monitor.learn import trials
from fogplan_monitor.learn.endings import predicted_flags, rules_fired, with_outcome
from fogplan_monitor.learn.events import EVENTS, Event, EventReader
from fogplan_monitor.learn.induction import has_effect
from fogplan_monitor.learn.remote_effects import explain_late_changes
from fogplan_monitor.learn.revision import condition, learn_from_example, rule_out_direct_toggle, text_of
from fogplan_monitor.learn.rows import with_row
from fogplan_monitor.placing import MoveHypothesis


def learn_from_step(diagnosis: Diagnosis, move: MoveHypothesis) -> int | None:
    """Learn what a step shows. Returns the action that took effect if the revised rules explain the step."""
    sent, belief = diagnosis.sent, diagnosis.belief
    if move.explained:
        return move.action
    visible = diagnosis.visible(move.pose)
    _learn_safe_ground(diagnosis)
    if diagnosis.trusts_pose:
        _learn_mover(diagnosis, visible)
    if sent == DROP and _reveals_hand(diagnosis):
        return sent
    before = diagnosis.ledger.rules
    # What another interaction explains by the known rules teaches no new one.
    in_place = move.pose == belief.pose and diagnosis.interaction() in (None, sent, DONE)
    was_sent = in_place or (move.action == sent == FORWARD)
    if sent in (FORWARD, *EVENTS) and was_sent and not diagnosis.mover_in_the_way():
        events = list(EventReader(diagnosis, move.pose, visible).events())
        for event in with_outcome(diagnosis, events):
            _learn_from_event(diagnosis, event)
    if diagnosis.trusts_pose:
        explain_late_changes(diagnosis, visible)
    if (
        sent is None
        or diagnosis.ledger.rules == before
        or diagnosis.expected.pose != move.pose
        or not diagnosis.shows(diagnosis.expected)
    ):
        return None
    diagnosis.ledger = trials.without_trials(diagnosis.ledger, diagnosis.cell, sent)
    return sent


def _learn_from_event(diagnosis: Diagnosis, event: Event) -> None:
    """Record an event as an example, unless the declared world already explains it."""
    compiled_world, rule = diagnosis.compiled_world, event.rule
    rows = [compiled_world.ground[index] for index in rules_fired(diagnosis, event)]
    learned = any(
        row.source != t.ANY and compiled_world.rules[row.source] in diagnosis.ledger.rules for row in rows
    )
    if any(row.flags & t.REVEALS for row in rows) or (
        rule.ends == "lost" and predicted_flags(diagnosis, event) & t.LOSES and not learned
    ):
        return
    if not event.happened and not learned:
        return  # the declared rules have failed here, which is for the cell's own trial to count
    usual = _is_usual(diagnosis, event)
    if learned or not usual:
        learn_from_example(
            diagnosis, rule, usual, doubts=0 if event.happened else failure_threshold(diagnosis.ledger) - 1
        )
    if rule.turns_into:
        rule_out_direct_toggle(diagnosis, rule.every)


def _is_usual(diagnosis: Diagnosis, event: Event) -> bool:
    """Whether the declared world gives this event this effect."""
    simulator, rule = diagnosis.simulator_under(Ledger()), event.rule
    compiled_world, traits = simulator.compiled_world, simulator.compiled_world.traits[event.tile]
    outcome = simulator.predict(diagnosis.sent or 0)
    rows = [
        row
        for row in map(compiled_world.ground.__getitem__, outcome.rules)
        if (row.event, row.tile) == (event.event, event.tile)
    ]
    ends = "won" if outcome.flags & t.WINS else "lost" if outcome.flags & t.LOSES else ""
    if rows and outcome == diagnosis.expected and rule.ends == ends and diagnosis.shows(outcome):
        return diagnosis.hand_before is None
    if event.event == t.ENTER and not rows:
        return (
            bool(traits & t.WALKABLE)
            and rule._replace(ends="lost" if traits & t.DEADLY else "") == rule
            and not has_effect(rule._replace(ends=""))
        )
    if event.event == t.LIFT and not traits & t.PORTABLE:
        return not event.happened
    if not rows or diagnosis.hand_before is not None:
        return not has_effect(rule)
    made = [
        text_of(diagnosis.compiled_world, tile) if tile != t.ANY else ""
        for tile in (rows[0].relaxed.becomes, rows[0].relaxed.beside_becomes)
    ]
    same_hand = diagnosis.view.hand == outcome.hand or (
        diagnosis.view.hand is None and bool(rule.hand) == (rows[0].relaxed.hand != t.ANY)
    )
    remote_effect = bool(rule.turns_into) <= bool(rows[0].relaxed.changes)
    return same_hand and remote_effect and rule.ends == ends and made == [rule.becomes, rule.beside_becomes]


def _learn_safe_ground(diagnosis: Diagnosis) -> None:
    """Learn that a deadly tile is safe, if the agent entered it as it is and the episode goes on."""
    belief = diagnosis.belief
    ground = belief.chart.at(belief.pose.x, belief.pose.y)
    if not diagnosis.compiled_world.traits[ground] & t.DEADLY:
        return
    # A rule may have let the agent in, or have made the ground deadly only once the agent stood on it.
    excused = any(
        (row.tile == ground and row.flags & t.ADMITS) or any(now == ground for _, now in row.conversions)
        for row in diagnosis.compiled_world.ground
    )
    if not excused and diagnosis.sent is not None and diagnosis.shows(diagnosis.expected):
        learn_from_example(diagnosis, condition(diagnosis.compiled_world, t.ENTER, ground, belief.hand, 0))


def _learn_mover(diagnosis: Diagnosis, visible: dict[Cell, int]) -> None:
    """Learn that a type moves by itself, if one has gone to a neighbouring cell unpushed."""
    at, compiled_world = diagnosis.belief.chart.at, diagnosis.compiled_world
    for (x, y), now in visible.items():
        tile, kind = at(x, y), compiled_world.legend.tiles[at(x, y)].kind
        if (
            now != NOTHING
            or kind in KIND_NAMES
            or compiled_world.traits[tile] & t.MOVES
            or (x, y) == diagnosis.cell
        ):
            continue
        near = ((x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1))
        if any(visible.get(cell) == tile and at(*cell) == NOTHING for cell in near):
            diagnosis.ledger = with_row(diagnosis.ledger, row := Traits(kind, moves=True))
            diagnosis.diverge(CHANGED_EFFECT, (x, y), f"learned that {row}")
            diagnosis.use(diagnosis.simulator_under(diagnosis.ledger))


def _reveals_hand(diagnosis: Diagnosis) -> bool:
    """Whether a drop has shown what a hidden hand held. If so, the belief about the hand is corrected."""
    unknown = diagnosis.belief.hand in (NOTHING, diagnosis.compiled_world.tables.stand_in)
    if (
        diagnosis.view.hand is not None
        or not unknown
        or diagnosis.front_before != NOTHING
        or diagnosis.front == NOTHING
    ):
        return False
    diagnosis.hand_before = diagnosis.front
    diagnosis.ledger = diagnosis.ledger._replace(
        trials=tuple(each for each in diagnosis.ledger.trials if each.action != PICKUP)
    )
    diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, f"the hand held {diagnosis.shown(diagnosis.front)}")
    return True
