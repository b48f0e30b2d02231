"""Reads a diagnosed step as examples, against the belief's map."""

from collections.abc import Iterator, Sequence

from fogplan_core.belief import NEVER, Pose
from fogplan_core.belief.examples import NO_EFFECT, Cause, Event, Example
from fogplan_core.world import tables as t
from fogplan_core.world.actions import PRIMITIVE_NAMES
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.learn.online.endings import ending_examples
from fogplan_monitor.learn.online.evidence import self_changing_types, topics_of
from fogplan_monitor.learn.online.revision import learn
from fogplan_monitor.learn.online.tried_events import tried_events
from fogplan_monitor.learn.proposals import examples_of
from fogplan_monitor.learn.proposals.hidden_hand import with_revealed_hand
from fogplan_monitor.learn.proposals.tiles import Sighting, unchanged_example
from fogplan_monitor.learn.step import EMPTY, Cell, Occurrence, Step, tiles_shown


def learn_from_step(diagnosis: Diagnosis, end: Pose | None) -> None:
    """Learn from the action that was sent, which has left the agent at `end`, or None if that is unknown."""
    if diagnosis.sent is None or not diagnosis.may_learn:
        return
    shown = tiles_shown(diagnosis.view, end) if end else {}
    if not diagnosis.trusts_pose:
        shown = {cell: tile for cell, tile in shown.items() if cell == diagnosis.cell}
    sent, hand = PRIMITIVE_NAMES[diagnosis.sent], diagnosis.view.hand
    step = Step(diagnosis.belief, diagnosis.compiled_world, sent, end, hand, shown, diagnosis.movers)
    is_obstructed, tried = diagnosis.mover_in_the_way(), tried_events(diagnosis)
    occurrences = [each for each in step.occurrences() if not (is_obstructed and each.cell == step.front)]
    earlier = [each for each in tried if each.time != NEVER]

    changes, unchanged, examples = list[Sighting](), list[Sighting](), list[Example]()
    for sighting in _sightings(diagnosis, step, shown, earlier):
        if sighting.was == sighting.now:
            unchanged.append(sighting)
        elif refutation := _refutation(diagnosis, sighting, shown[sighting.cell], earlier):
            examples.append(refutation)
        else:
            changes.append(sighting)
    examples += examples_of(step, occurrences, changes, earlier, {})
    examples += _unchanged_examples(diagnosis, step, unchanged, occurrences, earlier)
    examples += ending_examples(diagnosis, step, occurrences)

    # Only recorded episodes can tell a rule that moves the agent from chance, or from an obstacle.
    unsure = {"motion", "walkable", "pushes"} if is_obstructed else set()
    unsure |= {"motion"} if diagnosis.moves_by_chance or step.is_idle else set()
    examples = [each for each in examples if each.causes[0].aspect not in unsure]
    learn(diagnosis, _with_hidden_hand(diagnosis, step, examples), tried, changes)


def _sightings(
    diagnosis: Diagnosis, step: Step, shown: dict[Cell, int], earlier: Sequence[Occurrence]
) -> Iterator[Sighting]:
    """Each cell in view that may teach something, with what the map has for it."""
    compiled_world, self_changing = diagnosis.compiled_world, self_changing_types(diagnosis.ledger)
    tiles, trodden = (
        compiled_world.legend.tiles,
        {each.event.tile for each in earlier if each.event.on == "enter"},
    )
    for cell, now in shown.items():
        was = diagnosis.belief.chart.at(*cell)
        is_plain_ground = was == now == NOTHING and cell not in (step.front, step.beyond)
        if not was or is_plain_ground or tiles[was].kind in self_changing:
            continue
        first = diagnosis.seen_at(cell)
        if was != now:
            # The map may show a tile that a jump was only taken to have landed on.
            if first == NEVER or any(
                row.tile == was and row.flags & t.JUMPS for row in compiled_world.ground
            ):
                continue
            # The map counts the agent's own cell as seen, although the view hides it.
            was_in_front = cell == step.front and first == step.time - 1
            first = 0 if trodden & {tiles[was], tiles[now]} and not was_in_front else first
        yield Sighting(cell, tiles[was], tiles[now], first, step.time)


def _refutation(
    diagnosis: Diagnosis, change: Sighting, now: int, earlier: Sequence[Occurrence]
) -> Example | None:
    """An example against a rule, if the map shows a change that it predicted out of view and did not make."""
    compiled_world, was = diagnosis.compiled_world, diagnosis.belief.chart.at(*change.cell)
    is_remote = {
        (t.EVENT_NAMES[row.event], compiled_world.legend.tiles[row.tile]): bool(row.relaxed.changes)
        for row in compiled_world.ground
        if row.event <= t.MEET and (now, was) in row.conversions
        if row.relaxed.changes or row.event in (t.ENTER, t.NEAR)
    }
    firings = [each for each in earlier if each.time > change.first and each.event[:2] in is_remote]
    if not firings:
        return None
    return unchanged_example(firings[-1], change._replace(was=change.now), is_remote[firings[-1].event[:2]])


def _unchanged_examples(
    diagnosis: Diagnosis,
    step: Step,
    sightings: list[Sighting],
    occurrences: Sequence[Occurrence],
    earlier: Sequence[Occurrence],
) -> Iterator[Example]:
    """Examples of the cells that events have left as they were, and of movers that have stayed."""
    if step.has_put_down and step.after(step.front) == step.held:
        sightings = [*sightings, Sighting(step.front, step.held, step.held, step.time - 1, step.time)]
    topics = frozenset().union(*map(topics_of, diagnosis.ledger.model.examples))
    by_cell = {each.cell: each for each in sightings}
    found = [
        unchanged_example(each, by_cell[cell], False)
        for each in occurrences
        for cell in (each.cell, each.beyond)
        if cell in by_cell
    ]
    for sighting in sightings:
        if ("turns_into", sighting.was.kind) in topics:
            since = (*(each for each in earlier if each.time > sighting.first), *occurrences)
            found += [unchanged_example(each, sighting, True) for each in since]
        if sighting.was in step.moving_tiles and sighting.first == step.time - 1:
            found.append(Example((Cause(Event("move", sighting.was), "moves", (NO_EFFECT,)),)))
    return filter(None, dict.fromkeys(found))


def _with_hidden_hand(diagnosis: Diagnosis, step: Step, examples: list[Example]) -> list[Example]:
    """The examples, with what a drop has shown of a hand that the view hides."""
    if step.hand is not None or not step.has_put_down or step.after(step.front) in (None, EMPTY):
        return examples
    compiled_world, held = diagnosis.compiled_world, diagnosis.belief.hand
    lifted = next(
        (row.tile for row in compiled_world.ground if (row.event, row.relaxed.hand) == (t.LIFT, held)), held
    )
    return with_revealed_hand(step, compiled_world.legend.tiles[lifted], examples)
