"""Proposals of the effects that move the agent or a tile: strides, slides, jumps, entries and pushes."""

from collections.abc import Iterator, Sequence
from typing import Any

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.world import tables as t
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.rows import MAX_STRIDE
from fogplan_monitor.learn.step import EMPTY, TURNS, Cell, Occurrence, Step, neighbour

_VEERS = {"right": 1, "back": 2, "left": 3}
_LONGEST_SLIDE = 128


def motion_examples(step: Step, occurrences: Sequence[Occurrence]) -> Iterator[Example]:
    """Examples of where the events left the agent. Without a rule, only a step forward moves it."""
    start, end = step.start, step.end
    if step.action in TURNS.values() and end and end.heading != start.heading:
        turned = TURNS.get((end.heading - start.heading) & 3)
        turns = [each.event for each in occurrences if each.event.on == "turn"]
        effect = NO_EFFECT if turned == step.action else Effect("mirrors", True)
        yield from (Example((Cause(event, "motion", (effect,)),), step.likely_actions) for event in turns)
    has_entered = step.front in step.entered or step.has_pushed
    usual = (
        step.front
        if has_entered or (step.action == "forward" and step.before(step.front) == EMPTY)
        else start[:2]
    )
    # A step that another action made in place of the one sent may also have been made by a "tick" rule.
    usual = start[:2] if step.has_slipped else usual
    is_usual, causes = end is not None and end[:2] == usual, []
    for event, _, cell, _, slips in occurrences:
        if event.on == "tick":
            event = event._replace(tile=step.before(usual) if step.before(usual).kind else EMPTY)
        elif (
            step.has_slipped
            or event.on in ("near", "meet", "leave", "turn")
            or (event.on == "enter" and (cell != step.front or event.tile == EMPTY))
        ):
            continue
        if effects := (*[NO_EFFECT] * is_usual, *_motions(step, event, usual)):
            causes.append((Cause(event, "motion", effects), slips))
    if is_usual:
        yield from (Example((cause,), slips) for cause, slips in causes)
    elif causes:
        yield Example(tuple(cause for cause, _ in causes), step.likely_actions)


def _motions(step: Step, event: Event, usual: Cell) -> Iterator[Effect]:
    """The effects of an event that leave the agent where it was seen. Without one, it would be on `usual`."""
    here, heading = step.start[:2], step.start.heading
    if step.end is None:
        yield from [Effect("lands_on", str(event.tile))] * (event.on == "enter")
        return
    end = step.end[:2]
    if event.on == "step":
        yield from (
            Effect("stride", far)
            for far in range(2, MAX_STRIDE + 1)
            if _walk(step, here, heading, far) == end
        )
        yield from (
            Effect("veers", way)
            for way, turn in _VEERS.items()
            if _walk(step, here, (heading + turn) & 3, 1) == end
        )
        return
    for way, name in enumerate(HEADING_NAMES):
        if event.on in ("enter", "tick") and _slide(step, usual, way, event.on == "enter") == end:
            yield Effect("carries", name)
            yield from [Effect("slides", True)] * (way == heading and event.on == "enter")
        if event.on == "enter" and end == usual and not step.is_open(neighbour(usual, way)):
            yield Effect("offset", neighbour((0, 0), way))
    if end != usual and event.on != "tick":
        yield Effect("offset", (end[0] - usual[0], end[1] - usual[1]))
        if step.before(end) != EMPTY:
            yield Effect("lands_on", str(step.before(end) if step.before(end).kind else event.tile))


def _walk(step: Step, cell: Cell, heading: int, steps: int) -> Cell:
    """Where some steps in a line end. A solid tile stops them, and so does one that ends the episode."""
    for _ in range(steps):
        ahead = neighbour(cell, heading)
        if not (step.is_open(ahead) or ahead in step.entered):
            break
        cell = ahead
        if step.has_trait(cell, t.ENDS | t.DEADLY):
            break
    return cell


def _slide(step: Step, cell: Cell, heading: int, repeats: bool) -> Cell:
    """Where a move by one cell ends. If it `repeats`, each further tile of the same type starts another."""
    kind = step.before(cell).kind
    for _ in range(_LONGEST_SLIDE):
        ahead = neighbour(cell, heading)
        is_alike = repeats and step.before(ahead).kind == kind
        if not is_alike and _walk(step, cell, heading, 1) == cell:
            break
        cell = ahead
        may_be_alike = repeats and not step.before(cell).kind and step.end and cell != step.end[:2]
        if not (is_alike or may_be_alike):
            break
    return cell


def entry_examples(step: Step, occurrences: Sequence[Occurrence]) -> Iterator[Example]:
    """Examples of whether a step at a tile entered it, pushed it or was stopped."""
    tile, beside = step.before(step.front), step.before(step.beyond)
    at_front = [
        each for each in occurrences if each.cell == step.front and each.event.on in ("enter", "bump", "near")
    ]
    if step.action != "forward" or tile.kind in ("", "empty", "wall") or (step.has_moved and not at_front):
        return
    side: Any = HEADING_NAMES[step.start.heading]
    event = (at_front[0].event if at_front else Event("", tile, step.held, beside))._replace(side=side)
    entry = Cause(event._replace(on="enter"), "walkable", (Effect("walkable", True),))
    push = Cause(
        event._replace(on="bump", beside=beside if beside.kind else EMPTY),
        "pushes",
        (Effect("pushes", True),),
    )
    is_solid = not step.has_trait(step.front, t.WALKABLE)
    if step.has_pushed:
        yield Example((push,))
        yield Example((entry._replace(effects=(NO_EFFECT,)),))
    elif step.front not in step.entered:
        if not step.has_moved:
            yield Example(
                (entry._replace(effects=(NO_EFFECT,)), *_causes_of_staying(step, occurrences)), step.slips
            )
        if is_solid and beside.kind and not step.has_moved:
            yield Example((push._replace(effects=(NO_EFFECT,)),), step.slips)
    elif is_solid and not beside.kind and step.after(step.beyond) == tile:
        yield Example((entry, push))
    elif not step.has_made_way:
        yield Example((entry,))
        yield from [Example((push._replace(effects=(NO_EFFECT,)),))] * (beside == EMPTY)


def _causes_of_staying(step: Step, occurrences: Sequence[Occurrence]) -> Iterator[Cause]:
    """The effects that would leave the agent where it was even if the tile ahead can be entered."""
    for event in (each.event for each in occurrences if each.event.on in ("step", "tick")):
        if effects := tuple(each for each in _motions(step, event, step.front) if each.key != "stride"):
            yield Cause(event, "motion", effects)
