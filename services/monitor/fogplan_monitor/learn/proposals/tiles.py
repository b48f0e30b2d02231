"""Proposals of the effects that set a tile: the event's own, its neighbour, the one in hand, or a class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fogplan_core.belief.examples import NO_EFFECT, NO_EVENT, Cause, Effect, Event, Example
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.classes import text_of
from fogplan_monitor.learn.declared import declared_probability, declared_traits
from fogplan_monitor.learn.proposals.outcomes import outcome_examples
from fogplan_monitor.learn.step import EMPTY, Cell, Occurrence, Step, around, neighbour

LONGEST_DELAY = 32  # steps between an event and its effect


class Sighting(NamedTuple):
    """The tiles that one cell showed at two times."""

    cell: Cell
    was: Tile
    now: Tile
    first: int
    last: int


def hand_examples(step: Step, occurrences: Sequence[Occurrence]) -> Iterator[Example]:
    """Examples of what was lifted, and of what the events left in the hand."""
    lifts = [each for each in occurrences if each.event.on == "lift"]
    for event, *_ in lifts:
        if not step.has_lifted:
            yield Example((Cause(event, "portable", (NO_EFFECT,)),), step.slips)
            continue
        # A tile that is gone has been lifted or removed. Only a hand that is in view tells which.
        lifted = Cause(event, "portable", (Effect("portable", True),))
        removed = Cause(event, "becomes", (Effect("becomes", "empty"),))
        if declared_probability(lifted, step.world) or step.hand not in (None, EMPTY):
            yield Example((lifted,), step.usual_slips)
        else:
            yield Example((removed,) if step.hand else (lifted, removed), step.usual_slips)
    if step.hand is None:
        return
    has_taken = step.has_lifted and (
        step.hand != EMPTY or declared_traits(step.before(step.front), step.world).get("portable")
    )
    usual = step.before(step.front) if has_taken else EMPTY if step.has_put_down else step.held
    effect = Effect("hand", text_of(step.hand, "hand"))
    acts = filter(is_on_thing, occurrences)
    if step.hand == usual:
        yield from outcome_examples(acts, "hand", (NO_EFFECT, effect))
    else:
        yield from (
            each._replace(slips=step.usual_slips) for each in outcome_examples(acts, "hand", (effect,))
        )


def is_on_thing(occurrence: Occurrence) -> bool:
    """Whether an event may change tiles: it is on something, or it is an action that is aimed at a cell."""
    event = occurrence.event
    if event.on in ("tick", "step", "turn") or event.tile.kind == "wall":
        return False
    return event.tile != EMPTY or event.on != "enter"


def change_examples(
    step: Step,
    sightings: Iterable[Sighting],
    occurrences: Sequence[Occurrence],
    undoing: Mapping[Cell, tuple[Cause, ...]],
) -> Iterator[Example]:
    """An example for each cell that has changed, beyond what lifting, dropping and pushing imply."""
    changes = {each.cell: each for each in sightings}
    if step.has_lifted or step.has_pushed:
        changes.pop(step.front, None)
    if step.has_pushed and step.after(step.beyond) == step.before(step.front):
        changes.pop(step.beyond, None)
    if step.has_put_down:
        changes.pop(step.front, None)
        if (now := step.after(step.front)) and now != step.held:
            changes[step.front] = Sighting(step.front, step.held, now, step.time - 1, step.time)
    yield from _moves_by_themselves(step, changes, [each for each in occurrences if each.time == step.time])
    if step.has_put_down:
        # If a neighbour has changed, the rule that fired is about that one.
        meetings = [
            each
            for each in occurrences
            if each.time == step.time and each.event.on == "meet" and each.beyond in changes
        ]
        occurrences = (
            [*(each for each in occurrences if each.time < step.time), *meetings] if meetings else occurrences
        )
    seen_already = set[tuple[Tile, Tile]]()
    for change in changes.values():
        causes = causes_of(change, occurrences)
        is_local = any(cause.aspect != "turns_into" for cause in causes)
        # One remote effect changes many cells, and counts once.
        if is_local or change[1:3] not in seen_already:
            seen_already.add(change[1:3])
            unprompted = Cause(
                Event(NO_EVENT, change.was),
                "turns_into",
                (Effect("turns_into", str(change.now)),),
                change.was,
            )
            is_at_front = change.cell == step.front and change.first == step.time - 1
            yield Example(
                (*(causes or (unprompted,)), *undoing.get(change.cell, ())),
                step.usual_slips if is_at_front else (),
            )


def _moves_by_themselves(
    step: Step, changes: dict[Cell, Sighting], occurrences: Sequence[Occurrence]
) -> Iterator[Example]:
    """Examples of tiles that have gone to another cell untouched. It takes those cells out of `changes`."""
    acted_on = {
        each.cell for each in occurrences if each.event.on not in ("near", "tick", "step", "turn", "leave")
    }
    entered = {each.cell for each in occurrences if each.event.on == "enter"}
    moved = set[Tile]()
    for cell, was, now, first, last in list(changes.values()):
        if step.has_mover(cell) or was in step.moving_tiles:
            is_gone = cell in entered or (
                cell in acted_on
                and all(
                    step.after(neighbour(cell, side)) not in (None, was)
                    for side in range(4)
                    if neighbour(cell, side) != step.start[:2]
                )
            )
            if not (is_gone and was in step.moving_tiles):
                changes.pop(cell, None)
                moved |= {was, now} & step.moving_tiles if EMPTY in (was, now) else set()
        elif now == EMPTY and cell not in acted_on and last - first == 1:
            arrivals = [
                each for each in around(cell) if each in changes and changes[each][1:3] == (EMPTY, was)
            ]
            if arrivals and was.kind != "wall":
                moved.add(was)
                del changes[cell], changes[arrivals[0]]
    for tile in sorted(moved):
        yield Example((Cause(Event("move", tile), "moves", (Effect("moves", True),)),))


def causes_of(change: Sighting, occurrences: Sequence[Occurrence]) -> tuple[Cause, ...]:
    """The events that may have changed a cell, the latest first."""
    local, remote = dict[object, Cause](), dict[object, Cause]()
    for each in reversed(occurrences):
        earliest, latest = max(change.first + 1 - each.time, 0), change.last - each.time
        if (
            earliest > LONGEST_DELAY
            or not is_on_thing(each)
            or (earliest and each.event.on in ("near", "meet"))
        ):
            continue
        window = {"earliest": earliest, "latest": min(latest, LONGEST_DELAY)}
        # Of several like events since the cell was last seen, the latest is enough.
        key = each.event[:-1], earliest
        if aspect := _local_aspect(each, change):
            local.setdefault(
                (key, aspect),
                Cause(each.event, aspect, (Effect(aspect, str(change.now)),), change.was, **window),
            )
        elif EMPTY not in (each.event.tile, change.was):
            effects = (Effect("turns_into", str(change.now)),)
            latest_like = remote.get(key, Cause(each.event, "turns_into", effects, change.was, earliest))
            remote[key] = latest_like._replace(latest=window["latest"])
    # A change that is seen at once, on the very cell of an action, is not taken for a remote one.
    is_direct = any(
        cause.latest == 0 and cause.event.on != "near" and cause.aspect == "becomes"
        for cause in local.values()
    )
    is_direct |= any(cause.latest == 0 and cause.event.on == "meet" for cause in local.values())
    return (
        *(cause for cause in local.values() if not is_direct or not cause.earliest),
        *(() if is_direct else remote.values()),
    )


def _local_aspect(occurrence: Occurrence, sighting: Sighting) -> str:
    """The aspect by which an event changes the cell of a sighting, or "" if that is not one of its own."""
    event, tile = occurrence.event, sighting.was
    if occurrence.cell is None:
        return "becomes" * (event.tile == tile and event.on in ("enter", "near"))
    is_dropped = event.on == "drop" and event.tile == EMPTY and event.holding == tile
    if sighting.cell == occurrence.cell and (
        tile == event.tile or is_dropped or (event.on == "meet" and tile == event.beside)
    ):
        return "becomes"
    is_own = tile == event.beside or (event.on == "meet" and tile == event.tile)
    return "beside_becomes" * (sighting.cell == occurrence.beyond and is_own and event.on != "leave")


def unchanged_example(occurrence: Occurrence, sighting: Sighting, is_remote: bool) -> Example | None:
    """The example that an event has not changed a cell that looked the same before and after it."""
    aspect = "turns_into" if is_remote else _local_aspect(occurrence, sighting)
    if not aspect or not is_on_thing(occurrence):
        return None
    latest = min(sighting.last - occurrence.time, LONGEST_DELAY)
    cause = Cause(occurrence.event, aspect, (NO_EFFECT,), latest=latest)
    return Example((cause._replace(target=sighting.was) if is_remote else cause,), occurrence.slips)
